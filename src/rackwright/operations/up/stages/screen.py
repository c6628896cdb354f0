"""The stage `screen`."""

from rackwright.agent.screening.diagnosis import Screening, together
from rackwright.operations.screening import Screener, screened_clusters
from rackwright.operations.up.context import Context
from rackwright.operations.up.outcome import NothingToDoError, StageFailedError, StageResult
from rackwright.plan import ClusterPlan


def screen_nodes(context: Context) -> StageResult:
    """Test the idle GPU nodes in pairs. A few bad ones are left behind if the fabric is sound."""
    if not (clusters := screened_clusters(context.clusters)):
        raise NothingToDoError("the spec has no screening")
    if context.options.dry_run:
        return StageResult(f"would screen the idle nodes of {', '.join(c.name for c in clusters)}")
    pools, can_go_on = dict[str, Screening](), True
    for cluster in clusters:
        pools |= (screened := _screen_cluster(context, cluster))
        result = together(screened)
        doubted = {node: f"screening: {why}" for node, why in (result.unsure | result.bad).items()}
        can_go_on &= result.passed or (not result.fabric and context.lost.add(cluster, doubted))
    whole = together(pools)
    if not can_go_on:
        raise StageFailedError("\n  ".join([whole.summary(), *whole.lines()]), whole)
    return StageResult(whole.summary(), whole)


def _screen_cluster(context: Context, cluster: ClusterPlan) -> dict[str, Screening]:
    """Return the screening of each pool. One that had ended is not repeated when a node dies."""
    pools: dict[str, Screening] = {}

    def screen_the_rest() -> None:
        selection = context.lost.selection(cluster)
        screener = Screener(context.project, cluster, selection, context.progress)
        for pool, nodes in screener.idle_nodes().items():
            if (key := f"{cluster.name}/{pool}") not in pools:
                pools[key] = screener.screen(pool, nodes)

    context.despite_dead_nodes(cluster, screen_the_rest)
    return pools
