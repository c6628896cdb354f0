"""Racks, the floor that they stand on, and the building around them."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from rackwright.core.errors import SpecError
from rackwright.document.schema import Section
from rackwright.document.types import Label, Name, OneOrMore, WrittenAsText
from rackwright.document.units import Kilograms, KilonewtonsPerSquareMetre, Metres, Watts, number

Cooling = Literal["air", "rear-door", "cold-plate", "immersion"]


class Rack(Section):
    count: int | None = Field(None, ge=1, le=50_000)
    """Declares that many racks alike, named NAME-01, NAME-02, ..."""
    description: str = ""
    units: int = Field(48, ge=1, le=60)
    power: Watts | None = None
    """The rating of each feed."""
    feeds: int = Field(2, ge=1, le=4)
    """With more than one, the rack has to run with any one lost."""
    phases: Literal["1", "3"] = "3"
    cooling: Cooling | None = None
    cooling_capacity: Watts | None = None
    max_weight: Kilograms | None = None
    price: float | None = Field(None, ge=0)
    row: Label | None = None
    holds: Annotated[tuple[Name, ...], OneOrMore] = ()
    """Pools, and `network` for switches. By default, anything."""


class Floor(Section):
    racks_per_row: int | None = Field(None, ge=1)
    rack_width: Metres = 0.6
    row_pitch: Metres = 3.0
    load: KilonewtonsPerSquareMetre | None = None
    """What the floor is rated to bear."""


class Facility(Section):
    power_chain: Literal["ups", "hvdc", "mains"] = "ups"
    pue: float = Field(1.2, ge=1, le=5)


def _percentage(value: object) -> float:
    """Read a percentage as a fraction. The sign is required, since `1` could be 1% or 100%."""
    share = number(value)
    if share and not (str(value).strip().endswith("%") and 0 < share <= 1):
        raise SpecError(f"{value} is not a percentage up to 100%", "write it like 3%")
    return share


class Materials(Section):
    spares: Annotated[float, BeforeValidator(_percentage), WrittenAsText] = 0
    """A percentage to add to each kind of module, cable and cord, rounded up."""
