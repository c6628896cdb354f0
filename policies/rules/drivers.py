"""The drivers against the GPUs, the operating system, Fabric Manager and CUDA."""

from collections.abc import Iterator

from rackwright.agent.releases import unpublished
from rackwright.core.availability import kernel_is_too_old
from rackwright.core.systems import SYSTEMS
from rackwright.design_rules import rule
from rackwright.plan import ClusterPlan
from rackwright.plan.nodes.state import pool_states
from rackwright.spec.catalog.entries import Accelerator
from rackwright.spec.vendors.nvidia import settings as nvidia_settings

CUDA_NEEDS = {10: 410, 11: 450, 12: 525, 13: 580}
"""The oldest driver branch that runs each major version."""


def _nvidia_pools(cluster: ClusterPlan) -> dict[str, Accelerator]:
    """Map each pool whose NVIDIA driver is to be judged to its GPU.

    An adopted cluster's driver is its owner's, and is judged only if the spec states it.
    """
    if (
        cluster.spec.adopt
        and "driver" not in nvidia_settings(cluster.spec.software).model_fields_set
    ):
        return {}
    accelerators = {pool: cluster.accelerator(pool) for pool in cluster.spec.pools}
    return {pool: gpu for pool, gpu in accelerators.items() if gpu and gpu.vendor == "nvidia"}


def _branch(cluster: ClusterPlan) -> int:
    return int(nvidia_settings(cluster.spec.software).driver.split(".")[0])


@rule(
    "driver-gpu",
    "error",
    reason="A driver that does not know the GPU loads, and then finds no device.",
    fix="Set 'software.nvidia' to a driver and modules that support every pool.",
    threshold="0",
)
def gpu(cluster: ClusterPlan, oldest_branch: float) -> Iterator[str]:
    """The driver or its modules do not support a GPU, or its branch is older than this."""
    nvidia, branch = nvidia_settings(cluster.spec.software), _branch(cluster)
    for pool, model in _nvidia_pools(cluster).items():
        name, first = model.names[0], max(model.first_driver or 0, oldest_branch)
        if branch < first:
            yield f"the {name} of pool {pool} needs driver {first:g} or newer, not {nvidia.driver}"
        if model.last_driver and branch > model.last_driver:
            yield f"drivers after {model.last_driver} have dropped the {name} of pool {pool}"
        if nvidia.modules == "open" and not model.open_modules:
            yield f"the open modules do not support the {name} of pool {pool}"
        if nvidia.modules == "proprietary" and not model.proprietary_modules:
            yield f"the proprietary modules do not support the {name} of pool {pool}"
        open_modules = nvidia.modules == "open" if nvidia.modules else model.open_modules
        if nvidia.storage and not open_modules:  # nvidia-fs may link to GPL symbols only
            yield f"GPUDirect Storage needs the open modules, which pool {pool} does not use"


@rule(
    "driver-system",
    "error",
    reason="Bring-up would stop at a repository that does not exist, or at a kernel that cannot "
    "drive the GPUs.",
    fix="Choose another release or 'software.os'. If the lock holds the release, state one in the "
    "spec.",
)
def system(cluster: ClusterPlan, _: float) -> Iterator[str]:
    """A driver is not published for `software.os`, or network boot installs too old a kernel."""
    spec, faults = cluster.spec, []
    if spec.software.os is None or spec.adopt or not spec.managed:
        return
    chosen = SYSTEMS[spec.software.os]
    for pool, state in pool_states(cluster).items():
        if state.sources and state.repositories is None:
            for name, release, needed in unpublished(chosen, state.sources.vendors):
                faults.append(f"{name} has no release {release}; it takes {needed}")
        first = state.gpus and state.gpus.first_kernel
        if spec.boot and first and kernel_is_too_old(chosen, chosen.linux, first):
            faults.append(
                f"pool {pool} needs Linux {first}, but {chosen.name} installs {chosen.linux}"
            )
    yield from dict.fromkeys(faults)


@rule(
    "driver-fabric-manager",
    "error",
    reason="Fabric Manager starts only beside its own driver version, and without it CUDA fails "
    "with error 802.",
    fix="Take both from NVIDIA, at the same full version.",
    threshold="3",
)
def fabric_manager(cluster: ClusterPlan, parts: float) -> Iterator[str]:
    """Fabric Manager is not to be had, or differs from the driver in this many leading parts."""
    nvidia = nvidia_settings(cluster.spec.software)
    switched = [pool for pool in _nvidia_pools(cluster) if cluster.server(pool).nvswitch]
    if nvidia.source == "debian" and cluster.spec.software.repositories is None:
        for pool in switched:
            yield f"Debian has no Fabric Manager for the NVSwitches of pool {pool}"
    if nvidia.fabric_manager and switched:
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
    nvidia = nvidia_settings(cluster.spec.software)
    if nvidia.cuda and _nvidia_pools(cluster):
        major = int(nvidia.cuda.split(".")[0]) - majors_ahead
        needs = max((branch for known, branch in CUDA_NEEDS.items() if known <= major), default=0)
        if _branch(cluster) < needs:
            yield f"CUDA {nvidia.cuda} needs driver {needs} or newer, not {nvidia.driver}"
