"""Designs a compute or storage fabric: speeds, the number of tiers, and each seat's slot."""

from collections.abc import Mapping
from fractions import Fraction
from math import ceil, gcd
from typing import Literal, NamedTuple

from rackwright.core.errors import SpecError
from rackwright.plan.cabling.cage_kinds import lanes_needed
from rackwright.plan.lock.model import Leaf, NetworkLock, PoolLock, Tree
from rackwright.plan.lock.runs import pack_numbers
from rackwright.plan.lock.slots import Demand, Slots, assign_slots
from rackwright.plan.network import trees
from rackwright.plan.network.clos import UFM, Clos
from rackwright.plan.network.hardware_limits import require_second_ports, require_system
from rackwright.spec import Cluster
from rackwright.spec.catalog import Catalog
from rackwright.spec.catalog.entries import Nics, Switch
from rackwright.spec.networks import RdmaFabric

UNICAST_LIDS = 49_151


def attached_pools(name: str, cluster: Cluster, catalog: Catalog) -> dict[str, Nics]:
    return {
        pool_name: nics
        for pool_name, pool in cluster.pools.items()
        if (nics := catalog.servers[pool.server].nics(name))
        and (pool.fabrics is None or name in pool.fabrics)
    }


class _Design(NamedTuple):
    spread: bool
    leaf: Leaf
    tree: Tree
    slots: Slots


class RdmaDesigner:
    """Mistakes are keyed relative to the fabric's section of the spec."""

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
        host_split = link_split = self._host_split()
        if self.spec.uplink_speed:
            link_split = self._split(self.link_speed, "uplink_speed")
        found = self._fit(self.switch, host_split, link_split)
        if found is None:
            raise self._too_large(host_split, link_split)
        lock = NetworkLock(
            type=self.spec.type,
            switch=self.spec.switch,
            upper_switch=self.spec.switch,
            spread=found.spread,
            planes=self.spec.planes,
            speed=self.speed,
            link_speed=self.link_speed,
            host_links=self._host_links(),
            leaf=found.leaf,
            tree=found.tree,
            groups=pack_numbers(found.slots.groups),
            members=found.slots.members,
            partitions=self._partitions(),
        )
        if self.spec.type == "infiniband":
            self._check_lids(lock)
        return lock

    def _host_links(self) -> Literal["p2p", "subnet", "ipoib", "none"]:
        if self.spec.type == "roce":
            return self.spec.host_links
        return "ipoib" if self.spec.ipoib else "none"

    def _kin(self) -> dict[str, Switch]:
        """The catalogue's switches that could build this type of fabric."""
        kind = "infiniband" if self.spec.type == "infiniband" else "ethernet"
        return {
            name: switch
            for name, switch in self.catalog.switches.items()
            if switch.type == kind and not switch.uplinks
        }

    def _check_hardware(self) -> None:
        if self.spec.switch not in self._kin():
            kind = "an access" if self.switch.uplinks else f"an {self.switch.type}"
            raise SpecError(
                f"{self.spec.switch} is {kind} switch, unfit for this {self.spec.type} fabric",
                f"use one of: {', '.join(self._kin())}",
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
        split = trees.split_for(self.switch, speed, breakout=self.spec.breakout)
        if split:
            return split
        switch = self.switch
        speeds = sorted({*switch.slower, *(switch.speed // n for n in switch.splits)}, reverse=True)
        fixes = [f"set '{key}: {s}G'" for s in speeds if s < speed][:1]
        if others := [name for name, other in self._kin().items() if other.runs_at(speed)]:
            fixes.append(f"use a switch that runs at {speed}G: {', '.join(others)}")
        raise SpecError(
            f"links of {speed}G do not match {self.spec.switch}, "
            f"whose ports run at {', '.join(f'{s}G' for s in speeds)}",
            ", or ".join(fixes) or "add a switch that matches under 'catalog'",
            (key if getattr(self.spec, key) else "switch",),
        )

    def _host_split(self) -> int:
        """A split must leave a link the lanes that its NIC needs, unless it is already cabled."""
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

    def _fit(self, switch: Switch, host_split: int, link_split: int) -> _Design | None:
        """The fewest tiers that hold every seat, but never fewer than are already built."""
        built = self.locked.tree.tiers if self.locked else 1
        for tiers in [self.spec.tiers] if self.spec.tiers else range(built, 4):
            if tiers == 1:
                found = self._one_switch(switch, host_split)
            else:
                found = self._fat_tree(tiers, switch, host_split, link_split)
            if found:
                return found
        return None

    def _one_switch(self, switch: Switch, split: int) -> _Design | None:
        down = switch.ports * split
        if sum(demand.seats * demand.nics for demand in self.demands.values()) > down:
            return None
        for stride in (self._stride(), 1):
            leaf = Leaf(down=down, host_split=split, stride=stride)
            if not self._node_fits(leaf):
                continue
            slots = assign_slots(self.demands, leaf, False, self.locked)
            if slots.leaves <= 1:
                return _Design(False, leaf, Tree(tiers=1), slots)
        return None

    def _node_fits(self, leaf: Leaf) -> bool:
        return all(ceil(d.nics / leaf.stride) <= leaf.slots for d in self.demands.values())

    def _leaf(self, switch: Switch, host_split: int, link_split: int) -> Leaf | None:
        spread = self.spec.layout == "rail"
        leaf = trees.divide_leaf(
            switch.ports,
            (self.speed, host_split),
            (self.link_speed, link_split),
            self.spec.oversubscription.leaf,
            1 if spread else self._stride(),
        )
        return leaf if leaf and (spread or self._node_fits(leaf)) else None

    def _fat_tree(
        self, tiers: int, switch: Switch, host_split: int, link_split: int
    ) -> _Design | None:
        spread = self.spec.layout == "rail"
        leaf = self._leaf(switch, host_split, link_split)
        if leaf is None:
            return None
        slots = assign_slots(self.demands, leaf, spread, self.locked)
        radix, ratio = switch.ports * link_split, self.spec.oversubscription.spine
        before = self._locked_tree(tiers, leaf, radix, ratio)
        tree: Tree | None
        if before and slots.leaves <= before.leaves:
            tree = before
        elif tiers == 2:
            tree = trees.two_tiers(slots.leaves, leaf, radix)
        else:
            pod = before.pod if before else self._pod(radix)
            tree = trees.three_tiers(slots.leaves, leaf, radix, ratio, pod)
        if tree is None:
            return None
        cage, cabled = switch.ports_per_cage * link_split, self.locked.tree if self.locked else None
        return _Design(spread, leaf, trees.bundled(tree, leaf, cage, cabled), slots)

    def _pod(self, radix: int) -> int:
        width = self.width if self.spec.layout == "rail" else 1
        return trees.pod_size(radix, self.spec.oversubscription.spine, width)

    def _locked_tree(self, tiers: int, leaf: Leaf, radix: int, ratio: Fraction) -> Tree | None:
        if not self.locked or self.locked.leaf != leaf:
            return None
        tree = self.locked.tree
        same_ratio = tiers == 2 or tree.spine_up == ceil(tree.pod / ratio)
        return tree if (tree.tiers, tree.radix) == (tiers, radix) and same_ratio else None

    def _too_large(self, host_split: int, link_split: int) -> SpecError:
        spec, radix = self.spec, self.switch.ports * link_split
        leaf = self._leaf(self.switch, host_split, link_split)
        tiers = spec.tiers or 3
        if tiers == 1:
            most = self.switch.ports * host_split // self.width
        elif leaf is None:
            most = 0
        else:
            leaves = radix if tiers == 2 else radix * self._pod(radix)
            rails = spec.layout == "rail"
            most = leaves // self.width * leaf.down if rails else leaves * (leaf.down // self.width)
        fixes = [f"keep to {most:,} nodes"] if most else []
        if not most and spec.layout == "tor":
            fixes.append("use 'layout: rail'")
        if spec.tiers in (1, 2):
            fixes.append("remove 'tiers'")
        larger = [
            name
            for name, other in self._kin().items()
            if (hosts := trees.split_for(other, self.speed, breakout=spec.breakout))
            and (links := trees.split_for(other, self.link_speed, breakout=spec.breakout))
            and self._fit(other, hosts, links)
        ]
        fixes.append(f"use {' or '.join(larger)}" if larger else "split the cluster")
        seats = sum(demand.seats for demand in self.demands.values())
        return SpecError(
            f"{seats:,} nodes, with growth, do not fit: {tiers} "
            f"tier{'s' if tiers > 1 else ''} of {spec.switch} can hold {most:,} nodes "
            f"of {self.width} NICs",
            ", or ".join(fixes),
            ("switch",),
        )

    def _check_lids(self, lock: NetworkLock) -> None:
        clos = Clos(self.name, lock)
        switches = sum(clos.count(level) for level in range(lock.tree.tiers))
        ports = sum(demand.seats * demand.nics for demand in self.demands.values())
        # A SHARP switch's aggregation node takes a LID of its own, whether or not it is used.
        lids = ports + switches * (2 if self.switch.sharp else 1)
        if lids > UNICAST_LIDS:
            seats = sum(demand.seats for demand in self.demands.values())
            raise SpecError(
                f"{ports:,} ports and {switches:,} switches need {lids:,} LIDs, "
                f"and an InfiniBand subnet has {UNICAST_LIDS:,}",
                f"split it into clusters of under {seats * UNICAST_LIDS // lids:,} nodes, "
                "or use RoCE",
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
    """A slower NIC runs at its own speed. Planes share a NIC's speed unless the spec gives one."""
    return min(fabric_speed, nics.speed if spec.speed else nics.speed // spec.planes)
