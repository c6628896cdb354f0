"""Each rail's cable ends where the plan says."""

from __future__ import annotations

import re
from collections.abc import Iterator

from rackwright.agent.check import Comparison, check
from rackwright.agent.facts import Facts, Needs, UnreadableError
from rackwright.agent.parsers.discovered import Seen
from rackwright.agent.parsers.lldp import is_spelt_like, parse_lldp
from rackwright.agent.state.network import Rail
from rackwright.agent.state.node import NodeState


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


def _lldp_neighbours(state: NodeState, facts: Facts) -> dict[str, list[Seen]]:
    """Map each interface to its neighbours, which may be more than the switch it is cabled to."""
    discovery = parse_lldp(facts.output("lldpctl"), "lldpctl", state.name)
    if discovery is None:
        raise UnreadableError("lldpctl: its output is not complete")
    neighbours: dict[str, list[Seen]] = {}
    for near, far, *_ in discovery.links:
        name = far.device.lower().partition(".")[0]
        neighbours.setdefault(near.port, []).append(far._replace(device=name))
    return neighbours


def _is_planned(far: Seen, rail: Rail, node: str) -> bool:
    """Return whether this neighbour is the rail's planned switch and port.

    A switch may announce an alias of the port, with its name or its planned description.
    """
    names = (rail.switch_port, *rail.switch_port_aliases)
    if far.device != rail.switch or is_spelt_like(far.port, names):
        return far.device == rail.switch and far.port in names
    return far.description in (rail.switch_port, f"{node}:{rail.interface}")


@check("rail-neighbour", _needs)
def neighbour(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """Each rail's switch and port, by LLDP or a directed InfiniBand query."""
    by_interface = (
        _lldp_neighbours(state, facts) if any(rail.type == "roce" for rail in state.rails) else {}
    )
    for rail in state.rails:
        planned = f"{rail.switch} port {rail.switch_port}"
        if rail.switch_port_label not in (None, rail.switch_port):
            planned += f" ({rail.switch_port_label})"
        if rail.type == "roce":
            neighbours = by_interface.get(rail.interface, [])
            actual = " and ".join(f"{far.device} port {far.port}" for far in neighbours) or None
            is_planned = any(_is_planned(far, rail, state.name) for far in neighbours)
            yield f"{rail.interface} neighbour", planned, planned if is_planned else actual
            continue
        port = re.findall(r"LocalPort:\.*(\d+)", facts.output(f"nodeinfo {rail.device}"))[0]
        # An unmanaged switch has no name to give, so only its port is compared.
        output = facts.output(f"nodedesc {rail.device}")
        if "Node Description:" not in output:
            raise UnreadableError(f"smpquery: {rail.device} got no node description")
        name = re.search(rf"MF0;([^:]+):|\.({re.escape(state.cluster)}-\S+)", output)
        switch = (name[1] or name[2]).lower() if name else rail.switch
        is_planned = (switch, port) == (rail.switch, rail.switch_port)
        yield (
            f"{rail.device} neighbour",
            planned,
            planned if is_planned else f"{switch} port {port}",
        )
