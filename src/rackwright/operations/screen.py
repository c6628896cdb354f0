"""Screening as an operation: of a spec's clusters, or of any hosts that a command can test."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from rackwright.agent.screening import diagnosis
from rackwright.agent.screening.commands import by_command
from rackwright.agent.screening.diagnosis import Screening, Thresholds, together
from rackwright.core.errors import BadInputError
from rackwright.core.events import PoolChosen
from rackwright.core.operation import Operation
from rackwright.core.progress import Progress
from rackwright.operations.screening import Screener, screened_clusters
from rackwright.project import Project, Selection

Over = str
"""`ssh`, or the name of the cluster's scheduler."""
_HOST = re.compile(r"\w[\w.:@-]*", re.ASCII)
_DEFAULT_TIMEOUT = 300


@dataclass(frozen=True)
class ScreenOptions:
    overrides: Mapping[str, float] = field(default_factory=dict)
    """`floor` in GB/s, `tolerance` as a share and `timeout` in seconds, in place of the spec's."""
    whole: bool = False
    at_once: int = 256

    def __post_init__(self) -> None:
        for name, value in self.overrides.items():
            if not is_in_range(name, value):
                raise BadInputError.of(f"--{name}", f"{value:g} is out of range")
        if self.at_once < 1:
            raise BadInputError.of("--at-once", f"{self.at_once} is out of range")


def is_in_range(override: str, value: float) -> bool:
    """Return whether a value is plausible for `floor`, `tolerance` or `timeout`."""
    return 0 < value < (0.5 if override == "tolerance" else 1e9)


@dataclass(frozen=True)
class ScreenResult:
    pools: dict[str, Screening]
    """By `CLUSTER/POOL`. Each pool has a usual speed of its own."""
    skipped: dict[str, str] = field(default_factory=dict)
    """The nodes that were busy or faulty, and so were not tested, with the reason."""
    dry_run: bool = False

    @property
    def overall(self) -> Screening:
        return together(self.pools)

    @property
    def passed(self) -> bool:
        """Whether nothing is wrong. A run that found no idle node to test has not passed."""
        return self.overall.passed and (bool(self.pools) or self.dry_run)


def screen(
    project: Project,
    selection: Selection,
    options: ScreenOptions,
    over: Over | None = None,
    *,
    dry_run: bool = False,
) -> Operation[ScreenResult]:
    """Return the operation that screens the idle nodes of each selected pool."""

    def work(progress: Progress) -> ScreenResult:
        clusters = screened_clusters(selection.clusters(project.reachable_plan(selection)))
        if not clusters:
            message = "no cluster has 'health.screen' and GPUs"
            raise BadInputError.of(project.spec_path, message, "add it, or pass --hosts")
        result = ScreenResult({}, dry_run=dry_run)
        for cluster in clusters:
            screener = Screener(
                project,
                cluster,
                selection,
                progress,
                over,
                dict(options.overrides),
                options.whole,
                options.at_once,
            )
            for pool, nodes in screener.idle_nodes().items():
                progress(PoolChosen(cluster.name, pool, tuple(nodes), dry_run))
                if not dry_run:
                    result.pools[f"{cluster.name}/{pool}"] = screener.screen(pool, nodes)
            result.skipped.update(screener.skipped)
        return result

    return Operation(work)


def screen_hosts(
    hosts: Sequence[str], command: str, options: ScreenOptions
) -> Operation[ScreenResult]:
    """Return the operation that screens hosts which are in no spec.

    `command` is a shell line that prints nccl-tests output for the group in its `{hosts}`.
    """
    for name, count in Counter(hosts or [""]).items():
        if count > 1 or not _HOST.fullmatch(name):
            fault = "listed twice" if count > 1 else "not a host"
            raise BadInputError.of("--hosts", f"{name!r} is {fault}")
    if "{hosts}" not in command:
        fix = "put that where a group's names go"
        raise BadInputError.of("--command", "it has no {hosts}", fix)

    def words(group: tuple[str, ...], _: str | None) -> list[str]:
        return ["sh", "-c", command.replace("{hosts}", ",".join(group))]

    def work(progress: Progress) -> ScreenResult:
        tolerance = options.overrides.get("tolerance", Thresholds.tolerance)
        expected = options.overrides.get("floor", 0) / (1 - tolerance) or None
        thresholds = Thresholds(tolerance, expected, whole=options.whole)
        run = by_command(words, options.overrides.get("timeout", _DEFAULT_TIMEOUT), options.at_once)
        return ScreenResult({"hosts": diagnosis.screen(hosts, run, thresholds, progress)})

    return Operation(work)
