"""Huawei's device plugin, and the claims that give pods the host's driver libraries."""

from rackwright.plan.platform.components import (
    LABEL,
    pools_of,
)
from rackwright.plan.platform.profile import ASCEND_DRIVER

from ...objects import (
    Declarer,
    from_field,
    host_path,
    manifest,
    mount,
    rule,
)
from .discovery import PLUGIN_SOCKETS

_ASCEND_DRIVER = "/usr/local/Ascend/driver"


def declare(declarer: Declarer) -> None:
    """Declare the plugin alone: its chart is in no repository, and brings a second scheduler."""
    if not declarer.installs("ascend-device-plugin"):
        return
    name, namespace = "ascend-device-plugin", declarer.namespace("ascend-device-plugin")
    rules = [
        rule("", "pods", "get list watch update patch"),
        rule("", "nodes nodes/status", "get patch update"),
        rule("", "nodes/proxy", "get"),
        rule("", "configmaps", "get list watch create update"),
        rule("", "events", "create"),
    ]
    paths = {
        "sockets": PLUGIN_SOCKETS,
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


def declare_driver_claims(declarer: Declarer) -> None:
    """Give each tenant a claim of the driver's folder, whoever runs the plugin."""
    plan = declarer.plan
    if pools_of(plan, "huawei") and not plan.spec.adopt:
        for tenant in plan.spec.tenants:
            _driver_claim(declarer, tenant)


def _driver_claim(declarer: Declarer, tenant: str) -> None:
    """Declare a tenant's read-only claim of the host's driver libraries.

    Pod security forbids a host path, and an NPU is of no use without them.
    """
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
    declared = declarer.add(manifest("v1", "PersistentVolume", name, spec=volume), keep=True)
    claim = common | {"storageClassName": "", "volumeName": name, "resources": {"requests": size}}
    declarer.add(
        manifest("v1", "PersistentVolumeClaim", ASCEND_DRIVER, tenant, spec=claim),
        declared,
        keep=True,
    )
