"""Prometheus, Alertmanager and Grafana, with our alerts and dashboards."""

import json

from rackwright.plan.overrides import merged
from rackwright.plan.platform.components import namespace_of, service_placement
from rackwright.render.monitoring import dashboards, rule_groups
from rackwright.render.workloads.pods import KIND
from rackwright.render.workloads.training import METRICS_PATH

from ..credentials import Credentials
from ..objects import Declarer, Manifest, manifest, with_metadata
from .isolation import closed_to_tenants
from .monitoring_targets import target_values
from .monitoring_volumes import MonitoringVolumes

PROMETHEUS = "kube-prometheus-stack-prometheus"
LOAD_RECORD = "rackwright:inference_requests"
NODE_LABEL = {"sourceLabels": ["__meta_kubernetes_pod_node_name"], "targetLabel": "node"}
_API = "monitoring.coreos.com/v1"
_SELECTORS = ("rule", "serviceMonitor", "podMonitor")
_TENANTS_METRICS = {
    "training": "rackwright_(training_steps|checkpoint_seconds)",
    "inference": "vllm:.+|(tgi|http|process|python)_.+",
}
"""A tenant decides what its pods serve. No other name may reach the rules and dashboards."""


def declare_monitoring(declarer: Declarer, credentials: Credentials) -> None:
    if not declarer.has("monitoring"):
        return
    namespace, release = declarer.namespace("monitoring", keep=True), None
    if declarer.installs("monitoring"):
        login: Manifest = {"admin-user": "admin", "admin-password": credentials.password("grafana")}
        closed = declarer.add(closed_to_tenants(namespace, "prometheus", "alertmanager"))
        secret = declarer.secret("grafana-admin", namespace, login)
        volumes = MonitoringVolumes(declarer, namespace)
        values = merged(target_values(declarer.plan), _values(declarer, volumes))
        release = declarer.release("monitoring", values, secret, closed, *volumes.claims)
    for wanted in (
        monitor("PrometheusRule", "rackwright", namespace, {"groups": rule_groups()}),
        *workload_monitors(namespace),
    ):
        declarer.add(wanted, release)
    data = {f"{name}.json": json.dumps(board) for name, board in dashboards().items()}
    boards = manifest("v1", "ConfigMap", "rackwright-dashboards", namespace, data=data)
    declarer.add(with_metadata(boards, labels={"grafana_dashboard": "1"}))


def workload_monitors(namespace: str) -> list[Manifest]:
    return [
        _pod_monitor("training", namespace, "reports", METRICS_PATH),
        _pod_monitor("inference", namespace, "http", "/metrics"),
    ]


def monitor(kind: str, name: str, namespace: str, spec: Manifest) -> Manifest:
    """A site's own installation of the chart looks for the label."""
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


def _values(declarer: Declarer, volumes: MonitoringVolumes) -> Manifest:
    plan, place = declarer.plan, service_placement(declarer.plan)
    platform, size = plan.spec.platform, plan.spec.platform.monitoring.size
    prometheus = {f"{kind}SelectorNilUsesHelmValues": False for kind in _SELECTORS} | {
        "retention": f"{round(platform.monitoring.retention)}s",
        "retentionSize": f"{size * 8 // 10 >> 20}MiB",  # compaction needs the rest
        "externalLabels": {"cluster": plan.name},
    }
    upgrade = {
        "enabled": True,
        "forceConflicts": True,
        "image": {"busybox": declarer.tool_values("busybox")},
    }
    sources = []
    if declarer.has("loki"):
        url = f"http://loki.{namespace_of(plan, 'loki')}.svc:3100"
        sources.append({"name": "Logs", "type": "loki", "access": "proxy", "url": url})
    return {
        "crds": {"upgradeJob": upgrade | place},
        "prometheus": {"prometheusSpec": prometheus | volumes.prometheus},
        "alertmanager": {"alertmanagerSpec": volumes.alertmanager},
        "prometheusOperator": place | {"admissionWebhooks": {"patch": place}},
        "kube-state-metrics": place,
        "prometheus-node-exporter": {"prometheus": {"monitor": {"relabelings": [NODE_LABEL]}}},
        "grafana": volumes.grafana
        | {"admin": {"existingSecret": "grafana-admin"}, "additionalDataSources": sources},
    }
