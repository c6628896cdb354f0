"""A node's links on the RDMA fabrics: names, addresses and source routing."""

from collections.abc import Iterator
from socket import inet_aton

from rackwright.agent.state.network import Rail, Route
from rackwright.plan.cluster import ClusterPlan, Node
from rackwright.plan.network.address_space import dotted
from rackwright.plan.network.model import HostLink, Network
from rackwright.plan.network.port_aliases import port_aliases
from rackwright.plan.network.ports import server_nic
from rackwright.spec.networks import RdmaFabric

FIRST_TABLE = 101
FIRST_RULE_PRIORITY = 1010
MAIN_TABLE = 254
DEFAULT_MTU = {"roce": 9000, "infiniband": 2044}


def mtu_of(fabric: RdmaFabric) -> int:
    """Return the fabric's MTU: the spec's, or the default for its type."""
    return fabric.mtu or DEFAULT_MTU[fabric.type]


def node_rails(cluster: ClusterPlan, node: Node) -> tuple[Rail, ...]:
    """Return a node's links on the compute fabric, and then those on the storage fabric."""
    rails: list[Rail] = []
    for name, fabric in cluster.spec.fabrics.rdma().items():
        network, nics = cluster.networks[name], cluster.server(node.pool).nics(name)
        for link in network.links(node.pool, node.index) if node.pool in network.slots else ():
            nic = server_nic(nics, name, fabric.type == "infiniband", link.rail, link.plane)
            sockets = cluster.wiring.sockets[name]
            port = network.attached[node.pool].ports[link.plane][link.rail]
            label = sockets[node.name][port].label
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
                pci=nic.pci,
                vfs=fabric.vfs,
                listed=nic.listed,
                switch_port_aliases=port_aliases(network, 0, link.switch_port),
                label=None if label == nic.interface else label,
                switch_port_label=sockets[link.switch][link.switch_port].label,
            )
            rails.append(rail)
    return tuple(rails)


def _routes(network: Network, pool: str, link: HostLink, table: int) -> Iterator[Route]:
    """Yield the routes that go through one rail.

    Traffic from a rail's address leaves by that rail, also when it is bound for another.
    Unbound traffic leaves by its destination's rail, or by the first if the node lacks that one.
    """
    if link.address is None:
        return
    subnet = None if network.lock.host_links == "p2p" else _subnet(link.address)
    yield Route("0.0.0.0/0", link.gateway, table)
    if subnet and link.gateway:
        yield Route(subnet, None, table)
    is_fallback = link.rail == 0 and network.graph.joins_rails
    lacking = range(network.lock.members[pool].nics, network.rails) if is_fallback else ()
    for rail in (link.rail, *lacking):
        for prefix in network.rail_prefixes(rail, link.plane):
            if prefix != subnet:
                yield Route(prefix, link.gateway, MAIN_TABLE)


def _subnet(address: str) -> str:
    """Return the subnet of an address that has a prefix length.

    netaddr takes ten times as long, and this runs for every rail of every node.
    """
    host, _, length = address.partition("/")
    spare = 32 - int(length)
    return f"{dotted(int.from_bytes(inet_aton(host)) >> spare << spare)}/{length}"
