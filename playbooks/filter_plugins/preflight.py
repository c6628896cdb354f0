"""Lets the roles ask what `rackwright bringup` asks before it changes a machine."""

from collections.abc import Callable
from typing import Any

from pydantic import TypeAdapter

from rackwright.agent.facts import Facts, probe_command
from rackwright.agent.state.node import NodeState
from rackwright.operations.bringup import preflight, usage
from rackwright.plan.nodes.state import as_data

_STATE = TypeAdapter(NodeState)


def rackwright_preflight_probe(node: dict[str, Any]) -> str:
    """Return the command that gathers the facts for a node's pre-flight."""
    return probe_command(preflight.needs(_STATE.validate_python(as_data(node))))


def rackwright_preflight(
    node: dict[str, Any], output: str, roles: list[str], reboot: bool
) -> dict[str, list[str]]:
    """Return what keeps these roles from running on the node, and the disks to prepare."""
    state, facts = _STATE.validate_python(as_data(node)), Facts.from_output(output)
    return {
        "obstacles": preflight.obstacles(state, facts, roles, reboot=reboot),
        "disks": preflight.disks_to_prepare(state, facts) if "cache_disks" in roles else [],
    }


def rackwright_usage_probe(_: object) -> str:
    """Return the command whose output shows whether a machine is in use."""
    return probe_command([usage.NEEDS])


def rackwright_usage(node: dict[str, Any], output: str) -> str:
    """Return how the machine is in use, or an empty string if it is new and idle."""
    activity = usage.usage(Facts.from_output(output), node["role"])
    return str(activity) if activity.in_service else ""


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        offered = (
            rackwright_preflight_probe,
            rackwright_preflight,
            rackwright_usage_probe,
            rackwright_usage,
        )
        return {function.__name__: function for function in offered}
