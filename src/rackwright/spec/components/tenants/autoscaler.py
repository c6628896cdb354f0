"""The Prometheus adapter, through which inference services scale with their load."""

from rackwright.spec.components import Chart, Component, Signature

COMPONENT = Component(
    name="autoscaler",
    namespace="rackwright-autoscaler",
    applies=lambda cluster: cluster.spec.tenants and cluster.has("monitoring"),
    chart=Chart("oci://ghcr.io/prometheus-community/charts", "prometheus-adapter", "5.3.0"),
    after=("monitoring",),
    signature=Signature(r"prometheus-adapter|custom-metrics-stackdriver-adapter"),
    position=130,
)
