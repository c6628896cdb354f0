"""NVIDIA GPUs, their driver and Fabric Manager."""

import re
from collections.abc import Iterator

from rackwright.conformance.check import Comparison, check
from rackwright.conformance.facts import Facts, Needs
from rackwright.conformance.parsers import nvidia_smi
from rackwright.conformance.services import ask_about, is_running
from rackwright.plan.node_state import NodeState

_UNIT = "nvidia-fabricmanager"


def _report(state: NodeState) -> Needs | None:
    nvidia = state.gpus and state.gpus.vendor == "nvidia"
    return Needs({"nvidia-smi": nvidia_smi.COMMAND}) if nvidia else None


def _manager(state: NodeState) -> Needs | None:
    commands = {"nv-fabricmanager": ["nv-fabricmanager", "--version"], **ask_about(_UNIT)}
    return Needs(commands) if state.gpus and state.gpus.fabric_manager else None


@check("gpu-inventory", _report)
def inventory(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    assert state.gpus
    gpus, names = nvidia_smi.parse_report(facts.output("nvidia-smi")).gpus, state.gpus.names
    yield "GPUs", state.gpus.count, len(gpus)
    for gpu in gpus:
        yield f"GPU {gpu.bus}", gpu.name if gpu.name in names else " or ".join(names), gpu.name


@check("gpu-driver", _report)
def driver(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    assert state.gpus
    report = nvidia_smi.parse_report(facts.output("nvidia-smi"))
    yield "driver version", state.gpus.driver, report.driver
    for gpu in report.gpus:
        yield f"GPU {gpu.bus} persistence", "on", "on" if gpu.persistence else "off"


@check("fabric-manager", _manager)
def fabric_manager(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    assert state.gpus
    yield from is_running(_UNIT, facts)
    version = re.search(r"\d+\.\d+(\.\d+)?", facts.output("nv-fabricmanager"))
    yield "Fabric Manager version", state.gpus.driver, version and version[0]
