"""Prometheus, Alertmanager and Grafana. The chart defines the kinds of others' monitors."""

from rackwright.spec.components import Chart, Component, Signature

COMPONENT = Component(
    name="monitoring",
    namespace="monitoring",
    chart=Chart("oci://ghcr.io/prometheus-community/charts", "kube-prometheus-stack", "88.5.3"),
    shared_images=("busybox",),
    signature=Signature(r"prometheus-operator", "prometheusrules.monitoring.coreos.com"),
    position=190,
)
