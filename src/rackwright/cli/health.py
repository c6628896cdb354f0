"""`rackwright screen`, `status`, `repaired` and `stopped`."""

import re
from collections import Counter
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rackwright.cli import arguments as arg
from rackwright.cli.output import note, say, say_json, table
from rackwright.core.errors import BadInputError, suggest
from rackwright.core.progress import counted

if TYPE_CHECKING:
    from rackwright.operations.node_status import ClusterHealth
    from rackwright.operations.screen import ScreenResult


def _quantities(**given: str | None) -> dict[str, float]:
    """Return the options that are given, as numbers. A plain number is in seconds, or in GB/s."""
    from rackwright.document import units
    from rackwright.operations.screen import is_in_range

    def read(name: str, text: str) -> float:
        if name == "tolerance" or re.fullmatch(r"[\d.]+", text):
            return units.number(text)
        return float(units.duration(text) if name == "timeout" else units.throughput(text) / 1e9)

    numbers = {}
    for name, text in given.items():
        if (value := arg.parsed(f"--{name}", text, partial(read, name))) is None:
            continue
        if not is_in_range(name, value):
            raise BadInputError.of(f"--{name}", f"{text} is out of range")
        numbers[name] = value
    return numbers


def screen(
    spec: Annotated[Path | None, typer.Argument(metavar="[SPEC]", help="Or pass --hosts.")] = None,
    hosts: Annotated[str | None, typer.Option(metavar="NAMES", help="By comma.")] = None,
    command: Annotated[
        str | None,
        typer.Option(metavar="LINE", help="Prints nccl-tests output for the group in {hosts}."),
    ] = None,
    cluster: arg.Cluster = None,
    rack: arg.Rack = None,
    limit: arg.Limit = None,
    over: Annotated[
        str | None,
        typer.Option(
            metavar="ssh|SCHEDULER",
            parser=str.lower,
            help="Where tests run. By default through the scheduler, if the spec gives an image.",
        ),
    ] = None,
    floor: Annotated[
        str | None, typer.Option(metavar="RATE", help="The least for a pair to pass.")
    ] = None,
    tolerance: Annotated[
        str | None, typer.Option(metavar="SHARE", help="Below its peers; 10%.")
    ] = None,
    timeout: Annotated[str | None, typer.Option(metavar="TIME", help="For one test; 5m.")] = None,
    whole: Annotated[
        bool, typer.Option("--whole", help="Then test all together, and bisect.")
    ] = False,
    at_once: Annotated[int, typer.Option(min=1, metavar="N", help="Commands side by side.")] = 256,
    dry_run: arg.DryRun = False,
    json: arg.Json = False,
) -> None:
    """Find slow or broken nodes by running nccl-tests on pairs. Any finding exits 1."""
    from rackwright.operations import screen as screening
    from rackwright.project import Project, Selection

    overrides = _quantities(floor=floor, tolerance=tolerance, timeout=timeout)
    options = screening.ScreenOptions(overrides, whole, at_once)
    if (hosts is None) != (command is None) or (spec is None) == (hosts is None):
        raise BadInputError.of("screen", "it takes either a spec, or --hosts and --command")
    if spec:
        selection = Selection(cluster, rack, limit)
        operation = screening.screen(Project(spec), selection, options, over, dry_run=dry_run)
    elif dry_run or cluster or rack or limit or over:
        message = "--dry-run, --cluster, --rack, --limit and --over need a spec"
        raise BadInputError.of("screen", message)
    else:
        operation = screening.screen_hosts(
            re.findall(r"[^\s,]+", str(hosts)), str(command), options
        )
    result = operation.run(note)
    _show_screening(result, json=json)
    if not result.passed:
        raise typer.Exit(1)


def _show_screening(result: "ScreenResult", *, json: bool) -> None:
    overall = result.overall
    if json:
        usual = {name: pool.usual for name, pool in result.pools.items()}
        bad = {"bad": sorted(overall.bad), "reasons": overall.bad}
        say_json(asdict(overall) | bad | {"usual": usual, "skipped": result.skipped})
    else:
        skipped = [f"skipped {node}: {why}" for node, why in result.skipped.items()]
        say("\n".join([*overall.lines(), *skipped, overall.summary()]))


def _age(seconds: int | None) -> str:
    units = ((86400, "d"), (3600, "h"), (60, "m"), (1, "s"))
    return (
        ""
        if seconds is None
        else next((f"{seconds // n}{u}" for n, u in units if seconds >= 2 * n), "0s")
    )


def status(
    spec: arg.Spec,
    cluster: arg.Cluster = None,
    rack: arg.Rack = None,
    limit: arg.Limit = None,
    every: Annotated[
        bool, typer.Option("--all", help="List healthy nodes in a large fleet too.")
    ] = False,
    json: arg.Json = False,
) -> None:
    """List nodes as healthy, spare or fenced. One that is fenced, faulty or unknown exits 1."""
    from concurrent.futures import ThreadPoolExecutor

    from rackwright.operations.node_status import ClusterHealth
    from rackwright.project import Project, Selection

    project, selection = Project(spec), Selection(cluster, rack, limit)
    plan = project.locked_plan()
    selection.nodes(plan)
    with ThreadPoolExecutor(16) as pool:
        clusters = pool.map(
            lambda chosen: ClusterHealth(project, chosen, note).statuses(selection),
            selection.clusters(plan),
        )
        statuses = [node for nodes in clusters for node in nodes]
    if json:
        say_json({"nodes": list(map(asdict, statuses))})
    else:
        shown = [
            n for n in statuses if every or len(statuses) <= 40 or n.state != "healthy" or n.reason
        ]
        rows = [(n.cluster, n.name, n.pool, n.state, _age(n.age), n.reason) for n in shown]
        say(table([("CLUSTER", "NODE", "POOL", "STATE", "AGE", "REASON"), *rows], indent=""))
        say(
            ", ".join(
                f"{n:,} {state}" for state, n in Counter(n.state for n in statuses).most_common()
            )
        )
    if any(node.state in ("fenced", "faulty", "unknown") for node in statuses):
        raise typer.Exit(1)


def _health_of(spec: Path, node: str, cluster: str | None) -> "ClusterHealth":
    from rackwright.operations.node_status import ClusterHealth
    from rackwright.project import Project, Selection

    project = Project(spec)
    clusters = Selection(cluster).clusters(project.locked_plan())
    homes = {member.name: chosen for chosen in clusters for member in chosen.nodes}
    adopted = [
        chosen
        for chosen in clusters
        if chosen.spec.adopt and re.fullmatch(r"[a-z0-9][a-z0-9.-]*", node)
    ]
    if node not in homes and len(adopted) != 1:
        fix = "name its cluster with --cluster" if adopted else suggest(node, homes)
        raise BadInputError.of("NODE", f"there is no node '{node}'", fix)
    return ClusterHealth(project, homes.get(node) or adopted[0], note)


def repaired(
    spec: arg.Spec,
    node: str,
    cluster: arg.Cluster = None,
    skip_screening: Annotated[
        bool, typer.Option("--skip-screening", help="Let it return once its agent sees no fault.")
    ] = False,
    dry_run: arg.DryRun = False,
) -> None:
    """Say that a node is repaired, so that it is checked, screened and let back."""
    _health_of(spec, node, cluster).repaired(node, unscreened=skip_screening, dry_run=dry_run)
    say(f"{node} {'would be' if dry_run else 'is'} marked as repaired.")


def stopped(
    spec: arg.Spec, node: str, cluster: arg.Cluster = None, dry_run: arg.DryRun = False
) -> None:
    """Say that you have seen a silent node to be off, so that its jobs restart elsewhere."""
    pods = _health_of(spec, node, cluster).stopped(node, dry_run=dry_run)
    for pod in pods:
        say(f"{'would end' if dry_run else 'ended'} {pod.namespace}/{pod.name}")
    say(f"{node} had {counted(len(pods), 'pod')} to end.")
