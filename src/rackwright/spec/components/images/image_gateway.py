"""The fleet's pull-through caches, in the cluster that hosts the central services."""

from rackwright.spec.components import CENTRAL_NAMESPACE, Component

COMPONENT = Component(
    name="image-gateway",
    namespace=CENTRAL_NAMESPACE,
    applies=lambda cluster: (
        not cluster.spec.adopt
        and cluster.fleet.central
        and cluster.fleet.central.cluster == cluster.name
    ),
    shared_images=("registry",),
    parent="central",
    position=160,
)
