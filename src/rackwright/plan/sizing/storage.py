"""Raw capacity from a daily volume, and the throughput that training needs."""

import re
from dataclasses import dataclass
from fractions import Fraction
from math import ceil

from rackwright.core.errors import SpecError
from rackwright.document import units
from rackwright.document.units import decimal_bytes
from rackwright.plan.sizing.servers import CHECKPOINT_BYTES, figure

CHECKPOINT_SECONDS = 120


@dataclass(frozen=True)
class Tier:
    name: str
    days: Fraction
    """How long data stays in this tier."""
    protection: str
    overhead: Fraction


@dataclass(frozen=True)
class Capacity:
    tier: str
    usable_bytes: int
    raw_bytes: int
    step: str


def make_tier(name: str, retention: str, protection: str) -> Tier:
    """Return a storage tier. `protection` is replicas, as `3x`, or erasure coding, as `8+3`."""
    days = Fraction(str(units.retention(retention))) / 86_400
    if copies := re.fullmatch(r"([1-9]\d?)[xX]?", protection):
        return Tier(name, days, f"{copies[1]} replicas", Fraction(int(copies[1])))
    if coded := re.fullmatch(r"([1-9]\d?)\+([1-9]\d?)", protection):
        data, parity = int(coded[1]), int(coded[2])
        return Tier(name, days, f"erasure coding {protection}", Fraction(data + parity, data))
    raise SpecError(f"{protection!r} is no protection scheme", "write it like 3x or 8+3")


def parse_tier(text: str) -> Tier:
    """Read a tier that is written as `NAME:RETENTION:PROTECTION`, such as `hot:30d:3x`."""
    if text.count(":") != 2:
        raise SpecError(f"{text!r} is not a tier", "write it like hot:30d:3x or cold:2y:8+3")
    return make_tier(*text.split(":"))


def capacity(daily: int, tier: Tier, fill: Fraction) -> Capacity:
    """Return the usable and raw bytes that a tier needs for a daily volume."""
    usable = ceil(daily * tier.days)
    raw = ceil(usable * tier.overhead / fill)
    headroom = f" / {figure(fill * 100)}% full" if fill < 1 else ""
    step = (
        f"{tier.name}: {decimal_bytes(daily)} a day x {figure(tier.days)} days = "
        f"{decimal_bytes(usable)}; x {float(tier.overhead):.4g} for {tier.protection}{headroom} = "
        f"{decimal_bytes(raw)} raw"
    )
    return Capacity(tier.name, usable, raw, step)


def read_rate(gpus: int, per_gpu: int) -> tuple[int, str]:
    """Return the bytes a second that so many GPUs read, and the calculation in words."""
    rate = gpus * per_gpu
    return rate, f"reads: {gpus:,} GPUs x {decimal_bytes(per_gpu)}/s = {decimal_bytes(rate)}/s"


def write_rate(parameters: int) -> tuple[int, str]:
    """Return the bytes a second that a model's checkpoints need, and the calculation in words."""
    size = parameters * CHECKPOINT_BYTES
    rate = ceil(size / CHECKPOINT_SECONDS)
    return rate, (
        f"writes: a checkpoint of {CHECKPOINT_BYTES} bytes a parameter, {decimal_bytes(size)}, "
        f"in {CHECKPOINT_SECONDS} s = {decimal_bytes(rate)}/s"
    )
