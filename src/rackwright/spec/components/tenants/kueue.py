"""Kueue, which queues each tenant's work within its quota."""

from rackwright.spec.components import Chart, Component, Signature

COMPONENT = Component(
    name="kueue",
    namespace="kueue-system",
    chart=Chart("oci://registry.k8s.io/kueue/charts", "kueue", "0.19.2"),
    after=("jobset", "monitoring"),
    signature=Signature(r"kueue(-controller-manager)?", "clusterqueues.kueue.x-k8s.io"),
    position=100,
)
