"""Designs a compute or storage fabric: settles its speeds, and has its topology lay it out."""

from collections.abc import Mapping
from dataclasses import replace
from math import gcd
from typing import Any, Literal

from rackwright.core.errors import SpecError, suggest
from rackwright.document.schema import describe
from rackwright.plan.cabling.cage_kinds import lanes_needed
from rackwright.plan.lock.model import NetworkLock, PoolLock
from rackwright.plan.lock.runs import pack_numbers
from rackwright.plan.lock.slots import Demand
from rackwright.plan.network.fabric_request import FabricRequest
from rackwright.plan.network.hardware_limits import require_second_ports, require_system
from rackwright.plan.network.switch_layout import UFM
from rackwright.plan.network.topologies import Topology, graph_of, topologies
from rackwright.spec import Cluster
from rackwright.spec.catalog import Catalog
from rackwright.spec.catalog.entries import Nics, Switch
from rackwright.spec.networks import RdmaFabric

UNICAST_LIDS = 49_151


def attached_pools(name: str, cluster: Cluster, catalog: Catalog) -> dict[str, Nics]:
    """Return the NICs that each pool has on the fabric `name`."""
    return {
        pool_name: nics
        for pool_name, pool in cluster.pools.items()
        if (nics := catalog.servers[pool.server].nics(name))
        and (pool.fabrics is None or name in pool.fabrics)
    }


def _split_for(switch: Switch, speed: int, *, breakout: bool) -> int | None:
    """Return how many links of `speed` one port carries, or None if it cannot run at that speed."""
    for split in switch.splits:
        if split * speed == switch.speed and (breakout or split == 1):
            return split
    return 1 if switch.runs_at(speed) else None


def _topology_named(name: str) -> Topology[Any]:
    known = topologies()
    if name not in known:
        raise SpecError(f"{describe(name)} is not a topology", suggest(name, known), ("topology",))
    return known[name]


class RdmaDesigner:
    """Designs one fabric. Its errors are keyed relative to the fabric's section of the spec."""

    def __init__(
        self,
        name: str,
        cluster: Cluster,
        catalog: Catalog,
        pools: Mapping[str, PoolLock],
        locked: NetworkLock | None,
    ) -> None:
        self.name, self.cluster, self.catalog = name, cluster, catalog
        self.spec: RdmaFabric = cluster.fabrics.rdma()[name]
        self.topology = _topology_named(self.spec.topology)
        self.switch = catalog.switches[self.spec.switch]
        self.locked = locked if locked and locked.type == self.spec.type else None
        self.nics = attached_pools(name, cluster, catalog)
        self.demands = {p: Demand(pools[p].reserved, nics.count) for p, nics in self.nics.items()}
        self._check_hardware()
        self.width = max(nics.count for nics in self.nics.values())
        if self.spec.ufm:
            before = self.locked.members.get(f"{name}.{UFM}") if self.locked else None
            self.demands[f"{name}.{UFM}"] = Demand(1, before.nics if before else self.width)
        self.speed = self._speed()
        self.link_speed = self.spec.uplink_speed or self.speed

    def design(self) -> NetworkLock:
        """Return the fabric's lock without addresses, or raise why it cannot be built."""
        host_split = link_split = self._host_split()
        if self.spec.uplink_speed:
            link_split = self._split(self.link_speed, "uplink_speed")
        request = FabricRequest(
            spec=self.spec,
            switch=self.switch,
            speed=self.speed,
            host_split=host_split,
            link_speed=self.link_speed,
            link_split=link_split,
            demands=self.demands,
            rails=self.width,
            stride=self._stride(),
            locked=self.locked,
        )
        design = self.topology.design(request)
        if design is None:
            raise self._too_large(request)
        lock = NetworkLock(
            type=self.spec.type,
            switch=self.spec.switch,
            upper_switch=self.spec.switch,
            spread=design.spread,
            planes=self.spec.planes,
            speed=self.speed,
            link_speed=self.link_speed,
            host_links=self._host_links(),
            leaf=design.leaf,
            topology=self.topology.name,
            shape=design.shape.model_dump(mode="json"),
            groups=pack_numbers(design.slots.groups),
            members=design.slots.members,
            partitions=self._partitions(),
        )
        if self.spec.type == "infiniband":
            self._check_lids(lock)
        return lock

    def _host_links(self) -> Literal["p2p", "subnet", "ipoib", "none"]:
        if self.spec.type == "roce":
            return self.spec.host_links
        return "ipoib" if self.spec.ipoib else "none"

    def _candidates(self) -> dict[str, Switch]:
        """Return the catalogue's switches that could build this type of fabric."""
        kind = "infiniband" if self.spec.type == "infiniband" else "ethernet"
        return {
            name: switch
            for name, switch in self.catalog.switches.items()
            if switch.type == kind and not switch.uplinks
        }

    def _check_hardware(self) -> None:
        if self.spec.switch not in self._candidates():
            kind = "an access" if self.switch.uplinks else f"an {self.switch.type}"
            raise SpecError(
                f"{self.spec.switch} is {kind} switch, unfit for this {self.spec.type} fabric",
                f"use one of: {', '.join(self._candidates())}",
                ("switch",),
            )
        if not self.nics:
            raise SpecError(
                f"no pool has {self.name} NICs",
                f"remove the fabric, or give a server '{self.name}' NICs under 'catalog'",
            )
        if self.spec.sharp and not self.switch.sharp:
            raise SpecError(f"{self.spec.switch} has no SHARP", "remove it", ("sharp",))
        if self.spec.nos:
            require_system(self.catalog, self.spec.switch, self.spec.nos, self.locked, "nos")
        if self.spec.planes > 1:
            require_second_ports(self.nics, self.locked)

    def _speed(self) -> int:
        offered = {pool: nics.speed // self.spec.planes for pool, nics in self.nics.items()}
        speed = self.spec.speed or max(offered.values())
        before = self.locked
        if before and not self.spec.speed:
            same = (before.switch, before.planes) == (self.spec.switch, self.spec.planes)
            # A pool that comes or goes must not re-cable the others.
            speed = before.speed if same and self.switch.runs_at(before.speed) else speed
        elif speed > max(nics.speed for nics in self.nics.values()):
            raise SpecError(
                f"no server's NICs reach {speed}G",
                f"use {max(offered.values())}G, or leave it out",
                ("speed",),
            )
        for nics in self.nics.values():
            self._split(host_speed(nics, speed, self.spec), "speed")
        return speed

    def _split(self, speed: int, key: str) -> int:
        split = _split_for(self.switch, speed, breakout=self.spec.breakout)
        if split:
            return split
        switch = self.switch
        speeds = sorted({*switch.slower, *(switch.speed // n for n in switch.splits)}, reverse=True)
        fixes = [f"set '{key}: {s}G'" for s in speeds if s < speed][:1]
        if others := [name for name, other in self._candidates().items() if other.runs_at(speed)]:
            fixes.append(f"use a switch that runs at {speed}G: {', '.join(others)}")
        is_stated = self.spec.speed if key == "speed" else self.spec.uplink_speed
        raise SpecError(
            f"links of {speed}G do not match {self.spec.switch}, "
            f"whose ports run at {', '.join(f'{s}G' for s in speeds)}",
            ", or ".join(fixes) or "add a switch that matches under 'catalog'",
            (key if is_stated else "switch",),
        )

    def _host_split(self) -> int:
        """Return how many nodes' links one port carries.

        A split must leave a link the lanes that its NIC needs, unless it is already cabled.
        """
        split, before = self._split(self.speed, "speed"), self.locked
        built = before and (before.switch, before.speed, before.leaf.host_split)
        if built == (self.spec.switch, self.speed, split):
            return split
        lanes = max(
            lanes_needed(n, host_speed(n, self.speed, self.spec)) for n in self.nics.values()
        )
        fitting = (n for n in self.switch.splits if n <= split and n * lanes <= self.switch.lanes)
        return max(fitting, default=1) if lanes > 1 else split

    def _stride(self) -> int:
        if self.locked and not self.locked.spread:
            return self.locked.leaf.stride
        return gcd(*(nics.count for nics in self.nics.values()))

    def _too_large(self, request: FabricRequest) -> SpecError:
        capacity = self.topology.capacity(request)
        fixes = [f"keep to {capacity.nodes:,} nodes"] if capacity.nodes else []
        if not capacity.nodes and self.spec.layout == "tor":
            fixes.append("use 'layout: rail'")
        fixes += capacity.fixes
        larger = [name for name, other in self._candidates().items() if self._fits(request, other)]
        fixes.append(f"use {' or '.join(larger)}" if larger else "split the cluster")
        return SpecError(
            f"{self._node_count():,} nodes, with growth, do not fit: {capacity.subject} "
            f"of {self.spec.switch} can hold {capacity.nodes:,} nodes of {self.width} NICs",
            ", or ".join(fixes),
            ("switch",),
        )

    def _fits(self, request: FabricRequest, switch: Switch) -> bool:
        """Return whether the fabric could be built of another model."""
        hosts = _split_for(switch, self.speed, breakout=self.spec.breakout)
        links = _split_for(switch, self.link_speed, breakout=self.spec.breakout)
        if not (hosts and links):
            return False
        other = replace(request, switch=switch, host_split=hosts, link_split=links)
        return self.topology.design(other) is not None

    def _node_count(self) -> int:
        return sum(demand.devices for demand in self.demands.values())

    def _check_lids(self, lock: NetworkLock) -> None:
        switches = sum(graph_of(lock).counts)
        ports = sum(demand.devices * demand.nics for demand in self.demands.values())
        # A SHARP switch's aggregation node takes a LID of its own, whether or not it is used.
        lids = ports + switches * (2 if self.switch.sharp else 1)
        if lids > UNICAST_LIDS:
            most = self._node_count() * UNICAST_LIDS // lids
            raise SpecError(
                f"{ports:,} ports and {switches:,} switches need {lids:,} LIDs, "
                f"and an InfiniBand subnet has {UNICAST_LIDS:,}",
                f"split it into clusters of under {most:,} nodes, or use RoCE",
                ("type",),
            )

    def _partitions(self) -> dict[str, int]:
        isolated = [pool for pool in self.nics if self.cluster.pools[pool].isolate]
        if self.name != "compute":  # an isolated pool still has to reach the storage servers
            return {}
        if isolated and self._host_links() == "subnet":
            raise SpecError(
                f"the isolated pool '{isolated[0]}' cannot share a leaf's subnet",
                "use 'host_links: p2p'",
                ("host_links",),
            )
        before = self.locked.partitions if self.locked else {}
        free = (n for n in range(1, len(before) + len(isolated) + 1) if n not in before.values())
        return {pool: before.get(pool) or next(free) for pool in isolated}


def host_speed(nics: Nics, fabric_speed: int, spec: RdmaFabric) -> int:
    """Return the speed of a NIC's link, which is the fabric's unless the NIC is slower.

    Planes share a NIC's speed unless the spec gives one.
    """
    return min(fabric_speed, nics.speed if spec.speed else nics.speed // spec.planes)
