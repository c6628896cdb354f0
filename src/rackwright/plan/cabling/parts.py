"""What joins a group of cages: its medium, and the modules and cables of each link.

A cage holds one module or one end of a copper cable. So links that share a cage, and those that
share a cage with them in turn, have one medium and one lane speed, and are planned together.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from math import ceil, inf
from typing import NamedTuple

from rackwright.plan.cabling import part_names as names
from rackwright.plan.cabling.cages import Position
from rackwright.plan.cabling.part_names import Part
from rackwright.spec.catalog import Catalog
from rackwright.spec.catalog.entries import Medium


class Link(NamedTuple):
    speed: int
    metres: float
    between_racks: bool
    cages: tuple[int, int]
    """Numbered within the group."""
    ends: tuple[Position, Position]


class Piece(NamedTuple):
    """One module or cable. Each link that uses it has an equal piece."""

    part: Part
    metres: float
    key: Hashable
    """What tells it from the group's other pieces of the same part."""


class Run(NamedTuple):
    """What to buy for a link."""

    metres: float
    medium: str | None
    """None if no medium reaches."""
    between_racks: bool
    reach: float
    """The longest that any medium could make it."""
    pieces: tuple[Piece, ...] = ()
    """From the link's first end to its second."""
    head: tuple[int, int] = (0, 0)
    """The link of the group, and its end, after which the cable is named."""


def plan_group(links: Sequence[Link], catalog: Catalog, infiniband: bool) -> tuple[Run, ...]:
    """Return the links' runs in the catalogue's first medium that fits the cages and reaches."""
    options = [
        _KINDS[m.kind](links, name, catalog, infiniband) for name, m in catalog.media.items()
    ]
    possible = [option for option in options if option.fits()]
    reaches = [max((option.reach(link) for option in possible), default=0) for link in links]
    for option in possible:
        if all(link.metres <= option.reach(link) for link in links):
            return tuple(option.run(number, reach) for number, reach in enumerate(reaches))
    return tuple(
        Run(link.metres, None, link.between_racks, reach, head=(number, 0))
        for number, (link, reach) in enumerate(zip(links, reaches, strict=True))
    )


def _usual_lanes(speed: int) -> int:
    return 1 if speed <= 25 else 2 if speed == 50 else 4


def _lane_speed(link: Link, infiniband: bool) -> float:
    """Return the speed of each of a link's lanes.

    A split port has fewer, faster lanes for a link. From 800G, the slower end sets the pace.
    """
    lanes = min(_usual_lanes(link.speed), *(end.width for end in link.ends))
    slowest = min(end.lane_speed for end in link.ends)
    if infiniband and link.speed == 200 and slowest >= 100:
        return 100  # NDR200, on two lanes of an NDR module
    return min(link.speed / lanes, max(slowest, 100))


class _MediumOption:
    """One medium, tried on a group."""

    def __init__(
        self, links: Sequence[Link], name: str, catalog: Catalog, infiniband: bool
    ) -> None:
        self.links, self.name, self.catalog, self.infiniband = links, name, catalog, infiniband
        self.medium: Medium = catalog.media[name]
        self.lane_speed = max(_lane_speed(link, infiniband) for link in links)
        self.ends = [(link, side) for link in links for side in (0, 1)]

    def fits(self) -> bool:
        return self.lane_speed <= (self.medium.fastest_lane or inf)

    def run(self, number: int, reach: float) -> Run:
        raise NotImplementedError

    def lanes(self, link: Link) -> int:
        return ceil(link.speed / self.lane_speed)

    def electrical_lanes(self, link: Link, side: int) -> int:
        return max(self.lanes(link), ceil(link.speed / link.ends[side].lane_speed))

    def reach(self, link: Link) -> float:
        """Return how many metres the medium carries a link.

        A link on fewer lanes than usual reaches no further than a whole port of such lanes.
        """
        rated = self.medium.reach.get(link.speed, 0)
        if self.lanes(link) < _usual_lanes(link.speed):
            return min(rated, self.medium.reach.get(round(4 * self.lane_speed), rated))
        return rated

    def is_single_lane(self, link: Link) -> bool:
        return _usual_lanes(link.speed) == 1 or min(end.width for end in link.ends) == 1

    def plug(self, link: Link, side: int) -> names.Plug:
        end, lanes = link.ends[side], self.electrical_lanes(link, side)
        speed = min(self.lane_speed, end.lane_speed)
        if end.family == "osfp":
            is_twin = end.lanes == 8 and (end.on_switch or end.width == 4 or lanes == 8)
            return names.osfp(8 if is_twin else 4, speed, finned=end.on_switch)
        if end.width < end.lanes:
            return names.small_form_factor(end.lanes, speed)
        single = lanes == 1 and self.is_single_lane(link)
        return names.small_form_factor(1 if single else max(lanes, 4), speed)

    def adapters(self, link: Link, side: int) -> Iterator[Piece]:
        """Yield the adapter that the cage needs in order to take an SFP plug, if any."""
        family = link.ends[side].family
        if family in ("qsfp", "rj45") and self.plug(link, side).lanes == 1:
            part = names.QSA if family == "qsfp" else names.MEDIA_CONVERTER
            yield Piece(part, 0, link.cages[side])

    def cable(self, part: Part, links: Sequence[Link], key: Hashable) -> Piece:
        """Return a cable for the longest link, in the next length that is sold and reaches."""
        entry, metres = self.catalog.parts.get(part.id), max(link.metres for link in links)
        reach = min(map(self.reach, links))
        sold = (length for length in (entry.numbers if entry else ()) if metres <= length <= reach)
        metres = min(sold, default=metres)
        return Piece(part, metres if metres % 1 else int(metres), key)


class _TwistedPair(_MediumOption):
    def fits(self) -> bool:
        link = self.links[0]
        has_jack = link.speed == 1 or any(end.family == "rj45" for end in link.ends)
        return len(self.links) == 1 and has_jack

    def run(self, number: int, reach: float) -> Run:
        link = self.links[number]
        near, far = (
            [*self.adapters(link, side), Piece(names.base_t(link.speed), 0, side)]
            if link.ends[side].family != "rj45"
            else []
            for side in (0, 1)
        )
        cable = self.cable(names.patch_cable(self.name), [link], 0)
        return Run(cable.metres, self.name, link.between_racks, reach, (*near, cable, *far[::-1]))


class _DirectAttach(_MediumOption):
    """The cable joins two cages lane for lane, or splits one cage among whole ones."""

    def fits(self) -> bool:
        first = self.links[0]
        return (
            super().fits()
            and all(link.ends[side].family != "rj45" for link, side in self.ends)
            and all(link.speed == first.speed for link in self.links)
            and len({self.electrical_lanes(link, side) for link, side in self.ends}) == 1
            and (self._is_straight() or self._head() is not None)
        )

    def _is_whole(self, link: Link, side: int) -> bool:
        return link.ends[side].width == link.ends[side].lanes

    def _is_straight(self) -> bool:
        def lanes(link: Link, side: int) -> tuple[int, int, int]:
            end, plug = link.ends[side], self.plug(link, side)
            return plug.lanes, end.first, min(end.width, plug.lanes)

        first = self.links[0]
        return all(
            link.cages == first.cages and lanes(link, 0) == lanes(link, 1) for link in self.links
        )

    def _head(self) -> int | None:
        """Return the side that is a splitter's head, or None if no splitter fits.

        A splitter's legs are alike, and do not leave the rack.
        """
        for head, tail in ((1, 0), (0, 1)):
            shapes = {(k.cages[head], k.ends[head].width, self.plug(k, tail)) for k in self.links}
            if len(shapes) == 1 and all(
                not self._is_whole(link, head)
                and self._is_whole(link, tail)
                and self.plug(link, tail).lanes <= 4
                and not link.between_racks
                for link in self.links
            ):
                return head
        return None

    def run(self, number: int, reach: float) -> Run:
        link = self.links[number]
        head = None if self._is_straight() else self._head()
        side = 1 if head is None else head
        legs = 1 if head is None else link.ends[head].lanes // link.ends[head].width
        plugs = self.plug(link, side), self.plug(link, 1 - side)
        cable = self.cable(
            names.direct_attach(self.name, *plugs, legs, self.infiniband), self.links, 0
        )
        pieces = (*self.adapters(link, 0), cable, *self.adapters(link, 1))
        return Run(cable.metres, self.name, link.between_racks, reach, pieces, (0, side))


class _Tap(NamedTuple):
    """Where a link meets a module: one of its connectors, and the link's lanes in that."""

    connector: tuple[int, int]
    """The cage, and which of its module's connectors."""
    lanes: int
    """How many lanes the connector has."""
    first: int
    width: int


class _Optical(_MediumOption):
    def __init__(
        self, links: Sequence[Link], name: str, catalog: Catalog, infiniband: bool
    ) -> None:
        super().__init__(links, name, catalog, infiniband)
        plugs = {self.plug(link, side) for link, side in self.ends}
        if self.medium.optics != "SR" and names.small_form_factor(8, 50) in plugs:
            self.lane_speed = 100  # no single-mode module has eight lanes of 50G
        self.users: dict[tuple[int, int], list[tuple[int, int, _Tap, _Tap]]] = defaultdict(list)
        """By connector: each link, the side that it has there, and its taps there and beyond."""
        for number, link in enumerate(links):
            for a, b in zip(self._taps(link, 0), self._taps(link, 1), strict=False):
                self.users[a.connector].append((number, 0, a, b))
                self.users[b.connector].append((number, 1, b, a))

    def _module(self, link: Link, side: int) -> tuple[int, int]:
        """Return how many connectors the module has, and the lanes of each."""
        plug = self.plug(link, side)
        lanes = ceil(plug.lanes * plug.lane_speed / self.lane_speed)
        if link.ends[side].width == link.ends[side].lanes and plug.lane_speed < self.lane_speed:
            lanes = self.lanes(link)
        is_twin = lanes == 8 and (link.ends[side].family == "osfp" or self.lane_speed >= 100)
        return (2, 4) if is_twin else (1, lanes)

    def _taps(self, link: Link, side: int) -> Iterator[_Tap]:
        """Yield the connectors that a link uses. Eight lanes take both of a twin-port module."""
        end, (count, lanes) = link.ends[side], self._module(link, side)
        first = end.first * count * lanes // end.lanes
        width = max(end.width * count * lanes // end.lanes, 1)
        for lane in range(first, first + self.lanes(link), lanes):
            yield _Tap((link.cages[side], lane // lanes), lanes, lane % lanes, min(width, lanes))

    def run(self, number: int, reach: float) -> Run:
        link = self.links[number]
        near, far = (
            [*self.adapters(link, side), Piece(self._transceiver(link, side), 0, link.cages[side])]
            for side in (0, 1)
        )
        strands = zip(self._taps(link, 0), self._taps(link, 1), strict=False)
        paths = [self._path(number, a, b) for a, b in strands]
        fibres = [piece for path, _ in paths for piece in path]
        return Run(
            max(piece.metres for piece in fibres),
            self.name,
            link.between_racks,
            reach,
            (*near, *fibres, *far[::-1]),
            paths[0][1],
        )

    def _transceiver(self, link: Link, side: int) -> Part:
        count, lanes = self._module(link, side)
        optics = names.Optics(self.name, self.medium.optics, self.lane_speed)
        return names.transceiver(self.plug(link, side), count, lanes, optics, self.infiniband)

    def _path(self, number: int, a: _Tap, b: _Tap) -> tuple[list[Piece], tuple[int, int]]:
        """Return the fibres between two connectors, and the head of the long one."""
        optics = names.Optics(self.name, self.medium.optics, self.lane_speed)

        def is_divided(tap: _Tap, other: _Tap) -> bool:
            return tap.width < tap.lanes or other.lanes == 1 < tap.lanes

        def from_connector(part: Part, tap: _Tap) -> tuple[Piece, tuple[int, int]]:
            users = self.users[tap.connector]
            return self.cable(part, [self.links[u[0]] for u in users], tap.connector), users[0][:2]

        def splitter(tap: _Tap, leg: int) -> Part:
            return names.splitter(optics, tap.lanes, tap.lanes // min(tap.width, leg), leg)

        in_step = all(
            (there.connector, there.first, there.lanes) == (other.connector, here.first, here.lanes)
            for tap, other in ((a, b), (b, a))
            for _, _, here, there in self.users[tap.connector]
        )
        if in_step or not (is_divided(a, b) or is_divided(b, a)):
            fibre, head = from_connector(names.fibre(optics, b.lanes), b)
            return [fibre], head
        if not (is_divided(a, b) and is_divided(b, a)):
            tap, other = (a, b) if is_divided(a, b) else (b, a)
            fibre, head = from_connector(splitter(tap, other.lanes), tap)
            return [fibre], head
        # Both connectors are split among different neighbours, so two splitters meet leg to leg.
        leg = 1 if a.width == 1 else 4
        long, head = from_connector(splitter(b, leg), b)
        short = self.cable(splitter(a, leg), [self.links[number]._replace(metres=1)], a.connector)
        return [short, Piece(names.coupler(optics, leg), 0, number), long], head


_KINDS: dict[str, type[_MediumOption]] = {
    "twisted-pair": _TwistedPair,
    "direct-attach": _DirectAttach,
    "optical": _Optical,
}
