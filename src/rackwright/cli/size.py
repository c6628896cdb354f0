"""`rackwright size`."""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rackwright.cli import arguments as arg
from rackwright.cli.output import say, say_json
from rackwright.core.errors import BadInputError, Problem, SpecError

if TYPE_CHECKING:
    from rackwright.plan.sizing.storage import Tier


def _option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text)


class _Reader:
    """Parses each option, and keeps every mistake for one report."""

    def __init__(self) -> None:
        self.problems: list[Problem] = []

    def __call__(self, flag: str, text: str | None, parse: Callable[[str], Any]) -> Any:
        try:
            return None if text is None else parse(text)
        except SpecError as error:
            self.refuse(flag, error.message, error.fix)
        return None

    def refuse(self, flag: str, message: str, fix: str) -> None:
        self.problems.append(Problem(flag, 0, "", message, fix))


def size(
    server: Annotated[
        str | None, _option("ID", "By default dgx-h100, or cpu-80 for vCPUs.")
    ] = None,
    fp64_tflops: Annotated[str | None, _option("N", "Dense FP64 TFLOPS.")] = None,
    fp32_tflops: Annotated[str | None, _option("N", "Dense FP32 TFLOPS.")] = None,
    fp16_tflops: Annotated[str | None, _option("N", "Dense FP16 TFLOPS.")] = None,
    gpus: Annotated[str | None, _option("N", "A number of GPUs.")] = None,
    vcpus: Annotated[str | None, _option("N", "A number of vCPUs.")] = None,
    parameters: Annotated[str | None, _option("70B", "A model to train.")] = None,
    tokens: Annotated[str | None, _option("2T", "With --days: the tokens to train on.")] = None,
    days: Annotated[str | None, _option("N", "With --tokens: the time allowed.")] = None,
    utilisation: Annotated[str, _option("40%", "The share of peak that training reaches.")] = "40%",
    tolerance: Annotated[str, _option("1%", "How far capacity may fall short.")] = "0%",
    switch: Annotated[str | None, _option("ID", "The compute fabric's switch.")] = None,
    read_per_gpu: Annotated[str, _option("RATE", "What each GPU reads.")] = "0.5GB/s",
    daily: Annotated[str | None, _option("10TB", "New data a day.")] = None,
    retention: Annotated[str | None, _option("90d", "How long it is kept.")] = None,
    replicas: Annotated[str | None, _option("N", "Copies kept; 3 by default.")] = None,
    erasure: Annotated[str | None, _option("8+3", "Erasure coding, in place of replicas.")] = None,
    tier: Annotated[
        list[str] | None, _option("hot:30d:3x", "In place of --retention: each tier in turn.")
    ] = None,
    fill: Annotated[str, _option("80%", "How full the disks may get.")] = "100%",
    catalog: Annotated[Path | None, _option("SPEC", "Use this spec's catalogue.")] = None,
    out: Annotated[Path | None, _option("FILE", "Write the spec there, if nothing is.")] = None,
    json: arg.Json = False,
) -> None:
    """From demand to servers, switches, racks, power and storage, with the arithmetic."""
    from rackwright.core.files import write_atomic
    from rackwright.document import units
    from rackwright.plan.sizing.result import SizingRequest, answer
    from rackwright.plan.sizing.servers import Demand, Precision

    read = _Reader()
    asked: dict[Precision, str | None] = {
        "fp64": fp64_tflops,
        "fp32": fp32_tflops,
        "fp16": fp16_tflops,
    }
    demand = Demand(
        tflops={p: read(f"--{p}-tflops", text, _positive) for p, text in asked.items() if text},
        gpus=read("--gpus", gpus, units.amount),
        vcpus=read("--vcpus", vcpus, units.amount),
        parameters=read("--parameters", parameters, units.amount),
        tokens=read("--tokens", tokens, units.amount),
        days=read("--days", days, _positive),
        utilisation=read("--utilisation", utilisation, _share),
        tolerance=read("--tolerance", tolerance, _tolerance),
    )
    if (tokens or days) and not all((tokens, days, parameters)):
        read.refuse("--tokens", "goes with --days and --parameters", "give all three")
    request = SizingRequest(
        demand=demand,
        server=server,
        switch=switch,
        catalog=catalog,
        read_per_gpu=read("--read-per-gpu", read_per_gpu, units.throughput),
        daily=read("--daily", daily, units.size),
        tiers=_tiers(read, daily, retention, replicas, erasure, tier or []),
        fill=read("--fill", fill, _share),
    )
    if out and out.exists():
        read.refuse("--out", f"{out} exists", "name a new file")
    if not read.problems and not (demand.needs_gpus or demand.vcpus or (daily and not out)):
        read.refuse("size", "there is no demand to size", "give one, such as --gpus 1024")
    if read.problems:
        raise BadInputError(read.problems)

    result = answer(request)
    if out and result.spec:
        write_atomic(out, result.spec)
    if json:
        say_json(result.figures | {"steps": list(chain.from_iterable(result.steps.values()))})
    else:
        _show_steps(result.steps, out)


def _show_steps(sections: Mapping[str, Sequence[str]], out: Path | None) -> None:
    for title, steps in sections.items():
        say("\n  ".join([title, *steps]))
    if out:
        say(f"Wrote {out}.")


def _exact(text: str) -> Fraction:
    from rackwright.document import units

    return Fraction(str(units.number(text)))


def _positive(text: str) -> Fraction:
    if "%" in text or not _exact(text):
        raise SpecError(f"{text!r} is not a number above zero", "write it like 500")
    return _exact(text)


def _share(text: str) -> Fraction:
    if not 0 < _exact(text) <= 1:
        raise SpecError(f"{text!r} is not a share", "write it like 80% or 0.8")
    return _exact(text)


def _tolerance(text: str) -> Fraction:
    if _exact(text) >= 1:
        raise SpecError(f"{text!r} would accept nothing at all", "write it like 1% or 0.01")
    return _exact(text)


def _tiers(
    read: _Reader,
    daily: str | None,
    retention: str | None,
    replicas: str | None,
    erasure: str | None,
    listed: list[str],
) -> list["Tier"]:
    from rackwright.plan.sizing.storage import make_tier, parse_tier

    if bool(daily) != bool(retention or listed) or (retention and listed):
        read.refuse("--daily", "goes with either --retention or --tier", "give it and one of them")
    if (replicas and erasure) or ((replicas or erasure) and not retention):
        read.refuse("--replicas", "or else --erasure goes with --retention", "give one of the two")
    protection = erasure or replicas or "3"
    single = read("--retention", retention, lambda text: make_tier("all", text, protection))
    return [single] if single else [read("--tier", text, parse_tier) for text in listed]
