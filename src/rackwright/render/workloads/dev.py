"""A dev machine: one pod with a throw-away root, a lasting home, SSH and a web shell."""

from rackwright.plan.platform.fitting import Fit, home_volume
from rackwright.render.workloads.pods import REGISTRY_SECRET, SCRIPTS, Manifest, Pod, metadata
from rackwright.spec.workloads import DevMachine

TOOLS = "/rackwright-tools"
SSH_PORT, WEB_PORT = 2222, 7681
_BINARIES = {"busybox": "/bin/busybox", "ttyd": "/usr/bin/ttyd", "crane": "/ko-app/crane"}


def dev_machine(name: str, dev: DevMachine, fit: Fit) -> Manifest:
    """Return the dev machine's Deployment, which never runs two pods at once."""
    pod, home = Pod(name, "dev", dev, fit), f"/home/{dev.user}"
    pod.spec["hostname"] = name
    # A Deployment replaces a pod that is still terminating, as on a silent node. Every node has
    # this label with one value, so the new pod finds no place until the old one has ended.
    alone = {"labelSelector": {"matchLabels": dict(pod.labels)}, "topologyKey": "kubernetes.io/os"}
    pod.spec["affinity"]["podAntiAffinity"] = {
        "requiredDuringSchedulingIgnoredDuringExecution": [alone]
    }
    pod.main["command"] = [f"{SCRIPTS}/dev"]
    pod.main["readinessProbe"] = {
        "exec": {"command": ["test", "-e", "/run/rackwright/ready"]},
        "periodSeconds": 3,
    }
    pod.env |= {"HOME": home, "RACKWRIGHT_KEYS": "\n".join(dev.keys)}
    if volume := home_volume(dev, fit.pool):
        pod.claim(volume, home, subPath=f"users/{dev.user}")
    pod.serve_ssh()
    # Static programs, copied in so that any image will do.
    pod.mount("tools", TOOLS, {"emptyDir": {}})
    for tool, path in _BINARIES.items():
        pod.helper(tool, ["cp", path, TOOLS], "tools", securityContext={"runAsUser": 0})
    if fit.profile.saved:
        items = [{"key": ".dockerconfigjson", "path": "config.json"}]
        login = {"secret": {"secretName": REGISTRY_SECRET, "items": items, "optional": True}}
        pod.mount("registry", "/run/rackwright-registry", login)
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": metadata(name, "dev", dev, fit),
        "spec": {
            "replicas": 1,
            "strategy": {"type": "Recreate"},
            "selector": {"matchLabels": pod.labels},
            "template": pod.template(),
        },
    }
