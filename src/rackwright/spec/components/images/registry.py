"""The registry of the images that tenants save, unless the site has one."""

from rackwright.spec.components import Component

COMPONENT = Component(
    name="registry",
    namespace="rackwright-images",
    applies=lambda cluster: (
        not cluster.spec.adopt and cluster.spec.tenants and not cluster.spec.platform.images.saved
    ),
    shared_images=("registry", "nginx"),
    position=170,
)
