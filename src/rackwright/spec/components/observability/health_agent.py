"""The node agent as a DaemonSet, in an adopted cluster."""

from rackwright.spec.components import SYSTEM_NAMESPACE, Component

COMPONENT = Component(
    name="health-agent",
    namespace=SYSTEM_NAMESPACE,
    applies=lambda cluster: cluster.watched_pools(),
    shared_images=("python",),
    after=("monitoring",),
    protects="a node whose GPU fails is not fenced",
    position=80,
)
