"""The cluster's pull-through cache of each registry."""

from rackwright.spec.components import SYSTEM_NAMESPACE, Component

COMPONENT = Component(
    name="image-cache",
    namespace=SYSTEM_NAMESPACE,
    applies=lambda cluster: not cluster.spec.adopt,
    shared_images=("registry",),
    position=150,
)
