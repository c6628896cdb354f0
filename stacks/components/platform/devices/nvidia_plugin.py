"""NVIDIA's device plugin, in a cluster that Rackwright builds."""

import json
from pathlib import Path

from rackwright.agent.vendor import gpu_resources
from rackwright.plan import ClusterPlan
from rackwright.plan.nodes.gpu_access import TOOLKIT_SETTINGS
from rackwright.plan.platform.components import (
    LABEL,
    SYSTEM_NAMESPACE,
    pools_of,
)
from rackwright.render.workloads.pods import literal

from ...objects import (
    EVERYWHERE,
    UNPRIVILEGED,
    Declarer,
    Manifest,
    app,
    host_path,
    manifest,
    mount,
    with_metadata,
)
from .discovery import PLUGIN_SOCKETS
from .plugin_xids import xid_variables

_TOOLKIT = "/etc/nvidia-container-runtime"
_EVERY_GPU = "/var/run/nvidia-container-devices/all"
_PLUGIN = "nvidia-device-plugin"


def declare_nvidia_plugins(declarer: Declarer) -> None:
    """Declare the plugin without the operator, so that a cluster has its GPUs with no chart."""
    plan = declarer.plan
    if plan.spec.adopt or not (
        plan.spec.platform.device_plugin.enabled and pools_of(plan, "nvidia")
    ):
        return
    shares = gpu_shares(plan)
    whole: Manifest = {"nodeSelector": {f"{LABEL}vendor": "nvidia"}}
    if shares:
        others = {"key": f"{LABEL}pool", "operator": "NotIn", "values": list(shares)}
        terms = {"nodeSelectorTerms": [{"matchExpressions": [others]}]}
        whole["affinity"] = {
            "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}
        }
    _nvidia_plugin(declarer, _PLUGIN, whole, None)
    for pool, count in shares.items():
        place = {"nodeSelector": {f"{LABEL}pool": pool}}
        _nvidia_plugin(declarer, f"{_PLUGIN}-{pool}", place, time_slicing(count))


def gpu_shares(plan: ClusterPlan) -> dict[str, int]:
    """Map each pool that shares its GPUs to the number of shares in one GPU."""
    return {p: n for p in pools_of(plan, "nvidia") if (n := plan.spec.pools[p].gpu_shares)}


def time_slicing(shares: int) -> str:
    """Return the plugin's configuration for shared GPUs.

    The shares have another resource name, so that no training job is given one for a whole GPU.
    """
    resources = [{"name": gpu_resources()["nvidia"], "replicas": shares}]
    slicing = {"renameByDefault": True, "failRequestsGreaterThanOne": True, "resources": resources}
    return json.dumps({"version": "v1", "sharing": {"timeSlicing": slicing}})


def _nvidia_plugin(declarer: Declarer, name: str, place: Manifest, config: str | None) -> None:
    image = declarer.plan.spec.platform.device_plugin.image
    container: Manifest = {
        "name": "plugin",
        "image": image,
        "env": [
            {"name": "DEVICE_LIST_STRATEGY", "value": "volume-mounts"},
            *xid_variables(declarer.plan),
        ],
        "securityContext": UNPRIVILEGED,
        # It is given its own GPUs as it gives others theirs, and so needs no privilege.
        "volumeMounts": [mount("sockets", PLUGIN_SOCKETS), mount("gpus", _EVERY_GPU)],
    }
    pod: Manifest = place | {
        "priorityClassName": "system-node-critical",
        "tolerations": EVERYWHERE,
        "automountServiceAccountToken": False,
        "initContainers": [_runtime_settings(image)],
        "containers": [container],
        "volumes": [
            host_path("sockets", PLUGIN_SOCKETS),
            host_path("gpus", "/dev/null"),
            host_path("toolkit", _TOOLKIT, "DirectoryOrCreate"),
        ],
    }
    pod_metadata: Manifest = {"labels": app(name)}
    if config:  # kept on the pod itself, so that a change restarts it
        pod_metadata["annotations"] = {f"{LABEL}config": config}
        item = {
            "path": "config",
            "fieldRef": {"fieldPath": f"metadata.annotations['{LABEL}config']"},
        }
        pod["volumes"].append({"name": "config", "downwardAPI": {"items": [item]}})
        container["volumeMounts"].append(mount("config", "/etc/plugin"))
        container["env"].append({"name": "CONFIG_FILE", "value": "/etc/plugin/config"})
    spec = {
        "selector": {"matchLabels": app(name)},
        "template": {"metadata": pod_metadata, "spec": pod},
    }
    spec["updateStrategy"] = {"rollingUpdate": {"maxUnavailable": "25%"}}  # jobs do not notice
    wanted = manifest("apps/v1", "DaemonSet", name, SYSTEM_NAMESPACE, spec=spec)
    declarer.add(with_metadata(wanted, labels=app(name)), name=name)
    declarer.installed[name] = image


def _runtime_settings(image: str) -> Manifest:
    """Return the init container that configures NVIDIA's runtime to match the plugin.

    A runtime and a plugin that disagree give no pod its GPUs, so both change in one step.
    """
    script = Path(__file__).with_name("runtime_settings.sh").read_text()
    settings = [f"{key} = {value}" for key, value in TOOLKIT_SETTINGS.items()]
    return {
        "name": "runtime-settings",
        "image": image,
        "command": ["sh", "-c", literal(script), "runtime-settings", "/toolkit", *settings],
        "securityContext": UNPRIVILEGED | {"runAsUser": 0},
        "volumeMounts": [mount("toolkit", "/toolkit")],
    }
