"""The real enforcer, as our DaemonSet runs it, applies our network policies.

It needs nftables' `queue`, which not every kernel has. So the node whose pods are called is a guest,
and the callers are on it and on a control node.
"""

import shutil
from concurrent.futures import ThreadPoolExecutor
from itertools import compress
from types import SimpleNamespace

import pytest
from gateway_calls import ask
from makers_charts import rendered
from node_cluster import declared, gateway_images, image, listener, node_cluster

from rackwright.lab.go_programs import go_program
from rackwright.plan.platform.components import tool

from support import skip_unless_ci

NEAR, FAR = "a-gpu-001", "a-control-001"
COMPONENTS = ("network-policy", "gateway", "monitoring", "loki", "dragonfly")
NAMESPACES = ("vision", "speech", "monitoring", "rackwright-system", "default")
PORT, PATIENCE = 29500, 20
"""A call that is not answered in so many seconds counts as blocked."""


def is_wanted(found):
    """The charts are not installed, so what belongs to them is left out."""
    own = found["metadata"].get("namespace") in (None, "vision", "speech", "rackwright-system")
    return found["kind"] == "NetworkPolicy" or (
        own
        and "monitoring.coreos.com" not in found["apiVersion"]
        and found["kind"] != "PersistentVolume"
    )


class Site(SimpleNamespace):
    def add(self, *pods):
        self.cluster.apply(pods)
        self.cluster.await_pods({"{namespace}/{name}".format(**pod["metadata"]): 1 for pod in pods})
        self.pods = self.cluster.ready_pods()

    def pod(self, start):
        return next(name for name, (node, _) in self.pods.items() if name.startswith(start))

    def reached(self, callers, target, port, protocol="TCP"):
        """Those of the callers that are answered. The target is a pod, or an address."""
        address = self.pods[target][1] if target in self.pods else target

        def on(node):
            own = [caller for caller in callers if self.pods[caller][0] == node]
            calls = [[caller, address, port, protocol] for caller in own]
            return compress(own, self.cluster.node(node).reaches(calls, PATIENCE) if own else ())

        with ThreadPoolExecutor(2) as threads:
            return set().union(*threads.map(on, (NEAR, FAR)))

    def await_rules(self, target, port):
        """The enforcer learns of a pod's address a moment after the pod has started."""
        self.cluster.until(lambda: not self.reached(["speech/far"], target, port))


def callers(*namespaces):
    return {f"{namespace}/{place}" for namespace in namespaces for place in ("near", "far")}


EVERYONE = callers(*NAMESPACES)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    if not shutil.which("qemu-system-x86_64"):
        skip_unless_ci("qemu-system-x86_64 is not installed")
    plan, stacks = declared(tmp_path_factory.mktemp("project"), 1, COMPONENTS)
    enforcer = go_program("kube-network-policies", print) / "kube-network-policies"
    images = gateway_images(tool(plan, "nginx"))
    only_there = {tool(plan, "network-policy"): image({"/bin/netpol": enforcer})}
    with node_cluster(
        tmp_path_factory.mktemp("cluster"), plan, images, {NEAR: only_there}
    ) as cluster:
        cluster.apply(filter(is_wanted, stacks["a"].objects()))
        found = Site(cluster=cluster, plan=plan, stack=stacks["a"])
        cluster.await_pods(
            {
                "rackwright-system/network-policy": 1,
                "rackwright-system/gateway": 2,
                "vision/chat": 1,
            }
        )
        found.add(
            listener("vision/rank", NEAR, PORT, 53),
            *(listener(name, NEAR if name.endswith("near") else FAR, PORT) for name in EVERYONE),
        )
        found.await_rules("vision/rank", PORT)
        yield found


@pytest.mark.parametrize(("port", "protocol"), [(PORT, "TCP"), (PORT, "UDP"), (53, "UDP")])
def test_a_tenants_pod_answers_only_its_own_and_monitoring(site, port, protocol):
    assert site.reached(EVERYONE, "vision/rank", port, protocol) == callers("vision", "monitoring")


def test_the_other_tenant_is_closed_in_turn_and_other_namespaces_are_open(site):
    site.cluster.until(lambda: not site.reached(["vision/far"], "speech/near", PORT))
    assert site.reached(EVERYONE, "speech/near", PORT) == callers("speech", "monitoring")
    for target in ("default/near", "default/far"):
        assert site.reached(EVERYONE, target, PORT, "UDP") == EVERYONE


def test_a_service_is_no_way_round(site):
    spec = {"type": "NodePort", "selector": {"app": "rank"}, "ports": [{"port": PORT}]}
    service = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "rank"}, "spec": spec}
    site.cluster.apply([service], "--namespace=vision")
    made, both = (
        site.cluster.get("service/rank", "--namespace=vision")["spec"],
        ["vision/far", "speech/far"],
    )
    site.cluster.until(lambda: site.reached(["vision/far"], made["clusterIP"], PORT))
    assert site.reached(both, made["clusterIP"], PORT) == {"vision/far"}
    assert not site.reached(
        ["speech/far"], site.cluster.addresses[FAR], made["ports"][0]["nodePort"]
    )


def test_the_kubelet_probes_its_own_pods_and_no_other_node_gets_in(site):
    call = [None, site.pods["vision/rank"][1], PORT, "TCP"]
    assert [site.cluster.node(node).reaches([call], PATIENCE) for node in (NEAR, FAR)] == [
        [True],
        [False],
    ]


def test_the_gateway_reaches_a_model_and_no_other_port(site):
    address = site.cluster.get("service/gateway", "--namespace=rackwright-system")["spec"][
        "clusterIP"
    ]
    name, model = "gateway.rackwright-system.svc", site.pod("vision/chat")
    site.await_rules(model, 8000)
    assert site.cluster.until(lambda: ask(site.stack, address, name, 30)) == "/v1/models"
    assert site.reached(EVERYONE, model, 8000) == callers("vision", "monitoring")
    assert not site.reached([site.pod("rackwright-system/gateway")], "vision/rank", PORT)


@pytest.mark.parametrize(("name", "port"), [("prometheus", 9090), ("alertmanager", 9093)])
def test_metrics_and_alerts_are_closed_to_tenants(site, name, port):
    """Their operator gives the pods this label."""
    site.add(listener(f"monitoring/{name}", NEAR, port, labels={"app.kubernetes.io/name": name}))
    site.await_rules(f"monitoring/{name}", port)
    assert site.reached(EVERYONE, f"monitoring/{name}", port) == EVERYONE - callers(
        "vision", "speech"
    )


def stand_in(site, component, name, *ports):
    """A pod with the labels that the maker's chart gives it."""
    (owner,) = (
        found
        for found in rendered(site.stack, component)
        if found["kind"] in ("Deployment", "StatefulSet") and found["metadata"]["name"] == name
    )
    template, namespace = owner["spec"]["template"], site.stack["Release", component]["namespace"]
    opened = {
        p["containerPort"] for c in template["spec"]["containers"] for p in c.get("ports", ())
    }
    assert set(ports) <= opened
    site.add(listener(f"{namespace}/{name}", NEAR, *ports, labels=template["metadata"]["labels"]))
    site.await_rules(f"{namespace}/{name}", ports[0])
    return f"{namespace}/{name}"


def test_logs_are_closed_to_tenants(site):
    loki = stand_in(site, "loki", "loki", 3100)
    assert site.reached(EVERYONE, loki, 3100) == EVERYONE - callers("vision", "speech")


def test_dragonflys_console_is_closed_and_its_peers_reach_the_manager(site):
    manager = stand_in(site, "dragonfly", "dragonfly-manager", 8080, 65003)
    site.add(listener("dragonfly-system/scheduler", FAR))
    assert site.reached({*EVERYONE, "dragonfly-system/scheduler"}, manager, 8080) == {
        "dragonfly-system/scheduler"
    }
    assert site.cluster.node(FAR).reaches(
        [[None, site.pods[manager][1], 65003, "TCP"]], PATIENCE
    ) == [True]


def test_while_the_enforcer_is_dead_nobody_gets_in_and_a_jobs_connections_last(site):
    enforcer, near = site.pod("rackwright-system/network-policy"), site.cluster.node(NEAR)
    held = ("vision/far", site.pods["vision/rank"][1], PORT)
    assert site.cluster.node(FAR).echoes(*held)
    near.crash(enforcer)
    try:
        assert not site.reached(callers("speech"), "vision/rank", PORT)
        assert site.cluster.node(FAR).echoes(*held)
    finally:
        near.restart(enforcer)
    site.cluster.until(lambda: site.reached(["vision/far"], "vision/rank", PORT))
    assert site.reached(EVERYONE, "vision/rank", PORT) == callers("vision", "monitoring")
