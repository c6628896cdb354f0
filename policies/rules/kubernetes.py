"""The control plane, and the size of a Kubernetes cluster."""

from collections.abc import Iterator

from rackwright.core.progress import counted
from rackwright.design_rules import rule
from rackwright.plan import ClusterPlan
from rackwright.plan.nodes.kubernetes import vip_holders


@rule(
    "kubernetes-size",
    "error",
    reason="Kubernetes supports up to 5,000 nodes in a cluster.",
    fix="Split the pools over several clusters.",
    threshold="5000",
)
def size(cluster: ClusterPlan, most: float) -> Iterator[str]:
    """A Kubernetes cluster has more nodes than this, with growth."""
    nodes = sum(pool.reserved for pool in cluster.spec.pools.values())
    if cluster.spec.has_kubernetes and nodes > most:
        yield f"{nodes:,} nodes, with growth, in one Kubernetes cluster; the limit is {most:,.0f}"


@rule(
    "control-plane-single",
    "warning",
    reason="With one control node, its failure stops all scheduling and can lose etcd.",
    fix="Use three control nodes.",
    threshold="2",
)
def single(cluster: ClusterPlan, fewest: float) -> Iterator[str]:
    """The control plane has fewer nodes than this."""
    if 0 < len(cluster.control_nodes) < fewest:
        yield f"the control plane has {counted(len(cluster.control_nodes), 'node')}"


@rule(
    "control-plane-even",
    "warning",
    reason="An even etcd tolerates no more failures than one with a member fewer.",
    fix="Use three or five control nodes.",
    threshold="2",
)
def even(cluster: ClusterPlan, smallest: float) -> Iterator[str]:
    """The control plane has an even number of nodes, and at least this many."""
    count = len(cluster.control_nodes)
    if count % 2 == 0 and count >= smallest:
        yield f"the control plane has {count} nodes"


@rule(
    "control-plane-rack",
    "warning",
    reason="A rack's power or switch failure would take the whole control plane.",
    fix="Put the control nodes in different racks.",
    threshold="2",
)
def one_rack(cluster: ClusterPlan, fewest: float) -> Iterator[str]:
    """The control nodes are in fewer racks than this."""
    racks = sorted({node.rack for node in cluster.control_nodes})
    if len(cluster.control_nodes) > 1 and len(racks) < fewest:
        yield f"all {len(cluster.control_nodes)} control nodes are in {', '.join(racks)}"


@rule(
    "control-plane-subnet",
    "warning",
    reason="The API's address can move only between control nodes that share its subnet.",
    fix="List the control pool first in the spec, or give 'software.kubernetes.load_balancer'.",
    threshold="2",
)
def one_subnet(cluster: ClusterPlan, fewest: float) -> Iterator[str]:
    """Fewer control nodes than this share the subnet of the API's address."""
    count, holders = len(cluster.control_nodes), len(vip_holders(cluster))
    if cluster.wiring.api_vip and holders < min(fewest, count):
        yield f"only {holders} of {count} control nodes can hold the API's address"
