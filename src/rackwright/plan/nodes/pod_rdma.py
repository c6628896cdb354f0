"""RDMA in an adopted cluster: what a pool's jobs ask for, and what its nodes must offer."""

import json
from collections.abc import Iterator

from rackwright.agent.state.network import RdmaOffer
from rackwright.core.errors import SpecError
from rackwright.plan.cluster import ClusterPlan
from rackwright.plan.nodes.collectives import NCCL_NET, chooses_network
from rackwright.plan.nodes.devices import RDMA_RESOURCE
from rackwright.plan.platform.components import adopted_rdma, has, plugin_pools
from rackwright.plan.platform.queues import fleet_tenants
from rackwright.spec.rdma import PoolRdma

_GKE_RESOURCE = "networking.gke.io.networks/{}"
_GKE_SETTINGS = {
    "NCCL_IB_TC": "52",
    "NCCL_IB_FIFO_TC": "84",
    "NCCL_IB_ADAPTIVE_ROUTING": "1",
    "NCCL_IB_QPS_PER_CONNECTION": "4",
}
_EFA_NET = "AWS Libfabric"
"""The name that every version of aws-ofi-nccl answers to. From 1.12 it is `Libfabric` too."""


def rdma_resources(cluster: ClusterPlan, pool: str) -> dict[str, int]:
    """Return what one pod asks for. It is nothing where no plugin would offer it."""
    if not (rdma := adopted_rdma(cluster, pool)):
        return {}
    if rdma.needs_plugin:
        return {RDMA_RESOURCE: 1} if has(cluster, "network-operator") else {}
    return {_GKE_RESOURCE.format(name): 1 for name in rdma.gke_networks} | rdma.resources


def queued_resources(cluster: ClusterPlan) -> list[str]:
    """Return all that the pods of any pool ask for. GKE adds an address on each network."""
    resources = {name for pool in cluster.spec.pools for name in rdma_resources(cluster, pool)}
    addresses = {f"{name}.IP" for name in resources if name.startswith(_GKE_RESOURCE.format(""))}
    return sorted(resources | addresses)


def rdma_offer(cluster: ClusterPlan, pool: str) -> RdmaOffer | None:
    """Return the RDMA resources that an adopted pool's nodes must offer, if there are any."""
    rdma, resources = adopted_rdma(cluster, pool), rdma_resources(cluster, pool)
    if not (rdma and resources):
        return None
    unprivileged = any(not tenant.privileged for tenant in cluster.spec.tenants.values())
    # A job from the fleet's queue goes without the capability, whoever its tenant is.
    central = cluster.fleet.central
    is_worker = bool(central and cluster.name in central.queue and fleet_tenants(cluster))
    return RdmaOffer(resources, rdma.devices, unprivileged or is_worker)


def rdma_settings(cluster: ClusterPlan, rdma: PoolRdma) -> dict[str, str]:
    """Return the variables of a pod that has the devices. The GID index is NCCL's to find."""
    settings = {"NCCL_SOCKET_IFNAME": "eth0"}
    if rdma.type == "efa":
        settings["FI_PROVIDER"] = "efa"  # or libfabric would go on over TCP
    if ports := ",".join(f"{device}:1" for device in rdma.devices):
        settings |= {"NCCL_IB_HCA": f"={ports}", "UCX_NET_DEVICES": ports}
    settings |= _GKE_SETTINGS if rdma.gke_networks else {}
    settings |= cluster.spec.software.nccl | cluster.spec.software.ucx | rdma.env
    if rdma.type == "efa":  # it is a plugin, so naming one does not choose another network
        return {NCCL_NET: _EFA_NET} | settings
    return settings if chooses_network(settings) else settings | {NCCL_NET: "IB"}


def gke_annotations(rdma: PoolRdma) -> dict[str, str]:
    """Return the annotations that attach a pod to GKE's RDMA networks."""
    if not rdma.gke_networks:
        return {}
    # Google's own manifests leave eth1 to a node's second gVNIC.
    networks = {f"eth{number}": name for number, name in enumerate(rdma.gke_networks, 2)}
    listed = [
        {"interfaceName": k, "network": v} for k, v in ({"eth0": "default"} | networks).items()
    ]
    return {
        "networking.gke.io/default-interface": "eth0",
        "networking.gke.io/interfaces": json.dumps(listed),
    }


def plugin_selectors(cluster: ClusterPlan) -> dict[str, list[str]]:
    """Return the NICs that Rackwright's plugin offers, in the plugin's own terms."""
    pools = (cluster.spec.pools[name].rdma for name in plugin_pools(cluster))
    names = sorted({name for rdma in pools if rdma for name in rdma.interfaces})
    return {"ifNames": names} if names else {"linkTypes": ["infiniband"]}


def rdma_errors(cluster: ClusterPlan) -> Iterator[SpecError]:
    """Yield an error for each pool that names no NICs while another pool does.

    The plugin has one configuration for the whole cluster.
    """
    pools = {name: cluster.spec.pools[name].rdma for name in plugin_pools(cluster)}
    unnamed = [name for name, rdma in pools.items() if rdma and not rdma.interfaces]
    for name in unnamed if len(unnamed) < len(pools) else ():
        message = "another pool names its NICs, and one plugin serves both"
        yield SpecError(message, "add 'interfaces'", ("pools", name, "rdma"))
