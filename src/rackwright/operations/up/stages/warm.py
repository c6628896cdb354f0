"""The stage `warm`."""

from functools import partial

from rackwright.core.progress import counted
from rackwright.operations.storage import warm
from rackwright.operations.storage.executors import Site
from rackwright.operations.up.context import Context
from rackwright.operations.up.outcome import NothingToDoError, StageResult, WarmFigures
from rackwright.plan import ClusterPlan


def warm_caches(context: Context) -> StageResult:
    """Fill each cluster's caches with its datasets."""

    def site(cluster: ClusterPlan) -> Site:
        selection, lost = context.lost.selection(cluster), context.lost.by_pool(cluster)
        return Site(context.project, cluster, context.progress, selection, lost)

    def fill(cluster: ClusterPlan) -> list[warm.Warmed]:
        return warm.warm(site(cluster))

    pending = {cluster.name: len(warm.pending(site(cluster))) for cluster in context.clusters}
    if not (count := sum(pending.values())):
        raise NothingToDoError("the spec has no dataset to warm")
    if context.options.dry_run:
        return StageResult(f"would warm {counted(count, 'dataset')}")
    datasets = [
        dataset
        for cluster in context.clusters
        if pending[cluster.name]
        for dataset in context.despite_dead_nodes(cluster, partial(fill, cluster))
    ]
    changes = sum(1 for dataset in datasets if dataset.fetched)
    return StageResult("; ".join(map(str, datasets)), WarmFigures(datasets), changes)
