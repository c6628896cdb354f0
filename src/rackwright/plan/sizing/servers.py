"""How many servers a demand needs."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from math import ceil
from typing import Literal

from rackwright.core.errors import BadInputError
from rackwright.core.progress import counted
from rackwright.document.units import decimal_bytes
from rackwright.spec.catalog.entries import Accelerator, Server

Precision = Literal["fp16", "fp32", "fp64"]

TRAINING_BYTES = 20
"""For each parameter: 16 for mixed-precision Adam, and a quarter more for activations."""
CHECKPOINT_BYTES = 14
"""For each parameter: 16-bit weights, and Adam's three 32-bit values."""
FLOPS_PER_TOKEN = 6
"""For each parameter, forward and back."""


@dataclass(frozen=True)
class Demand:
    tflops: dict[Precision, Fraction] = field(default_factory=dict)
    gpus: int | None = None
    vcpus: int | None = None
    parameters: int | None = None
    tokens: int | None = None
    days: Fraction | None = None
    utilisation: Fraction = Fraction(2, 5)
    tolerance: Fraction = Fraction(0)
    """The share by which capacity may fall short of TFLOPS, GPUs or vCPUs."""

    @property
    def needs_gpus(self) -> bool:
        return bool(self.tflops or self.gpus or self.parameters)


@dataclass(frozen=True)
class Servers:
    count: int
    gpus_needed: int
    steps: tuple[str, ...]


def figure(value: float | Fraction) -> str:
    """Return a number with commas between its thousands, and at most two decimals."""
    return f"{float(value):,.2f}".rstrip("0").rstrip(".")


def count_servers(demand: Demand, name: str, server: Server, gpu: Accelerator | None) -> Servers:
    """Return the most servers that any part of the demand needs.

    The arithmetic is in fractions, so that a whole result is not rounded up.
    """
    steps: list[str] = []
    count = gpus = 0
    if demand.needs_gpus:
        if gpu is None:
            raise BadInputError.of("--server", f"{name} has no GPUs", "choose a GPU server")
        for exact, text in _gpu_needs(demand, name, gpu):
            gpus = max(gpus, ceil(exact))
            steps.append(f"{text} = {figure(exact)}, so {counted(ceil(exact), 'GPU')}")
        exact = Fraction(gpus, server.gpus)
        count = ceil(exact)
        text = f"{gpus:,} GPUs / {server.gpus} a server"
        steps.append(f"{text} = {figure(exact)}, so {counted(count, 'server')}")
    if demand.vcpus:
        exact = demand.vcpus * (1 - demand.tolerance) / server.vcpus
        count = max(count, ceil(exact))
        text = f"{demand.vcpus:,} vCPUs{_less(demand)} / {server.vcpus} a server"
        steps.append(f"{text} = {figure(exact)}, so {counted(ceil(exact), 'server')}")
    for precision, wanted in demand.tflops.items():
        given = count * server.gpus * _rate(name, gpu, precision)
        steps.append(
            f"{count * server.gpus:,} GPUs give {figure(given)} {precision.upper()} TFLOPS, "
            f"{float(given / wanted):.1%} of the demand"
        )
    return Servers(count, gpus, tuple(steps))


def _less(demand: Demand) -> str:
    return f" less {figure(demand.tolerance * 100)}%" if demand.tolerance else ""


def _rate(name: str, gpu: Accelerator | None, precision: Precision) -> Fraction:
    if gpu is None or precision not in gpu.tflops:
        message = f"the catalogue has no {precision.upper()} figure for {name}"
        raise BadInputError.of("--server", message, "choose another, or add it with --catalog")
    return Fraction(str(gpu.tflops[precision]))


def _gpu_needs(demand: Demand, name: str, gpu: Accelerator) -> Iterator[tuple[Fraction, str]]:
    enough = 1 - demand.tolerance
    for precision, wanted in demand.tflops.items():
        rate = _rate(name, gpu, precision)
        text = f"{figure(wanted)} {precision.upper()} TFLOPS{_less(demand)} / {figure(rate)} a GPU"
        yield wanted * enough / rate, text
    if demand.gpus:
        yield demand.gpus * enough, f"{demand.gpus:,} GPUs{_less(demand)}"
    if not demand.parameters:
        return
    model = f"{figure(demand.parameters / 10**9)}B parameters"
    text = f"{model} x {TRAINING_BYTES} bytes to train / {decimal_bytes(gpu.memory)} a GPU"
    yield Fraction(demand.parameters * TRAINING_BYTES, gpu.memory), text
    if demand.tokens and demand.days:
        rate = _rate(name, gpu, "fp16")
        work = FLOPS_PER_TOKEN * demand.parameters * demand.tokens
        yield (
            work / (rate * 10**12 * demand.utilisation * demand.days * 86_400),
            f"{FLOPS_PER_TOKEN} x {model} x {figure(demand.tokens / 10**9)}B tokens / "
            f"({figure(rate)} TFLOPS x {figure(demand.utilisation * 100)}% x "
            f"{figure(demand.days)} days)",
        )
