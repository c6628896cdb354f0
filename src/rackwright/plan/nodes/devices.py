"""What a pool's nodes offer to pods: GPUs, whole or shared, RDMA devices and rail interfaces."""

from rackwright.agent.state.kubernetes import PodRail
from rackwright.agent.state.network import Rail
from rackwright.plan.cluster import ClusterPlan
from rackwright.plan.network.addresses import rail_series
from rackwright.plan.platform.components import has, rdma_pools
from rackwright.plan.vendors import vendor_of

SHARED_GPU = "nvidia.com/gpu.shared"
RDMA_RESOURCE = "rdma/compute"
RDMA_PODS = 63
"""For each node. A RoCE port's table of addresses holds no more."""
_SMALLEST_RANGE = 4


def gpu_offer(cluster: ClusterPlan, pool: str) -> tuple[str, int] | None:
    """Return the resource of a pool's accelerators, and how many of it each node has."""
    vendor, shares = vendor_of(cluster, pool), cluster.spec.pools[pool].gpu_shares
    if vendor is None:
        return None
    return SHARED_GPU if shares else vendor.resource, cluster.server(pool).gpus * (shares or 1)


def offered(cluster: ClusterPlan, pool: str) -> dict[str, int]:
    """Return the resources that each node of a pool must offer once the platform is up."""
    resources, vendor = {}, vendor_of(cluster, pool)
    if vendor and (offer := gpu_offer(cluster, pool)) and vendor.has_device_plugin(cluster):
        resources[offer[0]] = offer[1]
    return resources | ({RDMA_RESOURCE: RDMA_PODS} if has_rdma(cluster, pool) else {})


def has_rdma(cluster: ClusterPlan, pool: str) -> bool:
    """Return whether a pool's pods can be given the RDMA devices of the compute fabric."""
    return has(cluster, "network-operator") and pool in rdma_pools(cluster)


def pod_rails(cluster: ClusterPlan, rails: tuple[Rail, ...]) -> tuple[PodRail, ...]:
    """Return the networks on a node's rails from which its pods get interfaces.

    RoCE takes its source address from an interface, so a pod needs one on each rail.
    """
    fabric = cluster.spec.fabrics.compute
    if not (
        fabric and fabric.pods_per_rail >= _SMALLEST_RANGE and has(cluster, "network-operator")
    ):
        return ()
    network = cluster.networks["compute"]
    return tuple(
        PodRail(
            name,
            rail.interface,
            rail.pods,
            str(rail.routes[0].via),
            rail.table,
            tuple(network.series[f"{name}.pods"].prefixes),
        )
        for rail in rails
        if rail.pods
        for name in [rail_series(network.lock, rail.rail, rail.plane)]
    )
