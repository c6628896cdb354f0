"""What has to go into racks, and which devices want to stand near which."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from rackwright.core.errors import Key
from rackwright.plan.lock.model import PoolLock
from rackwright.plan.lock.runs import unpack_names
from rackwright.plan.network.graph import LEAF
from rackwright.plan.network.switch_layout import SwitchLayout
from rackwright.plan.racks.rack_space import Load
from rackwright.spec import Cluster
from rackwright.spec.catalog import Catalog

GPU_SERVERS_PER_RACK = 4
UFM_APPLIANCE = Load(units=1, watts=750, kilograms=20)

DeviceKey = tuple[str, int]
"""A set's name and an index in it."""


@dataclass(frozen=True)
class Pin:
    rack: str
    unit: int | None
    key: Key


@dataclass(frozen=True)
class RackSet:
    name: str
    kind: Literal["gpu", "server", "top-of-rack", "network"]
    size: int
    """With the devices that are only reserved."""
    load: Load
    per_rack: int | None = None
    """A limit."""
    usual_per_rack: int | None = None
    """A preference, which declared racks may not have room for."""
    installed: frozenset[int] | None = None
    pins: Mapping[int, Pin] = field(default_factory=dict)

    @property
    def is_pool(self) -> bool:
        return self.kind in ("gpu", "server")


def rack_sets(
    cluster: Cluster,
    catalog: Catalog,
    pools: Mapping[str, PoolLock],
    networks: Sequence[SwitchLayout],
) -> dict[str, RackSet]:
    """Return every set that needs rack space, by name: the pools, then each network's switches."""
    sets = [_pool_set(cluster, catalog, name, pools[name]) for name in cluster.pools]
    sets += [rack_set for layout in networks for rack_set in _network_sets(layout, catalog)]
    return {rack_set.name: rack_set for rack_set in sets}


def _pool_set(cluster: Cluster, catalog: Catalog, name: str, lock: PoolLock) -> RackSet:
    pool = cluster.pools[name]
    server = catalog.servers[pool.server]
    indexes = {node: index for index, node in enumerate(unpack_names(lock.seats)) if node}
    return RackSet(
        name,
        "gpu" if server.gpus else "server",
        lock.reserved,
        Load(server.units, server.power, server.weight, server.cords, server.inlet, server.cooling),
        pool.per_rack,
        _usual_per_rack(cluster, name, has_gpus=bool(server.gpus)),
        frozenset(indexes.values()),
        {
            indexes[node.name]: Pin(node.rack, node.unit, ("pools", name, "nodes", n, "rack"))
            for n, node in enumerate(pool.nodes)
            if node.rack and node.state != "retired"
        },
    )


def _usual_per_rack(cluster: Cluster, name: str, *, has_gpus: bool) -> int | None:
    pool = cluster.pools[name]
    if pool.role == "control-plane":
        return 1
    if has_gpus:
        return None if cluster.racks else GPU_SERVERS_PER_RACK
    copies = [s.replicas for s in cluster.storage.values() if s.pool == name and s.type == "ceph"]
    return max(pool.size // max(copies), 1) if copies else None  # a rack for each replica


def _network_sets(layout: SwitchLayout, catalog: Catalog) -> Iterator[RackSet]:
    lock, sizes = layout.lock, layout.set_sizes()
    leaves_are_shared = lock.type != "ethernet" and (lock.spread or not layout.has_switch_links)
    for level in range(len(layout.tiers)):
        name, model = layout.set_of(level), catalog.switches[layout.model_of(level)]
        yield RackSet(
            name,
            "network" if level or leaves_are_shared else "top-of-rack",
            sizes[name],
            Load(model.units, model.power, model.weight, model.cords, model.inlet),
        )
    if count := sizes.get(layout.ufm_set):
        yield RackSet(layout.ufm_set, "network", count, UFM_APPLIANCE)


def followers(networks: Sequence[SwitchLayout]) -> dict[DeviceKey, list[DeviceKey]]:
    """Map a device to the switches to place beside it, each in the middle of what it serves."""
    follow: dict[DeviceKey, list[DeviceKey]] = defaultdict(list)
    for layout in networks:
        planes, anchors = layout.lock.planes, _leaf_anchors(layout)
        leaves = list(anchors)
        if not leaves:
            continue
        beside = [*((LEAF, leaf, leaf) for leaf in leaves), *layout.graph.rack_anchors(leaves)]
        for level, index, leaf in beside:
            follow[anchors[leaf]] += [
                (layout.set_of(level), index * planes + plane) for plane in range(planes)
            ]
        follow[anchors[leaves[0]]] += [
            (layout.ufm_set, n) for n in range(layout.set_sizes().get(layout.ufm_set, 0))
        ]
    return follow


def _leaf_anchors(layout: SwitchLayout) -> dict[int, DeviceKey]:
    """Map each leaf that serves a device to the device that it stands beside."""
    served: dict[int, list[tuple[int, DeviceKey]]] = defaultdict(list)
    for members, slots in layout.slots.items():
        for index, slot in enumerate(slots if members != layout.ufm_set else ()):
            served[slot // layout.leaf.slots].append((slot, (members, index)))
    # A bond's two switches stand apart, so that one rack's failure leaves the other.
    apart = layout.lock.type == "ethernet" and layout.lock.spread
    anchors = {}
    for group, devices in sorted(served.items()):
        devices.sort()
        for side, leaf in enumerate(layout.leaves_of(group)):
            quarters = 1 + 2 * side if apart else 2
            anchors[leaf] = devices[(len(devices) * quarters - 1) // 4][1]
    return anchors
