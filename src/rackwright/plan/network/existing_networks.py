"""Addresses in subnets that the site already runs. Fixed ones stay; the rest go around them."""

from collections.abc import Collection, Iterator, Mapping
from itertools import chain
from typing import NamedTuple

from netaddr import IPAddress, IPNetwork, IPSet

from rackwright.core.errors import Key, SpecError, raise_all
from rackwright.plan.lock.claims import ADDRESS_ON, API_ADDRESS, vacated_claims
from rackwright.plan.lock.model import ExistingLock, Lock
from rackwright.plan.lock.runs import pack_numbers, unpack_numbers
from rackwright.plan.network.address_space import held_hosts
from rackwright.plan.network.site_addresses import usual_gateways
from rackwright.spec import Fleet
from rackwright.spec.networks import ExistingNetwork

FIXED_FIELD = {"management": "address", "oob": "bmc"}


class Occupant(NamedTuple):
    """The device, if there is one yet, that needs an index's address."""

    name: str | None = None
    fixed: str | None = None
    is_new: bool = False
    """The lock has another name at this index, or none."""
    is_retired: bool = False


class ExistingAddresses:
    """Fleet-wide, because clusters can share a subnet."""

    def __init__(self, fleet: Fleet, lock: Lock, site: Collection[int]) -> None:
        self._fleet, self._lock, self._site = fleet, lock, site
        self._fixed: set[int] = set()
        self._held = set(held_hosts(lock))

    def check(self) -> None:
        """Claim every fixed address. Call it before `assign`."""
        mistakes = []
        for address, network, key in fixed_addresses(self._fleet):
            if mistake := self._misfit(address, network, key):
                mistakes.append(mistake)
            self._fixed.add(int(IPAddress(address)))
        raise_all(mistakes)

    def _misfit(self, address: str, network: ExistingNetwork | None, key: Key) -> SpecError | None:
        if network is None:
            fix = "describe that subnet under the network's 'existing', or let the plan choose"
            return SpecError("a fixed address needs an existing network", fix, key)
        subnet, value = IPNetwork(network.prefix), int(IPAddress(address))
        if not subnet.first < value < subnet.last or address == network.gateway:
            message = f"{address} is not a free host address of {network.prefix}"
            return SpecError(message, "correct the address or the network's prefix", key)
        if value in self._fixed:
            return SpecError(f"{address} is given twice", "change one of them", key)
        return None

    def _vacated(self, network: str) -> dict[str, int]:
        """Return the address that each device had on this network before it left the spec."""
        uses = [ADDRESS_ON[network], *([API_ADDRESS] if network == "management" else [])]
        return {
            claim.holder: claim.start
            for locked in self._lock.clusters.values()
            for use in uses
            for claim in vacated_claims(locked, use=use)
        }

    def assign(
        self,
        name: str,
        network: ExistingNetwork,
        occupants: Mapping[str, list[Occupant]],
        locked: ExistingLock | None,
    ) -> ExistingLock:
        """Give an address to each index of each set.

        A locked device keeps even a site's address, which `check` then reports.
        """
        subnet = IPNetwork(network.prefix)
        excluded = (*self._fleet.addressing.exclude, *network.exclude)
        barred = IPSet([*excluded, *filter(None, [network.gateway])])

        def usable(address: int, *, even_if_barred: bool = False) -> bool:
            allowed = even_if_barred or IPAddress(address) not in barred
            return allowed and subnet.first < address < subnet.last and address not in self._fixed

        site, former = {*self._site, *usual_gateways(network)}, self._vacated(name)
        vacated = {*self._vacated("management").values(), *self._vacated("oob").values()}

        def is_free(address: int) -> bool:
            return address not in self._held and address not in site and usable(address)

        unused = (
            address
            for span in (IPSet([subnet]) - barred).iter_ipranges()
            for address in range(span.first, span.last + 1)
            if address not in vacated
        )
        free = filter(is_free, chain(unused, sorted(vacated)))

        def choose(occupant: Occupant, current: int | None) -> int | None:
            if occupant.fixed:
                return int(IPAddress(occupant.fixed))
            previous = former.get(occupant.name or "")
            if previous and (occupant.is_new or current is None) and is_free(previous):
                return previous
            stays = current and usable(current, even_if_barred=occupant.is_retired)
            if stays and not (occupant.is_new and current in site):
                return current
            return next(free, None)

        members = {}
        base = IPNetwork(locked.prefix).first if locked else 0
        for members_name, devices in occupants.items():
            before = unpack_numbers(locked.members.get(members_name, "")) if locked else []
            offsets = []
            for index, occupant in enumerate(devices):
                address = choose(occupant, base + before[index] if index < len(before) else None)
                if address is None:
                    raise _full(network, sum(map(len, occupants.values())))
                self._held.add(address)
                offsets.append(address - subnet.first)
            members[members_name] = pack_numbers(offsets)
        return ExistingLock(prefix=network.prefix, members=members)


def _full(network: ExistingNetwork, needed: int) -> SpecError:
    return SpecError(
        f"{network.prefix} has too few free addresses for {needed:,} devices, with growth",
        f"use a /{min(IPNetwork(network.prefix).prefixlen - 1, 32 - (needed + 3).bit_length())} "
        "or larger, or exclude less",
        ("existing", "prefix"),
    )


def fixed_addresses(fleet: Fleet) -> Iterator[tuple[str, ExistingNetwork | None, Key]]:
    """Yield each address that the spec gives to a device, with its network and key."""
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
