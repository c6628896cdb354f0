"""What keeps a cluster's tenants apart."""

from collections.abc import Iterator

from rackwright.design_rules import rule
from rackwright.plan import ClusterPlan
from rackwright.plan.platform import components


@rule(
    "network-policy-enforcer",
    "error",
    reason="Many pod networks accept a network policy and ignore it. "
    "Each tenant could then connect to every other's pods.",
    fix="Under 'platform.components', write 'network-policy: site' if the cluster's CNI enforces "
    "policies, or 'network-policy: on' to have Rackwright's enforcer do it.",
    threshold="1",
)
def enforcer(cluster: ClusterPlan, most: float) -> Iterator[str]:
    """More tenants than this share a site's pod network, and nothing says who enforces policies."""
    platform, count = cluster.spec.platform, len(cluster.spec.tenants)
    stated = "network-policy" in platform.components or platform.default == "site"
    if count > most and components.state(cluster, "network-policy") == "site" and not stated:
        yield f"{count} tenants share a pod network that may not enforce their policies"
