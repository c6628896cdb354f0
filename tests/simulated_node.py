"""A SIMULATED kubelet for one of several nodes. It runs in the node's namespaces, on a bare Python.

It runs each pod that is bound to the node and whose image it knows: with the pod's command, variables,
volumes, service account, user and capabilities, in a network namespace behind a veth. An image is this
machine's /usr and a few links. Of the probes, only that of readiness is made.

Usage: simulated_node.py SETTINGS.json. Tests call `Node`'s public methods over XML-RPC.
"""

import base64
import ctypes
import http.client
import ipaddress
import json
import os
import re
import shlex
import socket
import socketserver
import ssl
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from xmlrpc.server import SimpleXMLRPCServer

PORT = 7000
ROUTER = "192.0.2.1"
"""Also the API server and the cluster's DNS."""
LISTENER = "listener:1"
"""The image of a pod that has no program. Each of its ports echoes what it is sent."""
ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"
_PATH = "/bin:/usr/bin:/usr/sbin"
_RUNTIMES_DEFAULT = (
    "chown dac_override fowner fsetid kill setgid setuid setpcap net_bind_service net_raw "
    "sys_chroot mknod audit_write setfcap"
)


def sh(script):
    subprocess.run(["sh", "-ec", script], check=True)


def in_background(work, *arguments):
    threading.Thread(target=work, args=arguments, daemon=True).start()


def field(pod, path):
    if found := re.fullmatch(r"metadata\.(\w+)\['(.+)'\]", path):
        return pod["metadata"][found[1]][found[2]]
    part, key = path.split(".")
    return pod[part][key]


def container_command(root, pod, container, image, mounts, files):
    """Return the words and variables that run a container. `files` are written into its root."""
    env = {"PATH": _PATH} | image.get("env", {})

    def expand(text):
        return re.sub(r"\$\$|\$\((\w+)\)", lambda m: env.get(m[1], m[0]) if m[1] else "$", text)

    for entry in container.get("env", ()):
        source = entry.get("valueFrom")
        env[entry["name"]] = (
            field(pod, source["fieldRef"]["fieldPath"])
            if source
            else expand(entry.get("value", ""))
        )
    links = {"/bin/sh": "/usr/bin/sh", "/lib": "usr/lib", "/lib64": "usr/lib64"} | image["links"]
    for folder in ("bin", "dev", "etc", "proc", "sys", "tmp"):
        (root / folder).mkdir(parents=True)
    (root / "tmp").chmod(0o1777)
    for path, target in links.items():
        (root / path[1:]).symlink_to(target)
    for path, text in files.items():
        (root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        (root / path[1:]).write_text(text)
    steps = [f"cd {root}", "mount -t proc none proc", "mount -t sysfs -o ro none sys"]
    steps.append("mount -t tmpfs none dev; mkdir dev/shm; ln -s /proc/self/fd/1 dev/stdout")
    shared = {path: path for path in ("/usr", "/etc/alternatives", *image.get("folders", ()))}
    devices = {path: path for path in ("/dev/null", "/dev/urandom")}
    for inner, outer in (shared | devices | mounts).items():
        make = f"mkdir -p .{inner}"
        if not Path(outer).is_dir():
            make = f"mkdir -p .{Path(inner).parent}; touch .{inner}"
        steps.append(f"{make}; mount --bind {'-o ro' * (inner in shared)} {outer} .{inner}")
    security = pod["spec"].get("securityContext", {}) | container.get("securityContext", {})
    user = security.get("runAsUser", image.get("user", 0))
    become = ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"]
    if not security.get("privileged"):
        asked = security.get("capabilities", {})
        kept = [] if "ALL" in asked.get("drop", ()) else _RUNTIMES_DEFAULT.split()
        kept += map(str.lower, asked.get("add", ()))
        become.append("--bounding-set=-all" + "".join(f",+{name}" for name in kept))
    words = [*container.get("command", image.get("entrypoint", ())), *container.get("args", ())]
    script = "; ".join([*steps, 'exec chroot . "$@"'])
    sandbox = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "sh", "-ec", script, "-"]
    return [*sandbox, *become, *map(expand, words)], env


class Api:
    def __init__(self, folder):
        self.authority = folder / "pki/ca.crt"
        self._tls = ssl.create_default_context(cafile=self.authority)
        self._tls.load_cert_chain(folder / "admin.pem")
        self._shared, self._turn = self._connection(), threading.Lock()

    def _connection(self):
        return http.client.HTTPSConnection(ROUTER, 6443, context=self._tls)

    def _send(self, connection, path, method="GET", body=None):
        """It tries again, since the server drops a guest whose handshake is slow."""
        kind = "strategic-merge-patch+json" if method == "PATCH" else "json"
        headers = {"Content-Type": f"application/{kind}"}
        while True:
            with suppress(OSError, http.client.HTTPException):
                connection.request(method, path, body and json.dumps(body), headers)
                answer = connection.getresponse()
                if answer.status < 300:
                    return answer
                said = answer.read().decode()
                if answer.status < 429:
                    raise LookupError(f"{method} {path}: {said}")
            connection.close()
            time.sleep(1)

    def __call__(self, *request):
        with self._turn:
            return json.load(self._send(self._shared, *request))

    def watch(self, path):
        while True:
            with closing(self._connection()) as own, suppress(OSError, http.client.HTTPException):
                events = map(json.loads, self._send(own, f"{path}&watch=1&resourceVersion=0"))
                yield from (event["object"] for event in events if event["type"] != "ERROR")


def _echo(listening):
    def talk(connection):
        with connection, suppress(OSError):
            while said := connection.recv(64):
                connection.sendall(said)

    while listening.type == socket.SOCK_STREAM:
        in_background(talk, listening.accept()[0])
    while True:
        listening.sendto(*listening.recvfrom(64))


class Pod:
    def __init__(self, node, manifest):
        self.node, self.manifest, self.spec = node, manifest, manifest["spec"]
        about, self.process = manifest["metadata"], None
        self.namespace, self.folder = about["namespace"], Path("/run/pods", about["uid"])
        self.path = f"/api/v1/namespaces/{self.namespace}/pods/{about['name']}"
        self.address = node.address if self.spec.get("hostNetwork") else str(next(node.addresses))
        self.network = None if self.spec.get("hostNetwork") else f"pod{self.address.split('.')[3]}"
        self.may_run, self.is_deleted = threading.Event(), False
        self.may_run.set()
        self.folder.mkdir(parents=True)
        (self.container,) = self.spec["containers"]
        manifest["status"] = {"podIP": self.address, "hostIP": node.address}

    def _connect(self):
        """As the CNI plugin `ptp` does."""
        name, gateway = self.network, self.node.gateway
        outside = (
            f"netns add {name}\nlink add {name} type veth peer eth0 netns {name}\n"
            f"address add {gateway}/32 dev {name}\nlink set {name} up\n"
            f"route add {self.address} dev {name}\n"
        )
        inside = (
            f"link set lo up\naddress add {self.address}/32 dev eth0\nlink set eth0 up\n"
            f"route add default via {gateway} dev eth0 onlink\n"
        )
        for options, steps in (([], outside), (["-n", name], inside)):
            subprocess.run(["ip", *options, "-batch", "-"], input=steps, text=True, check=True)

    def socket(self, protocol):
        """One in the pod's network. The thread that enters it ends at once."""

        def make():
            if self.network:
                with Path("/run/netns", self.network).open() as namespace:
                    assert ctypes.CDLL(None).setns(namespace.fileno(), 0) == 0
            return socket.socket(
                type=socket.SOCK_DGRAM if protocol == "UDP" else socket.SOCK_STREAM
            )

        with ThreadPoolExecutor(1) as thread:
            return thread.submit(make).result()

    def _files(self, volume):
        source = volume.get("secret") or volume.get("configMap")
        if not source:
            assert "emptyDir" in volume, volume
            return {}
        kind = "secrets" if "secret" in volume else "configmaps"
        name = source.get("secretName") or source["name"]
        while True:
            with suppress(LookupError):
                found = self.node.api(f"/api/v1/namespaces/{self.namespace}/{kind}/{name}")
                decode = base64.b64decode if kind == "secrets" else str.encode
                return {key: decode(text) for key, text in found.get("data", {}).items()}
            if source.get("optional"):
                return {}
            time.sleep(3)

    def _project(self, volume):
        files = self._files(volume)
        for name, content in files.items():
            (self.folder / volume["name"] / name).write_bytes(content)
        return files

    def _await_content(self, volume):
        """A webhook fills its own Secret, and waits for the kubelet to bring the files."""
        while not self._project(volume):
            time.sleep(3)

    def _mounts(self):
        for volume in self.spec.get("volumes", ()):
            (folder := self.folder / volume["name"]).mkdir()
            folder.chmod(0o777)
            if not self._project(volume) and "secret" in volume:
                in_background(self._await_content, volume)
        return {
            mount["mountPath"]: self.folder / mount["name"] / mount.get("subPath", "")
            for mount in self.container.get("volumeMounts", ())
        }

    def _own_files(self):
        search = f"{self.namespace}.svc.cluster.local svc.cluster.local cluster.local"
        files = {
            "/etc/resolv.conf": f"search {search}\nnameserver {ROUTER}\n",
            "/etc/hosts": f"127.0.0.1 localhost\n{self.address} {socket.gethostname()}\n",
        }
        if account := self.spec.get("serviceAccountName"):
            path = f"/api/v1/namespaces/{self.namespace}/serviceaccounts/{account}/token"
            token = self.node.api(path, "POST", {"spec": {"expirationSeconds": 86400}})
            files[f"{ACCOUNT}/token"] = token["status"]["token"]
            files[f"{ACCOUNT}/ca.crt"] = self.node.api.authority.read_text()
            files[f"{ACCOUNT}/namespace"] = self.namespace
        return files

    def _report(self, is_ready):
        status = {"phase": "Running", "podIPs": [{"ip": self.address}]} | self.manifest["status"]
        status["conditions"] = [{"type": "Ready", "status": str(is_ready)}]
        with suppress(LookupError):
            self.node.api(f"{self.path}/status", "PATCH", {"status": status})

    def _is_ready(self):
        probe = self.container.get("readinessProbe", {})
        if not (target := probe.get("httpGet") or probe.get("tcpSocket")):
            return True
        named = {
            port.get("name"): port["containerPort"] for port in self.container.get("ports", ())
        }
        port, host = named.get(target["port"], target["port"]), target.get("host", self.address)
        connection = http.client.HTTPConnection(host, port, timeout=10)
        try:
            connection.connect()
            if "path" in target:
                connection.request("GET", target["path"])
            return "path" not in target or connection.getresponse().status < 400
        except (OSError, http.client.HTTPException):
            return False
        finally:
            connection.close()

    def _listen(self):
        for port in self.container.get("ports", ()):
            listening = self.socket(port["protocol"])
            listening.bind(("", port["containerPort"]))
            if port["protocol"] == "TCP":
                listening.listen()
            in_background(_echo, listening)
        self._report(True)

    def run(self):
        if self.network:
            self._connect()
        if self.container["image"] == LISTENER:
            return self._listen()
        image, mounts, files = (
            self.node.images[self.container["image"]],
            self._mounts(),
            self._own_files(),
        )
        enter = ["nsenter", f"--net=/run/netns/{self.network}"] if self.network else []
        api = {"KUBERNETES_SERVICE_HOST": ROUTER, "KUBERNETES_SERVICE_PORT": "6443"}
        while self.may_run.wait() and not self.is_deleted:
            root = self.folder / f"root-{time.monotonic_ns()}"
            words, env = container_command(
                root, self.manifest, self.container, image, mounts, files
            )
            with (self.folder / "log").open("a") as log:
                os.fchmod(log.fileno(), 0o666)
                self.process = subprocess.Popen(
                    [*enter, *words], env=env | api, stdout=log, stderr=log
                )
            self._report(False)
            while self.process.poll() is None and not self._is_ready():
                time.sleep(2)
            self._report(self.process.poll() is None)
            self.process.wait()
            self._report(False)
            time.sleep(3)
        return None

    def kill(self):
        if self.process and self.process.poll() is None:
            pid = self.process.pid
            os.kill(int(Path(f"/proc/{pid}/task/{pid}/children").read_text()), 9)
            self.process.wait()


class Node:
    def __init__(self, settings):
        self.name, self.address, self.images = (settings[k] for k in ("name", "address", "images"))
        self.addresses = ipaddress.ip_network(settings["pods"]).hosts()
        self.gateway, self.api = next(self.addresses), Api(Path(settings["folder"]))
        self._settings, self._pods, self._held = settings, {}, {}

    def _join(self):
        sh(
            f"ip link set lo up; ip address add {self.address}/24 dev eth0; ip link set eth0 up; "
            f"ip route add default via {ROUTER}; echo 1 >/proc/sys/net/ipv4/ip_forward"
        )
        room = {"cpu": "80", "memory": "2T", "ephemeral-storage": "2T", "pods": "110"}
        status = {"capacity": room, "allocatable": room}
        status["addresses"] = [{"type": "InternalIP", "address": self.address}]
        status["conditions"] = [{"type": "Ready", "status": "True"}]
        about = {"name": self.name, "labels": self._settings["labels"]}
        node = {"metadata": about, "spec": {"taints": self._settings["taints"]}, "status": status}
        self.api("/api/v1/nodes", "POST", node)
        if proxy := self._settings["proxy"]:
            with Path("/run/kube-proxy.log").open("w") as log:
                self._proxy = subprocess.Popen(
                    ["sh", "-c", f"exec env {shlex.join(proxy)}"], stderr=log
                )

    def _beat(self):
        leases = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
        self.api(leases, "POST", {"metadata": {"name": self.name}})
        while True:
            now = time.strftime("%Y-%m-%dT%H:%M:%S.000000Z", time.gmtime())
            self.api(f"{leases}/{self.name}", "PATCH", {"spec": {"renewTime": now}})
            time.sleep(10)

    def _watch(self):
        for manifest in self.api.watch(f"/api/v1/pods?fieldSelector=spec.nodeName={self.name}"):
            self._take(manifest)

    def _take(self, manifest):
        about = manifest["metadata"]
        name = f"{about['namespace']}/{about['name']}"
        if "deletionTimestamp" in about:
            if pod := self._pods.pop(name, None):
                pod.is_deleted = True
                pod.kill()
                with suppress(LookupError):
                    self.api(pod.path, "DELETE", {"gracePeriodSeconds": 0})
        elif name not in self._pods and manifest["spec"]["containers"][0]["image"] in (
            LISTENER,
            *self.images,
        ):
            self._pods[name] = Pod(self, manifest)
            in_background(self._pods[name].run)

    def _answers(self, connection):
        try:
            connection.send(b"?")
            return connection.recv(1) == b"?"
        except OSError:
            return False

    def _call(self, pod, address, port, protocol, seconds):
        connection = self._pods[pod].socket(protocol) if pod else socket.socket()
        connection.settimeout(seconds)
        return connection, not connection.connect_ex((address, port))

    def reaches(self, calls, seconds):
        """For each [pod, address, port, protocol], whether the call is answered. With no pod, the
        node calls."""

        def is_answered(call):
            # It calls again, since a starved enforcer loses verdicts.
            deadline = time.monotonic() + seconds
            while time.monotonic() < deadline:
                connection, is_connected = self._call(*call, seconds / 4)
                with connection:
                    if is_connected and (call[3] == "TCP" or self._answers(connection)):
                        return True
                time.sleep(0.5)
            return False

        with ThreadPoolExecutor(len(calls)) as threads:
            return list(threads.map(is_answered, calls))

    def echoes(self, pod, address, port):
        """Whether a TCP connection still works. The first call opens it."""
        if (key := (pod, address, port)) not in self._held:
            self._held[key] = self._call(*key, "TCP", 30)[0]
        return self._answers(self._held[key])

    def crash(self, pod):
        """It stays down until `restart`."""
        self._pods[pod].may_run.clear()
        self._pods[pod].kill()

    def restart(self, pod):
        self._pods[pod].may_run.set()

    def logs(self):
        files = {name: pod.folder / "log" for name, pod in self._pods.items()}
        files["kube-proxy"] = Path("/run/kube-proxy.log")
        found = {name: path.read_text()[-2500:] for name, path in files.items() if path.exists()}
        return json.dumps(found)


class Server(socketserver.ThreadingMixIn, SimpleXMLRPCServer):
    daemon_threads = True


def main(settings):
    node = Node(json.loads(Path(settings).read_text()))
    node._join()
    in_background(node._beat)
    in_background(node._watch)
    server = Server((node.address, PORT), logRequests=False, allow_none=True)
    server.register_instance(node)
    server.serve_forever()


if __name__ == "__main__":
    main(sys.argv[1])
