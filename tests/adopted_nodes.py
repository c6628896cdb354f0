"""Runs the health pods of an adopted cluster as their manifests say, with real tokens.

SIMULATED: the kubelet is a chroot with the pod's volumes and this machine's /usr, and a node is a
folder with a kernel log, an RDMA port's state and an nvidia-smi that prints a healthy report.
"""

import json
import os
import shlex
import signal
import subprocess
from contextlib import contextmanager

from node_states import states

from rackwright.core.files import write_atomic

from node_facts import healthy

ACCOUNT = "var/run/secrets/kubernetes.io/serviceaccount"
_SMI = "home/kubernetes/bin/nvidia/bin/nvidia-smi"


def _system(root):
    """Return the mounts that give a root this machine's programs."""
    for link in ("bin", "sbin", "lib", "lib64"):
        (root / link).parent.mkdir(parents=True, exist_ok=True)
        if not (root / link).is_symlink():
            (root / link).symlink_to(f"usr/{link}")
    (root / "dev").mkdir(exist_ok=True)
    (root / "dev/null").touch()
    return {root / "usr": "/usr", root / "proc": "/proc", root / "dev/null": "/dev/null"}


class Machine:
    def __init__(self, root):
        self.root, said = root, healthy(states()["cloud"])["commands"]
        for name in ("nvidia-smi", "nvlink"):
            write_atomic(root / name, said[name]["out"])
        script = '#!/bin/sh\nif [ "$1" = nvlink ]; then cat /nvlink; else cat /nvidia-smi; fi\n'
        write_atomic(root / _SMI, script, 0o755)
        write_atomic(root / "dev/kmsg", "")
        self.set_port("4: ACTIVE")
        write_atomic(root / "sys/devices/nic/ports/1/rate", "400 Gb/sec (4X NDR)\n")
        (root / "sys/class/infiniband").mkdir(parents=True)
        (root / "sys/class/infiniband/mlx5_0").symlink_to("/sys/devices/nic")

    def set_port(self, state):
        write_atomic(self.root / "sys/devices/nic/ports/1/state", f"{state}\n")

    def log(self, number, text):
        with open("/proc/uptime") as uptime, (self.root / "dev/kmsg").open("a") as log:
            log.write(f"3,{number},{float(uptime.read().split()[0]) * 1e6:.0f},-;{text}\n")


def token_of(server, stack, kind, name, node):
    """Make one of the workload's pods on the node, and return the token that a kubelet would."""
    template = stack[kind, f"rackwright-system/{name}"]["spec"]["template"]
    about = {"name": f"{name}-{node}", "namespace": "rackwright-system"}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": about}
    assert server.apply([pod | {"spec": template["spec"] | {"nodeName": node}}]) == ""
    made = server.kubectl(
        *("-nrackwright-system", "create", "token", template["spec"]["serviceAccountName"]),
        *("--bound-object-kind=Pod", f"--bound-object-name={about['name']}"),
    )
    assert made.returncode == 0, made.stderr
    return made.stdout.strip()


@contextmanager
def running_pod(server, stack, kind, name, node, root, machine=None, address="127.0.0.1"):
    spec = stack[kind, f"rackwright-system/{name}"]["spec"]["template"]["spec"]
    (container,), volumes = spec["containers"], {own["name"]: own for own in spec["volumes"]}
    mounts = _system(root) | {root / "dev/urandom": "/dev/urandom"}
    (root / "dev/urandom").touch()
    for mount in container["volumeMounts"]:
        volume, inside = volumes[mount["name"]], root / mount["mountPath"][1:]
        if own := volume.get("configMap"):
            data = stack["ConfigMap", f"rackwright-system/{own['name']}"]["data"]
            for item in own["items"]:
                write_atomic(inside / item["path"], data[item["key"]])
        elif own := volume.get("secret"):
            data = stack["Secret", f"rackwright-system/{own['secretName']}"]["stringData"]
            for key, text in data.items():
                write_atomic(inside / key, text)
        else:
            (outside := machine.root / volume["hostPath"]["path"][1:]).mkdir(
                parents=True, exist_ok=True
            )
            mounts[inside] = outside
    write_atomic(root / ACCOUNT / "token", token_of(server, stack, kind, name, node))
    write_atomic(root / ACCOUNT / "ca.crt", (server.folder / "pki/ca.crt").read_text())
    mounts = (_system(machine.root) if machine else {}) | mounts
    for inside in (inside for inside in mounts if not inside.exists()):
        inside.mkdir()
    steps = [shlex.join(["mount", "--rbind", str(b), str(a)]) for a, b in mounts.items()]
    fields = {"spec.nodeName": node, "status.podIP": address}
    env = {
        e["name"]: fields[e["valueFrom"]["fieldRef"]["fieldPath"]] for e in container.get("env", ())
    }
    env |= {"KUBERNETES_SERVICE_HOST": "192.0.2.1", "KUBERNETES_SERVICE_PORT": "6443"}
    inner = [
        "chroot",
        str(root),
        "env",
        f"--chdir={container['workingDir']}",
        *container["command"],
    ]
    script = "; ".join([*steps, f"exec {shlex.join(inner)}"])
    with (
        (root / "log").open("w") as log,
        subprocess.Popen(
            ["unshare", "--mount", "sh", "-ec", script],
            env=env | {"PATH": "/usr/sbin:/usr/bin"},
            stdout=log,
            stderr=log,
        ) as process,
    ):
        try:
            yield root / "log"
        finally:
            os.kill(process.pid, signal.SIGKILL)


def conditions(cluster, node):
    found = cluster.api.request("GET", f"/api/v1/nodes/{node}")["status"]["conditions"]
    return {own["type"]: own for own in found}


def fence_of(cluster, node):
    notes = cluster.api.request("GET", f"/api/v1/nodes/{node}")["metadata"].get("annotations", {})
    return json.loads(notes.get("rackwright.io/fenced", "null"))
