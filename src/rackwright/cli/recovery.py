"""`rackwright recovery`: the encrypted copies of the state folder."""

import getpass
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rackwright.cli import arguments as arg
from rackwright.cli.output import note, say, say_json, table
from rackwright.core.errors import BadInputError, StepFailedError
from rackwright.core.progress import counted

if TYPE_CHECKING:
    from rackwright.operations.recovery.copies import Copies
    from rackwright.operations.recovery.keys import Identity

recovery = typer.Typer(
    help="Keep encrypted copies of the state folder, and restore it.", no_args_is_help=True
)
IdentityFile = Annotated[
    Path | None,
    typer.Option(
        "--identity",
        metavar="FILE",
        help="The secret recovery key. Without it, the key is read from standard input.",
    ),
]


def read_identity(path: Path | None) -> "Identity":
    """Return the secret recovery key, from this file or else from a prompt or standard input."""
    from rackwright.document.text import read_text
    from rackwright.operations.recovery.keys import Identity

    if path:
        return Identity(read_text(path), str(path))
    text = getpass.getpass("Recovery key: ") if sys.stdin.isatty() else sys.stdin.read()
    if not text.strip():
        raise BadInputError.of("--identity", "no recovery key was given", "name its file")
    return Identity(text, "standard input")


def _copies(spec: Path) -> "Copies":
    from rackwright.operations.recovery.copies import Copies
    from rackwright.project import Project

    project = Project(spec)
    return Copies(project, project.locked_plan())


def _warn(copies: "Copies") -> None:
    for line in copies.failures():
        note(f"warning: {line}")


@recovery.command()
def key(spec: arg.Spec) -> None:
    """Make a recovery key. Its public half joins the recipients, and its secret is printed."""
    from rackwright.operations.recovery.keys import add_key, recipients_path
    from rackwright.project import Project
    from rackwright.spec import load_spec

    project = Project(spec)
    path = recipients_path(project, load_spec(project.spec_path).fleet)
    say(add_key(path))
    note(
        "This secret is stored nowhere. Keep it off this machine, such as in a password manager.\n"
        f"Commit {path}, which has its public half."
    )


@recovery.command()
def save(
    spec: arg.Spec,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the copy to this file instead.")
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Even if the fleet holds a newer folder's copy.")
    ] = False,
    dry_run: arg.DryRun = False,
) -> None:
    """Copy the state folder off this machine now, as `up` does."""
    from rackwright.core.files import exclusive, write_atomic

    copies = _copies(spec)
    if not copies.project.state_path.is_dir():
        raise BadInputError.of(copies.project.state_path, "does not exist, so there is no state")
    if out and out.exists():
        raise BadInputError.of(out, "exists", "choose another name")
    with exclusive(copies.project.state("up.lock"), busy="'rackwright up' is running."):
        if out and not dry_run:
            write_atomic(out, copies.encrypted(), 0o600)
        places = [str(out)] if out else copies.save(replace=replace, dry_run=dry_run)
    _warn(copies)
    say(f"The state {'would be' if dry_run else 'is'} copied to {', '.join(places)}.")


@recovery.command("list")
def list_copies(spec: arg.Spec, json: arg.Json = False) -> None:
    """List the copies, and where each is. Exits 1 if there is none."""
    copies, places = _copies(spec), dict[str, list[str]]()
    for holder, stored in copies.by_holder().items():
        for copy in stored:
            places.setdefault(copy.name, []).append(holder.name)
    _warn(copies)
    if json:
        say_json({"copies": places, "unreachable": copies.failed})
    else:
        rows = [(name, ", ".join(holders)) for name, holders in sorted(places.items())]
        say(table([("COPY", "HELD BY"), *rows], indent="") if rows else "There is no copy.")
    if not places:
        raise typer.Exit(1)


@recovery.command()
def restore(
    spec: arg.Spec,
    identity: IdentityFile = None,
    source: Annotated[
        Path | None,
        typer.Option(
            "--from", metavar="COPY", help="A file, or a listed copy. By default the newest."
        ),
    ] = None,
    discard_changes: Annotated[
        bool, typer.Option("--discard-changes", help="Replace the Pulumi state that is here.")
    ] = False,
    dry_run: arg.DryRun = False,
) -> None:
    """Bring the state folder back from a copy. It changes nothing in the fleet."""
    from rackwright.core.files import exclusive
    from rackwright.operations.recovery.archive import has_stacks, keeps_stacks

    copies = _copies(spec)
    project = copies.project
    if keeps_stacks(project) and has_stacks(project) and not (discard_changes or dry_run):
        raise StepFailedError(
            "This project has Pulumi state, which may be newer than the copy. "
            "To set it aside, pass --discard-changes."
        )
    secret = read_identity(identity)
    with exclusive(project.state("up.lock"), busy="'rackwright up' is running."):
        name, written = copies.restore(secret, source, discard=discard_changes, dry_run=dry_run)
    _warn(copies)
    say(
        f"{'Would restore' if dry_run else 'Restored'} {counted(len(written), 'file')} from {name}."
    )
