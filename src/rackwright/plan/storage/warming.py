"""Which caches each dataset is to fill, how fast, and how long that takes."""

from dataclasses import dataclass

from rackwright.plan.cluster import ClusterPlan
from rackwright.plan.storage.paths import BYTES_PER_GIGABIT
from rackwright.plan.storage.stores import is_enterprise, stores
from rackwright.plan.storage.volumes import VOLUMES
from rackwright.spec.storage import CENTRAL


@dataclass(frozen=True)
class Warming:
    dataset: str
    storage: str
    folder: str
    size: int | None
    pools: tuple[str, ...]
    copies: int
    """One for each node; with a cache group, one in all."""
    rate: float | None
    """Bytes a second, for all nodes together."""

    @property
    def seconds(self) -> float | None:
        return self.size * self.copies / self.rate if self.size and self.rate else None


def cached_pools(cluster: ClusterPlan) -> tuple[str, ...]:
    """Return the pools of workers that have cache disks."""
    pools = cluster.spec.pools.items()
    return tuple(name for name, pool in pools if pool.cache and pool.role == "worker")


def warm_rate(cluster: ClusterPlan, storage: str) -> float | None:
    """Return the bytes a second at which all nodes together fill their caches from a store.

    It is half of the store's throughput or of the primary line, unless the spec gives `warm_limit`.
    It is None if the store's throughput is unknown.
    """
    access = cluster.spec.central
    if storage != CENTRAL or access is None:
        served = stores(cluster)[storage].throughput
        return served and served / 2
    line = access.lines[0] * BYTES_PER_GIGABIT
    return min(access.warm_limit or line / 2, line)


def cache_group(cluster: ClusterPlan, storage: str) -> str | None:
    """Return the pool whose disks are one cache of this store, or None if there is none."""
    return cluster.spec.central.cache_group if cluster.spec.central and storage == CENTRAL else None


def enterprise_group(cluster: ClusterPlan, storage: str) -> str | None:
    """Return the pool of the store's cache group, if the vendor's operator runs one."""
    group = cache_group(cluster, storage)
    return group if group and is_enterprise(stores(cluster)[storage]) else None


def warmings(cluster: ClusterPlan) -> list[Warming]:
    """Return how each dataset that has `warm` is to fill the caches."""
    planned = []
    for name, dataset in cluster.spec.workload.datasets.items():
        if dataset.warm:
            group = cache_group(cluster, dataset.storage)
            pools = (group,) if group else dataset.pools or cached_pools(cluster)
            copies = 1 if group else sum(cluster.sizes[pool] for pool in pools)
            rate, folder = warm_rate(cluster, dataset.storage), f"{VOLUMES}/{dataset.warm}"
            planned.append(
                Warming(name, dataset.storage, folder, dataset.size, pools, copies, rate)
            )
    return planned
