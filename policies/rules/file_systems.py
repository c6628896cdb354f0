"""JuiceFS: its caches, and its protection against the spec's RPO."""

from collections.abc import Iterator

from rackwright.core.progress import clock
from rackwright.design_rules import rule
from rackwright.document.units import decimal_bytes
from rackwright.plan import ClusterPlan
from rackwright.plan.storage.cache_group import member_bytes, member_pool
from rackwright.plan.storage.file_systems import cache_bytes, file_systems
from rackwright.plan.storage.metadata import formatted_stores
from rackwright.plan.storage.warming import cache_group, cached_pools, warmings
from rackwright.spec.storage import CENTRAL, Dataset


@rule(
    "dataset-cache",
    "warning",
    reason="What does not fit the cache crosses the line again in every epoch.",
    fix="Pool the disks with 'central.cache_group', add NVMe, or warm a part of the data.",
    threshold="100%",
)
def dataset_cache(cluster: ClusterPlan, share: float) -> Iterator[str]:
    """A dataset, or all that is to be warmed, is more than this share of one node's cache, or of a
    cache group.
    """
    for storage in file_systems(cluster):
        group = cache_group(cluster, storage)
        for pool in [group] if group else cached_pools(cluster):
            each = member_bytes if group and member_pool(cluster) else cache_bytes
            room = (each(cluster, pool) or 0) * (cluster.sizes[pool] if group else 1)
            large = _larger_than(_cached_on(cluster, storage, pool), room * share)
            whose = f"the cache group on {pool}" if group else f"one node's cache in pool {pool}"
            for name, size in large.items() if room else ():
                yield f"{name} is {decimal_bytes(size)}; {whose} is {decimal_bytes(room)}"


def _cached_on(cluster: ClusterPlan, storage: str, pool: str) -> dict[str, Dataset]:
    """Return the datasets of a store that pass through a pool's caches."""
    is_group = cache_group(cluster, storage)
    return {
        name: dataset
        for name, dataset in cluster.spec.workload.datasets.items()
        if dataset.storage == storage and (is_group or pool in (dataset.pools or [pool]))
    }


def _larger_than(datasets: dict[str, Dataset], limit: float) -> dict[str, int]:
    """Return the sizes that are over the limit: of single datasets, or else of all warmed ones."""
    large = {name: d.size for name, d in datasets.items() if d.size and d.size > limit}
    warmed = sum(dataset.size or 0 for dataset in datasets.values() if dataset.warm)
    return large or ({"what is to be warmed": warmed} if warmed > limit else {})


@rule(
    "dataset-copies",
    "warning",
    reason="Without a cache group, every node fetches the whole dataset over the line.",
    fix="Name a pool as 'central.cache_group', and each block crosses once.",
    threshold="16",
)
def dataset_copies(cluster: ClusterPlan, most: float) -> Iterator[str]:
    """Warming a dataset of the central store makes more copies than this, in a cluster that
    Rackwright builds.
    """
    for warming in () if cluster.spec.adopt else warmings(cluster):
        if warming.storage == CENTRAL and warming.copies > most:
            lasting = f", which takes {clock(warming.seconds)}" if warming.seconds else ""
            yield f"{warming.dataset} crosses the line {warming.copies} times{lasting}"


@rule(
    "storage-rpo",
    "error",
    reason="A disaster costs all the work since the last copy that survives it.",
    fix="Copy more often, or state the 'rpo' that the schedules give.",
    threshold="100%",
)
def rpo(cluster: ClusterPlan, share: float) -> Iterator[str]:
    """Backups, snapshots or off-site copies are further apart than this share of the `rpo`, or
    there is no off-site copy.
    """
    for name, store in formatted_stores(cluster).items():
        if store.rpo is None:
            continue
        if store.offsite is None:
            yield f"{name} has an RPO, and no off-site copy to outlive its bucket"
        schedules = {
            "metadata backups": store.backups,
            "snapshots": store.snapshots,
            "off-site copies": store.offsite,
        }
        for what, schedule in schedules.items():
            if schedule and schedule.every > store.rpo * share:
                apart, most = clock(schedule.every), clock(store.rpo)
                yield f"the {what} of {name} are {apart} apart; its RPO is {most}"


@rule(
    "backups-outlive-trash",
    "warning",
    reason="A backup needs the blocks of deleted files, which go when the trash is emptied.",
    fix="Make 'trash' as long as 'backups.keep'.",
    threshold="100%",
)
def trash(cluster: ClusterPlan, share: float) -> Iterator[str]:
    """Backups are kept for more than this share of the trash's time."""
    for name, store in formatted_stores(cluster).items():
        if store.backups.keep > store.trash * share:
            backups, blocks = clock(store.backups.keep), clock(store.trash)
            yield f"{name} keeps backups for {backups} and its trash for {blocks}"
