"""AMD's GPU operator."""

from rackwright.plan.platform.amd_driver import builds_amd_driver
from rackwright.plan.platform.components import (
    chart_of,
)

from ...objects import (
    EVERYWHERE,
    Declarer,
    Manifest,
)
from .discovery import DISCOVERY_VALUES


def declare(declarer: Declarer) -> None:
    """Declare the operator's release, with its device plugin and its metrics exporter."""
    declarer.release("amd-gpu-operator", _values(declarer))


def _values(declarer: Declarer) -> Manifest:
    builds = builds_amd_driver(declarer.plan)
    devices: Manifest = {
        "driver": {"enable": builds},
        "commonConfig": {"utilsContainer": {"image": declarer.tool("amd-operator-utils")}},
        "devicePlugin": {
            "devicePluginImage": declarer.tool("amd-device-plugin"),
            "devicePluginTolerations": EVERYWHERE,
            "enableNodeLabeller": False,
            "nodeLabellerImage": "",
        },
        "metricsExporter": {
            "image": declarer.tool("amd-metrics-exporter"),
            "tolerations": EVERYWHERE,
            "prometheus": {"serviceMonitor": {"enable": declarer.has("monitoring")}},
        },
    }
    return {
        "node-feature-discovery": DISCOVERY_VALUES | {"enabled": not declarer.has("gpu-operator")},
        "kmm": {
            "enabled": builds,
            "watch": builds,
            **(_module_images(declarer) if builds else {}),
        },
        "remediation": {"enabled": False, "installCRDs": False},
        "crds": {"defaultCR": {"upgrade": True}},
        "deviceConfig": {"spec": devices},
    }


def _module_images(declarer: Declarer) -> Manifest:
    """Return the kernel module manager's images, which AMD tags as it does the operator.

    A chart that is packaged from its source would have `latest`.
    """
    tag = chart_of(declarer.plan, "amd-gpu-operator").version
    home, image = "docker.io/rocm/kernel-module-management", {"image": {"tag": tag}}
    helpers = {
        "relatedImageSign": f"{home}-signimage:{tag}",
        "relatedImageWorker": f"{home}-worker:{tag}",
    }
    return {
        "controller": {"manager": {**image, "env": helpers}},
        "webhookServer": {"webhookServer": image},
    }
