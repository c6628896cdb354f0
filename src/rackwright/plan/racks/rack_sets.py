"""What has to go into racks, and which devices want to stand near which."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from rackwright.core.errors import Key
from rackwright.plan.lock.model import PoolLock
from rackwright.plan.lock.runs import unpack_names
from rackwright.plan.network.clos import CORE, LEAF, SPINE, Clos
from rackwright.plan.racks.rack_space import Load
from rackwright.spec import Cluster
from rackwright.spec.catalog import Catalog

GPU_SERVERS_PER_RACK = 4
UFM_APPLIANCE = Load(units=1, watts=750, kilograms=20)

Seat = tuple[str, int]


@dataclass(frozen=True)
class Pin:
    rack: str
    unit: int | None
    key: Key


@dataclass(frozen=True)
class RackSet:
    name: str
    kind: Literal["gpu", "server", "top-of-rack", "network"]
    seats: int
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
    cluster: Cluster, catalog: Catalog, pools: Mapping[str, PoolLock], networks: Sequence[Clos]
) -> dict[str, RackSet]:
    sets = {}
    for name, pool in cluster.pools.items():
        server = catalog.servers[pool.server]
        seats = {node: seat for seat, node in enumerate(unpack_names(pools[name].seats)) if node}
        usual = GPU_SERVERS_PER_RACK if server.gpus and not cluster.racks else None
        copies = [
            s.replicas for s in cluster.storage.values() if s.pool == name and s.type == "ceph"
        ]
        if pool.role == "control-plane":
            usual = 1
        elif copies and not server.gpus:  # a rack for each replica
            usual = max(pool.size // max(copies), 1)
        sets[name] = RackSet(
            name,
            "gpu" if server.gpus else "server",
            pools[name].reserved,
            Load(
                server.units,
                server.power,
                server.weight,
                server.cords,
                server.inlet,
                server.cooling,
            ),
            pool.per_rack,
            usual,
            frozenset(seats.values()),
            {
                seats[node.name]: Pin(node.rack, node.unit, ("pools", name, "nodes", index, "rack"))
                for index, node in enumerate(pool.nodes)
                if node.rack and node.state != "retired"
            },
        )
    for clos in networks:
        seats_of = clos.seats()
        for level in range(clos.tree.tiers):
            model = catalog.switches[clos.lock.upper_switch if level else clos.lock.switch]
            shared = clos.lock.type != "ethernet" and (clos.lock.spread or clos.tree.tiers == 1)
            sets[clos.set_of(level)] = RackSet(
                clos.set_of(level),
                "network" if level or shared else "top-of-rack",
                seats_of[clos.set_of(level)],
                Load(model.units, model.power, model.weight, model.cords, model.inlet),
            )
        if count := seats_of.get(clos.ufm_set):
            sets[clos.ufm_set] = RackSet(clos.ufm_set, "network", count, UFM_APPLIANCE)
    return sets


def followers(networks: Sequence[Clos]) -> dict[Seat, list[Seat]]:
    """For a device, the switches to place beside it: each goes in the middle of what it serves."""
    follow: dict[Seat, list[Seat]] = defaultdict(list)
    for clos in networks:
        planes, tree = clos.lock.planes, clos.tree
        served: dict[int, list[tuple[int, Seat]]] = defaultdict(list)
        for members, slots in clos.slots.items():
            for seat, slot in enumerate(slots if members != clos.ufm_set else ()):
                served[slot // clos.leaf.slots].append((slot, (members, seat)))
        anchors: dict[int, Seat] = {}
        for group, devices in sorted(served.items()):
            # A bond's two switches stand apart, so that one rack's failure leaves the other.
            apart = clos.lock.type == "ethernet" and clos.lock.spread
            devices.sort()
            for side, leaf in enumerate(clos.leaves_of(group)):
                quarters = 1 + 2 * side if apart else 2
                anchors[leaf] = devices[(len(devices) * quarters - 1) // 4][1]
        leaves = list(anchors)
        if not leaves:
            continue
        pods: dict[int, list[int]] = defaultdict(list)
        for leaf in leaves:
            pods[leaf // tree.pod].append(leaf)
        middle = leaves[(len(leaves) - 1) // 2]
        if clos.lock.type == "ethernet":  # a few to a pod: together, one 1G switch reaches them all
            pods = {pod: [middle] for pod in pods}
        beside = [(LEAF, leaf, leaf) for leaf in leaves]
        beside += [
            (SPINE, pod * tree.spines + n, members[(len(members) - 1) // 2])
            for pod, members in pods.items()
            for n in range(tree.spines)
        ]
        beside += [(CORE, n, middle) for n in range(clos.count(CORE))]
        for level, index, leaf in beside:
            follow[anchors[leaf]] += [
                (clos.set_of(level), index * planes + p) for p in range(planes)
            ]
        follow[anchors[leaves[0]]] += [
            (clos.ufm_set, n) for n in range(clos.seats().get(clos.ufm_set, 0))
        ]
    return follow
