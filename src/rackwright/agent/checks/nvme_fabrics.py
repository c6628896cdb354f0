"""A worker is connected to each NVMe-oF target, and sees the disk of each volume."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from rackwright.agent.check import Comparison, check
from rackwright.agent.facts import Facts, Needs
from rackwright.agent.services import ask_about, is_running
from rackwright.agent.state.node import NodeState
from rackwright.agent.unknown import Unknown, matching

_CONTROLLERS = "/sys/class/nvme/nvme*/"
_PATHS = "/run/rackwright/nvme/paths.json"
"""By target, the addresses and subsystems that its discovery service has offered the node."""
_HOST = "/etc/nvme/hostnqn"


def _target_needs(state: NodeState) -> Needs | None:
    files = [_PATHS, *(_CONTROLLERS + name for name in ("address", "subsysnqn", "state"))]
    return Needs(files=files) if state.storage and state.storage.targets else None


def _controllers(facts: Facts) -> Iterator[tuple[list[str], str | Unknown]]:
    """Return each connection's address and subsystem, and its state."""
    for path, text in facts.files(f"{_CONTROLLERS}address").items():
        folder = path.removesuffix("address")
        if match := re.match(r"traddr=([^,\s]+)", text):
            name = (facts.file(f"{folder}subsysnqn") or "").strip()
            yield [match[1], name], matching(r"[a-z ()]+", facts.reading(f"{folder}state"))


@check("storage-targets", _target_needs)
def targets(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """Each NVMe-oF target has a connection, and all of its connections are live."""
    assert state.storage
    offered, controllers = json.loads(facts.required(_PATHS)), list(_controllers(facts))
    for target in state.storage.targets:
        routes = offered.get(target.address, [])
        states = [status for route, status in controllers if route in routes]
        absent = "not connected" if routes else "no answer, or nothing for this host"
        worst = next(
            (status for status in states if status != "live"), "live" if states else absent
        )
        yield f"NVMe-oF target {target.address}", "live", worst


def _service_needs(state: NodeState) -> Needs | None:
    return Needs(ask_about("nvme-targets")) if state.storage and state.storage.targets else None


@check("storage-connector", _service_needs, "storage_clients")
def connector(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """The service that connects to the NVMe-oF targets is running."""
    return is_running("nvme-targets", facts)


def _disk_needs(state: NodeState) -> Needs | None:
    paths = [disk.path for disk in state.storage.disks] if state.storage else []
    return Needs(files=[_HOST], links=paths) if paths else None


@check("storage-disks", _disk_needs)
def disks(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """The node sees the disk of each NVMe-oF volume."""
    assert state.storage
    for disk in state.storage.disks:
        actual = "there" if facts.targets(disk.path) else f"not offered to {_host_name(facts)}"
        yield f"the disk of {disk.volume}", "there", actual


def _host_name(facts: Facts) -> str:
    """Return the name by which a target admits the node."""
    return (facts.file(_HOST) or "").strip() or "this host"
