"""The agent's and the controller's own pods, with the real API server, scheduler, Kueue and JobSet.

It needs no lab. The tests run in order.
"""

import json
import socket
import ssl
import subprocess
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from adopted_nodes import Machine, conditions, fence_of, running_pod, token_of
from adopted_sites import SITE_IB, adopted, job_of, profile_of
from job_controllers import job_controllers

from rackwright.agent.kube import ApiError, HttpApi

from lab_support import eventually
from stack_support import declare_fleet
from support import fleet

NODES = ["one", "two", "three"]
OFFERED = {"cpu": "200", "memory": "2T", "ephemeral-storage": "2T", "pods": "100"}
OFFERED |= {"nvidia.com/gpu": "8", "rdma/ib": "8"}
XID = "NVRM: Xid (PCI:0000:1b:00): 79, GPU has fallen off the bus."
AGENT = "DaemonSet", "health-agent"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    off = dict.fromkeys(("gpu-operator", "loki", "gateway", "autoscaler"), "off")
    design = adopted(
        SITE_IB | {"devices": "mlx5_0"},
        count=len(NODES),
        health={"limit": "2"},
        platform={"components": off},
    )
    stack = declare_fleet(folder, fleet(design))["a"]
    text = stack["Release", "kueue"]["values"]["managerConfig"]["controllerManagerConfigYaml"]
    with (
        job_controllers(tmp_path_factory.mktemp("api"), json.loads(text)) as cluster,
        ExitStack() as pods,
    ):
        server = cluster.server
        subprocess.run(["ip", "address", "add", "192.0.2.1/32", "dev", "lo"], check=True)
        skipped = ("Deployment", "DaemonSet", "ResourceQuota")
        objects = [o for o in stack.objects() if "coreos" not in o["apiVersion"]]
        objects = [o for o in objects if o["kind"] not in skipped]
        objects.sort(key=lambda found: found["kind"] != "Namespace")
        assert eventually(lambda: not server.apply(objects)), server.apply(objects)
        machines, logs = {}, []
        for number, node in enumerate(NODES, 11):
            cluster.add_node(node, {"kind": "gpu"}, OFFERED)
            machines[node] = Machine(folder / node)
            place = node, folder / f"agent-{node}", machines[node], f"127.0.0.{number}"
            logs.append(pods.enter_context(running_pod(server, stack, *AGENT, *place)))
        controller = running_pod(server, stack, "Deployment", "health", "one", folder / "health")
        logs.append(pods.enter_context(controller))

        def until(look, seconds=120):
            assert eventually(lambda: (cluster.running(), look())[1], seconds), [
                log.read_text()[-1500:] for log in logs
            ]

        yield SimpleNamespace(
            cluster=cluster, stack=stack, machines=machines, until=until, folder=folder
        )


def fault(site, node):
    return conditions(site.cluster, node).get("HardwareFault", {})


def ranks(site):
    pods = site.cluster.api.items("/api/v1/namespaces/team/pods")
    return sorted(pod["spec"]["nodeName"] for pod in pods if pod["status"]["phase"] == "Running")


def test_each_agent_finds_its_node_healthy(site):
    site.until(lambda: all(fault(site, node).get("status") == "False" for node in NODES))


def test_prometheus_can_scrape_it_as_the_monitor_says(site):
    monitor = site.stack["ServiceMonitor", "monitoring/rackwright-agents"]
    settings = monitor["spec"]["endpoints"][0]["tlsConfig"]
    login = site.stack["Secret", f"monitoring/{settings['keySecret']['name']}"]["stringData"]
    (path := site.folder / "prometheus.pem").write_text(login["tls.key"] + login["tls.crt"])
    context = ssl.create_default_context(cadata=login["ca.crt"])
    context.load_cert_chain(path)
    connection = socket.create_connection(("127.0.0.11", 9405), 30)
    with context.wrap_socket(connection, server_hostname=settings["serverName"]) as client:
        client.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
        assert b"rackwright_node_healthy 1\n" in client.recv(8192)


READY = {"conditions": [{"type": "Ready", "status": "False"}]}
OWN = {"conditions": [{"type": "HardwareWarning", "status": "True"}]}


@pytest.mark.parametrize(
    ("node", "change", "said"),
    [
        ("two", {"status": OWN}, "only on the node that it runs on"),
        ("one", {"status": READY}, "only the conditions"),
        ("one", {"status": {"conditions": [{"type": "Ready", "$patch": "delete"}]}}, "only the"),
        ("one", {"status": {"allocatable": {"nvidia.com/gpu": "0"}}}, "only the conditions"),
        ("one", {"metadata": {"labels": {"kind": "other"}}}, "only the conditions"),
        ("one", {"metadata": {"annotations": {"rackwright.io/fenced": "{}"}}}, "only the"),
    ],
)
def test_its_token_changes_only_its_own_nodes_two_conditions(site, node, change, said):
    server, path = site.cluster.server, site.folder / "token"
    path.write_text(token_of(server, site.stack, *AGENT, "one"))
    api = HttpApi("https://127.0.0.1:6443", server.folder / "pki/ca.crt", token=path)
    with pytest.raises(ApiError, match=said):
        api.request("PATCH", f"/api/v1/nodes/{node}/status", change)


def test_kueue_admits_a_job_with_its_rdma_and_a_lost_gpu_moves_it(site):
    assert site.cluster.server.apply([job_of(profile_of(site.stack), retries=0)]) == ""
    site.until(lambda: len(ranks(site)) == 2)
    (workload,) = site.cluster.api.items("/apis/kueue.x-k8s.io/v1beta2/workloads")
    (admitted,) = workload["status"]["admission"]["podSetAssignments"]
    assert admitted["resourceUsage"]["rdma/ib"] == "16"

    broken = ranks(site)[0]
    site.machines[broken].log(1, XID)
    site.until(lambda: ranks(site) == sorted(set(NODES) - {broken}), 240)
    assert "Xid 79" in fence_of(site.cluster, broken)["reason"]
    assert list((site.machines[broken].root / "var/lib/rackwright/health/bundles").glob("*.tar.gz"))


def test_a_port_that_goes_down_fences_its_node(site):
    node = ranks(site)[0]
    site.machines[node].set_port("1: DOWN")
    site.until(lambda: fence_of(site.cluster, node))
    assert fence_of(site.cluster, node)["reason"].startswith("rdma-devices: mlx5_0")
    site.machines[node].set_port("4: ACTIVE")
    site.until(lambda: fault(site, node)["status"] == "False")
