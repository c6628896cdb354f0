"""`adopt`, `up` and plain Pulumi in a cluster that has things of its own, with the real engine."""

import json

import pytest
from adopted_sites import EFA, ROCE, SITE_IB, adopted
from simulated_openshift import makers_crds, openshift, stand_in

from engine_site import engine_site
from support import fleet

QUIET = {"default": "off"}


@pytest.fixture
def site(tmp_path, monkeypatch):
    with engine_site(tmp_path, monkeypatch) as running:
        running.start(adopted=True)
        yield running


def write(site, design):
    (site.folder / "fleet.yaml").write_text(fleet(design))


def surveyed(site, expect=0):
    done = site.rackwright("adopt", ".", "--json", expect=expect)
    return json.loads(done.stdout)["clusters"]["a"]


def namespace(name):
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}


def deployment(home, name, image):
    labels = {"app": name}
    template = {
        "metadata": {"labels": labels},
        "spec": {"containers": [{"name": "a", "image": image}]},
    }
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name, "namespace": home},
        "spec": {"selector": {"matchLabels": labels}, "template": template},
    }


def add_node(site, labels, offered):
    node = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n", "labels": labels}}
    node["status"] = {"capacity": offered, "allocatable": offered}
    done = site.server.kubectl("create", "--filename=-", stdin=json.dumps(node))
    assert done.returncode == 0, done.stderr


def run_prometheus(site):
    """As the chart leaves it, installed under a name of the site's."""
    kind = stand_in("prometheuses.monitoring.coreos.com", "Prometheus", "v1", True)
    assert site.server.apply([*makers_crds("kube-prometheus-stack").values(), kind]) == ""
    site.server.await_crds()
    image = "quay.io/prometheus-operator/prometheus-operator:v0.93.1"
    prometheus = {
        "apiVersion": "monitoring.coreos.com/v1",
        "kind": "Prometheus",
        "metadata": {"name": "main", "namespace": "watch"},
        "spec": {"ruleSelector": {"matchLabels": {"release": "obs"}}},
    }
    objects = [namespace("watch"), deployment("watch", "obs-operator", image), prometheus]
    assert site.server.apply(objects) == ""


def versions(site):
    listed = site.server.kubectl("get", "crds,deployments", "--all-namespaces", "--output=json")
    about = (own["metadata"] for own in json.loads(listed.stdout)["items"])
    return {own["name"]: own["resourceVersion"] for own in about}


def test_the_sites_operators_and_crds_are_left_alone_by_up_and_by_plain_pulumi(site):
    run_prometheus(site)
    add_node(site, {"kind": "gpu"}, {"nvidia.com/gpu": "8", "rdma/ib": "8"})
    before = versions(site)
    # No chart can be had here, so an update that tried to install one would fail.
    wanted = QUIET | {"components": {"monitoring": {}, "gpu-operator": {}}}
    write(site, adopted(SITE_IB, platform=wanted))
    site.rackwright("lock", ".")
    site.pulumi("stack", "init", "a")
    site.pulumi("config", "set", "fleet", "fleet.yaml")
    assert "rackwright adopt" in site.pulumi("up", "--yes", "--skip-preview").stdout

    assert site.up("--yes")["pulumi"]["changes"] == 0
    assert "left alone: gpu-operator, monitoring" in site.shown
    assert versions(site) == before
    rule = site.server.kubectl("-nwatch", "get", "prometheusrule", "rackwright", "--output=json")
    assert json.loads(rule.stdout)["metadata"]["labels"]["release"] == "obs"

    site.server.kubectl("-nwatch", "delete", "deployment", "obs-operator")
    assert surveyed(site)["components"] == {"gpu-operator": "", "monitoring": "watch"}


def test_what_would_clash_or_is_missing_stops_up_before_it_changes_anything(site):
    run_prometheus(site)
    assert site.server.apply([namespace("loki"), *makers_crds("kueue", "multus").values()]) == ""
    site.server.await_crds()
    attachment = {"apiVersion": "k8s.cni.cncf.io/v1", "kind": "NetworkAttachmentDefinition"}
    assert (
        site.server.apply([attachment | {"metadata": {"name": "a", "namespace": "default"}}]) == ""
    )
    write(site, adopted(ROCE, platform={"components": {"monitoring": "on", "jobset": "site"}}))
    assert [
        line.partition(";")[0] for line in site.up(expect=1)["check"]["summary"].split("\n")
    ] == [
        "The spec does not fit what is in the cluster:",
        "  a: Kueue's CRDs are the site's",
        "  a: the site runs monitoring, and a second would clash with it",
        "  a: the namespace loki is the site's",
        "  a: the site has no jobset with the API v1alpha2",
        "  a: 'pools.gpu.rdma.networks' names default/b, which does not exist",
    ]
    assert site.get("namespace", "rackwright-system") is None


def test_a_pool_is_told_what_its_nodes_offer(site):
    labels = {"kind": "gpu", "kubernetes.azure.com/cluster": "rg"}
    add_node(site, labels, {"rdma/shared_ib": "1k", "hugepages-2Mi": "4Gi", "memory": "900Gi"})
    write(site, adopted(platform=QUIET))
    found = surveyed(site)
    assert found["distribution"] == "aks"
    assert found["warnings"] == [
        "pool gpu offers rdma/shared_ib, which jobs get once its 'rdma' names it"
    ]
    write(site, adopted(EFA, "eks", platform=QUIET))
    found = surveyed(site, expect=1)
    assert found["errors"] == ["it is aks, but 'adopt.distribution' says eks"]
    assert found["warnings"][0].endswith("so jobs will wait; they have rdma/shared_ib")


def test_gkes_own_plugin_counts_unless_the_nodes_have_opted_out_of_it(site):
    plugin = deployment("kube-system", "nvidia-gpu-device-plugin-large-cos", "gke/plugin@sha256:0")
    plugin["kind"], counts = "DaemonSet", ("currentNumberScheduled", "numberMisscheduled")
    status = dict.fromkeys((*counts, "numberReady", "desiredNumberScheduled"), 0)
    assert site.server.apply([plugin]) == ""
    plugin["status"] = status | {"observedGeneration": 1}
    assert site.server.apply([plugin], "--subresource=status") == ""
    write(site, adopted())
    assert surveyed(site)["components"] == {"gpu-operator": "kube-system"}  # no node says otherwise
    (site.folder / "fleet.lock").unlink()
    add_node(site, {"kind": "gpu"}, {"cpu": "8"})
    assert surveyed(site)["components"] == {}


def test_a_kubeconfig_that_is_of_no_use_is_named_and_the_lock_is_kept(site):
    lock, good = (site.folder / "fleet.lock").read_text(), (site.folder / "k").read_text()
    for text, said in (
        ("{ client-key-data: SECRET", "is no usable kubeconfig"),
        (good.replace(":6443", ":6444"), "a cannot be reached"),
    ):
        (site.folder / "k").write_text(text)
        told = site.rackwright("adopt", ".", expect=1).stderr
        assert said in told
        assert "SECRET" not in told
    assert (site.folder / "fleet.lock").read_text() == lock


def test_openshift_is_recognised_and_each_policy_waits_for_its_operator(site):
    assert site.server.apply(list(makers_crds("kube-prometheus-stack").values())) == ""
    parts = dict.fromkeys(("gpu-operator", "network-operator", "monitoring"), {})  # noqa: RUF024
    write(site, adopted({"type": "infiniband"}, platform=QUIET | {"components": parts}))
    # Longer than the provider goes on trying a kind that it does not know.
    with openshift(site.server, makers=True, delay=45):
        site.up("--yes")
    assert "enableUserWorkload" in site.shown
    assert site.get("clusterpolicy", "gpu-cluster-policy")["spec"]["driver"]["upgradePolicy"] == {
        "autoUpgrade": False,
        "maxParallelUpgrades": 1,
        "maxUnavailable": "25%",
    }
    assert site.get("nicclusterpolicy", "nic-cluster-policy")
    assert site.get("securitycontextconstraints", "rackwright-tenant")
    assert site.up("--yes")["pulumi"]["changes"] == 0
    assert surveyed(site)["crds"] == ["monitoring"]
