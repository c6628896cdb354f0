"""Racks as planned: what stands in them, what they need, and how far apart they are."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

from rackwright.plan.lock.runs import unpack_names
from rackwright.plan.network.wiring import Wiring
from rackwright.plan.racks.rack_sets import RackSet
from rackwright.plan.racks.rack_space import BREAKER_LOAD, COOLING_WATTS, Load, surviving_feeds
from rackwright.spec import Cluster
from rackwright.spec.racks import Cooling
from rackwright.spec.racks import Rack as RackSpec

UNIT_METRES = 0.04445
TRAY_METRES = 0.5
"""From the top of a rack to the cable tray."""
SLACK_METRES = 0.8
STOCK_METRES = (1, 1.5, 2, 3, 5, 7, 10, 15, 20, 25, 30, 40, 50)
_FOR_AIR = ("air", "rear-door")


class Slot(NamedTuple):
    device: str | None
    """None while it is only reserved."""
    members: str
    unit: int
    load: Load

    @property
    def is_switch(self) -> bool:
        """Whether it holds a switch or another network device, and not a pool's node."""
        return "." in self.members


@dataclass(frozen=True)
class Rack:
    name: str
    row: str
    x: float
    y: float
    spec: RackSpec
    entry: str | None
    """The spec's entry under `racks`; None for a rack that the plan made."""
    slots: tuple[Slot, ...]

    def load(self, *, reserved: bool = True) -> Load:
        """Return the units, watts and weight in the rack, by default with reserved devices."""
        loads = [slot.load for slot in self.slots if reserved or slot.device]
        return Load(
            sum(load.units for load in loads),
            sum(load.watts for load in loads),
            sum(load.kilograms for load in loads),
        )

    def servers(self, *, reserved: bool = True) -> dict[str, int]:
        """Return how many of each pool's servers the rack holds, by default with reserved ones."""
        slots = (slot for slot in self.slots if not slot.is_switch and (reserved or slot.device))
        return dict(Counter(slot.members for slot in slots))

    @property
    def installed(self) -> bool:
        return any(slot.device for slot in self.slots)

    @property
    def feed_needed(self) -> int:
        """Watts that each feed must be rated for, to carry the full rack with one feed lost."""
        return ceil(self.load().watts / BREAKER_LOAD / surviving_feeds(self.spec))

    @property
    def cooling_needed(self) -> str:
        """The least that takes the full rack's heat, of the kinds that all its servers support."""
        watts = self.load().watts
        enough = [kind for kind, most in COOLING_WATTS.items() if watts <= most]
        if all(slot.is_switch for slot in self.slots):
            enough = [kind for kind in enough if kind in _FOR_AIR]
        return next((kind for kind in enough if not self.unsuited_to(kind)), "custom")

    def unsuited_to(self, cooling: Cooling) -> list[str]:
        """Return the pools in the rack whose servers are not built for this cooling."""
        built_for = "air" if cooling in _FOR_AIR else cooling
        servers = (slot for slot in self.slots if not slot.is_switch)
        return list(dict.fromkeys(s.members for s in servers if built_for not in s.load.cooling))


def build_racks(wiring: Wiring, cluster: Cluster, sets: Mapping[str, RackSet]) -> tuple[Rack, ...]:
    """Return the locked racks in floor order, each with its position and its devices."""
    order = [str(name) for name in unpack_names(wiring.lock.racks.order)]
    slots: dict[str, list[Slot]] = {name: [] for name in order}
    for members, places in wiring.places.items():
        names = wiring.sets[members]
        for index, (rack, unit) in enumerate(places):
            name = names[index] if index < len(names) else None
            name = None if name in wiring.retired else name
            slots[rack].append(Slot(name, members, unit, sets[members].load))

    entries, usual = cluster.rack_names(), RackSpec()
    length, floor = wiring.lock.racks.row_length, cluster.floor
    rows: dict[str, int] = {}
    filled: dict[str | None, int] = {}
    racks = []
    for name in order:
        spec = cluster.racks[entries[name]] if name in entries else usual
        column = filled.get(spec.row, 0)
        filled[spec.row] = column + 1
        row = spec.row
        if row is None:  # rows wind back and forth, so that consecutive racks stay neighbours
            number, column = divmod(column, length)
            row, column = f"row-{number + 1}", length - 1 - column if number % 2 else column
        y = rows.setdefault(row, len(rows)) * floor.row_pitch
        inside = tuple(sorted(slots[name], key=lambda slot: slot.unit))
        racks.append(Rack(name, row, column * floor.rack_width, y, spec, entries.get(name), inside))
    return tuple(racks)


class Place(NamedTuple):
    rack: Rack
    unit: int


def cable_metres(a: Place, b: Place) -> float:
    """Return the stock length of a cable up to the tray, along rows and across, and down again."""
    if a.rack is b.rack:
        run = abs(a.unit - b.unit) * UNIT_METRES
    else:
        climb = (a.rack.spec.units - a.unit + b.rack.spec.units - b.unit) * UNIT_METRES
        run = climb + 2 * TRAY_METRES + abs(a.rack.x - b.rack.x) + abs(a.rack.y - b.rack.y)
    run += SLACK_METRES
    if run > STOCK_METRES[-1]:
        return ceil(run / 10) * 10
    return STOCK_METRES[bisect_left(STOCK_METRES, run)]
