"""Commands that touch no machine."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from rackwright.cli import arguments as arg
from rackwright.cli.output import note, say, say_json
from rackwright.core.errors import BadInputError
from rackwright.core.progress import counted


def plan(
    spec: arg.Spec,
    check: Annotated[
        bool, typer.Option("--check", help="Exit 1 if the lock differs from the spec.")
    ] = False,
    cluster: arg.Cluster = None,
    json: arg.Json = False,
) -> None:
    """Show the design, and what differs from the lock. Writes nothing."""
    from rackwright.project import Project, Selection

    fleet_plan = Project(spec).plan()
    clusters = Selection(cluster).clusters(fleet_plan)
    if json:
        from rackwright.render.plan_json import plan_document

        say_json(plan_document(fleet_plan, clusters))
    else:
        from rackwright.cli.plan_text import describe_changes, describe_plan

        say(describe_plan(fleet_plan, clusters))
        say(describe_changes(fleet_plan))
    if check and fleet_plan.changes:
        raise typer.Exit(1)


def lock(
    spec: arg.Spec,
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME]...",
            help="With --upgrade, only these versions, such as kubernetes or 'chart/*'.",
        ),
    ] = None,
    upgrade: Annotated[
        bool, typer.Option("--upgrade", help="Take this Rackwright's default versions.")
    ] = False,
    cluster: Annotated[
        str | None, typer.Option(metavar="NAME", help="With --upgrade, only this cluster.")
    ] = None,
    allow_moves: arg.AllowMoves = False,
    rename_fleet: Annotated[
        bool, typer.Option("--rename-fleet", help="Give the lock this spec's fleet name.")
    ] = False,
    dry_run: arg.DryRun = False,
    json: arg.Json = False,
) -> None:
    """Record the allocations and software versions in fleet.lock, beside the spec."""
    from rackwright.cli.plan_text import change_lines
    from rackwright.plan.lock.upgrades import Upgrade
    from rackwright.project import Project
    from rackwright.render.plan_json import changes_document

    if not upgrade and (names or cluster is not None):
        given = names[0] if names else "--cluster"
        raise BadInputError.of(given, "only says what to upgrade", "add --upgrade, or remove it")
    names = [name.lower() for name in names or ()]
    project, wanted = Project(spec), Upgrade(tuple(names), cluster) if upgrade else None
    fleet_plan = project.lock(
        allow_moves=allow_moves, dry_run=dry_run, upgrade=wanted, rename_fleet=rename_fleet
    )
    differs = fleet_plan.lock != fleet_plan.previous
    if json:
        document = {"written": differs and not dry_run, "changes": changes_document(fleet_plan)}
        say_json(document | ({"kept": list(map(asdict, fleet_plan.kept))} if upgrade else {}))
    else:
        lines = [*change_lines(fleet_plan)]
        lines += [f"  {k.cluster} keeps {k.name} {k.version}: {k.reason}" for k in fleet_plan.kept]
        wrote = f"{'Would write' if dry_run else 'Wrote'} {project.lock_path}."
        say("\n".join([*lines, wrote if differs else f"{project.lock_path} is up to date."]))
    if any(kept.name in names for kept in fleet_plan.kept):
        raise typer.Exit(1)


def check(spec: arg.Spec, cluster: arg.Cluster = None, json: arg.Json = False) -> None:
    """Run the design rules. Exits 1 on an error; warnings pass."""
    from rackwright.cli.findings_text import describe_review
    from rackwright.design_rules import review
    from rackwright.project import Project, Selection

    project = Project(spec)
    fleet_plan = project.plan()
    Selection(cluster).clusters(fleet_plan)
    result = review(project, fleet_plan, cluster)
    if json:
        say_json(asdict(result))
    else:
        say(describe_review(result))
    if result.errors:
        raise typer.Exit(1)


def render(
    spec: arg.Spec,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Files go under DIR/CLUSTER/.")],
    only: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PART",
            help="switches, ztp, opensm, cables, labels, nodes, materials, power, inventory, "
            "topology, scheduler, report, or netbox, which is left out otherwise.",
        ),
    ] = None,
    discovery: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="ibnetdiscover output, for OpenSM's GUIDs."),
    ] = None,
    cluster: arg.Cluster = None,
    json: arg.Json = False,
) -> None:
    """Write switch configs, cable sheets, the inventory and the report."""
    from rackwright.project import Project, Selection
    from rackwright.render import folder

    project = Project(spec)
    parts = folder.choose_parts(only or ())
    fleet_plan = project.plan()
    clusters = Selection(cluster).clusters(fleet_plan)
    affected = {*fleet_plan.previous.clusters, *(c.cluster for c in fleet_plan.changes if c.moves)}
    if fleet_plan.moves and any(chosen.name in affected for chosen in clusters):
        raise project.refusal(fleet_plan)
    discoveries = []
    if discovery:
        from rackwright.plan.cabling.files import read_files

        discoveries = read_files(discovery)
    written = folder.render(
        out, project, fleet_plan, [folder.Inputs(c, discoveries) for c in clusters], parts
    )
    if not fleet_plan.is_locked:
        note(f"These allocations are not locked yet. To keep them: rackwright lock {spec}")
    if json:
        say_json({"files": written})
    else:
        say(f"Wrote {counted(len(written), 'file')} under {out}.")
