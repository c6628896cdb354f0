"""Prometheus, Alertmanager and Grafana, with our alerts and dashboards."""

import json

from rackwright.plan.overrides import merged
from rackwright.plan.platform.components import namespace_of, service_placement
from rackwright.render.monitoring import dashboards, rule_groups

from ...objects import Declarer, Manifest, manifest, with_metadata
from ..declarer import PlatformDeclarer
from ..network.network_policy import closed_to_tenants
from .certificate_expiry import declare_expiry_alert
from .monitoring_targets import target_values
from .monitoring_volumes import MonitoringVolumes
from .monitors import NODE_LABEL, monitor, workload_monitors
from .openshift_monitoring import declare_openshift_monitoring

_SELECTORS = ("rule", "serviceMonitor", "podMonitor")


def declare(declarer: PlatformDeclarer) -> None:
    """Declare our rules, monitors and dashboards, and the chart unless the site runs Prometheus."""
    namespace, release = declarer.namespace("monitoring", keep=True), None
    if declarer.installs("monitoring"):
        password = declarer.credentials.password("grafana")
        login: Manifest = {"admin-user": "admin", "admin-password": password}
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
    declare_expiry_alert(declarer, declarer.plan.name)
    declare_openshift_monitoring(declarer)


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
