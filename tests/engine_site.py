"""A user's project, with the real Pulumi engine, a real API server and a control node's sshd."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

from rackwright.core import assets
from rackwright.lab.images.recipes import kubernetes_programs
from rackwright.lab.workstation import language_host
from rackwright.operations.onboarding.scaffold import write_project
from rackwright.operations.up.stages import SKIPPABLE
from rackwright.project import Project
from rackwright.runners.native import native_environment
from rackwright.runners.tools.pulumi import ensure_engine

from control_plane import control_plane
from ssh_machines import Machine, Network
from support import cluster, fleet

CONTROL = "192.0.2.2"
ONLY_THE_STACK = "--skip=" + ",".join(s for s in SKIPPABLE if s not in ("pulumi", "backup"))
# SIMULATED: the real one needs containerd. The lab's control nodes run it.
ETCD_TOOL = "#!/bin/sh\ncd /srv && tar czf made.tar.gz pki/ca.key && echo /srv/made.tar.gz\n"


class EngineSite:
    def __init__(self, folder, server, network, control):
        self.folder, self.server, self.network, self.control = folder, server, network, control
        self.path = [language_host(folder.parent / "bin"), kubernetes_programs(print)]
        self.key = folder.parent / "recovery.key"

    def start(self, *, adopted=False, **sections):
        """As it is after bring-up."""
        node = {"name": "control", "address": CONTROL}
        built = cluster(
            {"control": {"server": "cpu-80", "role": "control-plane", "nodes": [node]}},
            None,
            fabrics={"management": {"existing": {"prefix": "192.0.2.0/24"}}, "oob": "off"},
            access=self.network.access,
        )
        theirs = cluster({"cpu": {"server": "cpu-80", "count": 1}}, None, adopt={"kubeconfig": "k"})
        design = (theirs if adopted else built) | {"platform": {"default": "off"}} | sections
        write_project(self.folder, fleet(design))
        self.key.write_text(self.rackwright("recovery", "key", ".").stdout)
        project = Project(self.folder)
        kubeconfig = project.kubeconfig_of(project.lock().clusters["a"])
        kubeconfig.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(self.server.folder / "super-admin.conf", kubeconfig)

    def program(self, before="", after=""):
        """The user's own lines around those that `init` wrote."""
        text = assets.locate("templates/project/program.py.txt").read_text()
        text = text.replace("\nstack = ", f"\nimport pulumi_kubernetes as k8s\n{before}\nstack = ")
        ours = "ours = pulumi.ResourceOptions(provider=stack.provider)\n"
        (self.folder / "stacks/__main__.py").write_text(text + ours + after)

    def _run(self, words, env, expect):
        env = {k: v for k, v in os.environ.items() if not k.startswith("PULUMI_")} | env
        env["PATH"] = os.pathsep.join([env["PATH"], *map(str, self.path)])
        done = subprocess.run(
            self.network.inside(*words),
            cwd=self.folder,
            env=env | {"PULUMI_HOME": str(self.folder.parent / "pulumi-home")},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
            check=False,
        )
        assert bool(done.returncode) == bool(expect), done.stdout[-3000:] + done.stderr[-3000:]
        return done

    def rackwright(self, *words, expect=0):
        return self._run([sys.executable, "-m", "rackwright", *words], {}, expect)

    def pulumi(self, *words, expect=0):
        env = native_environment(Project(self.folder), None)
        return self._run(["pulumi", *words], env, expect)

    def up(self, *options, expect=0):
        done = self.rackwright("up", ".", "--json", ONLY_THE_STACK, *options, expect=expect)
        self.shown = done.stderr
        return {stage["stage"]: stage for stage in json.loads(done.stdout)["stages"]}

    def get(self, kind, name):
        found = self.server.kubectl("get", kind, name, "--output=json", "--ignore-not-found")
        assert found.returncode == 0, found.stderr
        return json.loads(found.stdout or "null")


@contextmanager
def engine_site(folder, monkeypatch):
    ensure_engine(print)
    (folder / "api").mkdir()
    with (
        control_plane(folder / "api") as server,
        Network(folder / "network", monkeypatch, server.pid) as network,
        network.trust(Machine(network, "control", CONTROL)).running() as control,
    ):
        control.program("rackwright-etcd", ETCD_TOOL)
        (control.root / "srv/pki").symlink_to(folder / "api/pki")
        yield EngineSite(folder / "project", server, network, control)
