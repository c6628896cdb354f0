"""An adopted node can give a pod the RDMA that its pool's `rdma` promises."""

from __future__ import annotations

import re
from collections.abc import Iterator

from rackwright.agent.check import Comparison, check
from rackwright.agent.checks.kubernetes import NODE
from rackwright.agent.facts import Facts, Needs
from rackwright.agent.node_pools import allocatable
from rackwright.agent.state.node import NodeState
from rackwright.agent.unknown import Unknown, matching

_STATE = "/sys/class/infiniband/{}/ports/1/state"
_LIMITS = "/proc/self/limits"


def _states(state: NodeState) -> Needs | None:
    devices = state.rdma_offer.devices if state.rdma_offer else ()
    return Needs(files=list(map(_STATE.format, devices))) if devices else None


def _limits(state: NodeState) -> Needs | None:
    wanted = state.rdma_offer and state.rdma_offer.unlimited_memlock
    return Needs(files=[_LIMITS]) if wanted else None


@check("rdma-resources", lambda state: Needs() if state.rdma_offer else None, adopted=True)
def resources(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """The RDMA resources that an adopted pool's jobs ask for are allocatable."""
    assert state.rdma_offer
    node = facts.json(NODE)
    for name, count in state.rdma_offer.resources.items():
        offered, enough = allocatable(node, name), f"{count} or more"
        yield f"allocatable {name}", enough, enough if offered >= count else str(offered)


@check("rdma-devices", _states, adopted=True, fences=True)
def devices(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """Each of an adopted pool's `rdma.devices` is active."""
    assert state.rdma_offer
    for device in state.rdma_offer.devices:
        if (text := facts.reading(_STATE.format(device))) is None:
            yield device, "ACTIVE", "no such device"
            continue
        status = matching(r"\d: (NOP|DOWN|INIT|ARMED|ACTIVE|ACTIVE_DEFER)", text)
        yield device, "ACTIVE", status[3:] if isinstance(status, str) else status


@check("rdma-memlock", _limits, adopted=True)
def memlock(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """Pods may pin any amount of memory, where a tenant is not allowed IPC_LOCK.

    The probe's own pod has the limit that the node's runtime gives to all.
    """
    text = facts.required(_LIMITS)
    match = re.search(r"^Max locked memory +(unlimited|\d+) ", text, re.MULTILINE)
    yield "locked memory in pods", "unlimited", match[1] if match else Unknown(text)
