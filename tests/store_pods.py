"""The stack `central` as real processes: PostgreSQL, Patroni, Redis, JuiceFS, rclone and kube-proxy."""

import json
import os
import subprocess
from contextlib import contextmanager
from unittest import mock

from rackwright.core.waiting import wait_until
from rackwright.lab.go_programs import go_program
from rackwright.lab.images.storage import database_root, rclone, services_root
from rackwright.operations.storage.migration import at_stage
from rackwright.plan.platform.components import CENTRAL_NAMESPACE
from rackwright.plan.storage.file_systems import file_system
from rackwright.project import Project
from rackwright.project.lockfile import write_lock
from rackwright.runners.cluster_api import connect_with
from rackwright.spec.components import SHARED_IMAGES

from simulated_kubelet import GATEWAY, cluster, daemon
from stack_support import declare_fleet
from stores import SECRETS, user
from support import CONTROL, fleet

NAMESPACE = f"api/v1/namespaces/{CENTRAL_NAMESPACE}"
ENVIRONMENT = SECRETS | {"RACKWRIGHT_STORE_PASSWORD": "hidden @:/\"'$x\\ {{ y }}"}
_APPLIED = ("Namespace", "ServiceAccount", "Role", "RoleBinding", "Secret", "ConfigMap", "Service")
_APPLIED += ("PodDisruptionBudget", "StatefulSet")
# In the foreground, since `mount -d` gives up after 10 s on a busy machine.
_MOUNT = (
    "juicefs mount --no-agent --no-usage-report --no-syslog --backup-meta=0 --enable-xattr "
    '--cache-size=0 "$METADATA" /store >/work/log 2>&1 &\n'
    "until mountpoint -q /store; do kill -0 $! || { cat /work/log; exit 1; }; sleep 0.2; done\n"
    "cd /store"
)


def eventually(look, seconds=600):
    """Patient, and sparing of the processors that the servers need."""
    return wait_until(look, timeout=seconds, interval=1.5)


def store_spec(**store):
    objects = {"url": f"http://{GATEWAY}:9000/fleet"}
    settings = {"objects": objects, "encryption": {"key": "key.pem"}, "metadata_memory": "200MB"}
    host = user(pools={"control": CONTROL | {"count": 3}}, platform={"default": "off"})
    return fleet(host, central={"cluster": "a", "store": settings | store})


class StorePods:
    def __init__(self, kubelet, folder):
        self.kubelet, self.project = kubelet, Project(folder)
        self.api = connect_with(kubelet.folder / "super-admin.conf", None, CENTRAL_NAMESPACE)

    def kubectl(self, *words):
        done = self.kubelet.server.kubectl(f"--namespace={CENTRAL_NAMESPACE}", *words)
        assert not done.returncode, done.stderr
        return done.stdout

    def declare(self, text=None, stage=None):
        """Applies the stack's objects. Its jobs are the caller's to run."""
        if stage:
            plan = at_stage(self.project, self.project.lock(), stage)
            write_lock(self.project.lock_path, plan.lock)
        with mock.patch.dict(os.environ, ENVIRONMENT):
            self.stack = declare_fleet(self.project.folder, text or store_spec())["central"]
        objects = [found for kind in _APPLIED for found in self.stack.of_kind(kind).values()]
        objects = [
            o for o in objects if o["metadata"].get("namespace") in (None, CENTRAL_NAMESPACE)
        ]
        complaints = self.kubelet.server.apply(objects, "--force-conflicts")
        assert not complaints, complaints
        self.url = file_system(self.project.plan().clusters["a"], "central").metadata

    def template(self, name):
        key = f"{CENTRAL_NAMESPACE}/central-{name}"
        if ("CronJob", key) in self.stack.resources:
            return self.stack["CronJob", key]["spec"]["jobTemplate"]["spec"]["template"]["spec"]
        kind = "Job" if ("Job", key) in self.stack.resources else "Deployment"
        return self.stack[kind, key]["spec"]["template"]["spec"]

    def job(self, name, *, works=True, env=(), **options):
        pod = self.template(name)
        for step in (*pod.get("initContainers", ()), *pod["containers"]):
            step.setdefault("env", []).extend({"name": k, "value": v} for k, v in dict(env).items())
        worked, said = self.kubelet.run(name, CENTRAL_NAMESPACE, pod, **options)
        assert worked == works, said + self.logs()
        return said

    def start_client(self, script, *, mount=True):
        """A pod with a client's settings, as the backup's first step has them."""
        spec = self.client_pod = self.client_pod or self.template("backup")
        pod = self.kubelet.pod("client", CENTRAL_NAMESPACE, spec)
        step = spec["initContainers"][0]
        env = [*step["env"], {"name": "METADATA", "value": self.url}]
        lines = [_MOUNT, script, "cd /; juicefs umount /store; wait"] if mount else [script]
        pod.start(step | {"command": ["bash", "-ec", "\n".join(lines)], "env": env})
        return pod

    client_pod = None

    def client(self, script, *, works=True, **options):
        pod = self.start_client(script, **options)
        assert (pod.process.wait() == 0) == works, pod.log.read_text()
        return pod.log.read_text()

    def _notes(self, name):
        found = self.kubelet.api(f"{NAMESPACE}/endpoints")["items"]
        notes = (
            e["metadata"].get("annotations", {}) for e in found if e["metadata"]["name"] == name
        )
        return next(notes, {})

    @property
    def members(self):
        return {name: pod for name, pod in self.kubelet.pods.items() if "database" in name}

    @property
    def primary(self):
        return self.members.get(self._notes("central-database").get("leader"))

    def roles(self):
        pods = self.kubelet.api(f"{NAMESPACE}/pods")["items"]
        said = (pod["metadata"].get("annotations", {}).get("status", "{}") for pod in pods)
        return sorted(json.loads(status).get("role", "") for status in said)

    def sql(self, query, database="postgres"):
        return self.primary.execute("psql", "-XAt", "-d", database, "-c", query).stdout.split()

    def await_replicas(self):
        """One that is synchronous, and that Patroni knows to be, and one that could replace it."""

        def replicated():
            if not self._notes("central-database-sync").get("sync_standby"):
                return False
            with self.kubelet.lock:
                states = self.primary and self.sql("SELECT sync_state FROM pg_stat_replication")
            return sorted(states or ()) == ["async", "sync"]

        assert eventually(replicated), self.logs()

    def logs(self):
        return "".join(f"\n== {n}\n{p.log.read_text()[-2500:]}" for n, p in self.members.items())


@contextmanager
def store_pods(folder):
    programs = folder / "programs/usr/bin"
    programs.mkdir(parents=True)
    for program in (go_program("juicefs", print) / "juicefs", rclone(print)):
        subprocess.run(["cp", "--reflink=auto", program, programs], check=True)
    services = [folder / "programs", services_root(print)]
    images = dict.fromkeys(map(SHARED_IMAGES.get, ("juicefs", "rclone", "redis")), services)
    images[SHARED_IMAGES["postgres"]] = [database_root(print)]
    for part in ("project", "cluster", "objects/fleet"):
        (folder / part).mkdir(parents=True)
    key = ["-aes256", "-passout", "env:RACKWRIGHT_STORE_PASSPHRASE", "-out", "project/key.pem"]
    subprocess.run(["openssl", "genrsa", *key], cwd=folder, env=os.environ | SECRETS, check=True)
    login = ",".join(SECRETS[f"RACKWRIGHT_STORE_{part}_KEY"] for part in ("ACCESS", "SECRET"))
    serve = [
        rclone(print),
        "serve",
        "s3",
        folder / "objects",
        f"--addr={GATEWAY}:9000",
        "--config=",
    ]
    with (
        cluster(folder / "cluster", images) as kubelet,
        daemon(serve, folder / "objects.log", env={"RCLONE_AUTH_KEY": f'"{login}"'}),
    ):
        yield StorePods(kubelet, folder / "project")
