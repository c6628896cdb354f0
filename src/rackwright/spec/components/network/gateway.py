"""The one address of all the tenants' inference services."""

from rackwright.spec.components import SYSTEM_NAMESPACE, Component

COMPONENT = Component(
    name="gateway",
    namespace=SYSTEM_NAMESPACE,
    applies=lambda cluster: cluster.spec.tenants,
    shared_images=("nginx",),
    after=("metallb",),
    position=120,
)
