"""Keeps the images of `platform.images.preheat` on every GPU node."""

from rackwright.spec.components import SYSTEM_NAMESPACE, Component

COMPONENT = Component(
    name="preheat",
    namespace=SYSTEM_NAMESPACE,
    applies=lambda cluster: cluster.spec.platform.images.preheat,
    shared_images=("busybox",),
    position=180,
)
