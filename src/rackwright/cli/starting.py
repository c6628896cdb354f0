"""Commands for a first day: `init`, `doctor`, `hosts`, `discover` and `schema`."""

import os
import re
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rackwright.cli import arguments as arg
from rackwright.cli.output import note, say, say_json, table
from rackwright.core.errors import BadInputError, StepFailedError, spelled, suggest
from rackwright.core.progress import counted

if TYPE_CHECKING:
    from rackwright.spec.hosts import Listing

Columns = Annotated[
    list[str] | None,
    typer.Option(metavar="FIELD=HEADING", help="Say which column or variable a field is."),
]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="The workbook's sheet.")]
Encoding = Annotated[str | None, typer.Option(metavar="NAME", help="The host list's encoding.")]


def _columns(entries: list[str] | None) -> dict[str, str]:
    from rackwright.spec.hosts.records import FIELDS

    columns: dict[str, str] = {}
    for entry in entries or ():
        field, _, heading = map(str.strip, entry.partition("="))
        if (field := spelled(field, FIELDS)) not in FIELDS:
            message = f"there is no field '{field}'"
            raise BadInputError.of("--column", message, suggest(field, FIELDS))
        if not heading or columns.setdefault(field, heading) != heading:
            raise BadInputError.of("--column", f"{field} takes one heading", f"write {field}=NAME")
    return columns


def _require_none(needed: str, **options: object) -> None:
    for name in (name for name, value in options.items() if value):
        raise BadInputError.of(f"--{name}", f"has no effect without {needed}", "leave it out")


def _note_unread_columns(listing: "Listing") -> None:
    from rackwright.spec.hosts.unread import listed

    if listing.ignored:
        what = "Groups' variables with addresses" if listing.is_inventory else "Columns"
        note(f"{what} that are not read: {listed(listing.ignored)}")
    for text in listing.notes:
        note(text)


def init(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]")] = Path(),
    hosts: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Start from this host list.")
    ] = None,
    server: Annotated[
        str | None, typer.Option(metavar="ID", help="Those hosts' model. By default, dgx-h100.")
    ] = None,
    column: Columns = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    example: Annotated[
        str | None, typer.Option(metavar="NAME", help="Start from an example, such as lab.")
    ] = None,
    dry_run: arg.DryRun = False,
) -> None:
    """Start a project of your own. No file of yours is replaced."""
    from rackwright.operations.onboarding import from_hosts, scaffold
    from rackwright.spec import catalog
    from rackwright.spec.hosts import read_hosts

    if hosts and example:
        raise BadInputError.of("init", "it takes --hosts or --example, not both")
    if not hosts:
        _require_none("--hosts", server=server, column=column, sheet=sheet, encoding=encoding)
    servers = catalog.extended()["servers"]
    if (server := spelled(server or "dgx-h100", servers)) not in servers:
        raise BadInputError.of(
            "--server", f"the catalogue has no '{server}'", suggest(server, servers)
        )
    spec = example and scaffold.example_spec(spelled(example, scaffold.examples()))
    if hosts:
        columns = _columns(column)
        listing = read_hosts(hosts, columns, sheet, encoding)
        if "address" not in columns and from_hosts.needs_cluster_addresses(listing):
            columns["address"] = "ip"
            listing = read_hosts(hosts, columns, sheet, encoding)
        options = {"columns": columns, "sheet": sheet, "encoding": encoding}
        spec = from_hosts.spec_around(listing, os.path.relpath(hosts, folder), server, options)
        _note_unread_columns(listing)
        if lacking := sum("address" not in host.values for host in listing.hosts):
            note(
                f"The list has no address for {counted(lacking, 'host')}, so the plan chooses. "
                "To keep the addresses of running nodes, use 'rackwright discover --from'."
            )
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
    from rackwright.operations.onboarding.doctor import Item, of_machine, of_project
    from rackwright.project import Project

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
        Path,
        typer.Argument(metavar="FILE", help="CSV, xlsx, or an Ansible inventory or its folder."),
    ],
    column: Columns = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    json: arg.Json = False,
) -> None:
    """Show how a host list is read."""
    from rackwright.operations.onboarding.from_hosts import records_of
    from rackwright.spec.hosts import read_hosts
    from rackwright.spec.hosts.records import FIELDS

    listing = read_hosts(file, _columns(column), sheet, encoding)
    records = [
        record.model_dump(mode="json", exclude_unset=True)
        | ({"groups": host.groups} if host.groups else {})
        for host, record in zip(listing.hosts, records_of(listing), strict=True)
    ]
    _note_unread_columns(listing)
    if json:
        say_json({"hosts": records})
        return
    keys = [key for key in (*FIELDS, "groups") if any(key in host for host in records)]
    rows = [
        [" ".join(v) if isinstance(v := host.get(key), list) else v for key in keys]
        for host in records
    ]
    say(table([[key.upper() for key in keys], *rows], indent=""))


def _targets(names: str | None, listing: "Listing | None") -> dict[str, dict[str, Any]]:
    """Map each SSH address to the host list's other fields."""
    targets: dict[str, dict[str, Any]] = {
        name: {} for name in re.split(r"[\s,]+", names or "") if name
    }
    for host in listing.hosts if listing else ():
        kept = {
            k: v
            for k, v in host.values.items()
            if k in ("rack", "unit", "bmc", "state", "description")
        }
        if kept.get("state") != "retired":
            target = str(host.values.get("address", host.ssh_name or host.name))
            if targets.setdefault(target, kept) is not kept:
                raise BadInputError.of(
                    host.file, f"{target} is listed twice", "keep one", host.line
                )
    for target in targets or [""]:
        if not re.fullmatch(r"\w[\w.-]*", target, re.ASCII):
            place = listing.hosts[0].file if listing else "--hosts"
            raise BadInputError.of(place, f"{target!r} is not a host name or address")
    return targets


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
    column: Columns = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    json: arg.Json = False,
) -> None:
    """Probe running nodes and write a first spec. A node that differs, or is silent, exits 1."""
    from rackwright.operations.onboarding.survey import survey
    from rackwright.spec.hosts import read_hosts

    if (hosts is None) == (source is None):
        raise BadInputError.of("discover", "it takes either --hosts or --from")
    listing = None
    if source:
        listing = read_hosts(source, _columns(column), sheet, encoding)
        _note_unread_columns(listing)
    else:
        _require_none("--from", column=column, sheet=sheet, encoding=encoding)
    targets = _targets(hosts, listing)
    if out.exists():
        raise BadInputError.of(out, "exists, and is never replaced", "choose another --out")
    paths = {"ssh_key": ssh_key, "known_hosts": known_hosts}
    access = {"user": user} | {k: os.path.relpath(v, out.parent) for k, v in paths.items() if v}
    note(f"probing {counted(len(targets), 'node')}")
    result = survey(targets, cluster, access, out)
    if json:
        say_json(asdict(result))
    else:
        sizes = ", ".join(f"{len(names):,} in {pool}" for pool, names in result.pools.items())
        say(f"Wrote {out}: {sizes}.")
        if result.differences:
            rows = [(d.node, d.subject, d.found, d.usual) for d in result.differences]
            say(table([("NODE", "DIFFERS IN", "HAS", "ITS PEERS HAVE"), *rows], indent=""))
    if result.unreached:
        raise StepFailedError("\n  ".join(["These are left out:", *result.unreached.values()]))
    if result.differences:
        raise typer.Exit(1)


def schema(
    job: Annotated[bool, typer.Option("--job", help="That of a job's file.")] = False,
) -> None:
    """Print the spec's JSON Schema, for an editor."""
    from rackwright.spec import editors

    say_json(editors.job_schema() if job else editors.spec_schema())
