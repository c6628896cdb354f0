"""Lets a role find drift with the very checks that `verify` runs."""

from collections.abc import Callable
from typing import Any

from pydantic import TypeAdapter

from rackwright.conformance.check import checks_for, needs_of
from rackwright.conformance.facts import Facts, probe_command
from rackwright.plan.node_state import NodeState, as_data

_STATE = TypeAdapter(NodeState)


def rackwright_probe(node: dict[str, Any], prefix: str) -> str:
    """The command that gathers facts for the checks whose names start with `prefix`."""
    state = _STATE.validate_python(as_data(node))
    return probe_command(needs_of(state, checks_for(state, prefix)))


def rackwright_faults(node: dict[str, Any], prefix: str, output: str) -> list[dict[str, str]]:
    state, facts = _STATE.validate_python(as_data(node)), Facts.from_output(output)
    return [as_data(f) for check in checks_for(state, prefix) for f in check.faults(state, facts)]


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"rackwright_probe": rackwright_probe, "rackwright_faults": rackwright_faults}
