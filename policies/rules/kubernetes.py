"""The control plane, and the size of a Kubernetes cluster."""

from collections.abc import Iterator

from rackwright.design_rules import rule
from rackwright.plan import ClusterPlan


@rule(
    "kubernetes-size",
    "error",
    reason="Kubernetes supports up to 5,000 nodes in a cluster.",
    fix="Split the pools over several clusters.",
    threshold="5000",
)
def size(cluster: ClusterPlan, most: float) -> Iterator[str]:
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
    if cluster.spec.has_kubernetes and len(cluster.control_nodes) < fewest:
        yield f"the control plane has {len(cluster.control_nodes)} node(s)"
