"""A network policy for each tenant, and the agent that enforces policies."""

from rackwright.spec.components import SYSTEM_NAMESPACE, Component

COMPONENT = Component(
    name="network-policy",
    namespace=SYSTEM_NAMESPACE,
    applies=lambda cluster: cluster.spec.tenants,
    images={"network-policy": "registry.k8s.io/networking/kube-network-policies:v1.1.1"},
    position=60,
)
