"""A planned cluster's nodes on one subnet with no way out, each in namespaces of its own or in a guest.

The API server, its controllers, the scheduler, CoreDNS and kube-proxy are real. The kubelets are
`simulated_node.py`. The test's own thread is the subnet's router, which routes each node's pods to it.
"""

import base64
import json
import subprocess
import sys
import time
import xmlrpc.client
from contextlib import ExitStack, contextmanager, suppress

import simulated_node
import yaml
from kernel_guest import boot_files, guest_command
from simulated_node import LISTENER, PORT, ROUTER

from rackwright.core.files import write_atomic
from rackwright.lab.images.recipes import SIMULATED, cache_name, kubernetes_programs
from rackwright.plan.nodes.kubernetes import kubernetes_state
from rackwright.plan.overrides import merged
from rackwright.plan.platform.components import CONTROL_PLANE
from rackwright.project import Project
from rackwright.runners.tools.cache import cache_root, cached
from rackwright.runners.tools.debian import debian_program

from control_plane import control_plane
from lab_support import eventually, lab_spec
from simulated_kubelet import daemon, network_of, nft_environment, sh
from stack_support import declare_fleet
from support import cluster, fleet

_CONTROLLERS = "deployment,replicaset,daemonset,endpointslice,nodelifecycle,clusterrole-aggregation"
_COREFILE = ".:53 {{\n bind {router}\n kubernetes cluster.local {{\n kubeconfig {login} {context}\n }}\n}}\n"
_PAUSE = 2
"""Seconds between looks, most of which start kubectl."""
_ENGINE = "simulated-vllm:1"


def declared(folder, controls, components, **top):
    """The plan and stacks of a cluster with two tenants. `vision` serves a model from a worker."""
    served = {"image": _ENGINE, "model": "m", "gpus": 0, "cpus": 1, "pool": "gpu"}
    design = cluster(
        {
            "control": {"server": "cpu-80", "count": controls, "role": "control-plane"},
            "gpu": {"server": "dgx-h100", "count": 1},
        },
        None,
        fabrics={
            "management": {"existing": {"prefix": "192.0.2.0/24", "gateway": ROUTER}},
            "oob": "off",
        },
        tenants={
            "vision": {"groups": "researchers", "inference": {"chat": served}},
            "speech": {"groups": "linguists"},
        },
        platform={
            "default": "off",
            "components": dict.fromkeys(components, "on"),
            "device_plugin": {"enabled": False},
        },
    )
    stacks = declare_fleet(folder, fleet(design, addressing={"prefixes": ["198.18.0.0/15"]}, **top))
    return Project(folder).locked_plan().clusters["a"], stacks


def image(links, **more):
    return {
        "links": {at: str(path) for at, path in links.items()},
        "folders": [str(cache_root())],
    } | more


def gateway_images(plan_image):
    """`plan_image` is the name of nginx's."""
    source = SIMULATED / "inference_engine.py"
    engine = cached(
        cache_name("vllm", source),
        lambda folder: write_atomic(folder / "vllm", source.read_bytes(), 0o755),
    )
    return {
        plan_image: image({"/bin/nginx": debian_program("nginx", "nginx", print)}, user=101),
        _ENGINE: image({"/bin/vllm": engine / "vllm"}),
    }


def listener(name, node, *ports, labels=None):
    """A pod, named NAMESPACE/NAME, that echoes on these ports over TCP and UDP."""
    namespace, name = name.split("/")
    opened = [{"containerPort": n, "protocol": kind} for n in ports for kind in ("TCP", "UDP")]
    container = {"name": "main", "image": LISTENER, "ports": opened}
    about = {"name": name, "namespace": namespace, "labels": labels or {"app": name}}
    spec = {"nodeName": node, "containers": [container]}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": about, "spec": spec}


class NodeCluster:
    def __init__(self, server, plan, images, stack):
        self.server, self.plan, self._images, self._stack = server, plan, images, stack
        self.addresses = {node.name: node.ip for node in plan.nodes}
        self.links, self._processes = {}, {}

    def node(self, name):
        """Its `simulated_node.Node`."""
        return xmlrpc.client.ServerProxy(f"http://{self.addresses[name]}:{PORT}", allow_none=True)

    def get(self, *words):
        done = self.server.kubectl("get", *words, "--output=json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def apply(self, objects, *options):
        """Namespaces first, as Pulumi orders them."""
        ordered = sorted(objects, key=lambda found: found["kind"] != "Namespace")
        assert self.server.apply(ordered, *options) == ""

    def ready_pods(self):
        """Each one's node and address, by NAMESPACE/NAME."""
        return {
            "{namespace}/{name}".format(**pod["metadata"]): (
                pod["spec"]["nodeName"],
                pod["status"]["podIP"],
            )
            for pod in self.get("pods", "--all-namespaces")["items"]
            if any(
                (c["type"], c["status"]) == ("Ready", "True")
                for c in pod["status"].get("conditions", ())
            )
        }

    def until(self, look, seconds=1200):
        def look_while_all_run():
            assert all(own.poll() is None for own in self._processes.values()), self.logs()
            return look() or time.sleep(_PAUSE)

        found = eventually(look_while_all_run, seconds)
        assert found, self.logs()
        return found

    def await_pods(self, counts):
        """`counts` has the number of pods that must be ready, by the start of their names."""

        def are_ready():
            ready = self.ready_pods()
            return all(sum(n.startswith(start) for n in ready) == counts[start] for start in counts)

        self.until(are_ready)

    def logs(self):
        said = [self.server.kubectl("get", "pods", "--all-namespaces", "--output=wide").stdout]
        for name in self._processes:
            said.append(f"--- {name}\n{(self.server.folder / f'{name}.log').read_text()[-2500:]}")
            with suppress(OSError):
                said += [
                    f"--- {k} on {name}\n{v}" for k, v in json.loads(self.node(name).logs()).items()
                ]
        return "\n".join(said)

    def _proxy(self, node):
        """With the planned configuration, and the lab's settings that spare this machine's kernel."""
        planned = kubernetes_state(self.plan, self.plan.control_nodes[0]).init[-1]
        own = {
            "hostnameOverride": node.name,
            "clientConnection": {"kubeconfig": str(self.server.folder / "node.conf")},
        }
        path = self.server.folder / f"{node.name}-proxy.json"
        path.write_text(
            json.dumps(merged(planned, lab_spec()[1]["software"]["kubernetes"]["proxy"]) | own)
        )
        env = [f"{key}={value}" for key, value in nft_environment().items()]
        return [*env, str(kubernetes_programs(print) / "kube-proxy"), f"--config={path}"]

    def boot(self, node, guests):
        as_guest = node.name in guests
        state, folder = kubernetes_state(self.plan, node), self.server.folder
        labels = state.labels | {"kubernetes.io/hostname": node.name, "kubernetes.io/os": "linux"}
        if state.control_plane:  # as kubeadm leaves it
            labels |= {
                CONTROL_PLANE: "",
                "node.kubernetes.io/exclude-from-external-load-balancers": "",
            }
        settings = {
            "name": node.name,
            "address": node.ip,
            "pods": state.pod_range,
            "labels": labels,
            "taints": [{"key": CONTROL_PLANE, "effect": "NoSchedule"}] * state.control_plane,
            "folder": str(folder),
            "images": self._images | guests.get(node.name, {}),
            "proxy": None if as_guest else self._proxy(node),
        }
        (path := folder / f"{node.name}.json").write_text(json.dumps(settings))
        words = [sys.executable, "-IS", simulated_node.__file__, path]
        link = self.links[node.name] = f"node{len(self.links)}"
        if as_guest:
            sh(f"ip tuntap add {link} mode tap; ip link set {link} master site up")
            words = guest_command(folder / f"{node.name}.sh", link, words)
        else:
            cable = f"ip link add eth0 type veth peer {link} netns /proc/{self.server.pid}/ns/net"
            plug = f"nsenter --target={self.server.pid} --net ip link set {link} master site up"
            script = (
                f'{cable}; {plug}; mount -t proc none /proc; mount -t tmpfs none /run; exec "$@"'
            )
            own = ["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child"]
            words = [*own, "sh", "-ec", script, "-", *words]
        started = daemon(words, folder / f"{node.name}.log", stdin=subprocess.DEVNULL)
        self._processes[node.name] = self._stack.enter_context(started)
        sh(f"ip route add {state.pod_range} via {node.ip}")

    def power_off(self, name):
        """Its link goes first, so that nothing on it says goodbye."""
        sh(f"ip link set {self.links[name]} down")
        self._processes.pop(name).kill()


def _write_logins(folder):
    config = yaml.safe_load((folder / "super-admin.conf").read_text())
    login = config["users"][0]["user"]
    (folder / "admin.pem").write_bytes(b"".join(map(base64.b64decode, login.values())))
    config["clusters"][0]["cluster"]["server"] = f"https://{ROUTER}:6443"
    (folder / "node.conf").write_text(json.dumps(config))
    return config["current-context"]


@contextmanager
def node_cluster(folder, plan, images, guests=None):
    """`guests` names the nodes that have Debian's kernel and no kube-proxy, with images of their own."""
    programs, guests = kubernetes_programs(print), guests or {}
    if guests:
        boot_files()  # built now, since the cluster's network has no route out
    with control_plane(folder) as server, network_of(server.pid), ExitStack() as stack:
        sh(
            f"ip link add site up type bridge; ip address add {ROUTER}/24 dev site; "
            "echo 1 >/proc/sys/net/ipv4/ip_forward; "
            f"ip route add 10.96.0.0/16 via {plan.control_nodes[0].ip}"
        )
        login = folder / "super-admin.conf"
        (folder / "Corefile").write_text(
            _COREFILE.format(router=ROUTER, login=login, context=_write_logins(folder))
        )
        alone = [f"--kubeconfig={login}", "--leader-elect=false", "--secure-port=0"]
        # An emulated guest can miss its heartbeats.
        patience = ["--node-monitor-grace-period=2h"] * bool(guests)
        for name, options in {
            "kube-controller-manager": [*alone, f"--controllers={_CONTROLLERS}", *patience],
            "kube-scheduler": alone,
            "coredns": ["-conf", folder / "Corefile"],
        }.items():
            stack.enter_context(daemon([programs / name, *options], folder / f"{name}.log"))
        running = NodeCluster(server, plan, images, stack)
        for node in plan.nodes:
            running.boot(node, guests)
        running.until(lambda: len(running.get("nodes")["items"]) == len(plan.nodes))
        yield running
