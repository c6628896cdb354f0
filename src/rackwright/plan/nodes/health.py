"""Which nodes are watched and screened, and the standard that they are held to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rackwright.agent.state.network import Rail
from rackwright.agent.state.system import AgentConfig
from rackwright.core.labels import LEAF_GROUP
from rackwright.plan.cluster import ClusterPlan
from rackwright.plan.network.rails import node_rails
from rackwright.plan.nodes.kubernetes import topology_labels
from rackwright.plan.platform.adoption import OPENSHIFT_PROMETHEUS, is_openshift, site_of
from rackwright.plan.platform.components import has, installs, namespace_of, pools_of
from rackwright.spec.health import Receiver

CONTROLLER = "health"
_WIRE_SHARE = 0.92
"""Of a NIC's speed. NCCL's maintainers expect 46 to 48 GB/s of 400G (NVIDIA/nccl-tests#290)."""
_RING_PER_NVLINK = 20
"""GB/s, up to Hopper. A ring reaches 235 on an A100's 12 links and 370 on an H100's 18."""
_LOOPBACK_SHARE, _OLDER_LOOPBACK_SHARE = 0.8, 0.72
"""Azure/azurehpc-health-checks passes 40 GB/s through 400G NICs, and 18 through 200G ones."""
_LARGEST_MESSAGE, _BUFFERS = 8 << 30, 4


def watch(cluster: ClusterPlan) -> AgentConfig | None:
    health = cluster.spec.health
    return AgentConfig(dict(health.xids), dict(health.findings)) if health else None


def has_agents(cluster: ClusterPlan) -> bool:
    """Bring-up installs them on the nodes that it builds. Elsewhere they are a component."""
    return installs(cluster, "health-agent") if cluster.spec.adopt else bool(cluster.spec.health)


@dataclass(frozen=True, slots=True)
class OpenShiftAlertmanager:
    """It answers a service account that has `role` in its namespace."""

    service: str
    namespace: str
    port: int
    role: str


def openshift_alertmanager(cluster: ClusterPlan) -> OpenShiftAlertmanager | None:
    """Return the one that gets our alerts, if they are to be passed on and the spec names none."""
    health = cluster.spec.health
    is_read = health and health.notify and not health.alertmanager and has(cluster, "monitoring")
    if not (is_read and is_openshift(cluster)) or installs(cluster, "monitoring"):
        return None
    if site_of(cluster).user_alertmanager:
        role = "monitoring-alertmanager-api-reader"
        return OpenShiftAlertmanager("alertmanager-user-workload", OPENSHIFT_PROMETHEUS, 9095, role)
    role = "monitoring-alertmanager-view"
    return OpenShiftAlertmanager("alertmanager-main", "openshift-monitoring", 9094, role)


def alertmanager(cluster: ClusterPlan) -> str | None:
    """Return the URL from which alerts are passed on. Prometheus's operator names the Service."""
    health = cluster.spec.health
    if not (health and health.notify and has(cluster, "monitoring")):
        return None
    if own := openshift_alertmanager(cluster):
        return f"https://{own.service}.{own.namespace}.svc:{own.port}"
    usual = f"http://alertmanager-operated.{namespace_of(cluster, 'monitoring')}.svc:9093"
    return health.alertmanager or usual


def screened_pools(cluster: ClusterPlan) -> list[str]:
    """RCCL's tests are nccl-tests too. Ascend's are not."""
    pools = (*pools_of(cluster, "nvidia"), *pools_of(cluster, "amd"))
    return [pool for pool in pools if not cluster.spec.pools[pool].gpu_shares]


def screened_in_pods(cluster: ClusterPlan) -> list[str]:
    screen, pools = cluster.spec.health and cluster.spec.health.screen, cluster.spec.pools
    wanted = screened_pools(cluster) if screen and screen.image and cluster.has_api else ()
    return [pool for pool in wanted if pools[pool].role == "worker"]


def screening_standard(
    cluster: ClusterPlan, pool: str, floor: float | None = None, tolerance: float | None = None
) -> dict[str, Any]:
    """What a ring all-reduce reaches on the pool's healthy nodes, in GB/s, for `Standard.of_pool`.

    A pair is as fast as its NICs or as a node's own GPUs, whichever is slower. A floor, given here
    or in the spec, replaces the figure for a pair, and lowers those for one node in proportion.
    """
    health, accelerator = cluster.spec.health, cluster.accelerator(pool)
    assert health and health.screen and accelerator
    node = next((node for node in cluster.nodes if node.pool == pool), None)
    rails = [rail for rail in node_rails(cluster, node) if rail.fabric == "compute"] if node else []
    wires, gpus = _network_limit(cluster, pool, rails), cluster.server(pool).gpus
    fabric = cluster.spec.fabrics.compute
    inside = accelerator.busbw / 1e9 if accelerator.busbw and gpus == 8 else None
    if inside and accelerator.nvlinks and not accelerator.nvlsm:
        # The catalogue's figure may count on NVLink SHARP, which a ring does not use.
        inside = min(inside, accelerator.nvlinks * _RING_PER_NVLINK)
    expected = min(wires * _WIRE_SHARE, inside or wires) or None
    share = _LOOPBACK_SHARE if rails and rails[0].speed >= 400 else _OLDER_LOOPBACK_SHARE
    loopback = wires / max(gpus, len(rails)) * share or None
    if floor := floor or (health.screen.floor or 0) / 1e9:
        asked = floor / (1 - (tolerance or health.screen.tolerance))
        lowered = min(1, asked / (expected or inside or asked))
        expected, inside, loopback = (
            asked,
            inside and inside * lowered,
            loopback and loopback * lowered,
        )
    return {
        "expected": expected,
        "inside": inside,
        "loopback": loopback,
        "rails": [rail.device for rail in rails],
        "oversubscription": float(fabric.oversubscription.leaf) if fabric else 1.0,
    }


def _network_limit(cluster: ClusterPlan, pool: str, rails: Sequence[Rail]) -> float:
    """What a node's NICs carry, in GB/s, or 0 where they are not what limits a ring."""
    server, accelerator = cluster.server(pool), cluster.accelerator(pool)
    if not (rails and accelerator and (nics := server.nics("compute"))):
        return 0
    has_own_links = accelerator.vendor != "nvidia" or accelerator.nvlinks or accelerator.busbw
    if server.gpus > 1 and not has_own_links:
        return 0  # the ring crosses the PCIe bus, whose speed depends on the board
    # The two ports of a NIC share its slot, however fast each plane's link is.
    return min(sum(rail.speed for rail in rails), nics.count * nics.speed) / 8


def leaf_groups(cluster: ClusterPlan) -> dict[str, str]:
    found = ((node.name, topology_labels(cluster, node).get(LEAF_GROUP)) for node in cluster.nodes)
    return {name: group for name, group in found if group}


def screening_command(cluster: ClusterPlan, pool: str, hosts: Sequence[str] | None = None) -> str:
    """Without `hosts` it is for pods, in which mpirun knows them.

    Left to itself NCCL takes a tree for two nodes, which half loads the NICs and hides a slow one.
    """
    health, accelerator = cluster.spec.health, cluster.accelerator(pool)
    assert health and health.screen and accelerator
    largest = min(_LARGEST_MESSAGE, 1 << (accelerator.memory // _BUFFERS).bit_length() - 1) >> 20
    where = "" if hosts is None else "--allow-run-as-root --bind-to none -H {slots} -x NCCL_IB_HCA "
    sizes = f"-b {largest // 2}M -e {largest}M -f 2"
    usual = f"mpirun -x NCCL_ALGO=Ring {where}all_reduce_perf {sizes} -g 1"
    command, gpus = health.screen.command or usual, cluster.server(pool).gpus
    if hosts is None:
        return command
    slots = ",".join(f"{host}:{gpus}" for host in hosts)
    return command.replace("{hosts}", ",".join(hosts)).replace("{slots}", slots)


def receivers(cluster: ClusterPlan) -> dict[str, tuple[str, Receiver]]:
    """By name, each with its audience: `operators`, `tickets`, or `tenant/NAME`."""
    if not (health := cluster.spec.health):
        return {}
    audiences = {"operators": health.notify, "tickets": health.tickets}
    audiences |= {f"tenant/{name}": own.notify for name, own in cluster.spec.tenants.items()}
    return {
        f"{audience.replace('/', '.')}.{number}": (audience, receiver)
        for audience, listed in audiences.items()
        for number, receiver in enumerate(listed)
    }
