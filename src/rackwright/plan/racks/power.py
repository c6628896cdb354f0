"""Power: which feed and phase each cord takes, and what the building has to supply."""

from collections import Counter
from typing import NamedTuple

from rackwright.plan.cluster import ClusterPlan
from rackwright.plan.racks.model import Rack, Slot
from rackwright.plan.racks.rack_space import Load
from rackwright.spec.catalog.entries import Inlet

CHAIN_EFFICIENCY = {"ups": 0.92, "hvdc": 0.97, "mains": 0.99}
C14_WATTS = 2000
"""10 A at 200 V."""


class Outlet(NamedTuple):
    feed: str
    phase: int

    def __str__(self) -> str:
        return f"{self.feed}-L{self.phase}"


def outlets(rack: Rack) -> dict[Slot, list[Outlet]]:
    """Return the outlets that each device of a rack is plugged into.

    Cords go round the feeds, each to that feed's lightest phase. Servers are taken from the bottom
    and switches from the top, which is how they are added, and the two are balanced apart. So a new
    device re-plugs no other.
    """
    feeds, phases = "ABCD"[: rack.spec.feeds], range(1, int(rack.spec.phases) + 1)
    servers = [slot for slot in rack.slots if not slot.is_switch]
    switches = [slot for slot in reversed(rack.slots) if slot.is_switch]
    by_slot: dict[Slot, list[Outlet]] = {}
    for slots, order in ((servers, phases), (switches, phases[::-1])):
        watts: Counter[Outlet] = Counter()
        turn = 0
        for slot in slots:
            by_slot[slot] = []
            for _ in range(slot.load.cords):
                choices = [Outlet(feeds[turn % len(feeds)], phase) for phase in order]
                by_slot[slot].append(outlet := min(choices, key=watts.__getitem__))
                watts[outlet] += slot.load.watts // slot.load.cords
                turn += 1
    return by_slot


def inlet(load: Load) -> Inlet:
    """Return the catalogue's inlet, or the smallest that carries the load on half the cords."""
    return load.inlet or ("c20" if load.watts >= C14_WATTS * max(load.cords // 2, 1) else "c14")


def phase_watts(rack: Rack, lost: str | None = None) -> dict[Outlet, float]:
    """Return the full rack's load on each phase. A device's live cords share its load."""
    watts: dict[Outlet, float] = {}
    for slot, plugged in outlets(rack).items():
        live = [outlet for outlet in plugged if outlet.feed != lost]
        for outlet in live:
            watts[outlet] = watts.get(outlet, 0) + slot.load.watts / len(live)
    return dict(sorted(watts.items()))


def worst_phase_watts(rack: Rack) -> float:
    """Return the highest load on any one phase, with any one feed lost."""
    cases = [None, *("ABCD"[: rack.spec.feeds] if rack.spec.feeds > 1 else "")]
    return max((w for lost in cases for w in phase_watts(rack, lost).values()), default=0)


class Supply(NamedTuple):
    it_watts: int
    efficiency: float
    pue: float

    @property
    def input_watts(self) -> float:
        """The watts that go into the power chain."""
        return self.it_watts / self.efficiency

    @property
    def facility_watts(self) -> float:
        return self.input_watts * self.pue


def supply(cluster: ClusterPlan) -> Supply:
    """Return what the building must supply for the installed devices at their maximum draw."""
    facility = cluster.spec.facility
    watts = sum(rack.load(reserved=False).watts for rack in cluster.racks)
    return Supply(watts, CHAIN_EFFICIENCY[facility.power_chain], facility.pue)
