"""The path from the GPU nodes to a store, and the most that each part of it carries."""

from collections.abc import Iterable
from math import prod

from rackwright.plan.cluster import ClusterPlan
from rackwright.plan.storage.stores import stores
from rackwright.spec.storage import Limits, StoragePool
from rackwright.spec.storage_kinds.ceph import Ceph

BYTES_PER_GIGABIT = 125_000_000


def limits_of(cluster: ClusterPlan) -> dict[str, Limits]:
    """Return the declared limits of every store that the cluster can use, by name."""
    return dict(stores(cluster))


def write_limits(cluster: ClusterPlan, storage: str) -> dict[str, float]:
    """Map each part of the path to a store to the bytes a second that it carries.

    A part that the spec says nothing about is left out.
    """
    limits: dict[str, float] = {f"storage '{storage}'": limits_of(cluster)[storage].throughput or 0}
    store = cluster.spec.storage.get(storage)
    if store is None and cluster.spec.central:
        limits["the line to the central store"] = cluster.spec.central.lines[0] * BYTES_PER_GIGABIT
    if not (cluster.spec.adopt or (store and store.type == "local-nvme")):
        limits |= _links(cluster, store)
    return {part: rate for part, rate in limits.items() if rate}


def _links(cluster: ClusterPlan, store: StoragePool | None) -> dict[str, float]:
    """Return the limits of the cluster's own networks. No `store` stands for the central one."""
    writers = [pool for pool in cluster.spec.pools if cluster.server(pool).gpus]
    network = "storage" if store and _is_on_fabric(cluster, store) else "management"
    limits = {f"the GPU nodes' links to the {network} network": _carries(cluster, network, writers)}
    if store and store.pool:
        rate = _carries(cluster, network, [store.pool]) / store.overhead  # replicas cross them too
        limits[f"the links of pool '{store.pool}'"] = rate
    elif network == "management":  # the store is outside the cluster
        limits |= _border(cluster)
    return limits


def _is_on_fabric(cluster: ClusterPlan, store: StoragePool) -> bool:
    fabric = cluster.networks.get("storage")
    if fabric is None or (isinstance(store, Ceph) and store.disks):  # Rook uses nodes' addresses
        return False
    return not store.pool or store.pool in fabric.slots


def _carries(cluster: ClusterPlan, name: str, pools: Iterable[str]) -> float:
    """Return the lesser of the pools' links and their leaves' uplinks, in bytes a second."""
    network, gigabits = cluster.networks.get(name), 0
    if network is None:  # the site's own network, of which only the NICs are known
        links = (cluster.server(p).management.speed * cluster.sizes[p] for p in pools)
        return sum(links) * BYTES_PER_GIGABIT
    groups: set[int] = set()
    for pool in (pool for pool in pools if pool in network.slots):
        nics = network.lock.members[pool].nics * network.lock.planes
        gigabits += cluster.sizes[pool] * nics * network.attached[pool].speed
        groups |= {
            slot // network.leaf.slots for slot in network.slots[pool][: cluster.sizes[pool]]
        }
    if len(network.built_groups) > 1:
        leaves = sum(network.groups[group] for group in groups) * network.lock.planes
        uplinks = leaves * network.leaf.up * network.lock.link_speed
        gigabits = min(gigabits, int(uplinks / max(prod(network.oversubscription[1:]), 1)))
    return gigabits * BYTES_PER_GIGABIT


def _border(cluster: ClusterPlan) -> dict[str, float]:
    network = cluster.networks.get("management")
    gigabits = sum(link.speed for link in network.border_links) if network else 0
    return {"the management network's border links": gigabits * BYTES_PER_GIGABIT}
