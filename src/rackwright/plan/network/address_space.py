"""The fleet's free prefixes and AS numbers. What the lock holds is never given out again."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, pairwise
from socket import inet_ntoa

from netaddr import IPNetwork, IPSet

from rackwright.core.errors import Key, SpecError
from rackwright.plan.lock.claims import Claim, vacated_claims
from rackwright.plan.lock.model import Blocks, ClaimKind, Lock
from rackwright.plan.lock.runs import pack_numbers, unpack_numbers
from rackwright.spec import Fleet

SMALLEST_PREFIX = 16
"""Addresses. Smaller pieces would only fragment the space."""
NEIGHBOURHOOD = 256
"""Addresses. A site's server has a gateway and neighbours, so its /24 is avoided if possible."""


def dotted(address: int) -> str:
    """Return a number as an IPv4 address, such as `10.0.0.1`."""
    return inet_ntoa(address.to_bytes(4, "big"))


def power_of_two(at_least: int) -> int:
    """Return the smallest power of two that is not below `at_least`."""
    return 1 << max(at_least - 1, 0).bit_length()


def prefix_length(size: int) -> int:
    """Return the length of a prefix that has `size` addresses, which is a power of two."""
    return 33 - size.bit_length()


class Series:
    """Reads `Blocks`: where each item's range starts."""

    def __init__(self, blocks: Blocks) -> None:
        self.size, self.prefixes = blocks.size, blocks.prefixes
        self._spans = [(n.first, n.size) for n in map(IPNetwork, blocks.prefixes)]

    def locate(self, item: int) -> tuple[int, int]:
        """Return the item's first address, and the length of the prefix that holds it."""
        offset = item * self.size
        for first, size in self._spans:
            if offset < size:
                return first + offset, prefix_length(size)
            offset -= size
        raise IndexError(f"{', '.join(self.prefixes)} holds no range number {item}")

    def start(self, item: int) -> int:
        """Return the first address of an item's range, as a number."""
        return self.locate(item)[0]

    def cidr(self, item: int) -> str:
        """Return an item's range as a prefix, such as `10.0.1.0/24`."""
        return f"{dotted(self.start(item))}/{prefix_length(self.size)}"


def _held_prefixes(lock: Lock) -> Iterator[IPNetwork]:
    for cluster in lock.clusters.values():
        for blocks in (cluster.blocks, *(network.blocks for network in cluster.networks.values())):
            yield from (IPNetwork(prefix) for b in blocks.values() for prefix in b.prefixes)


def _held_asns(lock: Lock) -> Iterator[int]:
    for cluster in lock.clusters.values():
        for network in cluster.networks.values():
            for runs in network.asns.values():
                yield from unpack_numbers(runs)


def held_hosts(lock: Lock) -> Iterator[int]:
    """Yield each single address that the lock holds in an existing network."""
    for cluster in lock.clusters.values():
        for network in cluster.existing.values():
            first = IPNetwork(network.prefix).first
            for runs in network.members.values():
                yield from (first + offset for offset in unpack_numbers(runs))


def first_clash(lock: Lock) -> str | None:
    """Describe the first prefix, AS number or address that the lock holds twice, if any."""
    for low, high in pairwise(sorted(_held_prefixes(lock))):
        if high.first <= low.last:
            return f"{low} and {high} overlap"
    for noun, numbers_in, show in (("AS", _held_asns, str), ("address", held_hosts, dotted)):
        for number, following in pairwise(sorted(numbers_in(lock))):
            if number == following:
                return f"{noun} {show(number)} is held twice"
    return None


def _best_fit(free: IPSet, size: int, avoided: IPSet) -> int | None:
    """Return where a block starts in the smallest free piece, which keeps the large ones whole.

    The pieces are ranked before `avoided` is cut out of them. Otherwise the splinters around a
    site's server would be the smallest, and the fleet would settle right beside it.
    """
    for piece in sorted(free.iter_cidrs(), key=lambda piece: (piece.size, piece.first)):
        for part in (IPSet(piece) - avoided).iter_cidrs() if piece.size >= size else ():
            if part.size >= size:
                return int(part.first)
    return None


class AddressSpace:
    def __init__(self, fleet: Fleet, lock: Lock, site: Collection[int]) -> None:
        self._rules, self._lock, self._site = fleet.addressing, lock, site
        self._avoided: dict[str, IPSet] = {}
        networks = [
            network
            for cluster in fleet.clusters.values()
            for network in (*cluster.fabrics.rdma().values(), *cluster.fabrics.access().values())
        ]
        existing = [
            network.existing.prefix
            for cluster in fleet.clusters.values()
            for network in cluster.fabrics.access().values()
            if network.existing
        ]
        self._forbidden = IPSet([*self._rules.exclude, *existing])
        self._set_aside = IPSet(prefix for network in networks for prefix in network.prefixes)
        self._held = IPSet(_held_prefixes(lock))
        self._free: dict[tuple[str, ...], IPSet] = {}
        self._allowed: dict[tuple[str, ...], IPSet] = {}
        self._held_asns = set(_held_asns(lock))
        self._held_asns |= {getattr(network, "border_asn", None) or 0 for network in networks}
        self._asn_range = range(self._rules.first_asn, self._rules.last_asn + 1)

    def blocks(
        self,
        what: str,
        items: int,
        size: int,
        locked: Blocks | None,
        within: Sequence[str],
        key: Key,
    ) -> Blocks:
        """Return room for `items` ranges of `size`. Growth appends a prefix and moves no range."""
        source = tuple(within)
        if source not in self._allowed:
            self._allowed[source] = IPSet(source or self._rules.prefixes) - self._forbidden
        prefixes: list[str] = []
        if locked and locked.size == size:
            prefixes += locked.prefixes
            if not all(IPNetwork(prefix) in self._allowed[source] for prefix in prefixes):
                prefixes = []
        have = sum(IPNetwork(prefix).size for prefix in prefixes)
        if have < items * size:
            wanted = power_of_two(max(items * size - have, SMALLEST_PREFIX))
            prefixes.append(self._take(what, wanted, source, key))
        return Blocks(size=size, prefixes=tuple(prefixes))

    def _vacated_by_others(self, cluster: str, kind: ClaimKind) -> Iterator[Claim]:
        """Yield the claims that other clusters have vacated.

        A cluster may get its own back, which is how a removal is undone.
        """
        for name, locked in self._lock.clusters.items():
            yield from vacated_claims(locked, kind=kind) if name != cluster else ()

    def _neighbourhoods(self, cluster: str) -> IPSet:
        """Return the /24s that the cluster takes only as a last resort."""
        if cluster not in self._avoided:
            vacated = (claim.start for claim in self._vacated_by_others(cluster, "address"))
            near = {address - address % NEIGHBOURHOOD for address in chain(self._site, vacated)}
            length = prefix_length(NEIGHBOURHOOD)
            self._avoided[cluster] = IPSet(f"{dotted(first)}/{length}" for first in near)
        return self._avoided[cluster]

    @cached_property
    def _site_hosts(self) -> IPSet:
        return IPSet(map(dotted, self._site))

    def _take(self, what: str, size: int, source: tuple[str, ...], key: Key) -> str:
        if source not in self._free:
            free = self._allowed[source] - self._held
            self._free[source] = free if source else free - self._set_aside
        free = self._free[source]
        first = _best_fit(free, size, self._neighbourhoods(str(key[1])))
        if first is None:
            first = _best_fit(free, size, self._site_hosts)
        if first is None:
            raise self._exhausted(what, size, (free - self._site_hosts).iter_cidrs(), source, key)
        taken = IPNetwork((first, prefix_length(size)))
        self._held.add(taken)
        for free in self._free.values():
            free.remove(taken)
        return str(taken)

    def _exhausted(
        self, what: str, size: int, pieces: Iterable[IPNetwork], source: Sequence[str], key: Key
    ) -> SpecError:
        largest = min((piece.prefixlen for piece in pieces), default=None)
        left = "nothing is free" if largest is None else f"the largest free block is a /{largest}"
        where = "this network's 'prefixes'" if source else "'addressing.prefixes'"
        return SpecError(
            f"{what} needs a /{prefix_length(size)}, but in "
            f"{', '.join(source or self._rules.prefixes)} {left}",
            f"add a prefix of /{prefix_length(size)} or larger to {where}; "
            "the ranges that come after this one will need room too",
            (*key, "prefixes") if source else ("addressing", "prefixes"),
        )

    def _free_asns(self, cluster: str) -> Iterator[int]:
        vacated = {claim.start for claim in self._vacated_by_others(cluster, "asn")}
        unused = (asn for asn in self._asn_range if asn not in vacated)
        for asn in chain(unused, sorted(asn for asn in vacated if asn in self._asn_range)):
            if asn not in self._held_asns:
                self._held_asns.add(asn)
                yield asn

    def asns(self, cluster: str, count: int, locked: str) -> str:
        """Return `count` AS numbers as packed runs, keeping the locked ones that are allowed."""
        numbers: list[int] = []
        free = self._free_asns(cluster)
        kept = unpack_numbers(locked)
        for index in range(count):
            still_allowed = index < len(kept) and kept[index] in self._asn_range
            asn = kept[index] if still_allowed else next(free, None)
            if asn is None:
                raise SpecError(
                    f"the {len(self._asn_range):,} AS numbers from {self._rules.first_asn} are "
                    f"used up, with at least {count - index:,} more needed",
                    "widen the range; 4200000000 to 4294967294 is private",
                    ("addressing", "last_asn"),
                )
            numbers.append(asn)
        return pack_numbers(numbers)
