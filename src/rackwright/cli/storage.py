"""`rackwright storage`: work on the data."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rackwright.cli import arguments as arg
from rackwright.cli.output import note, say, say_json, table
from rackwright.core.errors import BadInputError
from rackwright.core.progress import clock, counted

if TYPE_CHECKING:
    from rackwright.operations.storage.executors import Site
    from rackwright.operations.storage.usage import Usage

storage = typer.Typer(no_args_is_help=True, help="Measure, warm, copy and protect data.")

Store = Annotated[str, typer.Option("--storage", metavar="NAME", help="A JuiceFS store.")]


def _sites(
    spec: Path, cluster: str | None, rack: str | None = None, limit: str | None = None
) -> list["Site"]:
    from rackwright.operations.storage.executors import Site
    from rackwright.project import Project, Selection

    project, selection = Project(spec), Selection(cluster, rack, limit)
    plan = project.reachable_plan(selection)
    return [Site(project, chosen, note, selection) for chosen in selection.clusters(plan)]


def _only(sites: list["Site"]) -> "Site":
    if len(sites) > 1:
        raise BadInputError.of("--cluster", "the fleet has several clusters", "name one")
    return sites[0]


@storage.command()
def usage(spec: arg.Spec, cluster: arg.Cluster = None, json: arg.Json = False) -> None:
    """Show each volume's use against its limits."""
    from rackwright.operations.storage.usage import of_claims, of_file_system
    from rackwright.plan.storage.file_systems import file_systems
    from rackwright.plan.storage.volumes import quotas
    from rackwright.spec.storage import CENTRAL

    rows: dict[tuple[str | None, str, str], Usage] = {}
    measured: set[str] = set()
    for site in sorted(_sites(spec, cluster), key=lambda site: bool(site.cluster.spec.adopt)):
        usages = of_claims(site)
        for name in file_systems(site.cluster) if site.size(site.workers) else ():
            folders = {quota.folder for quota in quotas([site.cluster], name)}
            if name != CENTRAL or not folders <= measured:
                usages += of_file_system(site, name)
            measured |= folders if name == CENTRAL else set()
        for row in usages:
            rows[None if row.storage == CENTRAL else site.cluster.name, row.storage, row.volume] = (
                row
            )
    if json:
        say_json({"volumes": [{"cluster": key[0]} | asdict(row) for key, row in rows.items()]})
        return
    head = ("VOLUME", "STORAGE", "CLUSTER", "USED", "LIMIT", "FULL", "FILES", "LIMIT")
    body = [(r.volume, r.storage, key[0] or "all", *_figures(r)) for key, r in rows.items()]
    say(table([head, *body], indent="") if rows else "No tenant has a volume.")


def _figures(row: "Usage") -> tuple[str, ...]:
    from rackwright.document.units import decimal_bytes

    limits = decimal_bytes(row.size), f"{row.max_files:,}" if row.max_files else "none"
    if row.used is None:
        return "unknown", limits[0], "", "unknown", limits[1]
    full = max(row.used / row.size, (row.files or 0) / row.max_files if row.max_files else 0)
    return decimal_bytes(row.used), limits[0], f"{full:.0%}", f"{row.files or 0:,}", limits[1]


@storage.command()
def warm(
    spec: arg.Spec,
    dry_run: arg.DryRun = False,
    cluster: arg.Cluster = None,
    rack: arg.Rack = None,
    limit: arg.Limit = None,
    json: arg.Json = False,
) -> None:
    """Fill the nodes' caches with the spec's datasets."""
    from rackwright.operations.storage import warm as warming

    sites = _sites(spec, cluster, rack, limit)
    if dry_run:
        names = [f"{w.dataset} in {s.cluster.name}" for s in sites for w in warming.pending(s)]
        _report(json, {"would_warm": names}, f"Would warm: {', '.join(names) or 'nothing'}.")
        return
    done = [warmed for site in sites for warmed in warming.warm(site)]
    text = "\n".join(map(str, done)) or "The spec has no dataset to warm."
    _report(json, {"datasets": list(map(asdict, done))}, text)


def _report(json: bool, document: object, text: str) -> None:
    say_json(document) if json else say(text)


@storage.command()
def bench(
    spec: arg.Spec,
    dry_run: arg.DryRun = False,
    cluster: arg.Cluster = None,
    rack: arg.Rack = None,
    limit: arg.Limit = None,
    to: Annotated[
        str | None, typer.Option("--storage", metavar="NAME", help="By default, the checkpoints'.")
    ] = None,
    size: Annotated[
        str | None, typer.Option(metavar="SIZE", help="In all. By default, a checkpoint's.")
    ] = None,
    json: arg.Json = False,
) -> None:
    """Have every GPU node write at once. Missing the checkpoint's target time exits 1."""
    from rackwright.design_rules import threshold_of
    from rackwright.document import units
    from rackwright.operations.storage import bench as benching

    site = _only(_sites(spec, cluster, rack, limit))
    load = benching.load_of(site, to, arg.parsed("--size", size, units.size))
    what = f"{units.decimal_bytes(load.size)} to {load.storage} from {counted(load.nodes, 'node')}"
    if dry_run:
        _report(json, asdict(load), f"Would write {what}, and remove it.")
        return
    target = threshold_of(site.project, site.project.plan(), site.cluster.name, "checkpoint-time")
    result = benching.bench(site, load, target)
    speed = f"{units.decimal_bytes(result.size / result.seconds)}/s"
    verdict = f"{'within' if result.passed else 'OVER'} the target of {clock(result.target)}"
    text = f"Wrote {what} in {clock(result.seconds)} ({speed}), {verdict}."
    text += f" {result.slowest} ended last."
    if result.late > max(result.seconds / 10, 1):
        text += f"\nThe starts were {clock(result.late)} apart, which counts in that time."
    _report(json, asdict(result) | {"passed": result.passed}, text)
    if not result.passed:
        raise typer.Exit(1)


@storage.command()
def copy(
    spec: arg.Spec,
    source: Annotated[
        str, typer.Option("--from", metavar="PATH", help="/a/path/on/a/worker or TENANT/VOLUME.")
    ],
    target: Annotated[str, typer.Option("--to", metavar="PATH", help="TENANT/VOLUME[/folder].")],
    dry_run: arg.DryRun = False,
    cluster: arg.Cluster = None,
    limit: arg.Limit = None,
    rate: Annotated[
        str | None, typer.Option(metavar="SPEED", help="Like 2GB/s. By default, the warming's cap.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace files that are there and differ.")
    ] = False,
    json: arg.Json = False,
) -> None:
    """Copy data into the central store and compare every byte. Run it again to resume."""
    from rackwright.document import units
    from rackwright.operations.storage.copy import plan_copy, run_copy

    site = _only(_sites(spec, cluster, None, limit))
    cap = arg.parsed("--rate", rate, units.throughput)
    wanted = plan_copy(site, source, target, cap, overwrite=overwrite)
    if dry_run:
        _report(json, {"would_copy": wanted.description}, f"Would copy {wanted.description}.")
        return
    comparison = run_copy(site, wanted)
    text = f"Copied {wanted.description}. Compared: {comparison}. The source is as it was."
    _report(json, {"copied": wanted.description, "compared": comparison}, text)


def _run(
    spec: Path, name: str, cluster: str | None, task: str, dry_run: bool, json: bool, **env: str
) -> None:
    from rackwright.operations.storage.protection import find_file_system, run_now
    from rackwright.project import Project

    project = Project(spec)
    plan = project.locked_plan()
    store = find_file_system(plan, name, cluster, task)
    if dry_run:
        _report(json, {"would_run": task}, f"Would run the {task} of {name}, in {store.home}.")
        return
    stamp = run_now(project, plan, store, task, note, **env)
    _report(json, {"name": stamp}, f"{'Restored' if task == 'restore' else 'Saved'} {stamp}.")


@storage.command()
def backup(
    spec: arg.Spec,
    offsite: Annotated[bool, typer.Option("--offsite", help="Copy the data off site too.")] = False,
    name: Store = "central",
    dry_run: arg.DryRun = False,
    cluster: arg.Cluster = None,
    json: arg.Json = False,
) -> None:
    """Back a store's metadata up now."""
    _run(spec, name, cluster, "offsite" if offsite else "backup", dry_run, json)


@storage.command()
def snapshot(
    spec: arg.Spec,
    name: Store = "central",
    dry_run: arg.DryRun = False,
    cluster: arg.Cluster = None,
    json: arg.Json = False,
) -> None:
    """Take a snapshot of a store's volumes now."""
    _run(spec, name, cluster, "snapshot", dry_run, json)


@storage.command()
def restore(
    spec: arg.Spec,
    chosen: Annotated[
        str, typer.Option("--backup", metavar="NAME", help="By default, the newest.")
    ] = "",
    name: Store = "central",
    dry_run: arg.DryRun = False,
    cluster: arg.Cluster = None,
    json: arg.Json = False,
) -> None:
    """Load a backup of a store's metadata. A database that holds anything is refused."""
    if not re.fullmatch(r"(\d{8}T\d{6}Z)?", chosen):
        raise BadInputError.of(
            "--backup", "this is no backup's name", "write it like 20261231T230000Z"
        )
    _run(spec, name, cluster, "restore", dry_run, json, BACKUP=chosen)


@storage.command()
def migrate(
    spec: arg.Spec,
    drain: Annotated[
        bool, typer.Option("--drain", help="Evict the pods that use the store.")
    ] = False,
    abort: Annotated[
        bool, typer.Option("--abort", help="Return an unfinished migration to Redis.")
    ] = False,
    dry_run: arg.DryRun = False,
    mitogen: arg.Mitogen = False,
    json: arg.Json = False,
) -> None:
    """Move the central store's metadata from 0.1's Redis to PostgreSQL. Run it again to resume."""
    from rackwright.operations.storage.migration import Migration
    from rackwright.project import Project

    migration = Migration(Project(spec), note, mitogen=mitogen)
    if abort and dry_run:
        _report(json, {"would_abort": True}, "Would return an unfinished migration to Redis.")
    elif abort:
        migration.abort()
        _report(json, {"database": "redis"}, "The store is on Redis again. Commit the lock.")
    elif migration.stage == "postgres":
        _report(json, {"database": "postgres"}, "The store is on PostgreSQL already.")
    elif dry_run:
        place, users = migration.survey()
        lines = [f"Would copy the metadata to {place}.", *(f"Would stop {user}." for user in users)]
        _report(json, {"would_copy_to": place, "would_stop": users}, "\n".join(lines))
    else:
        kept, compared = migration.old_copy, migration.run(drain=drain)
        text = f"Copied and compared {counted(compared, 'entry', 'entries')}. " if compared else ""
        text += f"The store is on PostgreSQL. Commit the lock.\nRedis's files are kept in {kept}."
        _report(json, {"database": "postgres", "compared": compared, "old_copy": kept}, text)
