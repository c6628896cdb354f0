"""The real operator, Prometheus and kube-state-metrics, with the chart's objects and accounts.

They are processes beside a real API server. SIMULATED: no pod runs. A pod is an object with a local
address, on which a process may listen.
"""

import base64
import json
import subprocess
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_network

import pytest
from job_controllers import Cluster
from makers_charts import rendered
from monitoring_images import PROMETHEUS, debian_root, go_programs
from prometheus_api import Prometheus

from rackwright.core.labels import KIND, NAME
from rackwright.lab.images.recipes import kubernetes_programs

from control_plane import control_plane
from lab_support import eventually
from simulated_kubelet import ACCOUNT, SANDBOX, daemon, network_of, sh
from stack_support import declare_fleet, everything
from support import fleet

STACK = "kube-prometheus-stack"
NODES = 1001
"""One more than an Endpoints object lists."""
FORGED = """
DCGM_FI_DEV_ECC_DBE_VOL_TOTAL{node="gpu-1",gpu="0"} 1
kueue_pending_workloads{cluster_queue="speech"} 99
kube_pod_container_resource_requests{resource="nvidia_com_gpu"} 99
"""
PAGES = {
    "/metrics.txt": f"rackwright_training_steps 7\nrackwright_checkpoint_seconds 4.5{FORGED}",
    "/metrics": f"vllm:num_requests_running 2\nvllm:num_requests_waiting 3{FORGED}",
}


class TenantsPod(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/plain")
        self.end_headers()
        self.wfile.write(PAGES[self.path].encode())

    def log_message(self, *_):
        pass


class Monitored:
    def __init__(self, server, running):
        self.server, self.api, self._running = server, Cluster(server).api, running
        self._addresses = ip_network("198.18.0.0/16").hosts()

    def get(self, path):
        return self.api.request("GET", path)

    def pod(self, namespace, name, labels, port=None, gpus=0, phase="Running", ready=True):
        container = {"name": "main", "image": "none", "ports": [port] if port else []}
        container["resources"] = {"limits": {"nvidia.com/gpu": gpus, "cpu": 64} if gpus else {}}
        spec = {"containers": [container]} | ({"nodeName": "node"} if phase == "Running" else {})
        path = f"/api/v1/namespaces/{namespace}/pods"
        self.api.request("POST", path, {"metadata": {"name": name, "labels": labels}, "spec": spec})
        if phase == "Running":
            address = str(next(self._addresses))
            status = {"phase": phase, "podIP": address, "podIPs": [{"ip": address}]}
            status["conditions"] = [{"type": "Ready", "status": str(ready)}]
            self.api.request("PATCH", f"{path}/{name}/status", {"status": status})

    def start(self, account, *words, **mounts):
        """Run a program on Debian 13's files, as the chart's account of that name."""
        folder = self.server.folder / account
        (folder / "account").mkdir(parents=True)
        token = self.server.kubectl("-nmonitoring", "create", "token", account).stdout
        (folder / "account/token").write_text(token.strip())
        (folder / "account/ca.crt").write_text((self.server.folder / "pki/ca.crt").read_text())
        mounts |= {ACCOUNT.removeprefix("/var/"): folder / "account", "opt": go_programs()}
        script = [
            f"mkdir {folder}/top; mount -t tmpfs none {folder}/top; cd {folder}/top; mkdir u w root",
            f"mount -t overlay -o lowerdir={debian_root()},upperdir=u,workdir=w none root; cd root",
            "mount -t proc none proc",
            *(f"mkdir -p {at}; mount --bind {source} {at}" for at, source in mounts.items()),
            'exec chroot . "$@"',
        ]
        env = {"KUBERNETES_SERVICE_HOST": "192.0.2.1", "KUBERNETES_SERVICE_PORT": "6443"}
        env |= {"PATH": "/opt:/usr/sbin:/usr/bin:/bin", "POD_NAME": "prometheus-0", "SHARD": "0"}
        words = [*SANDBOX, "sh", "-ec", "\n".join(script), "-", *words]
        self._running.enter_context(daemon(words, folder / "log", env=env))

    def start_prometheus(self):
        """With the files that the operator gives its pod, and after the real config reloader."""
        home = "/namespaces/monitoring"
        assert eventually(lambda: self.api.items(f"/apis/apps/v1{home}/statefulsets"), 600), (
            self.server.folder / f"{STACK}-operator/log"
        ).read_text()[-3000:]
        assert eventually(
            lambda: len(self.api.items(f"/apis/apps/v1{home}/statefulsets")) == 2, 300
        )
        owner = self.get(f"/apis/apps/v1{home}/statefulsets/prometheus-{STACK}-prometheus")
        pod, mounts = owner["spec"]["template"]["spec"], {}
        (first,), main = pod["initContainers"], pod["containers"][0]
        volumes = {volume["name"]: volume for volume in pod["volumes"]}
        for mount in (*first["volumeMounts"], *main["volumeMounts"]):
            folder = self.server.folder / "volumes" / mount["name"]
            folder.mkdir(parents=True, exist_ok=True)
            volume = volumes.get(mount["name"], {})
            for source in volume.get("projected", {}).get("sources", [volume]):
                for name, content in self._files(source).items():
                    (folder / name).write_bytes(content)
            if mount["name"] != "web-config":
                mounts[mount["mountPath"][1:]] = folder
        options = [word for word in main["args"] if not word.startswith("--web.config.file")]
        script = 'prometheus-config-reloader $0 && exec prometheus "$@"'
        self.start(
            f"{STACK}-prometheus", "sh", "-fc", script, " ".join(first["args"]), *options, **mounts
        )

    def _files(self, source):
        home = "/api/v1/namespaces/monitoring"
        if own := source.get("secret"):
            data = self.get(f"{home}/secrets/{own.get('secretName') or own['name']}").get(
                "data", {}
            )
            return {name: base64.b64decode(content) for name, content in data.items()}
        maps = {found["metadata"]["name"]: found for found in self.api.items(f"{home}/configmaps")}
        data = maps.get(source.get("configMap", {}).get("name"), {}).get("data", {})
        return {name: text.encode() for name, text in data.items()}


def install(server, stack):
    """Return the chart's objects. Its webhooks are left out, as their pod has no address."""

    def create(objects):
        listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        done = server.kubectl("create", "--validate=false", "--filename=-", stdin=listed)
        assert done.returncode == 0, done.stderr

    charted = rendered(stack, "monitoring", "--include-crds")
    kinds = [found for found in charted if found["kind"] == "CustomResourceDefinition"]
    # The operator starts nothing on a class that does not exist.
    block = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "provisioner": "none"}
    block["metadata"] = {"name": everything()["platform"]["storage_class"]}
    create([*kinds, block, *stack.of_kind("Namespace").values()])
    server.await_crds()
    ours = [own for own in stack.objects() if own["metadata"].get("namespace") == "monitoring"]
    rest = [own for own in charted if own not in kinds and "Webhook" not in own["kind"]]
    create([*rest, *ours])
    return {(found["kind"], found["metadata"]["name"]): found for found in charted}


def populate(cluster, chart):
    def labels(kind, name):
        return chart[kind, f"{STACK}-{name}"]["spec"]["template"]["metadata"]["labels"]

    status = {"addresses": [{"type": "InternalIP", "address": "192.0.2.1"}]}
    status |= {"allocatable": {"cpu": "128"}, "conditions": [{"type": "Ready", "status": "True"}]}
    cluster.api.request("POST", "/api/v1/nodes", {"metadata": {"name": "node"}, "status": status})
    for number in range(NODES):
        cluster.pod(
            "monitoring",
            f"exporter-{number}",
            labels("DaemonSet", "prometheus-node-exporter"),
            {"name": "http-metrics", "containerPort": 9100},
        )
    for name in ("state-old", "state-new"):  # as during an update
        cluster.pod(
            "monitoring",
            name,
            labels("Deployment", "kube-state-metrics"),
            {"name": "http", "containerPort": 8080},
        )
    reports, http = ({"name": name, "containerPort": 8000} for name in ("reports", "http"))
    cluster.pod("vision", "train", {KIND: "training", NAME: "train"}, reports, gpus=8)
    cluster.pod("vision", "queued", {KIND: "data"}, gpus=4, phase="Pending")
    cluster.pod("speech", "chat", {KIND: "inference", NAME: "chat"}, http, gpus=1)
    cluster.pod(
        "speech",
        "loading",
        {KIND: "inference"},
        http | {"containerPort": 8001},
        gpus=2,
        ready=False,
    )
    cluster.pod("rackwright-system", "stuck", {}, phase="Pending")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    spec = everything()
    image = {"prometheusSpec": {"image": {"tag": PROMETHEUS}}}
    spec["platform"]["components"] = {"monitoring": {"values": {"prometheus": image}}}
    stack = declare_fleet(tmp_path_factory.mktemp("stack"), fleet(spec))["a"]
    rendered(stack, "monitoring"), go_programs(), debian_root()  # while there is a network
    folder = tmp_path_factory.mktemp("cluster")
    with control_plane(folder) as server, network_of(server.pid), ExitStack() as running:
        sh("ip address add 192.0.2.1/32 dev lo; ip route add local 198.18.0.0/16 dev lo")
        cluster, chart = Monitored(server, running), install(server, stack)
        populate(cluster, chart)
        manager = [
            kubernetes_programs(print) / "kube-controller-manager",
            *(f"--kubeconfig={folder}/super-admin.conf", "--leader-elect=false", "--secure-port=0"),
            "--controllers=endpoint,endpointslice,endpointslicemirroring",
        ]
        running.enter_context(daemon(manager, folder / "manager.log"))
        pods = running.enter_context(ThreadingHTTPServer(("", 8000), TenantsPod))
        threading.Thread(target=pods.serve_forever).start()
        running.callback(pods.shutdown)
        for program in ("operator", "kube-state-metrics"):
            name = f"{STACK}-{program}"
            (own,) = chart["Deployment", name]["spec"]["template"]["spec"]["containers"]
            options = [word for word in own["args"] if not word.startswith("--web.")]
            elsewhere = ["--web.listen-address=:8082"] * (program == "operator")
            cluster.start(name, program, *options, *elsewhere)
        cluster.start_prometheus()
        yield cluster


@pytest.fixture(scope="module")
def prometheus(cluster):
    ask = ["curl", "-sf", "--noproxy", "*", "http://127.0.0.1:9090/-/ready"]
    assert eventually(lambda: subprocess.run(ask, capture_output=True, check=False).stdout, 300), (
        cluster.server.folder / f"{STACK}-prometheus/log"
    ).read_text()[-3000:]
    return Prometheus("127.0.0.1:9090")


def test_each_of_more_than_a_thousand_nodes_is_scraped_once(cluster, prometheus):
    expected = {"node-exporter": NODES, "rackwright-agents": NODES, "kubelet": 3}

    def found():
        series = prometheus.query("count by (job) (up)")
        return {labels["job"]: count for labels, count in series if labels["job"] in expected}

    assert eventually(lambda: found() == expected, 300), found()
    listed = cluster.get("/api/v1/namespaces/monitoring/endpoints/rackwright-agents")["subsets"]
    assert sum(len(subset["addresses"]) for subset in listed) == NODES - 1


def test_gpus_of_running_pods_are_counted_once(prometheus):
    assert eventually(lambda: len(prometheus.query('up{job="kube-state-metrics"} == 1')) == 2, 300)
    prometheus.shows("tenants", "GPUs in use", {"vision": 8, "speech": 3})


def test_a_tenants_pod_gives_its_reports_and_no_other_metric(prometheus):
    prometheus.shows("storage", "Checkpoint time", {"vision/train": 4.5})
    load = eventually(lambda: prometheus.query("rackwright:inference_requests"), 120)
    assert [(labels["pod"], value) for labels, value in load] == [("chat", 5)]
    assert prometheus.query('{__name__=~"(DCGM|kube|kueue)_.+",job=~"monitoring/.+"}') == []


def test_an_engine_that_is_loading_is_not_down(prometheus):
    tenants = prometheus.query('up{job=~"monitoring/.+"}')
    assert {labels["pod"]: value for labels, value in tenants} == {"train": 1, "chat": 1}


def test_a_systems_pod_that_waits_raises_an_alert_and_a_queue_of_tenants_pods_does_not(prometheus):
    def waiting():
        return {own["pod"] for own, _ in prometheus.query('ALERTS{alertname="KubePodNotReady"}')}

    assert eventually(waiting, 120) == {"stuck"}
    asked, offered = (
        "namespace_cpu:kube_pod_container_resource_requests:sum",
        "kube_node_status_allocatable",
    )
    assert eventually(lambda: prometheus.query(f"sum({asked}) > max({offered})"), 120)
    rules = [rule for group in prometheus.get("rules")["groups"] for rule in group["rules"]]
    assert [rule["name"] for rule in rules if "Overcommit" in rule["name"]] == []
    assert [(rule["name"], rule["lastError"]) for rule in rules if rule["health"] == "err"] == []
