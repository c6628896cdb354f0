"""Racks, the cables between them, and the building. A rack is judged as when it is full."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from rackwright.core.progress import counted
from rackwright.design_rules import rule
from rackwright.document import units
from rackwright.document.units import kilowatts
from rackwright.plan import ClusterPlan
from rackwright.plan.racks.power import worst_phase_watts
from rackwright.plan.racks.rack_space import (
    BREAKER_LOAD,
    MAX_KILOGRAMS,
    cooling_limit,
    surviving_feeds,
)


@rule(
    "rack-power",
    "error",
    reason="A breaker trips under a lasting load near its rating, and a lost feed moves its load "
    "to the others.",
    fix="Move devices out of the rack, or give it larger feeds.",
    threshold=f"{BREAKER_LOAD:.0%}",
)
def power(cluster: ClusterPlan, share: float) -> Iterator[str]:
    """A rack draws more than this share of its feeds, with one lost."""
    for rack in cluster.all_racks:
        rating, watts = rack.spec.power, rack.load().watts
        if rating and watts > (usable := rating * surviving_feeds(rack.spec) * share):
            lost = " with one lost" if rack.spec.feeds > 1 else ""
            yield (
                f"{rack.name} draws {kilowatts(watts)}; its feeds of {kilowatts(rating)} "
                f"may carry {kilowatts(usable)}{lost}"
            )


@rule(
    "rack-phases",
    "warning",
    reason="Each phase has its own breaker, and devices with few cords cannot be spread evenly.",
    fix="Add or move a device so that they divide by three, or give the rack larger feeds.",
    threshold="100%",
)
def phases(cluster: ClusterPlan, share: float) -> Iterator[str]:
    """One phase can draw more than this share of its rating."""
    for rack in (rack for rack in cluster.all_racks if rack.spec.phases == "3"):
        rating = (rack.spec.power or 0) / 3
        if rating and (watts := worst_phase_watts(rack)) > rating * share:
            yield f"a phase of {rack.name}, rated {kilowatts(rating)}, can reach {kilowatts(watts)}"


@rule(
    "rack-cooling",
    "error",
    reason="Heat that is not carried away throttles the GPUs, and then shuts them down.",
    fix="Move devices out of the rack, or add cooling of a kind that its servers support.",
    threshold="100%",
)
def cooling(cluster: ClusterPlan, share: float) -> Iterator[str]:
    """A rack gives off more than this share of its cooling."""
    for rack in cluster.all_racks:
        limit, watts = cooling_limit(rack.spec), rack.load().watts
        if limit and watts > limit * share:
            kind = rack.cooling_needed
            cure = "" if kind in ("custom", rack.spec.cooling) else f", and {kind} cooling would do"
            yield (
                f"{rack.name} gives off {kilowatts(watts)}; "
                f"its cooling takes {kilowatts(limit)}{cure}"
            )


@rule(
    "cooling-unsupported",
    "warning",
    reason="Cold plates and immersion take no heat from a server that is built for air, "
    "nor air from one that is built for liquid.",
    fix="Give the rack another 'cooling', or say what the server is built for under 'catalog'.",
    threshold="0",
)
def cooling_kind(cluster: ClusterPlan, most: float) -> Iterator[str]:
    """More of a pool's racks than this have a cooling that its servers are not built for."""
    racks = Counter(
        (pool, rack.spec.cooling)
        for rack in cluster.all_racks
        if rack.spec.cooling
        for pool in rack.unsuited_to(rack.spec.cooling)
    )
    for (pool, kind), count in racks.items():
        if count > most:
            yield (
                f"pool {pool} is in {counted(count, 'rack')} with {kind} cooling, but "
                f"{cluster.spec.pools[pool].server} is built for "
                f"{' or '.join(cluster.server(pool).cooling)}"
            )


@rule(
    "rack-weight",
    "error",
    reason="A rack and the floor under it bear only so much.",
    fix="Move devices out of the rack, or state what it bears with 'max_weight'.",
    threshold=f"{MAX_KILOGRAMS}kg",
    unit=units.weight,
)
def weight(cluster: ClusterPlan, usual: float) -> Iterator[str]:
    """A rack's devices weigh more than this, or than its own `max_weight`."""
    for rack in cluster.all_racks:
        limit, kilograms = rack.spec.max_weight or usual, rack.load().kilograms
        if kilograms > limit:
            yield f"{rack.name} holds {kilograms:,.0f} kg; the limit is {limit:,.0f} kg"


@rule(
    "rack-space",
    "warning",
    reason="A full rack leaves no room for cable management, airflow or the next switch.",
    fix="Lower the pool's 'per_rack', or use taller racks.",
    threshold="20%",
)
def space(cluster: ClusterPlan, spare: float) -> Iterator[str]:
    """A rack has less than this share of its units spare."""
    for rack in cluster.all_racks:
        free = rack.spec.units - rack.load().units
        if free / rack.spec.units < spare:
            yield f"{rack.name} has {free} of {rack.spec.units} units spare"


@rule(
    "per-rack",
    "warning",
    reason="A server that is locked or pinned stays in its rack, whatever 'per_rack' says.",
    fix="Give the nodes that are to move a 'rack', and lock with --allow-moves. If nothing in the "
    "fleet is built yet, delete the lock instead.",
)
def per_rack(cluster: ClusterPlan, excess: float) -> Iterator[str]:
    """A rack exceeds a pool's `per_rack` by more servers than this."""
    for rack in cluster.all_racks:
        for pool, count in rack.servers().items():
            limit = cluster.spec.pools[pool].per_rack
            if limit and count - limit > excess:
                yield f"{rack.name} holds {count} servers of {pool}, whose 'per_rack' is {limit}"


@rule(
    "cable-reach",
    "error",
    reason="A link that is longer than its medium reaches does not come up, or flaps.",
    fix="Bring the racks closer, or add a medium that reaches under 'catalog.media'.",
    threshold="100%",
)
def reach(cluster: ClusterPlan, share: float) -> Iterator[str]:
    """A cable is longer than this share of what any medium reaches at its speed, in its cages."""
    too_long = defaultdict(list)
    for cable, run in zip(cluster.cables, cluster.cable_runs, strict=True):
        if run.metres > run.reach * share:
            kind = cable.fabric, cable.speed, run.reach * share
            too_long[kind].append((run.metres, cable.a.device, cable.b.device))
    for (fabric, speed, limit), cables in too_long.items():
        metres, a, b = max(cables)
        yield (
            f"{counted(len(cables), f'{fabric} cable')} of {speed}G over "
            f"{limit:g} m; the longest, from {a} to {b}, is {metres:g} m"
        )


@rule(
    "floor-load",
    "warning",
    reason="Racks of GPU servers, and coolant, weigh more than ordinary data halls were built for.",
    fix="Have the floor reinforced, or use load-spreading frames.",
    threshold="16kN/m2",
    unit=units.floor_load,
)
def floor(cluster: ClusterPlan, least: float) -> Iterator[str]:
    """`floor.load` is under this."""
    rated = cluster.spec.floor.load
    if rated and rated < least and cluster.racks:
        yield f"the floor bears {rated:.3g} kN/m², under {least:.3g}"


@rule(
    "pue",
    "warning",
    reason="Over a cluster's life, the power lost to cooling can cost as much as its network.",
    fix="Use free cooling, warmer air or coolant, or another site.",
    threshold="1.2",
)
def pue(cluster: ClusterPlan, most: float) -> Iterator[str]:
    """`facility.pue` is over this."""
    if cluster.spec.facility.pue > most and cluster.racks:
        yield f"the PUE is {cluster.spec.facility.pue:g}, over {most:g}"
