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
    return {unit: ["systemctl", "show", "--property=ActiveState,UnitFileState", unit]}


def is_running(unit: str, facts: Facts) -> Iterator[Comparison]:
    found = properties(facts.output(unit))
    yield unit, "active", matching(_ACTIVE, found.get("ActiveState"))
    yield (
        f"{unit} at boot",
        "enabled",
        matching(_AT_BOOT, found.get("UnitFileState")) or "not installed",
    )
