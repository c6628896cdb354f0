"""Ascend NPUs, their driver and their own RoCE ports."""

from __future__ import annotations

import re
from collections.abc import Iterator

from rackwright.agent.check import LIKE_PEERS, Comparison, check
from rackwright.agent.facts import DriverError, Facts, Needs, UnreadableError
from rackwright.agent.parsers import npu_smi
from rackwright.agent.parsers.settings import properties
from rackwright.agent.state.node import NodeState
from rackwright.agent.unknown import Unknown, matching
from rackwright.agent.vendor import ACCELERATOR_CLASSES, NodeVendor

VENDOR = NodeVendor(
    resource="huawei.com/Ascend910",
    pci_vendor="19e5",
    hardware_faults="npu-inventory|npu-health",
    pci_classes=ACCELERATOR_CLASSES,  # Huawei's BMC shows up as a VGA controller
    node_keys=r"huawei\.com/",
    order=30,
)
_DRIVER = "/usr/local/Ascend/driver"
_VERSION, _SAVED = f"{_DRIVER}/version.info", "/etc/hccn.conf"


def chips(text: str) -> list[tuple[str, str]]:
    """Return each NPU's number and model, from the output of `npu-smi info -m`."""
    chip_map = npu_smi.parse_map(text)
    if chip_map.unread:
        raise UnreadableError(f"npu-smi: a line is not understood: {chip_map.unread[0]}")
    return [(chip.npu, chip.model) for chip in chip_map.chips]


def _needs(state: NodeState) -> Needs | None:
    ascend = state.gpus and state.gpus.vendor == "huawei"
    return Needs({"npu-smi": npu_smi.MAP}, files=[_VERSION]) if ascend else None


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


@check("npu-inventory", _needs, adopted=True, fences=True)
def inventory(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """The number and model of Ascend NPUs."""
    assert state.gpus
    text = facts.from_driver("npu-smi", words=npu_smi.DRIVER_DOWN)
    chip_map = npu_smi.parse_map(text)
    count, is_whole = len(chip_map.chips), text.endswith("\n") and not chip_map.unread
    doubt = Unknown(f"{count}, and a line that is not understood: {_odd_line(chip_map, text)}")
    yield "NPUs", state.gpus.count, doubt if count < state.gpus.count and not is_whole else count
    for chip in chip_map.chips:
        if chip.model not in state.gpus.names:
            model = chip.model if is_whole else Unknown(chip.model)
            yield f"NPU {chip.npu}", " or ".join(state.gpus.names), model


def _odd_line(chip_map: npu_smi.ChipMap, text: str) -> str:
    return chip_map.unread[0] if chip_map.unread else text.splitlines()[-1]


def _status_needs(state: NodeState) -> Needs | None:
    both = {"npu-smi": npu_smi.MAP, "npu-smi info": npu_smi.STATUS}
    return Needs(both) if _needs(state) else None


def _health(state: NodeState, facts: Facts, faults: tuple[str, ...]) -> Iterator[Comparison]:
    assert state.gpus
    reported = npu_smi.parse_health(facts.from_driver("npu-smi info", words=npu_smi.DRIVER_DOWN))
    for npu, health in reported:
        if health in faults or isinstance(health, Unknown):
            yield f"NPU {npu} health", "OK", health
    if len(reported) < state.gpus.count:  # a chip that both tables lack is a fault of npu-inventory
        listed = len(chips(facts.output("npu-smi")))
        if len(reported) < listed:
            yield "NPUs that give their health", listed, Unknown(str(len(reported)))


@check("npu-health", _status_needs, adopted=True, fences=True)
def health(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """No Ascend NPU has a major or critical alarm, or has failed to start.

    The chip raises these itself, for an error such as a multi-bit ECC error or a lost heartbeat.
    UNKNOWN is npu-smi's word for a chip that is absent or has not started.
    """
    yield from _health(state, facts, ("Alarm", "Critical", "UNKNOWN"))


@check("npu-warning", _status_needs, adopted=True)
def warning(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """No Ascend NPU has a minor alarm."""
    yield from _health(state, facts, ("Warning",))


@check("npu-driver", _needs, "ascend_driver", adopted=True)
def driver(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """The Ascend driver's version."""
    assert state.gpus
    version = matching(r"\d[\w.-]*", properties(facts.required(_VERSION)).get("Version"))
    yield "driver version", state.gpus.driver or LIKE_PEERS, version


@check("npu-address", lambda state: _asking("-ip", state), "ascend_driver")
def address(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """Each NPU port's address, now and as saved."""
    saved = properties(facts.file(_SAVED) or "")
    for port in state.npu_ports:
        output = facts.output(f"hccn_tool -ip {port.device}")
        live = re.search(r"ipaddr:\s*(\S+)", output)
        yield f"NPU {port.device} address", port.address, live[1] if live else Unknown(output)
        wanted = {"address": port.address, "netmask": port.netmask, "gateway": port.gateway}
        for key, value in wanted.items():
            yield f"NPU {port.device} {key} in hccn.conf", value, saved.get(f"{key}_{port.device}")


@check("npu-link", lambda state: _asking("-link", state), fences=True)
def link(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """Each NPU port is up."""
    for port in state.npu_ports:
        yield f"NPU {port.device} link", "UP", _link(facts, f"hccn_tool -link {port.device}")


def _link(facts: Facts, command: str) -> str | Unknown:
    """Return a port's link state, or the error, so that it does not hide the next port's."""
    try:
        output = facts.from_driver(command)
    except DriverError as error:
        return str(error)
    except UnreadableError as error:
        return Unknown(str(error))
    match = re.search(r"link status:\s*(UP|DOWN)\b", output, re.IGNORECASE)
    return match[1].upper() if match else Unknown(output)
