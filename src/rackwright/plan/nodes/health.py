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
from rackwright.plan.platform.components import has, installs, namespace_of
from rackwright.plan.vendors import nccl_pools
from rackwright.spec.health import Receiver

CONTROLLER = "health"
_WIRE_SHARE = 0.92
"""Of a NIC's speed. NCCL's maintainers expect 46 to 48 GB/s of 400G (NVIDIA/nccl-tests#290)."""
_RING_PER_NVLINK = 20
"""GB/s, up to Hopper. A ring reaches 235 on an A100's 12 links and 370 on an H100's 18."""
_LOOPBACK_SHARE, _OLDER_LOOPBACK_SHARE = 0.8, 0.72
"""Azure/azurehpc-health-checks passes 40 GB/s through 400G NICs, and 18 through 200G ones."""
_LARGEST_MESSAGE, _BUFFERS = 8 << 30, 4


def agent_config(cluster: ClusterPlan) -> AgentConfig | None:
    """Return the health agent's settings, or None if the cluster has no `health`."""
    health = cluster.spec.health
    return AgentConfig(dict(health.xids), dict(health.findings)) if health else None


def has_agents(cluster: ClusterPlan) -> bool:
    """Return whether the nodes run the health agent.

    Bring-up installs it on the nodes that it builds. Elsewhere it is a platform component.
    """
    return installs(cluster, "health-agent") if cluster.spec.adopt else bool(cluster.spec.health)


@dataclass(frozen=True, slots=True)
class OpenShiftAlertmanager:
    """It answers a service account that has `role` in its namespace."""

    service: str
    namespace: str
    port: int
    role: str


def openshift_alertmanager(cluster: ClusterPlan) -> OpenShiftAlertmanager | None:
    """Return OpenShift's Alertmanager, if we pass its alerts on and the spec names no other."""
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
    if openshift := openshift_alertmanager(cluster):
        return f"https://{openshift.service}.{openshift.namespace}.svc:{openshift.port}"
    usual = f"http://alertmanager-operated.{namespace_of(cluster, 'monitoring')}.svc:9093"
    return health.alertmanager or usual


def screened_pools(cluster: ClusterPlan) -> list[str]:
    """Return the pools that nccl-tests can screen: those with whole GPUs that use NCCL or RCCL."""
    return [pool for pool in nccl_pools(cluster) if not cluster.spec.pools[pool].gpu_shares]


def screened_in_pods(cluster: ClusterPlan) -> list[str]:
    """Return the pools that are screened with pods, and not over SSH."""
    screen, pools = cluster.spec.health and cluster.spec.health.screen, cluster.spec.pools
    wanted = screened_pools(cluster) if screen and screen.image and cluster.has_api else ()
    return [pool for pool in wanted if pools[pool].role == "worker"]


def screening_standard(
    cluster: ClusterPlan, pool: str, floor: float | None = None, tolerance: float | None = None
) -> dict[str, Any]:
    """Return the GB/s that a ring all-reduce reaches on the pool's healthy nodes.

    A pair is as fast as its NICs or as a node's own GPUs, whichever is slower. A floor, given here
    or in the spec, replaces the figure for a pair, and lowers those for one node in proportion.
    """
    health, fabric = cluster.spec.health, cluster.spec.fabrics.compute
    assert health and health.screen
    rails = _compute_rails(cluster, pool)
    wires, inside = _network_limit(cluster, pool, rails), _ring_inside_node(cluster, pool)
    expected = min(wires * _WIRE_SHARE, inside or wires) or None
    share = _LOOPBACK_SHARE if rails and rails[0].speed >= 400 else _OLDER_LOOPBACK_SHARE
    loopback = wires / max(cluster.server(pool).gpus, len(rails)) * share or None
    if floor := floor or (health.screen.floor or 0) / 1e9:
        asked = floor / (1 - (tolerance or health.screen.tolerance))
        lowered = min(1, asked / (expected or inside or asked))
        expected = asked
        inside, loopback = inside and inside * lowered, loopback and loopback * lowered
    return {
        "expected": expected,
        "inside": inside,
        "loopback": loopback,
        "rails": [rail.device for rail in rails],
        "oversubscription": float(fabric.oversubscription.leaf) if fabric else 1.0,
    }


def _compute_rails(cluster: ClusterPlan, pool: str) -> list[Rail]:
    node = next((node for node in cluster.nodes if node.pool == pool), None)
    return [rail for rail in node_rails(cluster, node) if rail.fabric == "compute"] if node else []


def _ring_inside_node(cluster: ClusterPlan, pool: str) -> float | None:
    """Return the GB/s of a ring among one node's GPUs, if the catalogue has a figure for it."""
    accelerator = cluster.accelerator(pool)
    assert accelerator
    if not (accelerator.busbw and cluster.server(pool).gpus == 8):
        return None
    if accelerator.nvlinks and not accelerator.nvlsm:
        # The catalogue's figure may count on NVLink SHARP, which a ring does not use.
        return min(accelerator.busbw / 1e9, accelerator.nvlinks * _RING_PER_NVLINK)
    return accelerator.busbw / 1e9


def _network_limit(cluster: ClusterPlan, pool: str, rails: Sequence[Rail]) -> float:
    """Return what a node's NICs carry, in GB/s, or 0 where they are not what limits a ring."""
    server, accelerator = cluster.server(pool), cluster.accelerator(pool)
    if not (rails and accelerator and (nics := server.nics("compute"))):
        return 0
    has_own_links = accelerator.vendor != "nvidia" or accelerator.nvlinks or accelerator.busbw
    if server.gpus > 1 and not has_own_links:
        return 0  # the ring crosses the PCIe bus, whose speed depends on the board
    # The two ports of a NIC share its slot, however fast each plane's link is.
    return min(sum(rail.speed for rail in rails), nics.count * nics.speed) / 8


def leaf_groups(cluster: ClusterPlan) -> dict[str, str]:
    """Map the name of each node on the compute fabric to the group that shares its leaves."""
    groups = ((node.name, topology_labels(cluster, node).get(LEAF_GROUP)) for node in cluster.nodes)
    return {name: group for name, group in groups if group}


def screening_command(cluster: ClusterPlan, pool: str, hosts: Sequence[str] | None = None) -> str:
    """Return the command that runs the all-reduce test on these hosts.

    Without `hosts` it is for pods, in which mpirun knows them. Left to itself NCCL takes a tree for
    two nodes, which half loads the NICs and hides a slow one.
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
    """Map each receiver's name to its audience and itself.

    An audience is `operators`, `tickets`, or `tenant/NAME`.
    """
    if not (health := cluster.spec.health):
        return {}
    audiences = {"operators": health.notify, "tickets": health.tickets}
    audiences |= {f"tenant/{name}": tenant.notify for name, tenant in cluster.spec.tenants.items()}
    return {
        f"{audience.replace('/', '.')}.{number}": (audience, receiver)
        for audience, listed in audiences.items()
        for number, receiver in enumerate(listed)
    }
