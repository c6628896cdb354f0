"""Commands for a first day: `init`, `doctor`, `hosts`, `discover` and `schema`."""

import os
import re
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from rackwright.cli import arguments as arg
from rackwright.cli.output import note, say, say_json, table
from rackwright.errors import BadInputError, StepFailedError, suggest
from rackwright.progress import counted


def init(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]")] = Path(),
    hosts: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Start from this host list.")
    ] = None,
    server: Annotated[str, typer.Option(metavar="ID", help="Those hosts' model.")] = "dgx-h100",
    example: Annotated[
        str | None, typer.Option(metavar="NAME", help="Start from an example, such as lab.")
    ] = None,
    dry_run: arg.DryRun = False,
) -> None:
    """Start a project of your own. No file of yours is replaced."""
    from rackwright import catalog
    from rackwright.hosts import read_hosts
    from rackwright.starting import from_hosts, scaffold

    if hosts and example:
        raise BadInputError.of("init", "it takes --hosts or --example, not both")
    if server not in (servers := catalog.extended()["servers"]):
        raise BadInputError.of(
            "--server", f"the catalogue has no '{server}'", suggest(server, servers)
        )
    spec = example and scaffold.example_spec(example)
    if hosts:
        spec = from_hosts.spec_around(read_hosts(hosts), os.path.relpath(hosts, folder), server)
    new, kept = scaffold.write_project(folder, spec, dry_run=dry_run)
    say(f"{'Would write' if dry_run else 'Wrote'} in {folder}: {', '.join(new)}")
    if kept:
        say(f"Left as they are: {', '.join(kept)}")
    say("Edit fleet.yaml there. Then: rackwright plan fleet.yaml, check, lock and up.")


def doctor(
    spec: Annotated[
        Path | None, typer.Argument(metavar="[SPEC]", help="By default, ./fleet.yaml.")
    ] = None,
    json: arg.Json = False,
) -> None:
    """Say what is missing, and how to get it. Something that is needed exits 1."""
    from rackwright.lab.host import obstacle
    from rackwright.project import Project
    from rackwright.starting.doctor import Item, of_machine, of_project

    why = obstacle()
    items = [*of_machine(), Item("lab", "note" if why else "ok", why or "")]
    if spec or Path("fleet.yaml").exists():
        items += of_project(Project(spec or Path("fleet.yaml")))
    if json:
        say_json({"items": list(map(asdict, items))})
    else:
        say(table([(item.status, item.subject, item.detail) for item in items], indent=""))
    if any(item.status == "missing" for item in items):
        raise typer.Exit(1)


def hosts(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="CSV, xlsx or an Ansible inventory.")
    ],
    column: Annotated[
        list[str] | None, typer.Option(metavar="FIELD=HEADING", help="Say which column a field is.")
    ] = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME")] = None,
    encoding: Annotated[str | None, typer.Option(metavar="NAME")] = None,
    json: arg.Json = False,
) -> None:
    """Show how a host list is read."""
    from rackwright.hosts import read_hosts
    from rackwright.hosts.records import FIELDS
    from rackwright.starting.from_hosts import records_of

    columns = dict(entry.partition("=")[::2] for entry in column or ())
    for name in columns.keys() - set(FIELDS):
        raise BadInputError.of("--column", f"there is no field '{name}'", suggest(name, FIELDS))
    listing = read_hosts(file, columns, sheet, encoding)
    found = [
        record.model_dump(mode="json", exclude_unset=True)
        | ({"groups": host.groups} if host.groups else {})
        for host, record in zip(listing.hosts, records_of(listing), strict=True)
    ]
    if listing.ignored:
        note(f"Columns that are not read: {', '.join(listing.ignored)}")
    if json:
        say_json({"hosts": found})
        return
    keys = [key for key in (*FIELDS, "groups") if any(key in host for host in found)]
    rows = [
        [" ".join(v) if isinstance(v := host.get(key), list) else v for key in keys]
        for host in found
    ]
    say(table([[key.upper() for key in keys], *rows], indent=""))


def _targets(names: str | None, file: Path | None) -> dict[str, dict[str, Any]]:
    """By where to connect, what a host list says besides."""
    from rackwright.hosts import read_hosts

    if (names is None) == (file is None):
        raise BadInputError.of("discover", "it takes either --hosts or --from")
    found: dict[str, dict[str, Any]] = {
        name: {} for name in re.split(r"[\s,]+", names or "") if name
    }
    for host in read_hosts(file).hosts if file else ():
        kept = {
            k: v
            for k, v in host.values.items()
            if k in ("rack", "unit", "bmc", "state", "description")
        }
        if kept.get("state") != "retired":
            found[str(host.values.get("address", host.name))] = kept
    for target in found or [""]:
        if not re.fullmatch(r"\w[\w.-]*", target, re.ASCII):
            raise BadInputError.of(file or "--hosts", f"{target!r} is not a host name or address")
    return found


def discover(
    hosts: Annotated[
        str | None, typer.Option(metavar="NAMES", help="Names or addresses, by comma.")
    ] = None,
    source: Annotated[
        Path | None, typer.Option("--from", metavar="FILE", help="A host list.")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="FILE", help="It must not exist yet.")] = Path(
        "fleet.yaml"
    ),
    cluster: Annotated[
        str, typer.Option(metavar="NAME", help="What to call the cluster.")
    ] = "main",
    user: Annotated[str, typer.Option(metavar="NAME", help="Root, or one who has sudo.")] = "root",
    ssh_key: Annotated[Path | None, typer.Option(metavar="FILE", exists=True)] = None,
    known_hosts: Annotated[Path | None, typer.Option(metavar="FILE", exists=True)] = None,
    json: arg.Json = False,
) -> None:
    """Probe running nodes and write a first spec. A node that differs, or is silent, exits 1."""
    from rackwright.starting.survey import survey

    targets = _targets(hosts, source)
    if out.exists():
        raise BadInputError.of(out, "exists, and is never replaced", "choose another --out")
    paths = {"ssh_key": ssh_key, "known_hosts": known_hosts}
    access = {"user": user} | {k: os.path.relpath(v, out.parent) for k, v in paths.items() if v}
    note(f"probing {counted(len(targets), 'node')}")
    found = survey(targets, cluster, access, out)
    if json:
        say_json(asdict(found))
    else:
        sizes = ", ".join(f"{len(names):,} in {pool}" for pool, names in found.pools.items())
        say(f"Wrote {out}: {sizes}.")
        if found.differences:
            rows = [(d.node, d.subject, d.found, d.usual) for d in found.differences]
            say(table([("NODE", "DIFFERS IN", "HAS", "ITS PEERS HAVE"), *rows], indent=""))
    if found.unreached:
        raise StepFailedError("\n  ".join(["These are left out:", *found.unreached.values()]))
    if found.differences:
        raise typer.Exit(1)


def schema(
    job: Annotated[bool, typer.Option("--job", help="That of a job's file.")] = False,
) -> None:
    """Print the spec's JSON Schema, for an editor."""
    from rackwright.spec import editors

    say_json(editors.job_schema() if job else editors.spec_schema())
