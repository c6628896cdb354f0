"""Puts a sizing together: servers, then what the plan makes of them, then storage."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any

from rackwright.core.errors import BadInputError, spelled, suggest
from rackwright.core.progress import counted
from rackwright.document.schema import validate
from rackwright.document.tree import Document, as_text
from rackwright.document.units import kilowatts
from rackwright.plan import ClusterPlan
from rackwright.plan.racks.power import supply
from rackwright.plan.sizing import storage
from rackwright.plan.sizing.design import design
from rackwright.plan.sizing.servers import Demand, count_servers
from rackwright.spec import load_spec
from rackwright.spec.catalog import Catalog, extended


@dataclass(frozen=True)
class SizingRequest:
    demand: Demand
    server: str | None
    switch: str | None
    catalog: Path | None
    read_per_gpu: int
    daily: int | None
    tiers: Sequence[storage.Tier]
    fill: Fraction


@dataclass
class SizingResult:
    figures: dict[str, Any] = field(default_factory=lambda: {"servers": 0, "gpus": 0})
    steps: dict[str, list[str]] = field(default_factory=dict)
    spec: str | None = None


def answer(request: SizingRequest) -> SizingResult:
    """Return the servers, network, racks and storage that a request needs, with the arithmetic."""
    result = SizingResult()
    if request.demand.needs_gpus or request.demand.vcpus:
        _add_cluster(result, request)
    _add_storage(result, request)
    return result


def _catalog(path: Path | None) -> tuple[Catalog, Any]:
    """Return the catalogue, and what a spec has added to it."""
    if path is None:
        return validate(Catalog, Document("catalogue", extended())), None
    spec = load_spec(path)
    return spec.fleet.catalog, as_text(spec.own_catalog)


def _add_cluster(result: SizingResult, request: SizingRequest) -> None:
    catalog, additions = _catalog(request.catalog)
    usual = "dgx-h100" if request.demand.needs_gpus else "cpu-80"
    name = spelled(request.server or usual, catalog.servers)
    switch = request.switch and spelled(request.switch, catalog.switches)
    for flag, value, known in (
        ("--server", name, catalog.servers),
        ("--switch", switch, catalog.switches),
    ):
        if value and value not in known:
            raise BadInputError.of(
                flag, f"'{value}' is not in the catalogue", suggest(value, known)
            )
    server = catalog.servers[name]
    gpu = catalog.accelerators[server.accelerator] if server.accelerator else None
    servers = count_servers(request.demand, name, server, gpu)
    designed = design(catalog, additions, name, servers.count, switch)
    plan, power = designed.plan, supply(designed.plan)
    result.spec = designed.text
    result.figures = {
        "server": name,
        "servers": servers.count,
        "gpus": plan.gpus,
        "gpus_needed": servers.gpus_needed,
        "vcpus": servers.count * server.vcpus,
        "switches": len(plan.switches),
        "cables": len(plan.cables),
        "racks": len(plan.racks),
        "it_kw": round(power.it_watts / 1000, 1),
        "facility_kw": round(power.facility_watts / 1000, 1),
    }
    title = f"{counted(servers.count, 'server')} of {name}" + (
        f", {plan.gpus:,} GPUs" if gpu else ""
    )
    result.steps[title] = list(servers.steps)
    title = f"{counted(len(plan.switches), 'switch', 'switches')}, {len(plan.cables):,} cables"
    result.steps[title] = _network_steps(plan)
    others = power.it_watts - servers.count * server.power
    result.steps[f"{counted(len(plan.racks), 'rack')}, {kilowatts(power.facility_watts)}"] = [
        f"{servers.count:,} x {kilowatts(server.power)} + {kilowatts(others)} of switches = "
        f"{kilowatts(power.it_watts)} of IT load",
        f"/ {power.efficiency:.0%} through a UPS x PUE {power.pue:g} = "
        f"{kilowatts(power.facility_watts)} for the facility",
        f"the fullest rack draws {kilowatts(max(rack.load().watts for rack in plan.racks))}",
    ]


def _network_steps(plan: ClusterPlan) -> list[str]:
    steps = []
    for name, network in plan.networks.items():
        links = sum(network.lock.members[members].nics for members, *_ in network.installed())
        tiers = Counter(f"{switch.model} {switch.tier}" for switch in network.switches)
        steps.append(
            f"{name}: {links:,} links, {network.leaf.down} to a switch: "
            + " + ".join(f"{count:,} {kind}" for kind, count in tiers.items())
            + f"; {len(network.cables):,} cables"
        )
    return steps


def _add_storage(result: SizingResult, request: SizingRequest) -> None:
    steps, figures = [], {}
    if gpus := result.figures["gpus"]:
        figures["read_bytes_per_second"], step = storage.read_rate(gpus, request.read_per_gpu)
        steps.append(step)
    if parameters := request.demand.parameters:
        figures["write_bytes_per_second"], step = storage.write_rate(parameters)
        steps.append(step)
    tiers = [storage.capacity(request.daily or 0, tier, request.fill) for tier in request.tiers]
    result.figures["storage"] = figures | {
        "raw_bytes": sum(tier.raw_bytes for tier in tiers),
        "tiers": [
            {"name": t.tier, "usable_bytes": t.usable_bytes, "raw_bytes": t.raw_bytes}
            for t in tiers
        ],
    }
    if steps := steps + [tier.step for tier in tiers]:
        result.steps["Storage"] = steps
