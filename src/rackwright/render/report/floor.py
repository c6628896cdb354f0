"""Racks for the report: a floor plan, and what the page needs to draw any elevation."""

from typing import Any, NamedTuple

from rackwright.plan import ClusterPlan
from rackwright.plan.racks.model import Rack, Slot
from rackwright.plan.racks.power import outlets, phase_watts

RACK_DEPTH = 1.2
"""Metres."""


class Tile(NamedTuple):
    rack: int
    x: float
    y: float
    kind: str


class FloorPlan(NamedTuple):
    width: float
    depth: float
    rack_width: float
    rack_depth: float
    tiles: list[Tile]


def _kind(cluster: ClusterPlan, slot: Slot) -> str:
    if slot.device is None:
        return "reserved"
    if slot.is_switch:
        return "fabric" if slot.members.startswith(("compute.", "storage.")) else "access"
    return "gpu" if cluster.server(slot.members).gpus else "server"


def _main_kind(cluster: ClusterPlan, rack: Rack) -> str:
    kinds = {_kind(cluster, slot) for slot in rack.slots}
    return next((k for k in ("gpu", "server", "fabric", "access") if k in kinds), "reserved")


def floor_plan(cluster: ClusterPlan) -> FloorPlan:
    """Return the floor's size, and each rack's position and main kind of device, in metres."""
    racks, width = cluster.all_racks, cluster.spec.floor.rack_width
    tiles = [
        Tile(n, round(r.x, 2), round(r.y, 2), _main_kind(cluster, r)) for n, r in enumerate(racks)
    ]
    size = max(rack.x for rack in racks) + width, max(rack.y for rack in racks) + RACK_DEPTH
    return FloorPlan(round(size[0], 2), round(size[1], 2), width, RACK_DEPTH, tiles)


def rack_data(cluster: ClusterPlan) -> list[dict[str, Any]]:
    """Return each rack's devices and outlets, from which the page draws its elevation."""

    def device(slot: Slot, plugged: str) -> list[object]:
        name = (slot.device or f"{slot.members}, reserved").removeprefix(f"{cluster.name}-")
        return [name, slot.unit, slot.load.units, _kind(cluster, slot), plugged]

    return [
        {
            "name": rack.name,
            "units": rack.spec.units,
            "kw": round(rack.load().watts / 1000, 1),
            "kg": round(rack.load().kilograms),
            "phases": [[str(o), round(watts / 1000, 1)] for o, watts in phase_watts(rack).items()],
            "devices": [device(s, " ".join(map(str, cords))) for s, cords in outlets(rack).items()],
        }
        for rack in cluster.all_racks
    ]
