"""How much of a node a pod may use. It follows from the pod's share of the node's GPUs."""

from dataclasses import dataclass
from typing import Any

from rackwright.plan.cluster import ClusterPlan

PROCESSES_PER_GPU = 16_384
"""Threads count. A node's 110 pods at this limit take under half of its 4,194,304 process ids."""
HELPERS = 256 * 10**6
"""The memory and scratch space that a pod may have beyond its share, for helper containers."""
_MEMORY_FOR_JOBS = 0.85
"""The rest is for the system, the storage clients and the platform's own pods."""
_DISK_FOR_JOBS = 0.5
"""The rest is for the system and for images. The kubelet evicts pods when 85% is in use."""
_MEMORY_PER_CPU = 2 * 10**9
_RESERVATIONS = {
    "systemReserved": {"memory": "1Gi", "pid": "2000"},
    "kubeReserved": {"memory": "1Gi", "pid": "2000"},
    # A percentage suits every size of node. The others are the kubelet's own defaults, which it
    # drops as soon as one threshold is given.
    "evictionHard": {
        "memory.available": "3%",
        "nodefs.available": "10%",
        "nodefs.inodesFree": "5%",
        "imagefs.available": "15%",
        "imagefs.inodesFree": "5%",
    },
}


@dataclass(frozen=True)
class Limits:
    """In bytes. Scratch space is a pod's root, its logs and its `emptyDir` volumes."""

    memory: int
    scratch: int

    def scaled(self, factor: float) -> "Limits":
        """Return these limits times `factor`, rounded down to whole megabytes or gigabytes."""
        return Limits(_rounded(self.memory * factor), _rounded(self.scratch * factor))


@dataclass(frozen=True)
class PoolLimits:
    per_gpu: Limits | None
    """For each GPU, or each share of one where they are shared."""
    per_cpu: Limits
    without_gpu: Limits
    """The most for a pod that has no GPU: one GPU's part, or all of a node that has none."""

    def most(self, gpus: int) -> Limits:
        """Return the most that a pod with so many GPUs may use."""
        if not (gpus and self.per_gpu):
            return self.without_gpu
        return Limits(self.per_gpu.memory * gpus, self.per_gpu.scratch * gpus)


_LEAST = Limits(10**9, 10**10)


def share(pool: PoolLimits, gpus: int, cpus: float, memory: int | None) -> Limits:
    """Return the limits of a job's pod.

    With no GPU they follow from its CPUs, or from the memory that it states.
    """
    most = pool.most(gpus)
    if gpus:
        return Limits(memory or most.memory, most.scratch)
    by_cpus = pool.per_cpu.scaled(max(cpus, (memory or 0) / pool.per_cpu.memory))
    return Limits(
        memory or min(max(by_cpus.memory, _LEAST.memory), most.memory),
        min(max(by_cpus.scratch, _LEAST.scratch), most.scratch),
    )


def _rounded(size: float) -> int:
    """Round down to whole megabytes, and to whole gigabytes from ten on."""
    unit = 10**9 if size >= 10**10 else 10**6
    return max(unit, round(size) // unit * unit)


def _memory(cluster: ClusterPlan, pool: str) -> int:
    """Return a server's memory: the catalogue's figure, or else the least that it is built with."""
    server, accelerator = cluster.server(pool), cluster.accelerator(pool)
    least = accelerator.memory * server.gpus if accelerator else _MEMORY_PER_CPU * server.vcpus
    return server.memory or least


def pool_limits(cluster: ClusterPlan, pool: str) -> PoolLimits:
    """Return how much of a pool's node a pod may use for each GPU and for each CPU."""
    server, shares = cluster.server(pool), cluster.spec.pools[pool].gpu_shares or 1
    node = Limits(
        round(_memory(cluster, pool) * _MEMORY_FOR_JOBS), round(server.system_disk * _DISK_FOR_JOBS)
    )
    return PoolLimits(
        per_gpu=node.scaled(1 / (server.gpus * shares)) if server.gpus else None,
        per_cpu=node.scaled(1 / server.vcpus),
        without_gpu=node.scaled(1 / max(1, server.gpus)),
    )


def worker_limits(cluster: ClusterPlan) -> dict[str, PoolLimits]:
    """Return the limits of each pool of workers, by the pool's name."""
    pools = cluster.spec.pools
    return {name: pool_limits(cluster, name) for name in pools if pools[name].role == "worker"}


def smallest(limits: list[Limits]) -> Limits:
    """Return the least memory and the least scratch space among these limits."""
    return Limits(min(limit.memory for limit in limits), min(limit.scratch for limit in limits))


def default_limits(cluster: ClusterPlan) -> Limits | None:
    """Return the limits of a container that states none. They fit any worker."""
    pools = [limits.without_gpu for limits in worker_limits(cluster).values()]
    return smallest(pools) if pools else None


def kubelet_limits(cluster: ClusterPlan) -> dict[str, Any]:
    """Return the kubelet's settings that reserve resources and limit pods.

    The site's own reservations are left whole, since its `reservedMemory` has to equal their sum.
    """
    settings = cluster.spec.software.kubernetes
    stated = settings.kubelet
    ours: dict[str, Any] = {} if "reservedMemory" in stated else dict(_RESERVATIONS)
    if int(settings.version.split(".")[1]) >= 32:
        # Otherwise a program that runs out of memory ends its container, and a dev machine's root.
        ours["singleProcessOOMKill"] = True
    return {"podPidsLimit": PROCESSES_PER_GPU} | {k: v for k, v in ours.items() if k not in stated}


def processes_per_gpu(cluster: ClusterPlan, pool: str) -> int | None:
    """Return how many processes a pod may have for each of its GPUs.

    It is None where no pod can have several GPUs, or where the site has lifted the limit.
    """
    limit = cluster.spec.software.kubernetes.kubelet.get("podPidsLimit", PROCESSES_PER_GPU)
    several = cluster.server(pool).gpus > 1 and not cluster.spec.pools[pool].gpu_shares
    return limit if several and isinstance(limit, int) and limit > 0 else None
