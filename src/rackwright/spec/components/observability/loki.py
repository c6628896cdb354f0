"""Loki, which keeps the containers' logs."""

from rackwright.spec.components import Chart, Component

COMPONENT = Component(
    name="loki",
    namespace="loki",
    chart=Chart("oci://ghcr.io/grafana-community/helm-charts", "loki", "18.11.0"),
    shared_images=("busybox",),
    position=200,
)
