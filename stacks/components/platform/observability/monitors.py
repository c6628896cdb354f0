"""The rules and monitors that Prometheus's operator reads, whoever runs it."""

from rackwright.render.workloads.pods import KIND
from rackwright.render.workloads.training import METRICS_PATH

from ...objects import Manifest, manifest, with_metadata

PROMETHEUS = "kube-prometheus-stack-prometheus"
LOAD_RECORD = "rackwright:inference_requests"
NODE_LABEL = {"sourceLabels": ["__meta_kubernetes_pod_node_name"], "targetLabel": "node"}
_API = "monitoring.coreos.com/v1"
_TENANTS_METRICS = {
    "training": "rackwright_(training_steps|checkpoint_seconds)",
    "inference": "vllm:.+|(tgi|http|process|python)_.+",
}
"""A tenant decides what its pods serve. No other name may reach the rules and dashboards."""


def workload_monitors(namespace: str) -> list[Manifest]:
    """Return the PodMonitors that scrape the tenants' training and inference pods."""
    return [
        _pod_monitor("training", namespace, "reports", METRICS_PATH),
        _pod_monitor("inference", namespace, "http", "/metrics"),
    ]


def monitor(kind: str, name: str, namespace: str, spec: Manifest) -> Manifest:
    """Return a rule or a monitor, with the label that a site's own Prometheus chart looks for."""
    wanted = manifest(_API, kind, name, namespace, spec=spec)
    return with_metadata(wanted, labels={"release": "kube-prometheus-stack"})


def _pod_monitor(kind: str, namespace: str, port: str, path: str) -> Manifest:
    workload = {
        "sourceLabels": ["__meta_kubernetes_pod_label_rackwright_io_workload"],
        "targetLabel": "workload",
    }
    # An engine does not listen until it has loaded its model, which is no fault.
    ready = {"action": "keep", "sourceLabels": ["__meta_kubernetes_pod_ready"], "regex": "true"}
    known = {"action": "keep", "sourceLabels": ["__name__"], "regex": _TENANTS_METRICS[kind]}
    labels = {"relabelings": [ready, workload], "metricRelabelings": [known]}
    spec = {
        "namespaceSelector": {"any": True},
        "selector": {"matchLabels": {KIND: kind}},
        "sampleLimit": 5000,  # the tenant decides what is served
        "podMetricsEndpoints": [{"port": port, "path": path} | labels],
    }
    return monitor("PodMonitor", f"rackwright-{kind}", namespace, spec)
