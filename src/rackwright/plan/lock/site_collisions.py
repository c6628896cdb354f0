"""Where a site's address lies in what the lock already holds.

New allocations go around such addresses. Locked ones never move by themselves, so `check` reports
them, and growth that would put a new device on one is refused.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

from netaddr import IPAddress, IPNetwork

from rackwright.core.errors import SpecError
from rackwright.plan.cluster import ClusterPlan
from rackwright.plan.lock.claims import Claim
from rackwright.plan.lock.holdings import existing_addresses, planned_addresses
from rackwright.plan.network.address_space import dotted
from rackwright.plan.network.existing_networks import fixed_addresses
from rackwright.plan.network.site_addresses import SiteAddress, site_addresses, usual_gateways
from rackwright.spec import Fleet


class Collision(NamedTuple):
    kind: Literal["taken", "at-risk", "usual-gateway"]
    message: str


def collisions(cluster: ClusterPlan) -> list[Collision]:
    """Return each site address that the cluster holds, or that lies in one of its blocks."""
    return cluster.once(_collisions, "")


def _collisions(cluster: ClusterPlan, _: str) -> list[Collision]:
    return [*_with_named(cluster), *_with_usual_gateways(cluster)]


def _with_named(cluster: ClusterPlan) -> Iterator[Collision]:
    fleet, wiring = cluster.fleet, cluster.wiring
    site = _not_ours(fleet)
    ordered = sorted(site)
    blocks = {
        address: (use, block)
        for use, prefixes in cluster.ranges.items()
        if use not in cluster.lock.existing
        for block in map(IPNetwork, prefixes)
        for address in _within(ordered, block.first, block.size)
    }
    claims = [*existing_addresses(wiring), *(planned_addresses(wiring) if blocks else ())]
    claims = [claim for claim in claims if claim.holder not in wiring.retired]
    holders = dict(_holders(claims, site))
    for address in sorted(holders.keys() | blocks.keys()):
        named, claim = site[address], holders.get(address)
        start = f"{named.place} names {dotted(address)}"
        if claim and claim.holder == cluster.name and claim.use == "range for vips":
            continue  # a Service's address is there to be named
        if claim and claim.holder == cluster.name and not named.certain:
            continue  # such as clusterDNS, or the API's address among certSANs
        if claim:
            verb = "is" if claim.size == 1 else "is part of"
            message = f"{start}, which {verb} {claim.holder}'s {claim.use}"
            yield Collision("taken" if named.certain else "at-risk", message)
        else:
            use, block = blocks[address]
            yield Collision("at-risk", f"{start}, which is in the block {block} of {use}")


def _with_usual_gateways(cluster: ClusterPlan) -> Iterator[Collision]:
    for name, network in cluster.spec.fabrics.access().items():
        if usual := set(usual_gateways(network.existing) if network.existing else ()):
            claims = existing_addresses(cluster.wiring)
            for address, claim in _holders(claims, usual - _fixed(cluster.fleet)):
                if claim.holder not in cluster.wiring.retired:
                    cause = f"the spec gives the {name} network no gateway"
                    message = f"{claim.holder} has {dotted(address)}, and {cause}"
                    yield Collision("usual-gateway", message)


def newly_taken(fleet: Fleet, gained: Mapping[str, Iterable[Claim]]) -> Iterator[SpecError]:
    """Yield a mistake for each site server whose address a device would now be given."""
    if not gained:
        return
    site = {a: named for a, named in _not_ours(fleet).items() if named.certain}
    for claims in gained.values():
        for address, claim in _holders(claims, site):
            yield SpecError(
                f"{dotted(address)} would go to {claim.holder}, as part of its {claim.use}",
                "give the server another address, or add this one to 'addressing.exclude', "
                "which moves the locked block that holds it",
                site[address].key,
            )


def _fixed(fleet: Fleet) -> set[int]:
    return {int(IPAddress(address)) for address, *_ in fixed_addresses(fleet)}


def _not_ours(fleet: Fleet) -> dict[int, SiteAddress]:
    """Return the site's addresses, without those that the spec also gives to a node.

    A server at a node's fixed address runs on that node.
    """
    fixed = _fixed(fleet)
    return {
        address: named
        for address, named in site_addresses(fleet).items()
        if address not in fixed or named.key[-1] == "gateway"
    }


def _within(ordered: list[int], start: int, size: int) -> list[int]:
    return ordered[bisect_left(ordered, start) : bisect_left(ordered, start + size)]


def _holders(claims: Iterable[Claim], addresses: Iterable[int]) -> Iterator[tuple[int, Claim]]:
    ordered = sorted(addresses)
    for claim in claims if ordered else ():
        if claim.kind == "address":
            for address in _within(ordered, claim.start, claim.size):
                yield address, claim
