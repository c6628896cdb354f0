"""The node's agent is running."""

from __future__ import annotations

from collections.abc import Iterator

from rackwright.agent.check import Comparison, check
from rackwright.agent.facts import Facts, Needs
from rackwright.agent.services import ask_about, is_running
from rackwright.agent.state.node import NodeState

UNIT = "rackwright-health"


@check("health-agent", lambda s: Needs(ask_about(UNIT)) if s.health else None, "health_agent")
def agent(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """The node agent runs."""
    yield from is_running(UNIT, facts)
