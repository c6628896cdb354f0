"""NCCL's settings, read the way NCCL reads them."""

from collections.abc import Iterator

from rackwright.conformance.check import Comparison, check
from rackwright.conformance.facts import Facts, Needs
from rackwright.conformance.parsers.settings import nccl_conf
from rackwright.plan.node_state import NodeState

_FILE = "/etc/nccl.conf"


@check("nccl", lambda state: Needs(files=[_FILE]) if state.nccl else None)
def nccl(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    found = nccl_conf(facts.file(_FILE) or "")
    for key in state.nccl | found:
        yield key, state.nccl.get(key), found.get(key)
