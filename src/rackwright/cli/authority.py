"""`rackwright authority`: the fleet's certificate authority."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rackwright.cli import arguments as arg
from rackwright.cli.output import say, say_json, table
from rackwright.core.errors import BadInputError, StepFailedError

if TYPE_CHECKING:
    from rackwright.project.tls.store import AuthorityStore

_HEADING = "Written by rackwright authority issue.\n"

authority = typer.Typer(
    help="Show or replace the certificate authority, or issue a certificate.", no_args_is_help=True
)


def _store(spec: Path) -> "AuthorityStore":
    from rackwright.project import Project
    from rackwright.project.tls.store import AuthorityStore
    from rackwright.spec import load_spec

    project = Project(spec)
    fleet = load_spec(project.spec_path).fleet
    store = AuthorityStore(project, fleet.name, fleet.authority)
    if not store.roots():
        raise StepFailedError(f"{store.roots_path} does not exist. 'rackwright up' makes it.")
    return store


@authority.command()
def show(spec: arg.Spec, json: arg.Json = False) -> None:
    """List the trusted roots, and say when the certificates that 'up' would install end."""
    issuer = _store(spec).open(dry_run=True)
    roots = [
        {
            "subject": root.subject.rfc4514_string(),
            "expires": f"{root.not_valid_after_utc:%Y-%m-%d}",
            "issues": root == issuer.chain[-1],
        }
        for root in issuer.roots
    ]
    if json:
        say_json({"roots": roots, "certificates_expire": f"{issuer.expires:%Y-%m-%d}"})
        return
    rows = [(r["subject"], r["expires"], "issues" if r["issues"] else "trusted") for r in roots]
    say(table([("ROOT", "EXPIRES", ""), *rows], indent=""))
    say(f"Certificates that are installed today last until {issuer.expires:%Y-%m-%d}.")


@authority.command()
def add(spec: arg.Spec) -> None:
    """Make a further authority, to replace one whose key has leaked or is lost."""
    store = _store(spec)
    say(f"{store.add().subject.rfc4514_string()} is now the last root in {store.roots_path}.")


@authority.command()
def issue(
    spec: arg.Spec,
    out: Annotated[Path, typer.Option(metavar="FILE", help="For the key and the certificate.")],
) -> None:
    """Write a client's certificate, with which your own Prometheus can read the agents' metrics."""
    from rackwright.core.files import write_atomic

    if out.exists() and not out.read_bytes().startswith(_HEADING.encode()):
        raise BadInputError.of(out, "exists, and was not written by this command", "name another")
    issued = _store(spec).open().issue("metrics-reader")
    write_atomic(out, _HEADING + issued.key + issued.chain, 0o600)
    say(f"Wrote {out}, which lasts until {issued.expires:%Y-%m-%d}.")
