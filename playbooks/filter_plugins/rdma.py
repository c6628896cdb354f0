"""Gives the rdma role the ports that pre-flight and the checks find."""

from collections.abc import Callable
from typing import Any

from pydantic import TypeAdapter

from rackwright.agent import nics, rail_ports
from rackwright.agent.facts import Facts
from rackwright.agent.state.node import NodeState
from rackwright.plan.nodes.state import as_data

_STATE = TypeAdapter(NodeState)
_LINK_TYPES = {"InfiniBand": 1, "Ethernet": 2}


def rackwright_ports(node: dict[str, Any], output: str) -> dict[str, Any]:
    """Return what to save on the node, whether a name will change, and mstconfig's settings."""
    state, facts = _STATE.validate_python(as_data(node)), Facts.from_output(output)
    matches = rail_ports.match(state, facts, nics.hardware(state, facts))
    return {
        "saved": [match.record() for match in matches],
        "renames": any(match.renames for match in matches),
        "modes": {
            address: f"LINK_TYPE_P{int(address[-1]) + 1}={_LINK_TYPES[match.mode]}"
            for match in matches
            if (address := match.port.address) and match.port.mode != match.mode
        },
    }


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"rackwright_ports": rackwright_ports}
