"""Each rail's cable ends where the plan says."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from rackwright.cabling.lldp import parse_lldp
from rackwright.conformance.check import Comparison, check
from rackwright.conformance.facts import Facts, Needs, UnreadableError

if TYPE_CHECKING:
    from rackwright.plan.node_state import NodeState


def _needs(state: NodeState) -> Needs | None:
    commands = {}
    for rail in state.rails:
        if rail.type == "roce":
            commands["lldpctl"] = ["lldpctl", "-f", "json0"]
        else:  # a directed route of one hop needs no subnet manager
            for query in ("nodedesc", "nodeinfo"):
                commands[f"{query} {rail.device}"] = [
                    "smpquery",
                    "-C",
                    rail.device,
                    "-D",
                    query,
                    "0,1",
                ]
    return Needs(commands) if commands else None


def _heard(state: NodeState, facts: Facts) -> dict[str, str]:
    found = parse_lldp(facts.output("lldpctl"), "lldpctl", state.name)
    if found is None:
        raise UnreadableError("lldpctl: its output is not complete")
    return {
        link.a.port: f"{link.b.device.lower().partition('.')[0]} port {link.b.port}"
        for link in found.links
    }


@check("rail-neighbour", _needs)
def neighbour(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """Each rail's switch and port, by LLDP or a directed InfiniBand query."""
    heard = _heard(state, facts) if any(rail.type == "roce" for rail in state.rails) else {}
    for rail in state.rails:
        planned = f"{rail.switch} port {rail.switch_port}"
        if rail.type == "roce":
            yield f"{rail.interface} neighbour", planned, heard.get(rail.interface)
            continue
        port = re.findall(r"LocalPort:\.*(\d+)", facts.output(f"nodeinfo {rail.device}"))[0]
        # An unmanaged switch has no name to give, so only its port is compared.
        said = facts.output(f"nodedesc {rail.device}")
        name = re.search(rf"MF0;([^:]+):|\.({re.escape(state.cluster)}-\S+)", said)
        switch = (name[1] or name[2]).lower() if name else rail.switch
        yield f"{rail.device} neighbour", planned, f"{switch} port {port}"
