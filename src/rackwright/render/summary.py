"""A network's design in a few words, with every default that was chosen."""

from collections.abc import Iterator

from rackwright.plan import ClusterPlan
from rackwright.plan.network.model import Network
from rackwright.plan.network.rails import mtu_of
from rackwright.plan.network.switch_state import DEFAULT_RELEASES

_LINKS = {
    "p2p": "/31 host links",
    "subnet": "a subnet per leaf",
    "ipoib": "IPoIB",
    "none": "no IPoIB",
}


def _system(cluster: ClusterPlan, network: Network) -> str:
    fabrics, nos = cluster.spec.fabrics, network.hardware.nos
    fabric = fabrics.rdma().get(network.name) or fabrics.access()[network.name]
    if fabric.nos_version:
        return f"{nos} {fabric.nos_version}"
    return f"{nos}, rendered for {DEFAULT_RELEASES[nos]}" if nos in DEFAULT_RELEASES else nos


def network_choices(cluster: ClusterPlan, network: Network) -> Iterator[str]:
    """Yield a phrase for each choice in the network's design."""
    lock, fabric = network.lock, cluster.spec.fabrics.rdma().get(network.name)
    models = " under ".join(dict.fromkeys((lock.switch, lock.upper_switch)))
    if fabric is None:
        yield f"{lock.speed}G on {models} ({_system(cluster, network)})"
        yield "LACP to a pair of switches" if lock.spread else "one link a device"
        return
    roce = fabric.type == "roce"
    yield f"RoCE on {models} ({_system(cluster, network)})" if roce else f"InfiniBand on {models}"
    yield f"{lock.speed}G" + (f" x {lock.planes} planes" if lock.planes > 1 else "")
    yield network.graph.describe()
    if ratios := network.oversubscription:
        blocking = " and ".join(f"{float(ratio):.3g}:1" for ratio in ratios)
        yield "non-blocking" if max(ratios) <= 1 else f"oversubscribed {blocking}"
    yield _LINKS[lock.host_links] + (f", MTU {mtu_of(fabric)}" if lock.blocks else "")
    if roce:
        yield f"DSCP {fabric.qos.dscp} on priority {fabric.qos.priority}"
    else:
        yield "a UFM slot" if fabric.ufm else "no UFM slot"
