"""The logs' volume through moves and removal, with the real Pulumi engine, Helm provider, API server
and volume binder. The chart is a STAND-IN that takes Loki's values for its volume, and no pod runs.
"""

import json
import shutil
import subprocess
import sys

import pytest

from rackwright.lab.images.recipes import kubernetes_programs
from rackwright.runners.tools.helm import find_helm

from control_plane import control_plane
from killed_engine import make_project, place
from lab_support import eventually
from simulated_kubelet import daemon, network_of
from support import CONTROL, cluster, fleet, gpus

CHART = {
    "Chart.yaml": "{apiVersion: v2, name: loki, version: 1.0.0}",
    "templates/loki.yaml": """
{{- $disk := .Values.singleBinary.persistence }}
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: loki}
spec:
  selector: {matchLabels: {app: loki}}
  template:
    metadata: {labels: {app: loki}}
    spec:
      containers: [{name: loki, image: "example.com/loki:1"}]
{{- if $disk.storageClass }}
  volumeClaimTemplates:
    - metadata: {name: storage}
      spec:
        accessModes: [ReadWriteOnce]
        storageClassName: {{ $disk.storageClass }}
        resources: {requests: {storage: {{ $disk.size }}}}
{{- else }}
      volumes: [{{ merge (dict "name" "storage") $disk.dataVolumeParameters | toJson }}]
{{- end }}
""",
}
UPDATE = """
import pathlib
from rackwright.project import Project
from rackwright.runners.pulumi import update_stack
update_stack(Project(pathlib.Path("fleet.yaml")), "a", print)
"""
"""For a process of its own, since gRPC's threads would stay in the server's network."""
CONTROLLERS = ",".join(
    f"{name}-controller"
    for name in ("persistentvolume-binder", "statefulset", "garbage-collector", "namespace")
)


@pytest.fixture
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("api")
    words = [
        kubernetes_programs(print) / "kube-controller-manager",
        *(f"--kubeconfig={folder}/super-admin.conf", f"--controllers={CONTROLLERS}"),
        *("--leader-elect=false", "--secure-port=0", "--pvclaimbinder-sync-period=1s"),
    ]
    with (
        control_plane(folder) as running,
        network_of(running.pid),
        daemon(words, folder / "manager.log"),
    ):
        yield running


@pytest.fixture
def update(server, spec, tmp_path, monkeypatch):
    """Locks the spec with these settings, updates the stack and returns what that said."""
    project = make_project(spec, tmp_path, monkeypatch)
    (tmp_path / "__main__.py").write_text("from rackwright.stacks.program import main\nmain()\n")
    place(tmp_path / "loki", CHART)
    find_helm(print)
    project.state("clusters", "a").mkdir(parents=True)
    shutil.copy(server.folder / "super-admin.conf", project.kubeconfig("a"))

    def run(state="on", **platform):
        platform |= {"default": "off", "components": {"loki": {"state": state, "chart": "./loki"}}}
        spec(fleet(cluster({"ctl": CONTROL, "gpu": gpus(1)}, None, platform=platform)))
        project.lock(allow_moves=True)
        done = subprocess.run(
            [sys.executable, "-c", UPDATE],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()

    return run


def get(server, *what):
    return json.loads(server.kubectl("get", *what, "--output=json").stdout)


def phases(server, namespace):
    claims = get(server, "pvc", f"--namespace={namespace}")["items"]
    return {claim["metadata"]["name"]: claim["status"]["phase"] for claim in claims}


def mounted_claim(server):
    pod = get(server, "statefulset", "loki", "--namespace=loki")["spec"]["template"]["spec"]
    volume = next(volume for volume in pod["volumes"] if volume["name"] == "storage")
    return volume["persistentVolumeClaim"]["claimName"]


def test_the_logs_move_leave_the_spec_and_come_back_and_no_claim_is_deleted(server, update):
    update(storage_class="block")
    assert eventually(lambda: "storage-loki-0" in phases(server, "loki"))

    wanted = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1G"}}}
    other = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "other"}}
    assert server.apply([other | {"spec": wanted | {"storageClassName": ""}}]) == ""
    update()
    first = mounted_claim(server)
    assert eventually(lambda: phases(server, "loki")[first] == "Bound")
    assert phases(server, "default") == {"other": "Pending"}
    assert [line for line in update() if "PersistentVolume" in line] == []

    said = update(pool="gpu", monitoring={"size": "200GB"})
    second = mounted_claim(server)
    assert f"left in the cluster: PersistentVolumeClaim loki/{first}, with its data" in said
    assert eventually(lambda: phases(server, "loki")[second] == "Bound")

    said = update("off", pool="gpu")
    assert f"left in the cluster: PersistentVolumeClaim loki/{second}, with its data" in said
    assert not get(server, "statefulsets", "--namespace=loki")["items"]

    update(pool="gpu")
    assert mounted_claim(server) == second
    assert phases(server, "loki") == {"storage-loki-0": "Pending", first: "Bound", second: "Bound"}
