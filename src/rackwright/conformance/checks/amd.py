"""AMD GPUs and their driver."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rackwright.conformance.check import LIKE_PEERS, Comparison, check
from rackwright.conformance.facts import Facts, Needs
from rackwright.conformance.parsers import rocm_smi

if TYPE_CHECKING:
    from rackwright.plan.node_state import NodeState


def _needs(state: NodeState) -> Needs | None:
    amd = state.gpus and state.gpus.vendor == "amd"
    return Needs({"rocm-smi": rocm_smi.COMMAND}) if amd else None


@check("amd-inventory", _needs, "amd_driver", adopted=True)
def inventory(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """The number and model of AMD GPUs."""
    assert state.gpus
    gpus = rocm_smi.parse_report(facts.output("rocm-smi")).gpus
    yield "GPUs", state.gpus.count, len(gpus)
    # The name comes from the machine's PCI database: "Aqua Vanjaram [Instinct MI300X]" is one.
    models = [name.split()[-1] for name in state.gpus.names]
    for gpu in gpus:
        known = any(model in gpu.name.replace("]", " ").split() for model in models)
        yield f"GPU {gpu.bus}", gpu.name if known else " or ".join(state.gpus.names), gpu.name


@check("amd-versions", _needs, adopted=True)
def versions(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """AMD's driver, VBIOS and memory are its peers'.

    The module's version is not the release's, so nodes are compared with each other.
    """
    report = rocm_smi.parse_report(facts.output("rocm-smi"))
    yield "driver version", LIKE_PEERS if report.driver else "a version", report.driver
    yield "VBIOS", LIKE_PEERS, ", ".join(sorted({gpu.vbios for gpu in report.gpus}))
    yield "GPU memory", LIKE_PEERS, f"{min(gpu.memory_mib for gpu in report.gpus)} MiB"
