"""Settings for NCCL (which RCCL reads too) and UCX, derived from the fabric."""

from collections.abc import Mapping, Sequence

from rackwright.agent.state.network import Rail
from rackwright.plan.cluster import ClusterPlan

NCCL_NET = "NCCL_NET"
"""Without it, NCCL goes on over sockets when it finds no RDMA device, at a fraction of the speed.
`IB` is NCCL's own transport, for RoCE too."""
_OTHER_TRANSPORTS = ("NCCL_IB_DISABLE", "NCCL_COLLNET_ENABLE", "RCCL_AINIC_ROCE")
"""Each asks for another: sockets, SHARP's plugin, and RCCL's transport for AMD's own NICs."""


def chooses_network(settings: Mapping[str, str]) -> bool:
    """Return whether these settings ask for sockets or a plugin, which NCCL_NET=IB would bar."""
    return (
        NCCL_NET in settings
        or settings.get("NCCL_NET_PLUGIN", "none").lower() != "none"
        or any(settings.get(key, "0") != "0" for key in _OTHER_TRANSPORTS)
    )


def nccl_settings(cluster: ClusterPlan, pool: str, rails: Sequence[Rail]) -> dict[str, str]:
    """Return NCCL's settings for a node with these rails, with the spec's own on top.

    The GID index is left out on purpose: it differs between nodes, and NCCL 2.21 finds it.
    """
    fabric, stated = cluster.spec.fabrics.compute, cluster.spec.software.nccl
    devices = [f"{rail.device}:1" for rail in rails if rail.fabric == "compute"]
    not_for_bootstrap = ["lo", "docker", "veth", *(rail.interface for rail in rails)]
    settings = {"NCCL_SOCKET_IFNAME": "^" + ",".join(not_for_bootstrap)}
    if fabric is None and cluster.server(pool).nics("compute"):
        # The site may run a fabric of its own, which NCCL finds. It must not take the storage one.
        storage = ",".join(f"{rail.device}:1" for rail in rails)
        return settings | ({"NCCL_IB_HCA": f"^={storage}"} if storage else {}) | stated
    if fabric is None or not devices:
        return settings | {"NCCL_IB_DISABLE": "1"} | stated
    network = cluster.networks["compute"]
    settings["NCCL_IB_HCA"] = "=" + ",".join(devices)  # "=" matches whole names, not prefixes
    # Where planes or rails do not meet, a ring must keep to one NIC. Under one switch any will do.
    is_split = network.lock.planes > 1 or not network.graph.joins_rails
    settings["NCCL_CROSS_NIC"] = "0" if is_split else "2" if network.lock.spread else "1"
    if fabric.type == "roce":
        settings["NCCL_IB_TC"] = str(fabric.qos.traffic_class)
        if network.has_switch_links:  # more flows spread better over ECMP paths
            settings["NCCL_IB_QPS_PER_CONNECTION"] = "4"
    if fabric.sharp:
        settings["NCCL_COLLNET_ENABLE"] = "1"
    settings |= stated
    return settings if chooses_network(settings) else settings | {NCCL_NET: "IB"}


def ucx_settings(cluster: ClusterPlan, rails: Sequence[Rail]) -> dict[str, str]:
    """Return UCX's settings for a node with these rails, with the spec's own on top."""
    fabric, settings = cluster.spec.fabrics.compute, {}
    if fabric and (devices := [f"{r.device}:1" for r in rails if r.fabric == "compute"]):
        settings["UCX_NET_DEVICES"] = ",".join(devices)
        if fabric.type == "roce":
            settings["UCX_IB_TRAFFIC_CLASS"] = str(fabric.qos.traffic_class)
    return settings | cluster.spec.software.ucx
