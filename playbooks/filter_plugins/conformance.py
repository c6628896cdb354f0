"""Lets a role find drift with the very checks that `verify` runs."""

from collections.abc import Callable
from typing import Any

from pydantic import TypeAdapter

from rackwright.agent import disks
from rackwright.agent.check import Check, checks_for, needs_of
from rackwright.agent.facts import Facts, probe_command
from rackwright.agent.state.node import NodeState
from rackwright.agent.state.storage import Cache
from rackwright.plan.nodes.state import as_data

_STATE, _CACHE = TypeAdapter(NodeState), TypeAdapter(Cache)


def _chosen(node: dict[str, Any], role: str) -> tuple[NodeState, list[Check]]:
    state = _STATE.validate_python(as_data(node))
    return state, [check for check in checks_for(state) if role in check.roles]


def rackwright_probe(node: dict[str, Any], role: str) -> str:
    """Return the command that gathers facts for the checks whose faults `role` mends."""
    return probe_command(needs_of(*_chosen(node, role)))


def rackwright_faults(node: dict[str, Any], role: str, output: str) -> list[dict[str, str]]:
    """Return the faults that the checks of `role` find in the probe's output."""
    (state, checks), facts = _chosen(node, role), Facts.from_output(output)
    return [as_data(f) | {"text": f.detail} for c in checks for f in c.faults(state, facts)]


def rackwright_disk_probe(cache: dict[str, Any]) -> str:
    """Return the command that gathers the facts from which cache disks are chosen."""
    return probe_command([disks.needs(_CACHE.validate_python(as_data(cache)))])


def rackwright_disks(cache: dict[str, Any], output: str) -> dict[str, Any]:
    """Return the choice of the cache's disks, made from the disk probe's output."""
    return dict(
        as_data(disks.choose(_CACHE.validate_python(as_data(cache)), Facts.from_output(output)))
    )


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        offered = (rackwright_probe, rackwright_faults, rackwright_disk_probe, rackwright_disks)
        return {function.__name__: function for function in offered}
