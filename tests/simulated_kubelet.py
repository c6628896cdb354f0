"""A simulated kubelet, which runs declared pods as real processes beside a real control plane.

Each pod has its image's files, its volumes, its user, and a network namespace behind a veth. The
controllers for StatefulSets, disruption budgets and endpoints are real, and so is kube-proxy.
"""

import base64
import ctypes
import itertools
import json
import os
import re
import shlex
import ssl
import subprocess
import threading
import urllib.error
import urllib.request
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import yaml

from rackwright.lab.images.recipes import kubernetes_programs
from rackwright.runners.tools.debian import debian_program

from control_plane import control_plane

GATEWAY = "192.0.2.1"
ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"
CONTROLLERS = "statefulset,disruption,endpoint,endpointslicemirroring"
PATH = "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
SANDBOX = ("unshare", "--mount", "--pid", "--fork", "--kill-child")


def sh(script):
    subprocess.run(["sh", "-ec", script], check=True)


@contextmanager
def network_of(pid):
    """This thread, and whatever it starts."""

    def enter(namespace):
        assert ctypes.CDLL(None).setns(namespace.fileno(), 0) == 0

    with Path("/proc/thread-self/ns/net").open() as own, Path(f"/proc/{pid}/ns/net").open() as new:
        enter(new)
        try:
            yield
        finally:
            enter(own)


@contextmanager
def daemon(words, log, **options):
    with (
        log.open("w") as out,
        subprocess.Popen(words, stdout=out, stderr=out, **options) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


class Pod:
    def __init__(self, kubelet, name, namespace, spec):
        number = next(kubelet.numbers)
        self.kubelet, self.name, self.namespace, self.spec = kubelet, name, namespace, spec
        self.ip, self.link = f"192.0.2.{number}", f"pod{number}"
        self.folder = kubelet.folder / "pods" / f"{name}-{number}"
        self.folder.mkdir(parents=True)
        self.log, self.process, self.held = self.folder / "log", None, False
        self._pause = subprocess.Popen(
            ["unshare", "--net", "sh", "-c", "echo; cat"], stdin=-1, stdout=-1
        )
        self._pause.stdout.readline()
        self._enter = ["nsenter", f"--target={self._pause.pid}", "--net"]
        inside = (
            f"ip link set lo up; ip address add {self.ip}/32 dev eth0; ip link set eth0 up; "
            f"ip route add default via {GATEWAY} dev eth0 onlink"
        )
        sh(
            f"ip link add {self.link} type veth peer eth0 netns {self._pause.pid}; "
            f"ip link set {self.link} up; ip route add {self.ip} dev {self.link}; "
            f"{shlex.join([*self._enter, 'sh', '-ec', inside])}"
        )
        self.volumes = {own["name"]: self._volume(own) for own in spec.get("volumes", ())}
        self.project()

    def _get(self, kind, name):
        found = self.kubelet.api(f"api/v1/namespaces/{self.namespace}/{kind}/{name}").get(
            "data", {}
        )
        return {
            k: base64.b64decode(v).decode() if kind == "secrets" else v for k, v in found.items()
        }

    def _volume(self, volume):
        """Claims and host paths outlive the pod."""
        lasting = volume.get("persistentVolumeClaim", {}).get("claimName")
        lasting = lasting or volume.get("hostPath", {}).get("path", "").rpartition("/")[2]
        folder = self.kubelet.disk(lasting) if lasting else self.folder / volume["name"]
        folder.mkdir(parents=True, exist_ok=True)
        os.chown(folder, 0, self.spec.get("securityContext", {}).get("fsGroup", 0))
        folder.chmod(0o2775)
        return folder

    def project(self):
        """Brings the files of Secrets and ConfigMaps up to date."""
        for volume in self.spec.get("volumes", ()):
            source, files = volume.get("secret") or volume.get("configMap") or {}, {}
            if source:
                kind = "secrets" if "secret" in volume else "configmaps"
                files = self._get(kind, source.get("secretName") or source["name"])
            for name, text in files.items():
                path = self.volumes[volume["name"]] / name
                path.write_text(text)
                path.chmod(source.get("defaultMode", 0o644))

    def _environment(self, container):
        env = {"PATH": PATH, "KUBERNETES_SERVICE_HOST": GATEWAY, "KUBERNETES_SERVICE_PORT": "6443"}
        for source in container.get("envFrom", ()):
            env |= self._get("secrets", source["secretRef"]["name"])
        fields = {"metadata.name": self.name, "status.podIP": self.ip}
        for entry in container.get("env", ()):
            field = entry.get("valueFrom", {}).get("fieldRef", {}).get("fieldPath")
            text = fields[field] if field else entry.get("value", "")
            env[entry["name"]] = re.sub(
                r"\$\$|\$\((\w+)\)", lambda m: env[m[1]] if m[1] else "$", text
            )
        return env

    def start(self, container):
        top = self.folder / f"root-{next(self.kubelet.runs)}"
        mounts = {m["mountPath"]: self.volumes[m["name"]] for m in container["volumeMounts"]}
        if account := self.spec.get("serviceAccountName"):
            mounts[ACCOUNT.replace("/var", "")] = self.kubelet.account(self.namespace, account)
        layers = ":".join(map(str, self.kubelet.images[container["image"]]))
        user = self.spec.get("securityContext", {})
        self._as = f"--userspec={user.get('runAsUser', 0)}:{user.get('runAsGroup', 0)}"
        script = [
            f"mkdir {top}; mount -t tmpfs none {top}; cd {top}; mkdir upper work root",
            f"mount -t overlay -o lowerdir={layers},upperdir=upper,workdir=work none root; cd root",
            "mkdir -p dev proc; mount --rbind /dev dev; mount -t proc none proc",
            "mount -t tmpfs none dev/shm; chmod 1777 tmp",
            *(f"mkdir -p .{at}; mount --bind {source} .{at}" for at, source in mounts.items()),
            f'exec chroot {self._as} . "$@"',
        ]
        self._env = self._environment(container)
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [
                    *self._enter,
                    *SANDBOX,
                    "sh",
                    "-ec",
                    "\n".join(script),
                    "-",
                    *container["command"],
                ],
                env=self._env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        return self.process

    @property
    def _first(self):
        """The container's process 1."""
        pid = self.process.pid
        return int(Path(f"/proc/{pid}/task/{pid}/children").read_text())

    def execute(self, *words):
        enter = [
            "nsenter",
            f"--target={self._first}",
            "--net",
            "--mount",
            "--pid",
            "--root",
            "--wd",
        ]
        return subprocess.run(
            [*enter, "chroot", self._as, "/", *words],
            env=self._env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )

    def stop(self, signal=9):
        with suppress(AttributeError, OSError, ValueError):
            os.kill(self._first, signal)
            self.process.wait()

    def remove(self):
        self.stop()
        if self.process:
            self.process.kill()
            self.process.wait()
        self._pause.communicate()


class Kubelet:
    def __init__(self, server, images):
        """`images` has each image's layers, the top one first."""
        self.server, self.folder, self.images = server, server.folder, images
        self.numbers, self.runs, self.pods = itertools.count(10), itertools.count(), {}
        self.started, self.lock, self._others = [], threading.RLock(), []
        login = yaml.safe_load((self.folder / "super-admin.conf").read_text())["users"][0]["user"]
        (self.folder / "admin.pem").write_bytes(b"".join(map(base64.b64decode, login.values())))
        self._tls = ssl.create_default_context(cafile=self.folder / "pki/ca.crt")
        self._tls.load_cert_chain(self.folder / "admin.pem")

    def api(self, path, method="GET", body=None):
        kind = "merge-patch+json" if method == "PATCH" else "json"
        request = urllib.request.Request(
            *(f"https://127.0.0.1:6443/{path}", body and json.dumps(body).encode()),
            headers={"Content-Type": f"application/{kind}"},
            method=method,
        )
        opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=self._tls)
        )
        with opener.open(request) as answer:
            return json.load(answer)

    def disk(self, name):
        return self.folder / "disks" / name

    def account(self, namespace, name):
        folder = self.folder / "accounts" / name
        if not folder.exists():
            folder.mkdir(parents=True)
            path = f"api/v1/namespaces/{namespace}/serviceaccounts/{name}/token"
            token = self.api(path, "POST", {"spec": {"expirationSeconds": 86400}})
            (folder / "token").write_text(token["status"]["token"])
            (folder / "ca.crt").write_text((self.folder / "pki/ca.crt").read_text())
        return folder

    def pod(self, name, namespace, spec):
        """One that the API server does not know of, and whose containers the caller starts."""
        self._others.append(Pod(self, name, namespace, spec))
        return self._others[-1]

    def run(self, name, namespace, spec, after=lambda step, pod: None):
        """A job's pod, to its end. Return whether it succeeded, and what it printed."""
        pod = self.pod(name, namespace, spec)
        for step in (*spec.get("initContainers", ()), *spec["containers"]):
            if failed := pod.start(step).wait():
                break
            after(step["name"], pod)
        pod.remove()
        self._others.remove(pod)
        return not failed, pod.log.read_text()

    def tend(self):
        for found in self.api("api/v1/pods")["items"]:
            about = found["metadata"]
            name, path = (
                about["name"],
                f"api/v1/namespaces/{about['namespace']}/pods/{about['name']}",
            )
            if name not in self.pods:
                target = {"kind": "Node", "name": "simulated"}
                self.api(f"{path}/binding", "POST", {"metadata": {"name": name}, "target": target})
                self.pods[name] = Pod(self, name, about["namespace"], found["spec"])
                self.started.append(name)
            pod, (container,) = self.pods[name], found["spec"]["containers"]
            if "deletionTimestamp" in about:
                pod.stop(15)
                self.pods.pop(name).remove()
                self.api(path, "DELETE", {"gracePeriodSeconds": 0})
                continue
            if not pod.held and (not pod.process or pod.process.poll() is not None):
                pod.start(container)
            ready = False
            with suppress(AttributeError, OSError, ValueError):
                ready = not pod.execute(*container["readinessProbe"]["exec"]["command"]).returncode
            status = {"phase": "Running", "podIP": pod.ip, "podIPs": [{"ip": pod.ip}]}
            status["conditions"] = [{"type": "Ready", "status": str(ready)}]
            self.api(f"{path}/status", "PATCH", {"status": status})

    @contextmanager
    def tending(self):
        done = threading.Event()

        def loop():
            while not done.wait(3):
                with self.lock, suppress(urllib.error.HTTPError):
                    self.tend()

        thread = threading.Thread(target=loop)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()
            for pod in (*self.pods.values(), *self._others):
                pod.remove()


def nft_environment():
    nft = Path(debian_program("nft", "nftables", print))
    libraries = f"{nft.parents[1]}/lib/x86_64-linux-gnu:{nft.parents[2]}/lib/x86_64-linux-gnu"
    return {"PATH": f"{nft.parent}:{PATH}", "LD_LIBRARY_PATH": libraries}


@contextmanager
def cluster(folder, images):
    programs, env = kubernetes_programs(print), nft_environment()
    with ExitStack() as stack:
        server = stack.enter_context(control_plane(folder))
        stack.enter_context(network_of(server.pid))
        sh(
            f"ip address add {GATEWAY}/32 dev lo; echo 1 >/proc/sys/net/ipv4/ip_forward; "
            "ip link add nowhere type veth peer void; ip link set nowhere up; ip link set void up; "
            "ip route add default dev nowhere"
        )
        login = f"--kubeconfig={folder}/super-admin.conf"
        manager = [f"--controllers={CONTROLLERS}", "--leader-elect=false", "--secure-port=0"]
        # These leave the settings that the whole machine shares alone.
        proxy = [
            *("--proxy-mode=nftables", "--hostname-override=simulated", "--oom-score-adj=0"),
            *("--conntrack-max-per-core=0", "--conntrack-tcp-timeout-established=0"),
            "--conntrack-tcp-timeout-close-wait=0",
        ]
        kubelet = Kubelet(server, images)
        address = {"addresses": [{"type": "InternalIP", "address": GATEWAY}]}
        kubelet.api("api/v1/nodes", "POST", {"metadata": {"name": "simulated"}, "status": address})
        for name, options in (("kube-controller-manager", manager), ("kube-proxy", proxy)):
            words = [programs / name, login, *options]
            stack.enter_context(daemon(words, folder / f"{name}.log", env=env))
        stack.enter_context(kubelet.tending())
        yield kubelet
