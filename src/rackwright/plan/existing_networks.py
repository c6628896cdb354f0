"""Addresses in subnets that the site already runs. Fixed ones stay; the rest go around them."""

from collections.abc import Iterator, Mapping

from netaddr import IPAddress, IPNetwork, IPSet, valid_ipv4

from rackwright.errors import Key, MistakeError, raise_all
from rackwright.plan.address_space import held_hosts
from rackwright.plan.lock import ExistingLock, Lock
from rackwright.plan.runs import pack_numbers, unpack_numbers
from rackwright.spec import Fleet
from rackwright.spec.networks import ExistingNetwork

FIXED_FIELD = {"management": "address", "oob": "bmc"}


class ExistingAddresses:
    """Fleet-wide, because clusters can share a subnet."""

    def __init__(self, fleet: Fleet, lock: Lock) -> None:
        self._fleet = fleet
        self._fixed: set[int] = set()
        self._held = set(held_hosts(lock))

    def check(self) -> None:
        """Claim every fixed address. Call it before `assign`."""
        mistakes = []
        for address, network, key in _fixed_addresses(self._fleet):
            if mistake := self._misfit(address, network, key):
                mistakes.append(mistake)
            self._fixed.add(int(IPAddress(address)))
        for cluster in self._fleet.clusters.values():
            if cluster.boot and valid_ipv4(cluster.boot.server):
                self._held.add(int(IPAddress(cluster.boot.server)))
        raise_all(mistakes)

    def _misfit(
        self, address: str, network: ExistingNetwork | None, key: Key
    ) -> MistakeError | None:
        if network is None:
            fix = "describe that subnet under the network's 'existing', or let the plan choose"
            return MistakeError("a fixed address needs an existing network", fix, key)
        subnet, value = IPNetwork(network.prefix), int(IPAddress(address))
        if not subnet.first < value < subnet.last or address == network.gateway:
            message = f"{address} is not a free host address of {network.prefix}"
            return MistakeError(message, "correct the address or the network's prefix", key)
        if value in self._fixed:
            return MistakeError(f"{address} is given twice", "change one of them", key)
        return None

    def assign(
        self,
        network: ExistingNetwork,
        fixed: Mapping[str, list[str | None]],
        locked: ExistingLock | None,
    ) -> ExistingLock:
        """`fixed` has an entry for each seat of each set: its fixed address, or None."""
        subnet = IPNetwork(network.prefix)
        excluded = (*self._fleet.addressing.exclude, *network.exclude)
        barred = IPSet([*excluded, *filter(None, [network.gateway])])

        def usable(address: int) -> bool:
            inside = subnet.first < address < subnet.last
            return inside and address not in self._fixed and IPAddress(address) not in barred

        free = (
            address
            for span in (IPSet([subnet]) - barred).iter_ipranges()
            for address in range(span.first, span.last + 1)
            if address not in self._held and usable(address)
        )
        members = {}
        for name, seats in fixed.items():
            base = IPNetwork(locked.prefix).first if locked else 0
            before = unpack_numbers(locked.members.get(name, "")) if locked else []
            offsets = []
            for seat, given in enumerate(seats):
                address: int | None
                if given:
                    address = int(IPAddress(given))
                elif seat < len(before) and usable(base + before[seat]):
                    address = base + before[seat]
                elif (address := next(free, None)) is None:
                    raise _full(network, sum(map(len, fixed.values())))
                self._held.add(address)
                offsets.append(address - subnet.first)
            members[name] = pack_numbers(offsets)
        return ExistingLock(prefix=network.prefix, members=members)


def _full(network: ExistingNetwork, needed: int) -> MistakeError:
    return MistakeError(
        f"{network.prefix} has too few free addresses for {needed:,} devices, with growth",
        f"use a /{min(IPNetwork(network.prefix).prefixlen - 1, 32 - (needed + 2).bit_length())} "
        "or larger, or exclude less",
        ("existing", "prefix"),
    )


def _fixed_addresses(fleet: Fleet) -> Iterator[tuple[str, ExistingNetwork | None, Key]]:
    for cluster_name, cluster in fleet.clusters.items():
        top = ("clusters", cluster_name)
        for name, field in FIXED_FIELD.items():
            network = cluster.fabrics.access().get(name)
            existing = network.existing if network else None
            for switch, address in existing.fixed.items() if existing else ():
                yield address, existing, (*top, "fabrics", name, "existing", "fixed", switch)
            if name == "management" and (vip := cluster.software.kubernetes.vip):
                yield vip, existing, (*top, "software", "kubernetes", "vip")
            for pool_name, pool in cluster.pools.items():
                for index, node in enumerate(pool.nodes):
                    if node.state != "retired" and (address := getattr(node, field)):
                        yield address, existing, (*top, "pools", pool_name, "nodes", index, field)
