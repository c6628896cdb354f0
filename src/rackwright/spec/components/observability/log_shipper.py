"""A Fluent Bit on each node, which sends the containers' output to Loki."""

from rackwright.spec.components import SYSTEM_NAMESPACE, Component

COMPONENT = Component(
    name="log-shipper",
    namespace=SYSTEM_NAMESPACE,
    applies=lambda cluster: cluster.has("loki"),
    images={"fluent-bit": "docker.io/fluent/fluent-bit:4.0.3"},
    position=210,
)
