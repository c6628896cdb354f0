"""Comparing a systemd unit, for the checks that depend on one."""

from collections.abc import Iterator

from rackwright.conformance.check import Comparison
from rackwright.conformance.facts import Facts
from rackwright.conformance.parsers.settings import properties


def ask_about(unit: str) -> dict[str, list[str]]:
    return {unit: ["systemctl", "show", "--property=ActiveState,UnitFileState", unit]}


def is_running(unit: str, facts: Facts) -> Iterator[Comparison]:
    found = properties(facts.output(unit))
    yield unit, "active", found.get("ActiveState")
    yield f"{unit} at boot", "enabled", found.get("UnitFileState") or "not installed"
