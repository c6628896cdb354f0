"""Each rack's cables as its installer sees them, for the sheets and the labels."""

from collections import defaultdict
from functools import cache
from typing import NamedTuple

from rackwright.plan import ClusterPlan
from rackwright.plan.cabling.parts import Piece
from rackwright.plan.network.model import End


class Spot(NamedTuple):
    device: str
    label: str
    """What the chassis calls the port."""
    port: str
    """What the device's system calls it."""
    rack: str | None
    """None for the site's border."""
    unit: int | None

    def __str__(self) -> str:
        return f"{self.device}:{self.label}".rstrip(":")


class CableEnd(NamedTuple):
    here: Spot
    there: Spot
    pull: bool
    network: str
    rail: int | None
    speed: int
    medium: str
    metres: float | None = None
    cable: str = ""
    """The cable's id. Links that one cable carries have the same id."""
    parts: str = ""
    """The cable's parts, in order from this end to the other."""


def by_rack(cluster: ClusterPlan) -> dict[str, list[CableEnd]]:
    """Return each rack's cable ends, from the top down. A cable between two racks is in both."""
    racks: dict[str, list[CableEnd]] = defaultdict(list)
    places, label = cluster.places, cluster.wiring.port_label

    def spot(end: End) -> Spot:
        place = places.get(end.device)
        where = (place.rack.name, place.unit) if place else (None, None)
        return Spot(end.device, label(end.device, end.port), end.port, *where)

    @cache
    def listed(pieces: tuple[Piece, ...]) -> str:
        return " + ".join(f"{p.part.id} {p.metres:g}m" if p.metres else p.part.id for p in pieces)

    for name, network in cluster.networks.items():
        cables, harness = network.cables, cluster.harness(name)
        for cable, run, cable_id in zip(
            cables, harness.runs(cables), harness.cable_ids(cables), strict=True
        ):
            a, b = spot(cable.a), spot(cable.b)
            medium = run.medium or "none reaches"
            common = name, cable.rail, cable.speed, medium, run.metres, cable_id
            racks[str(a.rack)].append(CableEnd(a, b, True, *common, listed(run.pieces)))
            if run.between_racks:
                racks[str(b.rack)].append(CableEnd(b, a, False, *common, listed(run.pieces[::-1])))
        for cable in network.border_links:
            a, b = spot(cable.a), spot(cable.b)
            racks[str(a.rack)].append(CableEnd(a, b, True, name, None, cable.speed, "by site"))
    return {
        rack: sorted(ends, key=lambda end: -(end.here.unit or 0)) for rack, ends in racks.items()
    }
