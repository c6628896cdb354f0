"""Quantities as operators write them. Each is held in one base unit."""

import re
from fractions import Fraction
from typing import Annotated, Any

from pydantic import BeforeValidator, PlainValidator, WithJsonSchema

from rackwright.core.errors import SpecError
from rackwright.core.figures import decimal_bytes as decimal_bytes
from rackwright.core.figures import kilowatts as kilowatts
from rackwright.document.schema import TEXT_TYPES, describe
from rackwright.document.types import WrittenAsText

_NUMBER = r"(\d{1,15}(?:\.\d{1,9})?)"
_QUANTITY = re.compile(_NUMBER + r"\s*(\S*)")
_RATIO = re.compile(_NUMBER + r"(?:\s*:\s*" + _NUMBER + ")?")

_BYTES = {"b": 1} | {
    prefix + suffix: base ** (power + 1)
    for power, prefix in enumerate("kmgtpe")
    for suffix, base in (("b", 1000), ("ib", 1024), ("i", 1024))
}


class Quantity:
    """A kind of quantity: parses text such as `45kW` into the base unit."""

    def __init__(
        self,
        noun: str,
        example: str,
        units: dict[str, Any],
        *,
        whole: bool = False,
        exact: bool = False,
        ambiguous: tuple[str, str, str] | None = None,
    ) -> None:
        """`whole` rounds to the base unit, and `exact` refuses a value that rounding would change.

        `ambiguous` is a pattern of the units that could mean two things, what those are, and a fix.
        """
        self.noun, self.example, self.units = noun, example, units
        self.whole, self.exact, self.ambiguous = whole or exact, exact, ambiguous

    def __call__(self, value: object) -> Any:
        match = _QUANTITY.fullmatch(value.strip()) if isinstance(value, str) else None
        if match and self.ambiguous and re.fullmatch(self.ambiguous[0], match[2]):
            _, meanings, fix = self.ambiguous
            raise SpecError(f"{describe(value)} could be {meanings}", fix)
        if not match or self._unit(match[2]) not in self.units:
            cause = "has no unit" if match and not match[2] else f"is not {self.noun}"
            raise SpecError(f"{describe(value)} {cause}", f"write it like {self.example}")
        size = Fraction(match[1]) * self.units[self._unit(match[2])]
        if size <= 0 or (self.whole and round(size) == 0):
            raise SpecError(f"{describe(value)} is too small", f"write it like {self.example}")
        if self.exact and size != round(size):
            message = f"{describe(value)} would have to be rounded"
            raise SpecError(message, f"write a whole number, like {self.example}")
        return round(size) if self.whole else float(size)

    def json_schema(self) -> WithJsonSchema:
        """Return the annotation that tells editors to expect text, since a unit is needed."""
        types = list(TEXT_TYPES) if "" in self.units else "string"
        return WithJsonSchema({"type": types, "title": self.noun})

    def _unit(self, text: str) -> str:
        # Case matters only where it tells bits from bytes: 400 GB/s is not 400 Gb/s.
        if re.fullmatch(r"[kKmMgGtT]i?B(/s|ps)", text):
            return text[:-2].lower() + "yte/s"
        return text.lower()


_GIGABITS = {
    prefix + suffix: scale
    for prefix, scale in (("m", Fraction(1, 1000)), ("g", 1), ("t", 1000))
    for suffix in ("", "b", "be", "b/s", "bps", "bit", "bit/s")
}
_BYTE_RATES = {unit + "yte/s": scale for unit, scale in _BYTES.items()}

_SECONDS = {
    "ms": 0.001,
    "s": 1,
    "m": 60,
    "min": 60,
    "h": 3600,
    "d": 86400,
    "w": 604800,
    "y": 31536000,
}
_MINUTES_OR_MONTHS = "minutes or months", "write minutes like 6min, and months in days, like 180d"

speed = Quantity(
    "a link speed in bits",
    "400G or 400 Gb/s",
    _GIGABITS,
    exact=True,
    ambiguous=(r"[mMgGtT]B(/S|PS)?", "bits or bytes", "write it like 400G or 400 Gb/s"),
)
size = Quantity(
    "a size",
    "3.84TB or 512GiB",
    _BYTES,
    whole=True,
    ambiguous=(r"[KMGTPE]i?b", "bits or bytes", "write bytes with a capital B, like 512GB"),
)
power = Quantity(
    "a power",
    "45kW or 700W",
    {"w": 1, "kw": 1000, "mw": 10**6},
    whole=True,
    ambiguous=(r"m[wW]", "milliwatts or megawatts", "write megawatts like 2MW"),
)
weight = Quantity("a weight", "130kg", {"kg": 1, "t": 1000, "lb": Fraction(45359237, 10**8)})
length = Quantity("a length", "3m or 600mm", {"m": 1, "cm": 0.01, "mm": 0.001, "km": 1000})
floor_load = Quantity(
    "a floor load",
    "16kN/m2",
    {"kn/m2": 1, "kn/m²": 1, "kpa": 1} | dict.fromkeys(("kg/m2", "kg/m²"), Fraction("0.00980665")),
)
amount = Quantity(
    "a count",
    "5000, 200k, 50M or 70B",
    {"": 1, "k": 10**3, "m": 10**6, "b": 10**9, "t": 10**12},
    exact=True,
)
duration = Quantity(
    "a duration",
    "90s, 2m, 12h or 30d",
    _SECONDS,
    ambiguous=("M", *_MINUTES_OR_MONTHS),
)
# Data is kept for months as readily as for minutes, and the wrong guess deletes it.
retention = Quantity("a duration", "12h or 30d", _SECONDS, ambiguous=("[mM]", *_MINUTES_OR_MONTHS))
throughput = Quantity(
    "a throughput",
    "40GB/s or 100Gb/s",
    _BYTE_RATES | {u: s * 125_000_000 for u, s in _GIGABITS.items() if u.endswith("s")},
    whole=True,
    # Written all in one case, the b says nothing. `gbps` is bits wherever it is used.
    ambiguous=(
        r"[mgt]b/s|[mMgGtT]B(/S|PS|Ps|pS)",
        "bits or bytes",
        "write 40GB/s for bytes, or 40Gb/s for bits",
    ),
)


def number(value: object) -> float:
    """Read a plain number, or a percentage as a fraction."""
    match = _QUANTITY.fullmatch(value.strip()) if isinstance(value, str) else None
    if not match or match[2] not in ("", "%"):
        raise SpecError(f"{describe(value)} is not a number", "write it like 1.2 or 20%")
    return float(Fraction(match[1]) / (100 if match[2] else 1))


def ratio(value: object) -> Fraction:
    """Read a ratio of 1:1 or more, written as `2:1` or as `2`."""
    match = _RATIO.fullmatch(value.strip()) if isinstance(value, str) else None
    if not match or not 0 < Fraction(match[2] or 1) <= Fraction(match[1]):
        raise SpecError(f"{describe(value)} is not a ratio of 1:1 or more", "write it like 2:1")
    return Fraction(match[1]) / Fraction(match[2] or 1)


Gbps = Annotated[int, BeforeValidator(speed), speed.json_schema()]
Bytes = Annotated[int, BeforeValidator(size), size.json_schema()]
Watts = Annotated[int, BeforeValidator(power), power.json_schema()]
Kilograms = Annotated[float, BeforeValidator(weight), weight.json_schema()]
Metres = Annotated[float, BeforeValidator(length), length.json_schema()]
KilonewtonsPerSquareMetre = Annotated[float, BeforeValidator(floor_load), floor_load.json_schema()]
Amount = Annotated[int, BeforeValidator(amount), amount.json_schema()]
Seconds = Annotated[float, BeforeValidator(duration), duration.json_schema()]
Retention = Annotated[float, BeforeValidator(retention), retention.json_schema()]
BytesPerSecond = Annotated[int, BeforeValidator(throughput), throughput.json_schema()]
Ratio = Annotated[Fraction, PlainValidator(ratio), WrittenAsText]
