"""Refuses a network that its hardware cannot build.

What is locked already may be in service on hardware that the catalogue describes wrongly. It is
planned as before, and the rule `hardware-unsupported` reports it.
"""

from collections.abc import Mapping

from rackwright.core.errors import SpecError
from rackwright.plan.lock.model import NetworkLock
from rackwright.spec.catalog import Catalog
from rackwright.spec.catalog.entries import Nics


def require_system(
    catalog: Catalog, model: str, nos: str, locked: NetworkLock | None, key: str
) -> None:
    """Refuse a switch that cannot run the operating system `nos`, unless it is already locked."""
    switch = catalog.switches[model]
    if switch.can_run(nos) or (locked and model in (locked.switch, locked.upper_switch)):
        return
    others = [
        name
        for name, other in catalog.switches.items()
        if other.type == switch.type and bool(other.uplinks) == bool(switch.uplinks)
        if other.can_run(nos)
    ]
    fixes = [f"set 'nos' to one of: {', '.join(switch.systems)}"]
    fixes += [f"use a switch that runs {nos}: {', '.join(others)}"] if others else []
    fixes.append(f"add {nos} to the model's 'systems' under 'catalog'")
    raise SpecError(f"{model} cannot run {nos}", "; or ".join(fixes), (key,))


def require_second_ports(pools: Mapping[str, Nics], locked: NetworkLock | None) -> None:
    """Refuse single-port NICs on a dual-plane fabric, unless they are already locked."""
    for pool, nics in pools.items():
        if nics.has_one_port and not (locked and locked.planes > 1 and pool in locked.members):
            raise SpecError(
                f"pool {pool}'s NICs have one port each, so they cannot join two planes",
                "remove 'planes', or give the server's NICs 'ports: 2' under 'catalog'",
                ("planes",),
            )
