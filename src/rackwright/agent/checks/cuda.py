"""CUDA itself, which can fail on GPUs that nvidia-smi shows as healthy."""

from __future__ import annotations

import re
from collections.abc import Iterator

from rackwright.agent import cuda_probe
from rackwright.agent.check import Comparison, check
from rackwright.agent.cuda_probe import CLOSED, IN_USE, PASSED, RESERVED
from rackwright.agent.facts import Facts, Needs, UnreadableError, carried
from rackwright.agent.parsers import nvidia_smi
from rackwright.agent.state.node import NodeState
from rackwright.agent.unknown import Unknown

_COMMAND = carried(cuda_probe.__file__)
UNATTENDED = Needs({"cuda": [*_COMMAND, "--unattended"]})
"""What the node agent asks for in place of the check's own command."""
_FAILURE = re.compile(r"(cu[A-Z]\w+|\S*libcuda\S*): (?!crashed with status -9$)|\d+ of \d+ values")
"""A test that was killed, as when memory runs out, says nothing of the GPU."""
_CURES = {
    "cuInit: CUDA_ERROR_NOT_INITIALIZED": "try the option uvm_disable_hmm=1 of nvidia_uvm",
    "cuInit: CUDA_ERROR_UNKNOWN": "see that nvidia_uvm loads",
    "CUDA_ERROR_SYSTEM_NOT_READY": "Fabric Manager has not set the GPU up",
    "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH": "libcuda and the loaded module differ in version",
    "CUDA_ERROR_JIT_COMPILER_NOT_FOUND": "install the driver's libnvidia-ptxjitcompiler",
}


def _needs(state: NodeState) -> Needs | None:
    if not (state.gpus and state.gpus.vendor == "nvidia"):
        return None
    return Needs({"cuda": _COMMAND, **nvidia_smi.NEEDS.commands}, omit=nvidia_smi.NEEDS.omit)


@check("gpu-cuda", _needs, "nvidia_driver", fences=True)
def cuda(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """CUDA initialises on each GPU, and a tiny kernel gives the right result on each idle one.

    A GPU that is closed to work cannot be tried, and is a fault of `gpu-mode`.
    """
    assert state.gpus
    facts.from_driver("cuda")
    if not (outcomes := facts.json("cuda")):
        raise UnreadableError("cuda: nvidia-smi lists no GPU")
    for bus, outcome in outcomes.items():
        if outcome not in (IN_USE, RESERVED, CLOSED, PASSED):
            cures = [cure for error, cure in _CURES.items() if error in outcome]
            actual = "; ".join([outcome, *cures]) if _FAILURE.match(outcome) else Unknown(outcome)
            yield f"GPU {bus} CUDA", PASSED, actual
    if len(outcomes) < state.gpus.count or CLOSED in outcomes.values():
        for gpu in nvidia_smi.read_report(facts).gpus:
            no_instance = gpu.mig_mode == "Enabled" and not gpu.mig_instances
            is_open = gpu.compute_mode != "Prohibited" and not no_instance
            if is_open and outcomes.get(gpu.bus, CLOSED) == CLOSED:
                yield f"GPU {gpu.bus} CUDA", PASSED, Unknown("that it was not tried")
