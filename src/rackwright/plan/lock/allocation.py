"""From a spec and the old lock to the new lock. Every decision that must last is made here."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from rackwright.core.errors import Key, MultipleError, SpecError, raise_all, suggest
from rackwright.plan.lock.claims import INDEX, vacated_claims
from rackwright.plan.lock.installed import with_installed
from rackwright.plan.lock.model import (
    API_VIP,
    Blocks,
    ClusterLock,
    ExistingLock,
    Lock,
    NetworkLock,
    PoolLock,
    RacksLock,
)
from rackwright.plan.lock.node_records import assign_indexes, check_records, node_names, records
from rackwright.plan.lock.runs import unpack_names
from rackwright.plan.network.access_networks import design_access
from rackwright.plan.network.address_space import AddressSpace
from rackwright.plan.network.addresses import address_network
from rackwright.plan.network.existing_networks import FIXED_FIELD, ExistingAddresses, Occupant
from rackwright.plan.network.model import device_name
from rackwright.plan.network.rdma_fabrics import RdmaDesigner
from rackwright.plan.network.site_addresses import site_addresses
from rackwright.plan.network.switch_layout import SwitchLayout
from rackwright.plan.network.switch_settings import lock_outs
from rackwright.plan.racks.placement import Placer
from rackwright.plan.racks.rack_sets import followers, rack_sets
from rackwright.spec import Fleet
from rackwright.spec.networks import ExistingNetwork

POD_ADDRESSES_PER_NODE = 128
SERVICE_ADDRESSES = 4096
VIRTUAL_ADDRESSES = 256


@contextmanager
def _gathering(mistakes: list[SpecError], key: Key = ()) -> Iterator[None]:
    """Note a pass's errors, under `key`, and carry on with the passes that do not need it."""
    try:
        yield
    except (SpecError, MultipleError) as error:
        raised = error.mistakes if isinstance(error, MultipleError) else (error,)
        mistakes += [SpecError(m.message, m.fix, key + m.key) for m in raised]


def allocate(fleet: Fleet, locked: Lock) -> Lock:
    """Return the allocations that the spec needs, keeping each locked one that is still valid."""
    mistakes: list[SpecError] = []
    with _gathering(mistakes):
        check_records(fleet)
    site = site_addresses(fleet)
    existing = ExistingAddresses(fleet, locked, site)
    with _gathering(mistakes):
        existing.check()
    raise_all(mistakes)
    space = AddressSpace(fleet, locked, site)
    clusters = {}
    for name in fleet.clusters:
        with _gathering(mistakes):
            allocator = _Allocator(name, fleet, locked.clusters.get(name), space, existing)
            clusters[name] = allocator.allocate()
    raise_all(mistakes)
    return Lock(clusters=clusters)


def _require_switches(named: Iterable[str], sets: Mapping[str, list[str]], key: Key) -> None:
    known = [switch for switches in sets.values() for switch in switches]
    raise_all(
        [
            SpecError("the plan has no such switch here", suggest(switch, known), (*key, switch))
            for switch in sorted(set(named) - set(known))
        ]
    )


class _Allocator:
    def __init__(
        self,
        name: str,
        fleet: Fleet,
        locked: ClusterLock | None,
        space: AddressSpace,
        existing: ExistingAddresses,
    ) -> None:
        self.name, self.spec, self.catalog = name, fleet.clusters[name], fleet.catalog
        self.locked, self.space, self.existing = locked, space, existing
        self.key: Key = ("clusters", name)
        self.mistakes: list[SpecError] = []

    def allocate(self) -> ClusterLock:
        before = self.locked.installed if self.locked else None
        return with_installed(self._allocations(), self.spec, self.catalog, before)

    def _allocations(self) -> ClusterLock:
        if self.spec.adopt:  # its owner names the nodes, and has racked and addressed them
            nowhere = RacksLock(order=(), row_length=1, places={})
            return ClusterLock(pools={}, networks={}, existing={}, racks=nowhere, blocks={})
        pools = self._index_nodes()
        networks = self._design_networks(pools)
        existing = self._existing_networks(pools, networks)
        raise_all(self.mistakes)
        if macs := self.spec.zero_touch.macs:
            with _gathering(self.mistakes, self.key):
                _require_switches(macs, self._switch_names(networks), ("zero_touch", "macs"))
        with _gathering(self.mistakes, self.key):
            raise_all(list(lock_outs(self.spec)))
        if named := self.spec.switches.by_name:
            with _gathering(self.mistakes, self.key):
                _require_switches(named, self._switch_names(networks), ("switches", "by_name"))
        layouts = [SwitchLayout(name, network) for name, network in networks.items()]
        with _gathering(self.mistakes, self.key):
            sets = rack_sets(self.spec, self.catalog, pools, layouts)
            before = self.locked.racks if self.locked else None
            racks = Placer(self.name, self.spec, sets, followers(layouts), before).place()
        with _gathering(self.mistakes):
            networks = {name: self._address(name, lock) for name, lock in networks.items()}
            blocks = self._kubernetes_ranges(pools)
        raise_all(self.mistakes)
        return ClusterLock(
            pools=pools, networks=networks, existing=existing, racks=racks, blocks=blocks
        )

    def _before(self, network: str) -> NetworkLock | None:
        return self.locked.networks.get(network) if self.locked else None

    def _index_nodes(self) -> dict[str, PoolLock]:
        before = self.locked.pools if self.locked else {}
        vacated = list(vacated_claims(self.locked, use=INDEX))
        pools = {}
        for name, pool in self.spec.pools.items():
            former = {c.holder: c.start for c in vacated if c.where == f"{self.name}.{name}"}
            names = node_names(self.name, name, pool)
            pools[name] = assign_indexes(names, pool.reserved, before.get(name), former)
        return pools

    def _design_networks(self, pools: Mapping[str, PoolLock]) -> dict[str, NetworkLock]:
        networks: dict[str, NetworkLock] = {}
        for name in self.spec.fabrics.rdma():
            with _gathering(self.mistakes, (*self.key, "fabrics", name)):
                designer = RdmaDesigner(name, self.spec, self.catalog, pools, self._before(name))
                networks[name] = designer.design()
        for name, network in self.spec.fabrics.access().items():
            sizes = {pool: record.reserved for pool, record in pools.items()}
            for other, lock in networks.items() if name == "oob" else ():
                sizes |= SwitchLayout(other, lock).set_sizes()
            if not network.existing:
                with _gathering(self.mistakes, (*self.key, "fabrics", name)):
                    before = self._before(name)
                    networks[name] = design_access(name, self.spec, self.catalog, sizes, before)
        return networks

    def _address(self, name: str, lock: NetworkLock) -> NetworkLock:
        key = (*self.key, "fabrics", name)
        return address_network(name, lock, self.spec, self._before(name), self.space, key)

    def _existing_networks(
        self, pools: Mapping[str, PoolLock], networks: Mapping[str, NetworkLock]
    ) -> dict[str, ExistingLock]:
        assigned = {}
        for name, network in self.spec.fabrics.access().items():
            if network.existing and not self.mistakes:
                with _gathering(self.mistakes, (*self.key, "fabrics", name)):
                    occupants = self._node_occupants(FIXED_FIELD[name], pools)
                    occupants |= self._switch_occupants(
                        network.existing, networks if name == "oob" else {}
                    )
                    kubernetes = self.spec.software.kubernetes
                    has_vip = self.spec.has_kubernetes and not kubernetes.load_balancer
                    if name == "management" and has_vip:
                        occupants[API_VIP] = [Occupant(self.name, kubernetes.vip)]
                    before = self.locked.existing.get(name) if self.locked else None
                    assigned[name] = self.existing.assign(name, network.existing, occupants, before)
        return assigned

    def _node_occupants(
        self, field: str, pools: Mapping[str, PoolLock]
    ) -> dict[str, list[Occupant]]:
        occupants = {}
        for name, pool in self.spec.pools.items():
            retired = {node.name for node in pool.nodes if node.state == "retired"}
            fixed = {n: getattr(r, field) for n, r in records(pool).items() if n not in retired}
            locked = self.locked.pools.get(name) if self.locked else None
            before = set(unpack_names(locked.seats if locked else ()))
            named = [
                Occupant(node, fixed.get(node), node not in before, node in retired)
                if node
                else Occupant()
                for node in unpack_names(pools[name].seats)
            ]
            occupants[name] = named + [Occupant()] * (pools[name].reserved - len(named))
        return occupants

    def _switch_names(self, networks: Mapping[str, NetworkLock]) -> dict[str, list[str]]:
        """Return the names by set and index, with those that are only reserved."""
        names = {}
        for name, lock in networks.items():
            layout = SwitchLayout(name, lock)
            for members, count in layout.set_sizes().items():
                planes = 1 if members == layout.ufm_set else lock.planes
                tier = members.rpartition(".")[2]
                names[members] = [
                    device_name(self.name, name, tier, index, planes) for index in range(count)
                ]
        return names

    def _switch_occupants(
        self, network: ExistingNetwork, networks: Mapping[str, NetworkLock]
    ) -> dict[str, list[Occupant]]:
        names = self._switch_names(networks)
        _require_switches(network.fixed, names, ("existing", "fixed"))
        return {
            members: [Occupant(switch, network.fixed.get(switch)) for switch in switches]
            for members, switches in names.items()
        }

    def _kubernetes_ranges(self, pools: Mapping[str, PoolLock]) -> dict[str, Blocks]:
        if not self.spec.has_kubernetes:
            return {}
        wanted = {"services": (1, SERVICE_ADDRESSES), "vips": (1, VIRTUAL_ADDRESSES)}
        wanted |= {
            f"pods.{n}": (pool.reserved, POD_ADDRESSES_PER_NODE) for n, pool in pools.items()
        }
        before = self.locked.blocks if self.locked else {}
        return {
            series: self.space.blocks(
                f"{self.name}'s range '{series}'", items, size, before.get(series), (), self.key
            )
            for series, (items, size) in wanted.items()
        }
