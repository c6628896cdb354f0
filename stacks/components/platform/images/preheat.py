"""Images that are pulled ahead of need."""

from rackwright.plan.platform.components import LABEL

from ...objects import UNPRIVILEGED, Declarer, mount


def declare(declarer: Declarer) -> None:
    """Have each image sleep on every GPU node, which also keeps the kubelet from collecting it."""
    if not declarer.installs("preheat"):
        return
    declarer.namespace("preheat")
    small = {
        "resources": {"requests": {"cpu": "1m", "memory": "4M"}},
        "securityContext": UNPRIVILEGED,
        "env": [{"name": "NVIDIA_VISIBLE_DEVICES", "value": "void"}],
        "volumeMounts": [mount("tools", "/rackwright-tools")],
    }
    copy = ["cp", "/bin/busybox", "/rackwright-tools"]
    sleep = ["/rackwright-tools/busybox", "sleep", "2147483647"]
    images = enumerate(declarer.plan.spec.platform.images.preheat)
    pod = {
        "initContainers": [
            small | {"name": "tools", "image": declarer.tool("busybox"), "command": copy}
        ],
        "containers": [
            small | {"name": f"image-{n}", "image": i, "command": sleep} for n, i in images
        ],
        "volumes": [{"name": "tools", "emptyDir": {}}],
        "terminationGracePeriodSeconds": 1,
    }
    if not declarer.plan.spec.adopt:
        gpus = {"matchExpressions": [{"key": f"{LABEL}accelerator", "operator": "Exists"}]}
        required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [gpus]}}
        pod["affinity"] = {"nodeAffinity": required}
    declarer.pods("preheat", "DaemonSet", "preheat", pod)
