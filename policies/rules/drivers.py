"""The NVIDIA driver against the GPUs, Fabric Manager and CUDA."""

from collections.abc import Iterator

from rackwright.catalog.entries import Accelerator
from rackwright.design_rules import rule
from rackwright.plan import ClusterPlan

CUDA_NEEDS = {10: 410, 11: 450, 12: 525, 13: 580}
"""The oldest driver branch that runs each major version."""


def _nvidia_pools(cluster: ClusterPlan) -> dict[str, Accelerator]:
    """An adopted cluster's driver is its owner's, and is judged only if the spec states it."""
    if cluster.spec.adopt and "driver" not in cluster.spec.software.nvidia.model_fields_set:
        return {}
    found = {pool: cluster.accelerator(pool) for pool in cluster.spec.pools}
    return {pool: gpu for pool, gpu in found.items() if gpu and gpu.vendor == "nvidia"}


def _branch(cluster: ClusterPlan) -> int:
    return int(cluster.spec.software.nvidia.driver.split(".")[0])


@rule(
    "driver-gpu",
    "error",
    reason="A driver that does not know the GPU loads, and then finds no device.",
    fix="Set 'software.nvidia' to a driver and modules that support every pool.",
    threshold="0",
)
def gpu(cluster: ClusterPlan, oldest_branch: float) -> Iterator[str]:
    """The driver or its modules do not support a GPU, or its branch is older than this."""
    nvidia, branch = cluster.spec.software.nvidia, _branch(cluster)
    for pool, model in _nvidia_pools(cluster).items():
        name, first = model.names[0], max(model.first_driver or 0, oldest_branch)
        if branch < first:
            yield f"the {name} of pool {pool} needs driver {first:g} or newer, not {nvidia.driver}"
        if model.last_driver and branch > model.last_driver:
            yield f"drivers after {model.last_driver} have dropped the {name} of pool {pool}"
        if nvidia.modules == "open" and not model.open_modules:
            yield f"the open modules do not support the {name} of pool {pool}"


@rule(
    "driver-fabric-manager",
    "error",
    reason="Fabric Manager starts only beside its own driver version, and without it CUDA fails "
    "with error 802.",
    fix="Give both the same full version.",
    threshold="3",
)
def fabric_manager(cluster: ClusterPlan, parts: float) -> Iterator[str]:
    """`nvidia.fabric_manager` differs from the driver in this many leading parts."""
    nvidia = cluster.spec.software.nvidia
    if nvidia.fabric_manager and any(cluster.server(p).nvswitch for p in _nvidia_pools(cluster)):
        ours, theirs = (v.split(".")[: int(parts)] for v in (nvidia.driver, nvidia.fabric_manager))
        if ours != theirs:
            yield f"Fabric Manager {nvidia.fabric_manager} does not match driver {nvidia.driver}"


@rule(
    "driver-cuda",
    "error",
    reason="Programs built with a newer CUDA than the driver supports do not start.",
    fix="Use a newer driver, or an older CUDA.",
    threshold="0",
)
def cuda(cluster: ClusterPlan, majors_ahead: float) -> Iterator[str]:
    """`nvidia.cuda` is more major versions than this ahead of the driver."""
    nvidia = cluster.spec.software.nvidia
    if nvidia.cuda and _nvidia_pools(cluster):
        major = int(nvidia.cuda.split(".")[0]) - majors_ahead
        needs = max((branch for known, branch in CUDA_NEEDS.items() if known <= major), default=0)
        if _branch(cluster) < needs:
            yield f"CUDA {nvidia.cuda} needs driver {needs} or newer, not {nvidia.driver}"
