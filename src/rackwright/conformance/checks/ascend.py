"""Ascend NPUs, their driver and their own RoCE ports."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from rackwright.conformance.check import LIKE_PEERS, Comparison, check
from rackwright.conformance.facts import Facts, Needs
from rackwright.conformance.parsers.settings import properties

if TYPE_CHECKING:
    from rackwright.plan.node_state import NodeState

NPU_COMMAND = ("npu-smi", "info", "-m")
_DRIVER = "/usr/local/Ascend/driver"
_VERSION, _SAVED = f"{_DRIVER}/version.info", "/etc/hccn.conf"


def chips(text: str) -> list[tuple[str, str]]:
    """Each NPU's number and model."""
    return re.findall(r"^\s*(\d+)\s+\d+\s+\d+\s+Ascend ?(\S+)", text, re.M)


def _needs(state: NodeState) -> Needs | None:
    ascend = state.gpus and state.gpus.vendor == "huawei"
    return Needs({"npu-smi": NPU_COMMAND}, files=[_VERSION]) if ascend else None


def _asking(what: str, state: NodeState) -> Needs | None:
    commands = {
        f"hccn_tool {what} {port.device}": [
            f"{_DRIVER}/tools/hccn_tool",
            "-i",
            str(port.device),
            what,
            "-g",
        ]
        for port in state.npu_ports
    }
    return Needs(commands, files=[_SAVED]) if commands else None


@check("npu-inventory", _needs, adopted=True)
def inventory(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """The number and model of Ascend NPUs."""
    assert state.gpus
    found = chips(facts.output("npu-smi"))
    yield "NPUs", state.gpus.count, len(found)
    for index, name in found:
        yield (
            f"NPU {index}",
            name if name in state.gpus.names else " or ".join(state.gpus.names),
            name,
        )


@check("npu-driver", _needs, "ascend_driver", adopted=True)
def driver(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """The Ascend driver's version."""
    assert state.gpus
    found = properties(facts.required(_VERSION))["Version"]
    yield "driver version", state.gpus.driver or LIKE_PEERS, found


@check("npu-address", lambda state: _asking("-ip", state), "ascend_driver")
def address(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """Each NPU port's address, now and as saved."""
    saved = properties(facts.file(_SAVED) or "")
    for port in state.npu_ports:
        live = re.search(r"ipaddr:\s*(\S+)", facts.output(f"hccn_tool -ip {port.device}"))
        yield f"NPU {port.device} address", port.address, live and live[1]
        for key in ("address", "netmask", "gateway"):
            found = saved.get(f"{key}_{port.device}")
            yield f"NPU {port.device} {key} in hccn.conf", getattr(port, key), found


@check("npu-link", lambda state: _asking("-link", state))
def link(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """Each NPU port is up."""
    for port in state.npu_ports:
        yield (
            f"NPU {port.device} link",
            "UP",
            facts.output(f"hccn_tool -link {port.device}").split()[-1],
        )
