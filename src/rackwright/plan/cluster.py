"""One cluster's plan. Large parts are worked out when they are first read."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar, cast

from netaddr import cidr_merge

from rackwright.plan.cabling.harness import Harness
from rackwright.plan.cabling.parts import Run
from rackwright.plan.lock.model import ClusterLock, PoolLock
from rackwright.plan.lock.node_records import records
from rackwright.plan.lock.runs import pack_names
from rackwright.plan.network.model import Cable, Network, Switch
from rackwright.plan.network.wiring import Wiring
from rackwright.plan.racks.model import Place, Rack, build_racks
from rackwright.plan.racks.rack_sets import rack_sets
from rackwright.spec import Fleet
from rackwright.spec.catalog.entries import Accelerator, Server
from rackwright.spec.pools import Role, State

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Node:
    name: str
    cluster: str
    pool: str
    index: int
    """In its pool. Ports, rack slots and addresses belong to it."""
    role: Role
    state: State
    server: str
    rack: str
    unit: int
    address: str
    """On the management network, with its prefix length."""
    gateway: str | None
    bmc: str | None
    pods: str | None
    macs: tuple[str, ...]
    serial: str | None
    description: str
    bmc_fingerprint: str | None = None

    @property
    def ip(self) -> str:
        return self.address.partition("/")[0]


class ClusterPlan:
    def __init__(
        self,
        name: str,
        fleet: Fleet,
        lock: ClusterLock,
        siblings: Mapping[str, "ClusterPlan"] | None = None,
        origin: "ClusterPlan | None" = None,
    ) -> None:
        """`origin` is the plan of which this is another size."""
        self._siblings, self._origin = {} if siblings is None else siblings, origin
        self.name, self.fleet, self.lock = name, fleet, lock
        self.spec, self.catalog = fleet.clusters[name], fleet.catalog
        self._harnesses: dict[str, Harness] = {}
        self._known: dict[tuple[object, str], object] = {}

    def once(self, work: "Callable[[ClusterPlan, str], T]", pool: str) -> T:
        """Return `work(self, pool)`, computed only once, for what all the nodes of a pool share."""
        if (work, pool) not in self._known:
            self._known[work, pool] = work(self, pool)
        return cast(T, self._known[work, pool])

    def sibling(self, name: str) -> "ClusterPlan":
        """Return the plan of any cluster of the same fleet."""
        return self if name == self.name else self._siblings[name]

    @cached_property
    def wiring(self) -> Wiring:
        return Wiring(self.name, self.lock, self.spec, self.catalog)

    @property
    def networks(self) -> dict[str, Network]:
        """The planned networks. An existing network has addresses but no switches or cables."""
        return self.wiring.networks

    def server(self, pool: str) -> Server:
        """Return the catalogue's entry for a pool's servers."""
        return self.catalog.servers[self.spec.pools[pool].server]

    def accelerator(self, pool: str) -> Accelerator | None:
        """Return the catalogue's entry for a pool's accelerators, or None if it has none."""
        model = self.server(pool).accelerator
        return self.catalog.accelerators[model] if model else None

    @cached_property
    def nodes(self) -> tuple[Node, ...]:
        """The nodes that Rackwright builds. An adopted cluster has none."""
        wiring, nodes = self.wiring, []
        for pool_name, pool in () if self.spec.adopt else self.spec.pools.items():
            known = records(pool)
            for index, name in enumerate(wiring.sets[pool_name]):
                if name is None or name in wiring.retired:
                    continue
                record = known.get(name)
                address, gateway = wiring.address("management", pool_name, index)
                rack, unit = wiring.places[pool_name][index]
                node = Node(
                    name=name,
                    cluster=self.name,
                    pool=pool_name,
                    index=index,
                    role=pool.role,
                    state=record.state if record else "active",
                    server=pool.server,
                    rack=rack,
                    unit=unit,
                    address=str(address),
                    gateway=gateway,
                    bmc=wiring.address("oob", pool_name, index)[0],
                    pods=wiring.pod_range(pool_name, index),
                    macs=record.macs if record else (),
                    serial=record.serial if record else None,
                    description=record.description if record else "",
                    bmc_fingerprint=record.bmc_fingerprint if record else None,
                )
                nodes.append(node)
        return tuple(nodes)

    @cached_property
    def control_nodes(self) -> tuple[Node, ...]:
        """Return Kubernetes's control nodes. Under another scheduler there are none."""
        nodes = self.nodes if self.spec.has_kubernetes else ()
        return tuple(node for node in nodes if node.role == "control-plane")

    @cached_property
    def serving_controls(self) -> tuple[str, ...]:
        return tuple(node.name for node in self.control_nodes if node.state != "maintenance")

    @cached_property
    def boot_server(self) -> str | None:
        """The boot server's address, if the cluster has one."""
        named = self.spec.boot and self.spec.boot.server
        return (
            next((node.ip for node in self.nodes if node.name == named), named) if named else None
        )

    @cached_property
    def sizes(self) -> dict[str, int]:
        """How many nodes each pool has now, also in an adopted cluster."""
        built = Counter(node.pool for node in self.nodes)
        return {n: p.size if self.spec.adopt else built[n] for n, p in self.spec.pools.items()}

    @property
    def size(self) -> int:
        return sum(self.sizes.values())

    @cached_property
    def gpus(self) -> int:
        return sum(self.server(pool).gpus * size for pool, size in self.sizes.items())

    @property
    def has_api(self) -> bool:
        """Whether there is a Kubernetes for the stack to declare things in."""
        return self.spec.has_kubernetes and bool(self.spec.adopt or self.control_nodes)

    @cached_property
    def switches(self) -> tuple[Switch, ...]:
        return tuple(switch for network in self.networks.values() for switch in network.switches)

    @cached_property
    def cables(self) -> tuple[Cable, ...]:
        return tuple(cable for network in self.networks.values() for cable in network.cables)

    @cached_property
    def all_racks(self) -> tuple[Rack, ...]:
        """The racks in floor order, with those that are empty or only reserved."""
        if self.spec.adopt:
            return ()
        sets = rack_sets(self.spec, self.catalog, self.lock.pools, list(self.networks.values()))
        return build_racks(self.wiring, self.spec, sets)

    @cached_property
    def racks(self) -> tuple[Rack, ...]:
        return tuple(rack for rack in self.all_racks if rack.installed)

    @cached_property
    def places(self) -> dict[str, Place]:
        return {
            slot.device: Place(rack, slot.unit)
            for rack in self.racks
            for slot in rack.slots
            if slot.device
        }

    def at_size(self, sizes: Mapping[str, int], *, refill: bool = False) -> "ClusterPlan":
        """Return the cluster with only so many of the first indexes of these pools filled.

        With `refill`, a retired node's index is filled too.
        """
        pools, gone = dict(self.lock.pools), self.wiring.retired if refill else frozenset()
        for pool in sizes.keys() & pools.keys():
            present = [*self.wiring.sets[pool], *[None] * sizes[pool]][: sizes[pool]]
            names = (n if n and n not in gone else f"{pool}.{i}" for i, n in enumerate(present))
            pools[pool] = PoolLock(seats=tuple(pack_names(names)), reserved=pools[pool].reserved)
        if pools == self.lock.pools:
            return self
        lock = self.lock.model_copy(update={"pools": pools})
        return ClusterPlan(self.name, self.fleet, lock, origin=self)

    @cached_property
    def _full(self) -> "ClusterPlan":
        return self.at_size({n: pool.reserved for n, pool in self.lock.pools.items()}, refill=True)

    def harness(self, network: str) -> Harness:
        """Return a network's modules and cables.

        They are planned with every reserved node in place, so that growth replaces no part.
        """
        if self._origin:
            return self._origin.harness(network)
        if network not in self._harnesses:
            full = self._full
            self._harnesses[network] = Harness(
                full.networks[network], full.wiring.sockets[network], full.places, self.catalog
            )
        return self._harnesses[network]

    @cached_property
    def cable_runs(self) -> tuple[Run, ...]:
        """What to buy for each cable, in the order of `cables`."""
        return tuple(
            run
            for name, network in self.networks.items()
            for run in self.harness(name).runs(network.cables)
        )

    def management_of(self, switch: Switch) -> tuple[str | None, str | None]:
        """Return the address and gateway of a switch's own management port."""
        members = self.networks[switch.fabric].set_of(switch.level)
        return self.wiring.address("oob", members, switch.set_index)

    @cached_property
    def inner_prefixes(self) -> tuple[str, ...]:
        """The prefixes from which the cluster's nodes and pods send."""
        prefixes = [
            p for use, cidrs in self.ranges.items() if not use.startswith("oob") for p in cidrs
        ]
        return tuple(map(str, cidr_merge(prefixes)))

    @cached_property
    def ranges(self) -> dict[str, tuple[str, ...]]:
        """Every prefix that the cluster holds, by use."""
        by_use: dict[str, tuple[str, ...]] = {
            name: (record.prefix,) for name, record in self.lock.existing.items()
        }
        for name, network in self.networks.items():
            by_use |= {f"{name}.{use}": s.prefixes for use, s in network.series.items()}
        by_use |= {f"kubernetes.{use}": s.prefixes for use, s in self.wiring.series.items()}
        return dict(sorted(by_use.items()))
