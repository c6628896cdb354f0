"""One rack while it is being filled."""

from dataclasses import dataclass, field
from typing import NamedTuple

from rackwright.spec.catalog.entries import Inlet
from rackwright.spec.racks import Cooling, Rack

COOLING_WATTS: dict[Cooling, int] = {
    "air": 15_000,
    "cold-plate": 30_000,
    "rear-door": 60_000,
    "immersion": 100_000,
}
"""Least first."""
MAX_KILOGRAMS = 1500
BREAKER_LOAD = 0.8
"""The share of a feed's rating that may be drawn continuously."""


class Load(NamedTuple):
    units: int
    watts: int
    kilograms: float
    cords: int = 2
    inlet: Inlet | None = None
    cooling: tuple[str, ...] = ("air",)
    """What it is built for."""


def cooling_limit(rack: Rack) -> int | None:
    """Return the watts that a rack's cooling takes, or None if the spec does not say."""
    return rack.cooling_capacity or (COOLING_WATTS[rack.cooling] if rack.cooling else None)


def surviving_feeds(rack: Rack) -> int:
    """Return how many feeds carry a rack when one is lost. A single feed counts as one."""
    return max(rack.feeds - 1, 1)


def budget(rack: Rack) -> tuple[float, float]:
    """Return the watts and kilograms that may be placed in a declared rack."""
    feed = rack.power * surviving_feeds(rack) * BREAKER_LOAD if rack.power else float("inf")
    return min(feed, cooling_limit(rack) or float("inf")), rack.max_weight or MAX_KILOGRAMS


@dataclass
class RackSpace:
    name: str
    index: int
    height: int
    max_watts: float
    max_kilograms: float
    holds: tuple[str, ...] = ()
    max_units: int = 60
    used: int = 0
    """A bit for each unit."""
    watts: int = 0
    kilograms: float = 0
    counts: dict[str, int] = field(default_factory=dict)

    def is_free(self, unit: int, height: int) -> bool:
        """Return whether `height` units from `unit` upwards are inside the rack and empty."""
        return unit + height - 1 <= self.height and not self.used & ((1 << height) - 1) << unit

    def gap(self, height: int, *, top: bool) -> int | None:
        """Return where the rack's lowest free stretch starts, or with `top` its highest."""
        units = range(1, self.height - height + 2)
        return next((u for u in (units[::-1] if top else units) if self.is_free(u, height)), None)

    def can_carry(self, load: Load) -> bool:
        """Return whether the rack has the power, weight and number of units left for a device."""
        return (
            self.watts + load.watts <= self.max_watts
            and self.kilograms + load.kilograms <= self.max_kilograms
            and self.used.bit_count() + load.units <= self.max_units
        )

    def add(self, members: str, load: Load, unit: int) -> None:
        """Put a device of the set `members` at `unit`, and count its power and weight."""
        self.used |= ((1 << load.units) - 1) << unit
        self.watts += load.watts
        self.kilograms += load.kilograms
        self.counts[members] = self.counts.get(members, 0) + 1
