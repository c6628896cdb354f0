"""Prometheus's rules and Grafana's dashboards, from `templates/monitoring/`."""

import re
from typing import Any

import yaml

from rackwright.agent.health.kernel_log import NO_ALERT
from rackwright.core import assets
from rackwright.plan.vendors import vendors
from rackwright.render.jinja import fill

_SOURCE = {"type": "prometheus", "uid": "${source}"}
_WIDTH, _HEIGHT = 12, 8
_USUAL_RESOURCES = ".+[.]com/(gpu|Ascend.+)"


def _gpu_resources() -> str:
    """Return a pattern for every vendor's resource, as Kueue's metrics name it."""
    names = (vendor.resource for vendor in vendors().values())
    others = (n.replace(".", "[.]") for n in names if not re.fullmatch(_USUAL_RESOURCES, n))
    return "|".join([_USUAL_RESOURCES, *others])


def rule_groups() -> list[dict[str, Any]]:
    """Return Prometheus's groups of alerting and recording rules, for every vendor's GPUs."""
    gpu_metrics = "|".join(vendor.resource_metric for vendor in vendors().values())
    text = fill("monitoring/rules.yaml.j2", quiet_xids=NO_ALERT, gpu_metrics=gpu_metrics)
    groups: list[dict[str, Any]] = yaml.safe_load(text)
    return groups


def dashboards() -> dict[str, dict[str, Any]]:
    """Return each Grafana dashboard's JSON model, by name."""
    text = assets.locate("templates", "monitoring", "dashboards.yaml").read_text(encoding="utf-8")
    text = text.replace("GPU_RESOURCES", _gpu_resources())
    return {
        name: {
            "uid": f"rackwright-{name}",
            "title": f"Rackwright / {board['title']}",
            "tags": ["rackwright"],
            "schemaVersion": 39,
            "time": {"from": "now-24h", "to": "now"},
            "templating": {
                "list": [{"name": "source", "type": "datasource", "query": "prometheus"}]
            },
            "panels": [
                _panel(n, title, *rest) for n, (title, rest) in enumerate(board["panels"].items())
            ],
        }
        for name, board in yaml.safe_load(text).items()
    }


def _panel(number: int, title: str, unit: str, legend: str | None, query: str) -> dict[str, Any]:
    shape = {"legendFormat": legend} if legend else {"instant": True, "format": "table"}
    return {
        "id": number + 1,
        "title": title,
        "type": "timeseries" if legend else "table",
        "datasource": _SOURCE,
        "gridPos": {
            "x": number % 2 * _WIDTH,
            "y": number // 2 * _HEIGHT,
            "w": _WIDTH,
            "h": _HEIGHT,
        },
        "fieldConfig": {"defaults": {"unit": unit}, "overrides": []},
        "targets": [{"refId": "A", "expr": query, **shape}],
    }
