"""GPUs and NPUs: each vendor's operator or device plugin."""

import json
from pathlib import Path

from rackwright.agent.vendor import gpu_resources
from rackwright.plan.nodes.gpu_access import TOOLKIT_SETTINGS, owns_nvidia_runtime
from rackwright.plan.platform.amd_driver import builds_amd_driver
from rackwright.plan.platform.components import (
    LABEL,
    SYSTEM_NAMESPACE,
    chart_of,
    from_catalogue,
    pools_of,
    service_placement,
)
from rackwright.plan.platform.profile import ASCEND_DRIVER
from rackwright.render.jinja import fill
from rackwright.render.workloads.pods import literal
from rackwright.spec.vendors.nvidia import settings as nvidia_settings

from ..objects import (
    EVERYWHERE,
    UNPRIVILEGED,
    Declarer,
    Manifest,
    app,
    from_field,
    host_path,
    manifest,
    mount,
    rule,
    with_metadata,
)
from .catalogue import declare_gpu_operator
from .monitoring import NODE_LABEL
from .plugin_xids import xid_variables

_SOCKETS = "/var/lib/kubelet/device-plugins"
_TOOLKIT = "/etc/nvidia-container-runtime"
_EVERY_GPU = "/var/run/nvidia-container-devices/all"
_PLUGIN = "nvidia-device-plugin"
_ASCEND_DRIVER = "/usr/local/Ascend/driver"
DISCOVERY = {"worker": {"tolerations": EVERYWHERE}}


def declare_devices(declarer: Declarer) -> None:
    plan = declarer.plan
    shares = {p: n for p in pools_of(plan, "nvidia") if (n := plan.spec.pools[p].gpu_shares)}
    if (
        plan.spec.platform.device_plugin.enabled
        and pools_of(plan, "nvidia")
        and not plan.spec.adopt
    ):
        _nvidia_plugins(declarer, shares)
    monitoring = declarer.releases.get("monitoring")
    nvidia = _nvidia_operator(declarer, set(shares.values()))
    if from_catalogue(plan, "gpu-operator"):
        declare_gpu_operator(declarer, nvidia)
    else:
        declarer.release("gpu-operator", nvidia, monitoring)
    place = service_placement(plan)
    everywhere = {"webhook": place, "cainjector": place, "startupapicheck": place}
    certificates = declarer.release(
        "cert-manager", {"crds": {"enabled": True}} | place | everywhere, wait=True
    )
    discovery = declarer.releases.get("gpu-operator")  # it defines the rules that AMD's chart has
    declarer.release(
        "amd-gpu-operator", _amd_operator(declarer), certificates, monitoring, discovery
    )
    if declarer.installs("ascend-device-plugin"):
        _ascend_plugin(declarer)
    if pools_of(plan, "huawei") and not plan.spec.adopt:
        for tenant in plan.spec.tenants:
            _ascend_driver_claim(declarer, tenant)


def _time_slicing(shares: int) -> str:
    """Under another name, so that no training job is given a part of a GPU for a whole one."""
    resources = [{"name": gpu_resources()["nvidia"], "replicas": shares}]
    slicing = {"renameByDefault": True, "failRequestsGreaterThanOne": True, "resources": resources}
    return json.dumps({"version": "v1", "sharing": {"timeSlicing": slicing}})


def _nvidia_plugins(declarer: Declarer, shares: dict[str, int]) -> None:
    """Ours and not the operator's, so that a cluster has its GPUs with no chart at all."""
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
        _nvidia_plugin(declarer, f"{_PLUGIN}-{pool}", place, _time_slicing(count))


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
        "volumeMounts": [mount("sockets", _SOCKETS), mount("gpus", _EVERY_GPU)],
    }
    pod: Manifest = place | {
        "priorityClassName": "system-node-critical",
        "tolerations": EVERYWHERE,
        "automountServiceAccountToken": False,
        "initContainers": [_runtime_settings(image)],
        "containers": [container],
        "volumes": [
            host_path("sockets", _SOCKETS),
            host_path("gpus", "/dev/null"),
            host_path("toolkit", _TOOLKIT, "DirectoryOrCreate"),
        ],
    }
    own: Manifest = {"labels": app(name)}
    if config:  # kept on the pod itself, so that a change restarts it
        own["annotations"] = {f"{LABEL}config": config}
        item = {
            "path": "config",
            "fieldRef": {"fieldPath": f"metadata.annotations['{LABEL}config']"},
        }
        pod["volumes"].append({"name": "config", "downwardAPI": {"items": [item]}})
        container["volumeMounts"].append(mount("config", "/etc/plugin"))
        container["env"].append({"name": "CONFIG_FILE", "value": "/etc/plugin/config"})
    spec = {"selector": {"matchLabels": app(name)}, "template": {"metadata": own, "spec": pod}}
    spec["updateStrategy"] = {"rollingUpdate": {"maxUnavailable": "25%"}}  # jobs do not notice
    wanted = manifest("apps/v1", "DaemonSet", name, SYSTEM_NAMESPACE, spec=spec)
    declarer.add(with_metadata(wanted, labels=app(name)), name=name)
    declarer.installed[name] = image


def _runtime_settings(image: str) -> Manifest:
    """A runtime and a plugin that disagree give no pod its GPUs, so both change in one step."""
    script = Path(__file__).with_name("runtime_settings.sh").read_text()
    settings = [f"{key} = {value}" for key, value in TOOLKIT_SETTINGS.items()]
    return {
        "name": "runtime-settings",
        "image": image,
        "command": ["sh", "-c", literal(script), "runtime-settings", "/toolkit", *settings],
        "securityContext": UNPRIVILEGED | {"runAsUser": 0},
        "volumeMounts": [mount("toolkit", "/toolkit")],
    }


def _nvidia_operator(declarer: Declarer, shares: set[int]) -> Manifest:
    spec = declarer.plan.spec
    counters = {"name": "dcgm-counters", "create": True, "data": fill("monitoring/dcgm.csv")}
    monitor = {"enabled": declarer.has("monitoring"), "relabelings": [NODE_LABEL]}
    values: Manifest = {
        "daemonsets": {"tolerations": EVERYWHERE},
        "node-feature-discovery": DISCOVERY,
        "dcgmExporter": {"config": counters, "serviceMonitor": monitor},
    }
    if not spec.adopt:
        # The roles own the driver and containerd's configuration.
        off = ("driver", "toolkit", "cdi", "devicePlugin", "migManager")
        return values | {part: {"enabled": False} for part in off}
    profiles = {"whole": json.dumps({"version": "v1"})}
    profiles |= {f"shared-{count}": _time_slicing(count) for count in sorted(shares)}
    config = {"create": True, "name": "sharing", "default": "whole", "data": profiles}
    values["devicePlugin"] = {"enabled": spec.platform.device_plugin.enabled, "config": config}
    values["devicePlugin"]["env"] = xid_variables(declarer.plan)
    if owns_nvidia_runtime(declarer.plan):
        # With CDI the plugin needs no variable, and the operator's own pods are privileged.
        ignored = {"name": "ACCEPT_NVIDIA_VISIBLE_DEVICES_ENVVAR_WHEN_UNPRIVILEGED"}
        values |= {"cdi": {"enabled": True}, "toolkit": {"env": [ignored | {"value": "false"}]}}
    # Left to itself, it evicts every GPU pod of a node to change the driver.
    values["driver"] = {"upgradePolicy": {"autoUpgrade": False}}
    if "driver" in (stated := nvidia_settings(spec.software)).model_fields_set:
        values["driver"]["version"] = stated.driver
    return values


def _amd_operator(declarer: Declarer) -> Manifest:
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
        "node-feature-discovery": DISCOVERY | {"enabled": not declarer.has("gpu-operator")},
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
    """AMD tags them as the operator. A chart that is packaged from its source has `latest`."""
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


def _ascend_plugin(declarer: Declarer) -> None:
    """The plugin alone: its chart is in no repository, and brings a second scheduler."""
    name, namespace = "ascend-device-plugin", declarer.namespace("ascend-device-plugin")
    rules = [
        rule("", "pods", "get list watch update patch"),
        rule("", "nodes nodes/status", "get patch update"),
        rule("", "nodes/proxy", "get"),
        rule("", "configmaps", "get list watch create update"),
        rule("", "events", "create"),
    ]
    paths = {
        "sockets": _SOCKETS,
        "pods": "/var/lib/kubelet/pod-resources",
        "driver": _ASCEND_DRIVER,
    }
    container = {
        "name": "plugin",
        "image": declarer.tool(name),
        "command": ["bash", "-c", "exec device-plugin -volcanoType=false -logFile=/tmp/plugin.log"],
        "env": [
            from_field("NODE_NAME", "spec.nodeName"),
            from_field("HOST_IP", "status.hostIP"),
            # It then hands a pod the device nodes itself, and Huawei's runtime is not needed.
            {"name": "ASCEND_DOCKER_RUNTIME", "value": "False"},
        ],
        "securityContext": {"privileged": True},
        "volumeMounts": [mount(key, path, readOnly=key == "driver") for key, path in paths.items()],
    }
    vendor = (
        {"workerselector": "dls-worker-node"}
        if declarer.plan.spec.adopt
        else {f"{LABEL}vendor": "huawei"}
    )
    pod = {
        "nodeSelector": vendor,
        "serviceAccountName": name,
        "priorityClassName": "system-node-critical",
        "hostPID": True,
        "containers": [container],
        "volumes": [host_path(key, path) for key, path in paths.items()],
    }
    declarer.pods(name, "DaemonSet", name, pod, declarer.account(name, namespace, rules))


def _ascend_driver_claim(declarer: Declarer, tenant: str) -> None:
    """Pod security forbids a host path, and an NPU is of no use without the host's libraries."""
    name, size = f"{ASCEND_DRIVER}.{tenant}", {"storage": "1G"}
    common = {"accessModes": ["ReadOnlyMany"]}
    npus = {"key": f"{LABEL}vendor", "operator": "In", "values": ["huawei"]}
    volume = common | {
        "capacity": size,
        "persistentVolumeReclaimPolicy": "Retain",
        "mountOptions": ["ro"],
        "claimRef": {"namespace": tenant, "name": ASCEND_DRIVER},
        "local": {"path": _ASCEND_DRIVER},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [npus]}]}},
    }
    made = declarer.add(manifest("v1", "PersistentVolume", name, spec=volume), keep=True)
    claim = common | {"storageClassName": "", "volumeName": name, "resources": {"requests": size}}
    declarer.add(
        manifest("v1", "PersistentVolumeClaim", ASCEND_DRIVER, tenant, spec=claim), made, keep=True
    )
