"""Each rail's RDMA port. Ports that the plan leaves idle are not looked at."""

from collections.abc import Iterator

from rackwright.conformance.check import Comparison, check
from rackwright.conformance.facts import Facts, Needs
from rackwright.conformance.services import ask_about, is_running
from rackwright.plan.node_state import NodeState

_FILES = ("state", "rate", "link_layer")
_QOS_UNIT = "roce-qos"


def _path(device: str, name: str) -> str:
    return f"/sys/class/infiniband/{device}/ports/1/{name}"


def _ports(state: NodeState) -> Needs | None:
    files = [_path(rail.device, name) for rail in state.rails for name in _FILES]
    return Needs(files=files) if files else None


@check("rdma-port", _ports)
def port(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    for rail in state.rails:
        status, rate, layer = (
            (facts.file(_path(rail.device, name)) or "").strip() for name in _FILES
        )
        yield rail.device, "ACTIVE", status.rpartition(" ")[2] or "no such device"
        if status:
            yield f"{rail.device} rate", f"{rail.speed} Gb/sec", rate.partition(" (")[0]
            yield f"{rail.device} mode", "Ethernet" if rail.type == "roce" else "InfiniBand", layer


@check("roce-qos", lambda state: Needs(ask_about(_QOS_UNIT)) if state.qos else None)
def qos(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    yield from is_running(_QOS_UNIT, facts)
