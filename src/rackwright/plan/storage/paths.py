"""The path from the GPU nodes to a store, and the most that each part of it carries."""

from collections.abc import Iterable
from math import prod

from rackwright.plan.cluster import ClusterPlan
from rackwright.plan.storage.stores import stores
from rackwright.spec.storage import Limits

BYTES_PER_GIGABIT = 125_000_000


def limits_of(cluster: ClusterPlan) -> dict[str, Limits]:
    """Every store that the cluster can use, by name."""
    return dict(stores(cluster))


def write_limits(cluster: ClusterPlan, storage: str) -> dict[str, float]:
    """Bytes a second, by part. A part that the spec says nothing about is left out."""
    found: dict[str, float] = {}
    if declared := limits_of(cluster)[storage].throughput:
        found[f"storage '{storage}'"] = declared
    store = cluster.spec.storage.get(storage)
    if store and store.type == "local-nvme":
        return found
    if store is None and cluster.spec.central:
        found["the line to the central store"] = cluster.spec.central.lines[0] * BYTES_PER_GIGABIT
    if not cluster.spec.adopt:
        writers = [pool for pool in cluster.spec.pools if cluster.server(pool).gpus]
        servers = [store.pool] if store and store.pool else []
        fabric = cluster.networks.get("storage")
        on_fabric = store and fabric and all(pool in fabric.slots for pool in servers)
        on_fabric = on_fabric and not (store and store.disks)  # Rook serves on the nodes' addresses
        name = "storage" if on_fabric else "management"
        found[f"the GPU nodes' links to the {name} network"] = _carries(cluster, name, writers)
        if store and servers:
            copies = store.overhead if store.type == "ceph" else 1  # replicas cross the links too
            found[f"the links of pool '{store.pool}'"] = _carries(cluster, name, servers) / copies
        elif name == "management":  # the store is outside the cluster
            found |= _border(cluster)
    return {part: rate for part, rate in found.items() if rate}


def _carries(cluster: ClusterPlan, name: str, pools: Iterable[str]) -> float:
    """The pools' own links, or the uplinks of their leaves if those are fewer."""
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
