"""The real programs that start and replace pods, on a real API server. Kubelets are simulated.

They are Kubernetes' controller manager and scheduler, JobSet and Kueue, with their webhooks.
"""

import base64
import json
import os
import shutil
import subprocess
from contextlib import ExitStack, contextmanager, suppress

import yaml

from rackwright.agent.kube import ApiError, HttpApi
from rackwright.lab.images.charts import controller
from rackwright.lab.images.recipes import kubernetes_programs
from rackwright.plan.platform.queues import QUEUED

from certificates import self_signed
from control_plane import control_plane
from lab_support import eventually
from simulated_kubelet import network_of

_PORTS = {"jobset": 9443, "kueue": 9444}
_CONTROLLERS = (
    "job,deployment,replicaset,garbagecollector,podgc,taint-eviction-controller,"
    "nodelifecycle,clusterrole-aggregation"
)
_NO_HEARTBEATS = ("--node-monitor-grace-period=2h", "--node-startup-grace-period=2h")
_OWN_ETC = 'mount -t tmpfs tmpfs /etc; mkdir -p /etc/kueue/metrics; cp -r certs /etc/kueue/metrics; exec "$@"'
"""Kueue reads its certificate from a fixed place."""


def _webhooks(name, authority):
    path = controller(name, print) / "config/components/webhook/manifests.yaml"
    for configuration in filter(None, yaml.safe_load_all(path.read_text())):
        configuration["metadata"] = {"name": f"{name}-{configuration['metadata']['name']}"}
        for hook in configuration["webhooks"]:
            url = f"https://127.0.0.1:{_PORTS[name]}{hook['clientConfig']['service']['path']}"
            hook["clientConfig"] = {"url": url, "caBundle": base64.b64encode(authority).decode()}
            if not hook["rules"][0]["apiGroups"][0].startswith(name):
                hook["namespaceSelector"] = {"matchLabels": {QUEUED: "true"}}
        yield configuration


class Cluster:
    def __init__(self, server):
        self.server, self.silent = server, set()
        self.kubeconfig = server.folder / "super-admin.conf"
        (user,) = (own["user"] for own in yaml.safe_load(self.kubeconfig.read_text())["users"])
        parts = (user[f"client-{part}-data"] for part in ("certificate", "key"))
        (login := server.folder / "client.pem").write_bytes(b"".join(map(base64.b64decode, parts)))
        self.api = HttpApi("https://127.0.0.1:6443", server.folder / "pki/ca.crt", login)

    def add_node(self, name, labels, resources):
        own = {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux"} | labels
        status = {"capacity": resources, "allocatable": resources}
        node = {"metadata": {"name": name, "labels": own}, "status": status}
        self.api.request("POST", "/api/v1/nodes", node)
        self.set_silent(name, False)

    def set_silent(self, name, is_silent):
        """As Kubernetes marks such a node, but with a taint that it evicts for without delay."""
        self.silent = self.silent | {name} if is_silent else self.silent - {name}
        ready = {"type": "Ready", "status": "Unknown" if is_silent else "True"}
        ready["lastTransitionTime"] = "2020-01-01T00:00:00Z"
        taints = [{"key": "test/unreachable", "effect": "NoExecute"}] * is_silent
        path = f"/api/v1/nodes/{name}"
        self.api.request("PATCH", f"{path}/status", {"status": {"conditions": [ready]}})
        self.api.request("PATCH", path, {"spec": {"taints": taints}})

    def running(self):
        """Do the kubelets' work once, and return the node of each pod that runs, by its UID."""
        found = {}
        for pod in self.api.items("/api/v1/pods"):
            about, node, phase = (
                pod["metadata"],
                pod["spec"].get("nodeName"),
                pod["status"]["phase"],
            )
            path = f"/api/v1/namespaces/{about['namespace']}/pods/{about['name']}"
            found |= {about["uid"]: node} if phase == "Running" else {}
            if not node or node in self.silent:
                continue
            with suppress(ApiError):
                if "deletionTimestamp" in about:
                    self.api.request("PATCH", f"{path}/status", {"status": {"phase": "Failed"}})
                    self.api.request("DELETE", path, {"gracePeriodSeconds": 0})
                elif phase == "Pending":
                    status = {
                        "phase": "Running",
                        "conditions": [{"type": "Ready", "status": "True"}],
                    }
                    self.api.request("PATCH", f"{path}/status", {"status": status})
        return found


@contextmanager
def job_controllers(folder, kueue_configuration, more=()):
    """`more` names further controllers of the controller manager."""
    certificates = folder / "certs"
    certificates.mkdir()
    authority = self_signed(certificates, "127.0.0.1").read_bytes()
    for ending in ("crt", "key"):
        shutil.copy(certificates / f"server.{ending}", certificates / f"tls.{ending}")
    configurations = {
        "jobset": {"apiVersion": "config.jobset.x-k8s.io/v1alpha1", "kind": "Configuration"},
        "kueue": kueue_configuration | {"featureGates": {"VisibilityOnDemand": False}},
    }
    for name, port in _PORTS.items():
        outside_a_pod = {
            "leaderElection": {"leaderElect": False},
            "internalCertManagement": {"enable": False},
            "webhook": {"port": port, "certDir": str(certificates)},
            "health": {"healthProbeBindAddress": f":{port - 1000}"},
            "metrics": {"bindAddress": "0"},
        }
        (folder / f"{name}.json").write_text(json.dumps(configurations[name] | outside_a_pod))
    own = [[controller(name, print) / name, f"--config={name}.json"] for name in _PORTS]
    programs = kubernetes_programs(print)
    alone = ["--kubeconfig=super-admin.conf", "--leader-elect=false", "--secure-port=0"]
    commands = {
        "manager": [
            programs / "kube-controller-manager",
            *alone,
            f"--controllers={','.join([_CONTROLLERS, *more])}",
            *_NO_HEARTBEATS,
        ],
        "scheduler": [programs / "kube-scheduler", *alone],
        "jobset": own[0],
        "kueue": ["unshare", "--mount", "sh", "-ec", _OWN_ETC, "sh", *own[1]],
    }
    with control_plane(folder) as server, network_of(server.pid), ExitStack() as stack:
        kinds = [f"--filename={controller(n, print)}/config/components/crd/bases" for n in _PORTS]
        assert server.kubectl("create", "--validate=false", *kinds).returncode == 0
        server.await_crds()
        cluster = Cluster(server)
        for hook in (hook for name in _PORTS for hook in _webhooks(name, authority)):
            cluster.api.request("POST", f"/apis/{hook['apiVersion']}/{hook['kind'].lower()}s", hook)
        env = {"PATH": os.environ["PATH"], "HOME": str(folder), "KUBECONFIG": "super-admin.conf"}
        for name, command in commands.items():
            log = stack.enter_context((folder / f"{name}.log").open("w"))
            process = subprocess.Popen(command, cwd=folder, env=env, stdout=log, stderr=log)
            stack.enter_context(process)
            stack.callback(process.kill)
        logs = [folder / f"{name}.log" for name in _PORTS]
        assert eventually(
            lambda: all("Starting workers" in log.read_text() for log in logs), 180
        ), [log.read_text()[-2000:] for log in logs]
        yield cluster
