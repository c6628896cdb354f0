"""A project whose stack the real engine has put on real controllers. The nodes are simulated."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

import yaml
from job_controllers import job_controllers
from simulated_nodes import DRIVER, Nodes

from rackwright.conformance.platform.session import PlatformChecks
from rackwright.lab.images.recipes import kubernetes_programs
from rackwright.lab.workstation import language_host
from rackwright.operations.onboarding.scaffold import write_project
from rackwright.operations.up.stages import SKIPPABLE
from rackwright.plan.nodes.kubernetes import kubernetes_state
from rackwright.plan.platform.queues import QUEUED
from rackwright.project import Project
from rackwright.runners.tools.debian import debian_program
from rackwright.runners.tools.pulumi import ensure_engine

from lab_support import eventually
from support import CONTROL, cluster, fleet, gpus

CONTROLLERS = (
    *("daemonset", "statefulset", "namespace", "serviceaccount", "resourcequota"),
    *("persistentvolume-binder", "pvc-protection", "pv-protection"),
)
KUEUE = {
    "apiVersion": "config.kueue.x-k8s.io/v1beta2",
    "kind": "Configuration",
    "managedJobsNamespaceSelector": {"matchLabels": {QUEUED: "true"}},
    "integrations": {"frameworks": ["batch/job", "jobset.x-k8s.io/jobset"]},
}
ROOM = {"cpu": "200", "memory": "2T", "ephemeral-storage": "2T", "pods": "100"}
CONTROL_NODE, ONE, TWO, THREE = "a-control-001", "a-gpu-001", "a-gpu-002", "a-gpu-003"
CLASSES = "/apis/storage.k8s.io/v1/storageclasses"
TRACES = (
    *(
        f"/api/v1/{kind}"
        for kind in ("namespaces", "persistentvolumes", "persistentvolumeclaims", "pods")
    ),
    *(
        CLASSES,
        "/apis/scheduling.k8s.io/v1/priorityclasses",
        "/apis/kueue.x-k8s.io/v1beta2/clusterqueues",
    ),
)
# STAND-IN for a maker's chart, with one workload of each kind. Helm's record of it is real.
CHART = """
{{- range $kind := list "Deployment" "StatefulSet" "DaemonSet" }}
---
apiVersion: apps/v1
kind: {{ $kind }}
metadata: {name: {{ lower $kind }}}
spec:
  {{ if ne $kind "DaemonSet" }}replicas: {{ if eq $kind "Deployment" }}2{{ else }}1{{ end }}{{ end }}
  selector: {matchLabels: {app: {{ lower $kind }}}}
  template:
    metadata: {labels: {app: {{ lower $kind }}}}
    spec:
      containers: [{name: main, image: "chart.invalid/main:1"}]
      {{ if eq $kind "StatefulSet" }}nodeSelector: {kubernetes.io/hostname: a-gpu-003}{{ end }}
{{- end }}
"""


def design():
    """Its addresses are for documentation, and the network that it runs in has no route out."""
    volumes = {name: {"storage": name, "size": "1GB"} for name in ("theirs", "nfs", "weka")}
    return cluster(
        {"control": CONTROL, "gpu": gpus(3, cache={})},
        None,
        fabrics={"management": {"existing": {"prefix": "192.0.2.0/24"}}, "oob": "off"},
        tenants={"vision": {"volumes": volumes}, "speech": {}},
        storage={
            "scratch": {"type": "local-nvme", "pool": "gpu", "quotas": False},
            "theirs": {"type": "existing", "storage_class": "theirs", "quotas": True},
            "nfs": {"type": "nfs", "address": "filer.invalid:/export", "quotas": False},
            "weka": {"type": "weka", "address": "b1.invalid/default", "quotas": False},
        },
        platform={
            "default": "off",
            "components": {
                "kueue": "site",
                "jobset": "site",
                "loki": {"chart": "./chart"},
                "gateway": "on",
                "tenant-guard": "on",
                "network-policy": "site",
            },
            "verify": {"timeout": "120s", "ready_timeout": "240s"},
        },
    )


class Site:
    def __init__(self, folder, controllers, nodes):
        self.folder, self.cluster, self.nodes, self.api = (
            folder,
            controllers,
            nodes,
            controllers.api,
        )
        self.project = Project(folder / "fleet.yaml")

    def start(self):
        """As it is after bring-up, with a StorageClass of the site's own."""
        write_project(self.folder, fleet(design()))
        (self.folder / "chart/templates").mkdir(parents=True)
        (self.folder / "chart/Chart.yaml").write_text(
            "{apiVersion: v2, name: loki, version: 1.0.0}"
        )
        (self.folder / "chart/templates/all.yaml").write_text(CHART)
        self.rackwright("recovery", "key", ".")
        plan = self.project.lock().clusters["a"]
        self.project.kubeconfig("a").parent.mkdir(parents=True)
        shutil.copy(self.cluster.kubeconfig, self.project.kubeconfig("a"))
        self.add_nodes(plan)
        for path in ("/export/volumes", "/storage/weka/volumes", "/cache/0/volumes/scratch"):
            (self.nodes.disk(path) / "vision").mkdir(parents=True)
            (self.nodes.disk(path) / "vision/model").write_text("a tenant's")
        self.add_class("theirs", reclaimPolicy="Delete")

    def add_nodes(self, plan):
        for node in plan.nodes:
            state = kubernetes_state(plan, node)
            offered = {name: str(count) for name, count in state.resources.items()}
            self.cluster.add_node(node.name, state.labels, ROOM | offered)

    def add_class(self, name, **fields):
        self.api.request(
            "POST", CLASSES, {"metadata": {"name": name}, "provisioner": DRIVER} | fields
        )

    def run(self, *words, expect=0):
        env = {k: v for k, v in os.environ.items() if not k.startswith("PULUMI_")}
        programs = (language_host(self.folder.parent / "bin"), kubernetes_programs(print))
        env["PATH"] = os.pathsep.join([env["PATH"], *map(str, programs)])
        env["PULUMI_HOME"] = str(self.folder.parent / "pulumi-home")
        done = subprocess.run(
            [sys.executable, "-m", *map(str, words)],
            cwd=self.folder,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=1500,
            check=False,
        )
        assert done.returncode == expect, done.stdout[-4000:] + done.stderr[-4000:]
        return done

    def rackwright(self, *words, expect=0):
        return self.run("rackwright", *words, expect=expect)

    def up(self, expect=0):
        """Update the stack, and wait for the platform."""
        others = ",".join(stage for stage in SKIPPABLE if stage not in ("pulumi", "platform"))
        done = self.rackwright("up", ".", "--json", "--yes", f"--skip={others}", expect=expect)
        self.shown = done.stderr
        return {stage["stage"]: stage for stage in json.loads(done.stdout)["stages"]}

    @contextmanager
    def edited(self, change):
        """`change` is given the cluster's section of the spec."""
        spec, lock = self.project.spec_path, self.project.lock_path
        before, tree = (spec.read_text(), lock.read_text()), yaml.safe_load(spec.read_text())
        change(tree["clusters"]["a"])
        spec.write_text(yaml.safe_dump(tree, sort_keys=False))
        try:
            self.project.lock(allow_moves=True)
            yield
        finally:
            spec.write_text(before[0])
            lock.write_text(before[1])

    def impatient(self, timeout="20s", **more):
        return self.edited(lambda own: own["platform"]["verify"].update(timeout=timeout, **more))

    def checks(self):
        return PlatformChecks(self.project, self.project.plan().clusters["a"])

    def check(self, check, name):
        return self.checks().run(f"platform-{check}", name)

    def until(self, name, test):
        """Return a component's findings, once they pass the test. Controllers take a moment."""
        found = []

        def look():
            found[:] = self.check("pods", name)
            return test(found)

        assert eventually(look, 120), found
        return found

    def kubectl(self, *words):
        done = self.cluster.server.kubectl(*words)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def set_dead(self, name, is_dead=True):
        self.nodes.set_dead(name, is_dead)

        def has_taint():
            return "unreachable" in str(self.api.request("GET", f"/api/v1/nodes/{name}")["spec"])

        assert eventually(lambda: has_taint() == is_dead, 120)

    def traces(self):
        """Every object of a test's that is in the cluster."""
        listed = (
            " ".join(map(str, r.values())) for path in TRACES for r in self.nodes.lister.rows(path)
        )
        return [line for line in listed if "rackwright-verify-" in line]

    def heal(self):
        self.nodes.faults.clear()
        self.nodes.read_only, self.nodes.provisions, self.nodes.deletes = False, True, True
        for name in list(self.nodes.dead):
            self.set_dead(name, False)
        checks = self.checks()
        assert eventually(lambda: not checks.read_components(), 180), checks.read_components()
        assert eventually(lambda: not self.traces(), 180), self.traces()


@contextmanager
def simulated_cluster(folder):
    debian_program("busybox", "busybox-static", print)  # now, while there is a route out
    (folder / "api").mkdir()
    with (
        job_controllers(folder / "api", KUEUE, CONTROLLERS) as controllers,
        Nodes(controllers, folder / "nodes").tending() as nodes,
    ):
        yield Site(folder / "project", controllers, nodes)


@contextmanager
def platform_site(folder):
    ensure_engine(print)
    with simulated_cluster(folder) as site:
        site.start()
        site.stages = site.up()
        yield site
