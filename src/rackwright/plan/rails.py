"""A node's links on the RDMA fabrics: addresses, source routing and NCCL's settings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from netaddr import IPNetwork

from rackwright.plan.cluster import ClusterPlan, Node
from rackwright.plan.network import HostLink, Network
from rackwright.plan.ports import server_nic
from rackwright.spec.networks import RdmaFabric

FIRST_TABLE = 101
FIRST_RULE_PRIORITY = 1010
MAIN_TABLE = 254
DEFAULT_MTU = {"roce": 9000, "infiniband": 2044}


@dataclass(frozen=True, slots=True)
class Route:
    to: str
    via: str | None
    """None for a destination on the link itself."""
    table: int


@dataclass(frozen=True, slots=True)
class Rail:
    fabric: str
    type: str
    rail: int
    plane: int
    device: str
    interface: str
    speed: int
    mtu: int
    address: str | None
    table: int
    priority: int
    routes: tuple[Route, ...]
    pods: str | None
    switch: str
    switch_port: str


def mtu_of(fabric: RdmaFabric) -> int:
    return fabric.mtu or DEFAULT_MTU[fabric.type]


def node_rails(cluster: ClusterPlan, node: Node) -> tuple[Rail, ...]:
    rails: list[Rail] = []
    for name, fabric in cluster.spec.fabrics.rdma().items():
        network, nics = cluster.networks[name], cluster.server(node.pool).nics(name)
        for link in network.links(node.pool, node.seat) if node.pool in network.slots else ():
            nic = server_nic(nics, name, fabric.type == "infiniband", link.rail, link.plane)
            table = FIRST_TABLE + len(rails)
            rail = Rail(
                fabric=name,
                type=fabric.type,
                rail=link.rail,
                plane=link.plane,
                device=nic.device,
                interface=nic.interface,
                speed=network.attached[node.pool].speed,
                mtu=mtu_of(fabric),
                address=link.address,
                table=table,
                priority=FIRST_RULE_PRIORITY + 10 * len(rails),
                routes=tuple(_routes(network, node.pool, link, table)),
                pods=link.pods,
                switch=link.switch,
                switch_port=link.switch_port,
            )
            rails.append(rail)
    return tuple(rails)


def _routes(network: Network, pool: str, link: HostLink, table: int) -> Iterator[Route]:
    """Traffic from a rail's address leaves by that rail, also when it is bound for another.

    Unbound traffic leaves by its destination's rail, or by the first if the node lacks that one.
    """
    if link.address is None:
        return
    own = None if network.lock.host_links == "p2p" else str(IPNetwork(link.address).cidr)
    yield Route("0.0.0.0/0", link.gateway, table)
    if own and link.gateway:
        yield Route(own, None, table)
    lacking = range(network.lock.members[pool].nics, network.rails) if link.rail == 0 else ()
    for rail in (link.rail, *lacking):
        for prefix in network.rail_prefixes(rail, link.plane):
            if prefix != own:
                yield Route(prefix, link.gateway, MAIN_TABLE)


def nccl_settings(cluster: ClusterPlan, rails: Sequence[Rail]) -> dict[str, str]:
    """The GID index is left out on purpose: it differs between nodes, and NCCL 2.21 finds it."""
    fabric, own = cluster.spec.fabrics.compute, cluster.spec.software.nccl
    devices = [f"{rail.device}:1" for rail in rails if rail.fabric == "compute"]
    not_for_bootstrap = ["lo", "docker", "veth", *(rail.interface for rail in rails)]
    settings = {"NCCL_SOCKET_IFNAME": "^" + ",".join(not_for_bootstrap)}
    if fabric is None or not devices:
        return settings | {"NCCL_IB_DISABLE": "1"} | own
    lock = cluster.networks["compute"].lock
    settings["NCCL_IB_HCA"] = "=" + ",".join(devices)  # "=" matches whole names, not prefixes
    # Planes do not meet, so a ring must keep to one NIC. Under one switch any NIC will do.
    settings["NCCL_CROSS_NIC"] = "0" if lock.planes > 1 else "2" if lock.spread else "1"
    if fabric.type == "roce":
        settings["NCCL_IB_TC"] = str(fabric.qos.traffic_class)
        if lock.tree.tiers > 1:  # more flows spread better over ECMP paths
            settings["NCCL_IB_QPS_PER_CONNECTION"] = "4"
    if fabric.sharp:
        settings["NCCL_COLLNET_ENABLE"] = "1"
    return settings | own
