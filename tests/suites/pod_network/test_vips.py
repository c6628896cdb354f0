"""The real MetalLB, in its maker's chart with our values, gives out the VIPs and announces them.

Its speakers run on three control nodes. The last test takes one of them away for good.
"""

import json
import subprocess
import time
from types import SimpleNamespace

import pytest
from gateway_calls import ask
from makers_charts import rendered
from node_cluster import declared, gateway_images, image, node_cluster

from rackwright.lab.go_programs import go_program
from rackwright.plan.platform.components import tool, vip, vip_ranges, vip_route

from simulated_kubelet import sh
from stores import SECRETS

ANSWER = "/v1/models"
COMPONENTS = ("metallb", "gateway", "tenant-guard", "image-gateway")
CENTRAL = {"cluster": "a", "store": {"objects": {"url": "https://objects.example.com/fleet"}}}


def service(name, **spec):
    spec = {"type": "LoadBalancer", "ports": [{"port": 80}]} | spec
    return {"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec}


def metallb_images(chart):
    built = go_program("metallb", print) / "metallb"
    pods = [
        found["spec"]["template"]["spec"]
        for found in chart
        if found["kind"] in ("Deployment", "DaemonSet")
    ]
    return {
        main["image"]: image(
            {f"/{main['name']}": built / main["name"]}, entrypoint=[f"/{main['name']}"]
        )
        for pod in pods
        for main in pod["containers"]
    }


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    plan, stacks = declared(tmp_path_factory.mktemp("project"), 3, COMPONENTS)
    stack = stacks["a"]
    chart = rendered(stack, "metallb", "--include-crds")
    images = metallb_images(chart) | gateway_images(tool(plan, "nginx"))
    with node_cluster(tmp_path_factory.mktemp("cluster"), plan, images) as cluster:
        ours = [o for o in stack.objects() if not o["kind"].endswith("Job")]
        cluster.apply([found for found in ours if found["kind"] == "Namespace"])
        cluster.apply(chart)
        cluster.server.await_crds()
        cluster.apply(ours)  # at once, as the update does not wait for the release
        cluster.await_pods({"metallb-system/": 4, "rackwright-system/gateway": 2, "vision/chat": 1})
        sh(f"ip route add {vip_route(plan)[0]} dev site")
        yield SimpleNamespace(cluster=cluster, plan=plan, stack=stack, vip=vip(plan, "gateway"))


def given(cluster, namespace, name):
    status = cluster.get("service", name, f"--namespace={namespace}")["status"]
    return [entry["ip"] for entry in status["loadBalancer"].get("ingress", ())]


def announcer(site):
    """The node whose hardware address the router has for the VIP."""
    listed = subprocess.run(["ip", "-json", "neighbour"], capture_output=True, check=True).stdout
    known = {entry["dst"]: entry.get("lladdr") for entry in json.loads(listed)}
    (name,) = (
        name for name, own in site.cluster.addresses.items() if known.get(own) == known[site.vip]
    )
    return name


def test_a_control_node_announces_the_gateway_at_its_planned_address(site):
    assert site.cluster.until(lambda: ask(site.stack, site.vip)) == ANSWER
    assert given(site.cluster, "rackwright-system", "gateway") == [site.vip]
    assert announcer(site) in [node.name for node in site.plan.control_nodes]


def test_where_the_prefix_is_routed_any_node_answers(site):
    try:
        for address in site.cluster.addresses.values():
            sh(f"ip route replace {site.vip} via {address}")
            assert site.cluster.until(lambda: ask(site.stack, site.vip), 120) == ANSWER
    finally:
        sh(f"ip route delete {site.vip}")


def test_the_central_services_get_their_planned_addresses(site, tmp_path, monkeypatch):
    for name, value in SECRETS.items():
        monkeypatch.setenv(name, value)
    central = declared(tmp_path, 3, COMPONENTS, central=CENTRAL)[1]["central"].objects()
    balanced = [
        o for o in central if o["kind"] == "Service" and o["spec"].get("type") == "LoadBalancer"
    ]
    site.cluster.apply([*(o for o in central if o["kind"] == "Namespace"), *balanced])
    found = {
        site.cluster.until(lambda own=own: given(site.cluster, own["namespace"], own["name"]))[0]
        for own in (found["metadata"] for found in balanced)
    }
    assert found == {vip(site.plan, use) for use in ("image-gateway", "central-database")}


def test_a_service_of_the_sites_gets_none_of_the_planned_addresses(site):
    site.cluster.apply([service("own")], "--namespace=default")
    first_free = vip_ranges(site.plan)[1].partition("-")[0]
    assert site.cluster.until(lambda: given(site.cluster, "default", "own")) == [first_free]


def test_metallbs_webhook_accepts_our_pools_and_refuses_a_third_that_overlaps(site):
    pools = list(site.stack.of_kind("IPAddressPool").values())
    third = pools[0] | {"metadata": pools[0]["metadata"] | {"name": "third"}}
    site.cluster.until(lambda: "overlaps" in site.cluster.server.apply([third], "--dry-run=server"))
    site.cluster.apply(
        [*pools, *site.stack.of_kind("L2Advertisement").values()], "--dry-run=server"
    )


def test_a_tenant_takes_no_vip(site):
    def refusal(wanted, *options):
        member = ("--as=ann", "--as-group=researchers", "--namespace=vision")
        return site.cluster.server.apply([wanted], *member, *options)

    unused = vip(site.plan, "central-metadata")
    assert refusal(service("inner", type="ClusterIP")) == ""
    for wanted in (service("any"), service("planned", loadBalancerIP=unused), service("inner")):
        assert "cannot be a LoadBalancer" in refusal(wanted)

    def guard(*labels):
        label = ("label", "--overwrite", "namespace/vision", *labels)
        assert site.cluster.server.kubectl(*label).returncode == 0

    guard("pod-security.kubernetes.io/enforce=privileged")
    site.cluster.until(lambda: refusal(service("earlier", loadBalancerIP=unused)) == "")
    assert site.cluster.until(lambda: given(site.cluster, "vision", "earlier")) == [unused]
    guard("pod-security.kubernetes.io/enforce=baseline")
    moved = service("earlier", loadBalancerIP=site.vip)
    site.cluster.until(lambda: "cannot be" in refusal(moved, "--dry-run=server"))
    assert refusal(service("earlier", loadBalancerIP=unused, ports=[{"port": 81}])) == ""


def test_the_vip_survives_the_loss_of_the_node_that_announces_it(site, record_testsuite_property):
    site.cluster.until(lambda: ask(site.stack, site.vip))
    lost, started = announcer(site), time.monotonic()
    site.cluster.power_off(lost)
    site.cluster.until(lambda: ask(site.stack, site.vip, seconds=2))
    record_testsuite_property("seconds to the first answer", round(time.monotonic() - started))
    assert announcer(site) != lost
    # Until Kubernetes gives the node up, some calls go to a replica that was on it.
    site.cluster.until(lambda: all(ask(site.stack, site.vip, seconds=5) for _ in range(20)))
    record_testsuite_property("seconds to 20 answers in a row", round(time.monotonic() - started))
