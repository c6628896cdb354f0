"""Keeps the operators and their helpers, which charts would run anywhere, on the services' pool."""

from typing import Any

from rackwright.plan import ClusterPlan
from rackwright.plan.overrides import merged
from rackwright.plan.platform.components import service_placement


def _both(*parts: str) -> tuple[tuple[str, str], ...]:
    return tuple((f"{part}.nodeSelector", f"{part}.tolerations") for part in parts)


_DISCOVERY = _both("node-feature-discovery.master", "node-feature-discovery.gc")
_KEYS = {
    "gpu-operator": (*_both("operator"), *_DISCOVERY),
    "network-operator": (*_both("operator"), *_DISCOVERY),
    "amd-gpu-operator": (
        ("controllerManager.nodeSelector", "controllerManager.manager.tolerations"),
        ("kmm.controller.nodeSelector", "kmm.controller.manager.tolerations"),
        ("kmm.webhookServer.nodeSelector", "kmm.webhookServer.webhookServer.tolerations"),
        *_DISCOVERY,
    ),
    "rook": _both("ceph-csi-operator.controllerManager"),
    "weka-csi": (("controller.nodeSelector", "controllerPluginTolerations"),),
}
"""By component, the values that hold each pod's node selector and its tolerations."""


def placement_values(plan: ClusterPlan, component: str) -> dict[str, Any]:
    """Return the chart's values that put its operator and helpers on the services' pool."""
    place, values = service_placement(plan), dict[str, Any]()
    for paths in _KEYS.get(component, ()):
        for path, field in zip(paths, ("nodeSelector", "tolerations"), strict=True):
            if value := place.get(field):
                for key in reversed(path.split(".")):
                    value = {key: value}
                values = merged(values, value)
    return values
