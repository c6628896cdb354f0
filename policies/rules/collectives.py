"""Whether jobs of several nodes get RDMA, straight to their GPUs."""

from collections.abc import Iterator

from rackwright.agent.state.node import NodeState
from rackwright.design_rules import rule
from rackwright.plan import ClusterPlan
from rackwright.plan.nodes.accelerators import gpus_of
from rackwright.plan.nodes.collectives import chooses_network
from rackwright.plan.nodes.devices import has_rdma
from rackwright.plan.nodes.pod_rdma import rdma_resources, rdma_settings
from rackwright.plan.nodes.state import pool_states
from rackwright.plan.platform import components
from rackwright.plan.platform.profile import open_pools, profiles, rdma_request
from rackwright.plan.platform.queues import fleet_tenants, fleet_workers
from rackwright.plan.vendors import has_own_ports


def _training_pools(cluster: ClusterPlan, most_nodes: float) -> Iterator[str]:
    for name, pool in cluster.spec.pools.items():
        trains = pool.role == "worker" and cluster.server(name).gpus and not pool.gpu_shares
        if trains and cluster.spec.managed and cluster.sizes[name] > most_nodes:
            yield name


def _transport_obstacle(nccl: dict[str, str], keys: str) -> str | None:
    if nccl.get("NCCL_IB_DISABLE", "0") != "0" or nccl.get("NCCL_NET", "").lower() == "socket":
        return f"{keys} asks for sockets"
    if chooses_network(nccl) and "NCCL_NET" not in nccl:
        return f"with SHARP or another plugin, nothing bars TCP unless {keys} sets NCCL_NET"
    return None


def _adopted_obstacle(cluster: ClusterPlan, pool: str) -> str | None:
    if has_own_ports(cluster, pool):
        return None
    if not (rdma := components.adopted_rdma(cluster, pool)):
        return "it is adopted and has no 'rdma', so its pods are given no RDMA device"
    if not rdma_resources(cluster, pool):
        return "network-operator is off, so its pods are given no RDMA device"
    if rdma.type == "roce" and not (rdma.networks or rdma.gke_networks):
        return "RoCE needs an interface on each NIC, and its 'rdma' names no 'networks'"
    return _transport_obstacle(rdma_settings(cluster, rdma), "'rdma.env' or 'software.nccl'")


def _obstacle(cluster: ClusterPlan, pool: str, state: NodeState | None) -> str | None:
    fabric, network = cluster.spec.fabrics.compute, cluster.networks.get("compute")
    if state is None:
        return _adopted_obstacle(cluster, pool)
    if not cluster.server(pool).nics("compute"):
        return f"a {cluster.spec.pools[pool].server} has no compute NICs"
    if not (fabric and network):
        return "the spec declares no compute fabric for its NICs"
    if pool not in network.slots:
        return "its 'fabrics' leaves out the compute fabric"
    if not state.nccl:  # an Ascend's ports are part of the NPU
        return None
    if state.runtime and not has_rdma(cluster, pool):
        return "network-operator is off, so its pods are given no RDMA device"
    if state.runtime and fabric.type == "roce" and not state.runtime.pod_rails:
        return "'pods_per_rail' leaves its pods no address on the rails"
    return _transport_obstacle(state.nccl, "'software.nccl'")


@rule(
    "training-without-rdma",
    "warning",
    reason="A job that finds no RDMA device goes on over TCP, many times slower, and says nothing.",
    fix="Give the pool a compute fabric, or in an adopted cluster 'rdma'. Waive this if its jobs "
    "stay within one node.",
    threshold="1",
)
def without_rdma(cluster: ClusterPlan, most: float) -> Iterator[str]:
    """Jobs are not sure to get RDMA in a GPU pool that has more nodes than this."""
    states = pool_states(cluster)
    for pool in _training_pools(cluster, most):
        if obstacle := _obstacle(cluster, pool, states.get(pool)):
            yield f"jobs in pool {pool} may run without RDMA: {obstacle}"


@rule(
    "fleet-queue-rdma",
    "warning",
    reason="One manifest goes to every worker, so it can ask for only one kind of RDMA resource.",
    fix="Offer the same resource in each worker, or submit such jobs to that cluster itself.",
)
def fleet_queue_rdma(cluster: ClusterPlan, most: float) -> Iterator[str]:
    """More adopted pools than this lack the RDMA resource that the fleet queue's jobs ask for."""
    tenants, messages = fleet_tenants(cluster)[:1], []
    for worker in (w for w in fleet_workers(cluster) if w.spec.adopt and tenants):
        asked = profiles(cluster, tenants)[tenants[0]].fleet
        for model, pool in open_pools(profiles(worker, tenants)[tenants[0]].pools).items():
            if lacking := sorted(rdma_request(asked[model]).keys() - rdma_request(pool).keys()):
                messages.append(
                    f"{worker.name} gets no {model} job of several nodes from the fleet's queue, "
                    f"since those ask for {', '.join(lacking)}"
                )
    yield from messages if len(messages) > most else ()


@rule(
    "gpudirect-off",
    "warning",
    reason="Without GPUDirect RDMA, every byte between nodes is copied through the host's memory.",
    fix="Use the open modules, or 'software.rdma: {stack: doca}' for peermem.",
    threshold="1",
)
def without_gpudirect(cluster: ClusterPlan, most: float) -> Iterator[str]:
    """A pool of more nodes than this has NVIDIA's proprietary modules and the inbox RDMA stack."""
    attached = components.rdma_pools(cluster)
    for pool in _training_pools(cluster, most):
        gpus = gpus_of(cluster, pool, has_rails=True)
        if pool in attached and gpus and gpus.vendor == "nvidia" and not gpus.gpudirect:
            yield f"the NICs of pool {pool} cannot reach GPU memory"
