"""`rackwright screen`, `status`, `repaired` and `stopped`."""

import re
from collections import Counter
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from rackwright.cli import arguments as arg
from rackwright.cli.output import note, say, say_json, table
from rackwright.core.errors import BadInputError, suggest
from rackwright.core.progress import counted

if TYPE_CHECKING:
    from rackwright.agent.screening.diagnosis import Screening
    from rackwright.operations.node_status import ClusterHealth

_HOST = re.compile(r"\w[\w.:@-]*", re.ASCII)


def _quantities(**given: str | None) -> dict[str, float]:
    """A plain number is in seconds, or in GB/s."""
    from rackwright.document import units

    def read(name: str, text: str) -> float:
        if name == "tolerance" or re.fullmatch(r"[\d.]+", text):
            return units.number(text)
        return float(units.duration(text) if name == "timeout" else units.throughput(text) / 1e9)

    found = {}
    for name, text in given.items():
        if (value := arg.parsed(f"--{name}", text, partial(read, name))) is None:
            continue
        if not 0 < value < (0.5 if name == "tolerance" else 1e9):
            raise BadInputError.of(f"--{name}", f"{text} is out of range")
        found[name] = value
    return found


def _by_command(
    hosts: str, command: str, limits: dict[str, float], whole: bool, at_once: int
) -> "Screening":
    from rackwright.agent.screening.commands import by_command
    from rackwright.agent.screening.diagnosis import Thresholds, screen

    names = [name for name in re.split(r"[\s,]+", hosts) if name]
    for name, count in Counter(names or [""]).items():
        if count > 1 or not _HOST.fullmatch(name):
            raise BadInputError.of(
                "--hosts", f"{name!r} is {'listed twice' if count > 1 else 'not a host'}"
            )
    if "{hosts}" not in command:
        raise BadInputError.of(
            "--command", "it has no {hosts}", "put that where a group's names go"
        )

    def words(group: tuple[str, ...], _: str | None) -> list[str]:
        return ["sh", "-c", command.replace("{hosts}", ",".join(group))]

    tolerance = limits.get("tolerance", Thresholds.tolerance)
    standard = Thresholds(tolerance, limits.get("floor", 0) / (1 - tolerance) or None, whole=whole)
    return screen(names, by_command(words, limits.get("timeout", 300), at_once), standard, note)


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
        Literal["ssh", "kubernetes"] | None,
        typer.Option(case_sensitive=False, help="By default, pods if there is an image."),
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
    from rackwright.agent.screening.diagnosis import together

    limits = _quantities(floor=floor, tolerance=tolerance, timeout=timeout)
    skipped: dict[str, str] = {}
    if (hosts is None) != (command is None) or (spec is None) == (hosts is None):
        raise BadInputError.of("screen", "it takes either a spec, or --hosts and --command")
    if spec is None and (dry_run or cluster or rack or limit or over):
        raise BadInputError.of(
            "screen", "--dry-run, --cluster, --rack, --limit and --over need a spec"
        )
    if spec is None:
        parts = {"hosts": _by_command(str(hosts), str(command), limits, whole, at_once)}
    else:
        from rackwright.operations.screening import Screener, screened_clusters
        from rackwright.project import Project, Selection

        project, selection, parts = Project(spec), Selection(cluster, rack, limit), {}
        if not (chosen := screened_clusters(selection.clusters(project.reachable_plan(selection)))):
            raise BadInputError.of(
                spec, "no cluster has 'health.screen' and GPUs", "add it, or pass --hosts"
            )
        for own in chosen:
            screener = Screener(project, own, selection, note, over, limits, whole, at_once)
            for pool, nodes in screener.idle_nodes().items():
                verb = "would screen" if dry_run else "screening"
                note(f"{own.name}/{pool}: {verb} {counted(len(nodes), 'node')}")
                parts |= {} if dry_run else {f"{own.name}/{pool}": screener.screen(pool, nodes)}
            skipped |= screener.skipped
    found = together(parts)
    if json:
        usual = {name: part.usual for name, part in parts.items()}
        say_json(
            asdict(found)
            | {"bad": sorted(found.bad), "reasons": found.bad, "usual": usual, "skipped": skipped}
        )
    else:
        say(
            "\n".join(
                [
                    *found.lines(),
                    *(f"skipped {n}: {why}" for n, why in skipped.items()),
                    found.summary(),
                ]
            )
        )
    if not found.passed or not (parts or dry_run):
        raise typer.Exit(1)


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
        rolls = pool.map(
            lambda own: ClusterHealth(project, own, note).call(selection), selection.clusters(plan)
        )
        found = [node for roll in rolls for node in roll]
    if json:
        say_json({"nodes": list(map(asdict, found))})
    else:
        shown = [n for n in found if every or len(found) <= 40 or n.state != "healthy" or n.reason]
        rows = [(n.cluster, n.name, n.pool, n.state, _age(n.age), n.reason) for n in shown]
        say(table([("CLUSTER", "NODE", "POOL", "STATE", "AGE", "REASON"), *rows], indent=""))
        say(
            ", ".join(
                f"{n:,} {state}" for state, n in Counter(n.state for n in found).most_common()
            )
        )
    if any(node.state in ("fenced", "faulty", "unknown") for node in found):
        raise typer.Exit(1)


def _roll_of(spec: Path, node: str, cluster: str | None) -> "ClusterHealth":
    from rackwright.operations.node_status import ClusterHealth
    from rackwright.project import Project, Selection

    project = Project(spec)
    clusters = Selection(cluster).clusters(project.locked_plan())
    homes = {found.name: own for own in clusters for found in own.nodes}
    adopted = [
        own for own in clusters if own.spec.adopt and re.fullmatch(r"[a-z0-9][a-z0-9.-]*", node)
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
    _roll_of(spec, node, cluster).repaired(node, unscreened=skip_screening, dry_run=dry_run)
    say(f"{node} {'would be' if dry_run else 'is'} marked as repaired.")


def stopped(
    spec: arg.Spec, node: str, cluster: arg.Cluster = None, dry_run: arg.DryRun = False
) -> None:
    """Say that you have seen a silent node to be off, so that its jobs restart elsewhere."""
    pods = _roll_of(spec, node, cluster).stopped(node, dry_run=dry_run)
    for pod in pods:
        say(f"{'would end' if dry_run else 'ended'} {pod.namespace}/{pod.name}")
    say(f"{node} had {counted(len(pods), 'pod')} to end.")
