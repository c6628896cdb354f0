"""The collective libraries' settings, read the way that each reads them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from rackwright.agent.check import Comparison, check
from rackwright.agent.facts import Facts, Needs
from rackwright.agent.parsers.settings import nccl_conf, shell_variables
from rackwright.agent.state.node import NodeState

_NCCL, _UCX, _HCCL = "/etc/nccl.conf", "/etc/ucx/ucx.conf", "/etc/profile.d/hccl.sh"


def _both_ways(wanted: Mapping[str, str], actual: Mapping[str, str]) -> Iterator[Comparison]:
    return ((key, wanted.get(key), actual.get(key)) for key in {**wanted, **actual})


@check("nccl", lambda state: Needs(files=[_NCCL]) if state.nccl else None, "nccl")
def nccl(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """NCCL's settings, with none extra."""
    yield from _both_ways(state.nccl, nccl_conf(facts.file(_NCCL) or ""))


@check("ucx", lambda state: Needs(files=[_UCX]) if state.ucx else None, "nccl")
def ucx(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """UCX's settings, with none extra."""
    yield from _both_ways(state.ucx, nccl_conf(facts.file(_UCX) or ""))


@check("hccl", lambda state: Needs(files=[_HCCL]) if state.hccl else None, "nccl")
def hccl(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """HCCL's settings, with none extra."""
    yield from _both_ways(state.hccl, shell_variables(facts.file(_HCCL) or ""))
