"""Dragonfly, with which nodes fetch an image's layers from each other."""

from rackwright.spec.components import Chart, Component

COMPONENT = Component(
    name="dragonfly",
    namespace="dragonfly-system",
    applies=lambda cluster: not cluster.spec.adopt,
    chart=Chart("https://dragonflyoss.github.io/helm-charts", "dragonfly", "1.7.4"),
    shared_images=("busybox",),
    after=("monitoring",),
    position=140,
)
