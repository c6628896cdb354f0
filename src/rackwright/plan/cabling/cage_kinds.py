"""What each kind of cage takes."""

from math import ceil
from typing import Literal, NamedTuple

from rackwright.spec.catalog.entries import Cage, Nics

Family = Literal["rj45", "sfp", "qsfp", "osfp"]
"""A cage takes its family's slower plugs too. QSFP-DD is the QSFP of eight lanes."""


class CageKind(NamedTuple):
    family: Family
    lanes: int
    """Of one port of a NIC."""
    lane_speed: int


CAGE_KINDS: dict[Cage, CageKind] = {
    "rj45": CageKind("rj45", 1, 10),
    "sfp28": CageKind("sfp", 1, 25),
    "qsfp28": CageKind("qsfp", 4, 25),
    "qsfp56": CageKind("qsfp", 4, 50),
    "qsfp112": CageKind("qsfp", 4, 100),
    "qsfp-dd": CageKind("qsfp", 8, 50),
    "osfp": CageKind("osfp", 4, 100),
}


def lanes_needed(nics: Nics, speed: int) -> int:
    """Return the fewest lanes on which these NICs reach a speed, or 1 if their cage is unknown."""
    if nics.cage is None:
        return 1
    kind = CAGE_KINDS[nics.cage]
    return ceil(speed / max(kind.lane_speed, nics.speed / kind.lanes))
