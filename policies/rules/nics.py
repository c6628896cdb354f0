"""Whether the catalogue can tell a server's rails apart, and whether they fit the switch."""

from collections.abc import Iterator

from rackwright.design_rules import rule
from rackwright.plan import ClusterPlan
from rackwright.plan.cabling.cage_kinds import lanes_needed
from rackwright.plan.nodes.state import pool_states


@rule(
    "nics-unlisted",
    "warning",
    reason="Bring-up must tell the ports from the PCI tree, and refuses a node where it cannot.",
    fix="Once you have a server, list its ports' addresses as 'catalog.servers.ID.compute.pci' or "
    "'.storage.pci'. Until then this needs nothing.",
    threshold="0",
)
def unlisted(cluster: ClusterPlan, most: float) -> Iterator[str]:
    """More of a server's RDMA ports than this have no PCI address or name in the catalogue."""
    for pool, state in pool_states(cluster).items():
        server, unknown = cluster.server(pool), list[str]()
        for rail in state.rails:
            nics = server.nics(rail.fabric)
            named = nics and (nics.interfaces or nics.ipoib)
            if not (rail.pci or rail.listed or named or rail.plane):
                unknown.append(rail.fabric)
        if len(unknown) > most:
            yield (
                f"the catalogue does not locate the {' and '.join(dict.fromkeys(unknown))} ports "
                f"of pool {pool}'s {cluster.spec.pools[pool].server}"
            )


@rule(
    "nic-lanes",
    "warning",
    reason="Without a module that converts between lanes, the link runs slower or stays down.",
    fix="Set the fabric's 'breakout: false', which moves cables, or lower its 'speed'.",
    threshold="0",
)
def lanes(cluster: ClusterPlan, most: float) -> Iterator[str]:
    """A split switch port leaves a link more lanes than this short of what its NIC needs."""
    for name, network in cluster.networks.items():
        if network.lock.type == "ethernet":
            continue
        given = len(network.host_ports[0].lanes)
        for pool, devices in network.attached.items():
            nics = cluster.server(pool).nics(name)
            if nics and (needed := lanes_needed(nics, devices.speed)) - given > most:
                yield (
                    f"pool {pool}'s {name} NICs need {needed} lanes for {devices.speed}G, "
                    f"and the switch gives each {given}"
                )
