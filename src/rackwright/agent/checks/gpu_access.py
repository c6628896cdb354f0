"""A container gets the GPUs that the kubelet allocated to it, and no others."""

from __future__ import annotations

import re
from collections.abc import Iterator

from rackwright.agent.check import Comparison, check
from rackwright.agent.facts import Facts, Needs
from rackwright.agent.services import ask_about, is_running
from rackwright.agent.state.node import NodeState
from rackwright.agent.unknown import Unknown

TOOLKIT = "/etc/nvidia-container-runtime/config.toml"
_LIMITER = "rackwright-process-limits"


def _toolkit(state: NodeState) -> Needs | None:
    return Needs(files=[TOOLKIT]) if state.runtime and state.runtime.nvidia_settings else None


def _limiter(state: NodeState) -> Needs | None:
    return Needs(ask_about(_LIMITER)) if state.runtime and state.runtime.processes_per_gpu else None


@check("gpu-access", _toolkit, "containerd")
def gpu_access(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """NVIDIA's runtime takes a container's GPUs from the device plugin, not from its variables."""
    assert state.runtime
    top = re.split(r"(?m)^\s*\[", facts.required(TOOLKIT))[0]
    for key, wanted in state.runtime.nvidia_settings.items():
        match = re.search(rf"(?m)^\s*{key}\s*=\s*(true|false)\s*(#.*)?$", top)
        yield key, wanted, match[1] if match else Unknown("not set")


@check("process-limits", _limiter, "containerd")
def process_limits(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """The service runs that lets a pod with several GPUs have processes for each."""
    yield from is_running(_LIMITER, facts)
