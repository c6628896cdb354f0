"""The stage `cabling`."""

from rackwright.core.progress import counted
from rackwright.operations.cabling import gather
from rackwright.operations.up.context import Context
from rackwright.operations.up.outcome import (
    CablingFigures,
    NothingToDoError,
    StageFailedError,
    StageResult,
)
from rackwright.plan import ClusterPlan
from rackwright.plan.cabling.compare import Comparison, compare


def compare_cables(context: Context) -> StageResult:
    """Compare what LLDP and InfiniBand sweeps show with the planned cables."""
    clusters = [cluster for cluster in context.clusters if cluster.cables]
    if not clusters:
        raise NothingToDoError("no cable is planned")
    results = [_compare_cluster(context, cluster) for cluster in clusters]
    rack = context.options.selection.rack
    faults = [fault for result in results for fault in result.faults if rack in (None, fault.rack)]
    figures = CablingFigures(sum(result.checked for result in results), len(faults))
    if faults:
        lines = [f"{fault.kind}: {fault.instruction}" for fault in faults]
        heading = f"{counted(len(faults), 'cabling fault')}:"
        raise StageFailedError("\n  ".join([heading, *lines]), figures)
    return StageResult(f"{counted(figures.cables, 'cable')} as planned", figures)


def _compare_cluster(context: Context, cluster: ClusterPlan) -> Comparison:
    lost, asked = context.lost, set[str]()

    def read() -> Comparison:
        discoveries = gather(context.project, cluster)
        result = compare(cluster, discoveries, lost.of(cluster.name))
        dead = lost.unreachable(cluster, result.unheard - asked)
        asked.update(result.unheard)
        if dead and lost.add(cluster, dead):
            return compare(cluster, discoveries, lost.of(cluster.name))
        return result

    return context.settle(
        read,
        lambda result: {fault.kind for fault in result.faults} == {"missing"},
        "some links have not announced themselves yet",
    )
