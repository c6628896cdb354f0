"""A network's modules and cables, planned for each group of links that share cages."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import compress

from rackwright.plan.cabling.cages import Position, Sockets
from rackwright.plan.cabling.part_names import Part
from rackwright.plan.cabling.parts import Link, Run, plan_group
from rackwright.plan.network.model import Cable, Network
from rackwright.plan.racks.model import Place, cable_metres
from rackwright.spec.catalog import Catalog

Use = tuple[Part, float, str | None]
"""A part, its length, and its medium."""
_Link = tuple[int, float, bool, tuple[int, int], tuple[Position, Position]]
"""The fields of a `Link`, which takes three times as long to make."""


class Harness:
    """Its methods take any of the network's cables, such as those that are installed now."""

    def __init__(
        self,
        network: Network,
        sockets: Mapping[str, Sockets],
        places: Mapping[str, Place],
        catalog: Catalog,
    ) -> None:
        self._cables, self._sockets = network.cables, sockets
        links = _links(self._cables, sockets, places)
        self._groups = _groups(links)
        self._layouts: list[tuple[Run, ...]] = []
        self._layout_of: list[int] = []
        """By group. Most groups are alike, so each kind is planned once."""
        known: dict[tuple[_Link, ...], int] = {}
        for group in self._groups:
            renumbered = _renumbered(map(links.__getitem__, group))
            layout = known.setdefault(renumbered, len(known))
            if layout == len(self._layouts):
                is_infiniband = network.lock.type == "infiniband"
                self._layouts.append(
                    plan_group([Link(*k) for k in renumbered], catalog, is_infiniband)
                )
            self._layout_of.append(layout)

    @cached_property
    def _numbers(self) -> dict[tuple[str, str], int]:
        return {end[:2]: n for n, cable in enumerate(self._cables) for end in (cable.a, cable.b)}

    def _find(self, cables: Sequence[Cable]) -> Iterable[int]:
        """Return each cable's number, found by its switch's end, since a node may be renamed."""
        if cables is self._cables:
            return range(len(cables))
        return (self._numbers[cable.b[:2]] for cable in cables)

    @cached_property
    def _runs(self) -> dict[int, Run]:
        runs: dict[int, Run] = {}
        for group, layout in zip(self._groups, self._layout_of, strict=True):
            runs.update(zip(group, self._layouts[layout], strict=True))
        return runs

    def runs(self, cables: Sequence[Cable]) -> list[Run]:
        """Return what to buy for each of these cables, in their order."""
        return list(map(self._runs.__getitem__, self._find(cables)))

    def run_at(self, switch: str, port: str) -> Run | None:
        """Return the run at a switch's port, or None if no cable is planned, as to the site's
        border.
        """
        return self._runs.get(self._numbers.get((switch, port), -1))

    def cable_ids(self, cables: Sequence[Cable]) -> list[str]:
        """Return a name for each link's cable, which is the first port at the cable's head.

        A splitter's legs share one name.
        """
        ids = {}
        for group in self._groups:
            for number in group:
                link, side = self._runs[number].head
                head = self._cables[group[link]]
                device, port, _ = head.b if side else head.a
                ids[number] = f"{device}:{self._sockets[device][port].label}"
        return [ids[number] for number in self._find(cables)]

    def parts(self, cables: Sequence[Cable]) -> Counter[Use]:
        """Count the parts that these links need.

        A part that several links share is counted once.
        """
        wanted = set(self._find(cables))
        alike = Counter(
            (layout, tuple(map(wanted.__contains__, group)))
            for group, layout in zip(self._groups, self._layout_of, strict=True)
        )
        needed: Counter[Use] = Counter()
        for (layout, used), count in alike.items():
            runs = list(compress(self._layouts[layout], used))
            for piece in dict.fromkeys(piece for run in runs for piece in run.pieces):
                needed[piece.part, piece.metres, runs[0].medium] += count
        return needed


def _links(
    cables: Sequence[Cable], sockets: Mapping[str, Sockets], places: Mapping[str, Place]
) -> list[_Link]:
    """Return each cable as a link, with the cages numbered across the network."""
    links: list[_Link] = []
    cages: dict[tuple[str, str], int] = {}
    for _, _, _, speed, (near, near_port, _), (far, far_port, _) in cables:
        (_, cage, a), (_, far_cage, b) = sockets[near][near_port], sockets[far][far_port]
        here, there = places[near], places[far]
        ends = (
            cages.setdefault((near, cage), len(cages)),
            cages.setdefault((far, far_cage), len(cages)),
        )
        links.append((speed, cable_metres(here, there), here.rack is not there.rack, ends, (a, b)))
    return links


def _renumbered(links: Iterable[_Link]) -> tuple[_Link, ...]:
    """Return the links with their cages numbered from 0, so that like groups are equal."""
    cages: dict[int, int] = {}
    number = cages.setdefault
    return tuple(
        (speed, metres, apart, (number(a, len(cages)), number(b, len(cages))), ends)
        for speed, metres, apart, (a, b), ends in links
    )


def _groups(links: Sequence[_Link]) -> list[list[int]]:
    """Group the links' numbers, putting together those that a chain of shared cages connects."""
    parent = list(range(2 * len(links)))

    def root(cage: int) -> int:
        while (above := parent[cage]) != cage:
            parent[cage], cage = parent[above], above
        return cage

    for _, _, _, (a, b), _ in links:
        parent[root(a)] = root(b)
    groups: dict[int, list[int]] = defaultdict(list)
    for number, link in enumerate(links):
        groups[root(link[3][1])].append(number)
    return list(groups.values())
