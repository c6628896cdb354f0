"""Comparing a systemd unit, for the checks that depend on one."""

from collections.abc import Iterator

from rackwright.agent.check import Comparison
from rackwright.agent.facts import Facts
from rackwright.agent.parsers.settings import properties
from rackwright.agent.unknown import matching

_ACTIVE = "(in)?active|(de)?activating|failed|reloading|refreshing|maintenance"
_AT_BOOT = (
    "(enabled|linked|masked)(-runtime)?|disabled|static|alias|indirect|generated|transient|bad|"
)


def ask_about(unit: str) -> dict[str, list[str]]:
    """Return the probe's command that shows a unit's state, under the unit's name."""
    return {unit: ["systemctl", "show", "--property=ActiveState,UnitFileState", unit]}


def is_running(unit: str, facts: Facts) -> Iterator[Comparison]:
    """Yield the comparisons that the unit is active now, and enabled at boot."""
    values = properties(facts.output(unit))
    yield unit, "active", matching(_ACTIVE, values.get("ActiveState"))
    yield (
        f"{unit} at boot",
        "enabled",
        matching(_AT_BOOT, values.get("UnitFileState")) or "not installed",
    )
