"""The node's agent is running."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rackwright.conformance.check import Comparison, check
from rackwright.conformance.facts import Facts, Needs
from rackwright.conformance.services import ask_about, is_running

if TYPE_CHECKING:
    from rackwright.plan.node_state import NodeState

UNIT = "rackwright-health"


@check("health-agent", lambda s: Needs(ask_about(UNIT)) if s.health else None, "health_agent")
def agent(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """The node agent runs."""
    yield from is_running(UNIT, facts)
