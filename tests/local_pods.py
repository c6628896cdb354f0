"""Runs what a stack declares, with real programs, on a network of its own that has no way out.

SIMULATED: the kubelet is a chroot with the pod's volumes and this machine's /usr, and cluster DNS
and kube-proxy are `tests/local_network.py`.
"""

import json
import os
import shlex
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from rackwright.runners.tools.cache import cache_root

from lab_support import eventually

DNS = "198.18.0.53"
_ISOLATED = ("unshare", "--net", "--pid", "--mount-proc", "--fork", "--kill-child")
_FILES = {
    "etc/passwd": "root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n",
    "etc/group": "root:x:0:\nnogroup:x:65534:\n",
    "etc/hosts": "127.0.0.1 localhost\n",
    "etc/resolv.conf": f"nameserver {DNS}\nsearch pod.svc.cluster.local svc.cluster.local\n",
}


class LocalCluster(ExitStack):
    def __init__(self, folder, programs):
        """`programs` has a path for each name that a container may call."""
        super().__init__()
        self.folder, self.programs, self._count, self._names = folder, programs, 0, {}
        self._started = []

    def __enter__(self):
        self.name("dns", DNS)
        # Closing its input ends the namespace's first process, and with it all the others.
        script = f"ip link set lo up; ip address add {DNS} dev lo; echo 1 >/proc/sys/net/ipv4/ip_forward; touch ready; exec cat"
        holder = subprocess.Popen(
            [*_ISOLATED, "sh", "-ec", script], cwd=self.folder, stdin=subprocess.PIPE
        )
        self.enter_context(holder)
        assert eventually((self.folder / "ready").exists)
        self._enter = [
            "nsenter",
            f"--net=/proc/{holder.pid}/ns/net",
            f"--pid=/proc/{holder.pid}/ns/pid_for_children",
        ]
        self._helper("dns", DNS, self.folder / "names.json")
        return self

    def command(self, *words):
        return [*self._enter, *map(str, words)]

    def run(self, *words, **options):
        env = {"PATH": os.environ["PATH"], "HOME": str(self.folder)} | options.pop("env", {})
        return subprocess.run(
            self.command(*words),
            env=env,
            capture_output=True,
            text=True,
            check=False,
            timeout=300,
            **options,
        )

    def start(self, *words):
        with (self.folder / "log").open("a") as log:
            process = subprocess.Popen(
                self.command(*words),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={"PATH": os.environ["PATH"]},
            )
        self._started.append(process)

    def __exit__(self, *details):
        super().__exit__(*details)
        for process in self._started:
            process.wait()

    def _helper(self, *words):
        self.start(sys.executable, "-IS", Path(__file__).with_name("local_network.py"), *words)

    def name(self, name, address):
        self._names[name] = address
        (self.folder / "names.draft").write_text(json.dumps(self._names))
        (self.folder / "names.draft").rename(self.folder / "names.json")

    def until_listening(self, address, port):
        probe = f"import socket; socket.create_connection(('{address}', {port}), 5)"
        listens = eventually(lambda: not self.run(sys.executable, "-ISc", probe).returncode, 120)
        assert listens, (self.folder / "log").read_text()[-3000:]

    def forward(self, address, port, pod, target):
        """As kube-proxy does for a node port or a VIP. A later call for the port takes its place."""
        self.run("ip", "address", "add", address, "dev", "lo")
        route = self.folder / f"route-{address}-{port}"
        is_new = not route.exists()
        route.write_text(f"{pod.address} {target}")
        if is_new:
            self._helper("forward", address, port, route)
            self.until_listening(address, port)

    def pod(self):
        self._count += 1
        return Pod(self, self._count)

    def deploy(self, stack, name, only=None, edit=lambda text: text, **folders):
        """Start a Deployment's pod. `folders` has volumes by name, and `edit` changes its files."""
        pod, spec = self.pod(), stack["Deployment", name]["spec"]["template"]["spec"]
        for volume in spec["volumes"]:
            folder = pod.volumes[volume["name"]] = folders.get(
                volume["name"], pod.folder / volume["name"]
            )
            folder.mkdir(exist_ok=True)
            for file, text in files_of(stack, name.partition("/")[0], volume).items():
                (folder / file).write_text(edit(text))
        for container in (c for c in spec["containers"] if only in (None, c["name"])):
            mounts = {m["mountPath"]: pod.volumes[m["name"]] for m in container["volumeMounts"]}
            env = {variable["name"]: variable["value"] for variable in container.get("env", ())}
            words = [word.replace("$$", "$") for word in container["command"]]
            self.start(*pod.container(container["name"], mounts, env), *words)
        return pod


def files_of(stack, namespace, volume):
    if "secret" in volume:
        return stack["Secret", f"{namespace}/{volume['secret']['secretName']}"]["stringData"]
    return (
        stack["ConfigMap", f"{namespace}/{volume['configMap']['name']}"]["data"]
        if "configMap" in volume
        else {}
    )


class Pod:
    def __init__(self, cluster, number):
        self._cluster, self.address, self.volumes = cluster, f"198.18.{number}.2", {}
        self.folder, gateway = cluster.folder / f"pod-{number}", f"198.18.{number}.1"
        self.folder.mkdir()
        self._net = self.folder / "pid"
        # The host's /proc is mounted here, so `self` has the number that this process can use.
        hold = f"read pid _ </proc/self/stat; echo $pid >{self._net}.new; mv {self._net}.new {self._net}; exec sleep 9999"
        cluster.start("unshare", "--net", "sh", "-c", hold)
        assert eventually(self._net.exists)
        self.namespace = f"/proc/{self._net.read_text().strip()}/ns/net"
        inside = f"ip link set lo up; ip address add {self.address}/24 dev eth0; ip link set eth0 up; ip route add default via {gateway}"
        done = cluster.run(
            *("sh", "-ec"),
            f"ip link add pod{number} type veth peer name eth0 netns {self.namespace}; ip address add {gateway}/24 dev pod{number};"
            f"ip link set pod{number} up; nsenter --net={self.namespace} sh -ec '{inside}'",
        )
        assert not done.returncode, done.stderr

    def root(self, name):
        root = self.folder / f"root-{name}"
        if not root.exists():
            for folder in ("etc", "tmp", "run", "opt/bin"):
                (root / folder).mkdir(parents=True)
            (root / "tmp").chmod(0o1777)
            for path, text in _FILES.items():
                (root / path).write_text(text)
            for link in ("bin", "sbin", "lib", "lib64"):
                (root / link).symlink_to(f"usr/{link}")
            for program, path in self._cluster.programs.items():
                (root / "opt/bin" / program).symlink_to(path)
        return root

    def container(self, name, mounts=(), env=(), *, own_root=False):
        """The words that run a command in one of its containers. With `own_root`, that is a file
        system of its own, which ends with the command."""
        root = self.root(name)
        steps = [f"cd {root}; mount -t tmpfs tmpfs {root}; cp -a . {root}"] * own_root
        shared = ("/usr", "/etc/alternatives", "/etc/ssl", str(cache_root()))
        for inner, outer in ({p: p for p in (*shared, "/dev", "/proc")} | dict(mounts)).items():
            (root / inner[1:]).mkdir(parents=True, exist_ok=True)
            steps.append(
                shlex.join(
                    [
                        "mount",
                        "--rbind",
                        *(["--read-only"] * (inner in shared)),
                        str(outer),
                        f"{root}{inner}",
                    ]
                )
            )
        script = "; ".join([*steps, f'exec chroot {root} "$@"'])
        variables = [
            f"{key}={value}" for key, value in ({"PATH": "/opt/bin:/usr/bin"} | dict(env)).items()
        ]
        return [
            "nsenter",
            f"--net={self.namespace}",
            "unshare",
            "--mount",
            "sh",
            "-ec",
            script,
            "-",
            "env",
            "-i",
            *variables,
        ]
