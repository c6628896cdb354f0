"""What the stack declares for each distribution, and for a site that runs things of its own."""

import json
from unittest import mock

import pulumi
import pytest
from adopted_sites import EFA, GKE, ROCE, adopted, whole

from rackwright.operations.adoption.reader import UnreachableError
from rackwright.operations.adoption.survey import Survey
from rackwright.plan.lock.model import SiteLock
from rackwright.plan.platform import components
from rackwright.project import Project
from rackwright.stacks.program import _with_site

from stack_support import declare_fleet
from support import as_released, fleet, plan_of, refusal


@pytest.fixture
def declare(spec, tmp_path):
    def run(design, **found):
        project = Project(spec(fleet(design)))
        project.sites |= {"a": SiteLock(**found)} if found else {}
        project.lock()
        return declare_fleet(tmp_path, fleet(design))["a"]

    return run


def values(stack, release):
    return stack["Release", release]["values"]


@pytest.mark.parametrize(
    ("rdma", "resources"),
    [
        (EFA, ["vpc.amazonaws.com/efa"]),
        (GKE, ["networking.gke.io.networks/rdma-7", "networking.gke.io.networks/rdma-7.IP"]),
    ],
)
def test_each_queue_covers_the_pools_resources(declare, rdma, resources):
    (group,) = declare(adopted(rdma))["ClusterQueue", "team"]["spec"]["resourceGroups"]
    assert set(resources) <= set(group["coveredResources"])


@pytest.mark.parametrize(
    ("rdma", "selectors"),
    [
        ({"type": "infiniband"}, {"linkTypes": ["infiniband"]}),
        (ROCE, {"ifNames": ["ens1", "ens2"]}),
    ],
)
def test_without_the_sites_resources_we_install_a_plugin_and_no_multus(declare, rdma, selectors):
    policy = declare(adopted(rdma))["NicClusterPolicy", "nic-cluster-policy"]["spec"]
    (resource,) = json.loads(policy["rdmaSharedDevicePlugin"]["config"])["configList"]
    assert (resource["resourceName"], resource["selectors"]) == ("compute", selectors)
    assert "secondaryNetwork" not in policy


def test_amds_driver_is_built_only_where_it_has_a_repository(declare):
    def amd(**driver):
        own = {"amd-gpu-operator": {"values": {"deviceConfig": {"spec": {"driver": driver}}}}}
        return adopted(server="mi300x-8x", platform={"components": own})

    for driver, builds in (({}, False), ({"image": "example.com/amdgpu"}, True)):
        found = values(declare(amd(**driver)), "amd-gpu-operator")
        assert (
            found["deviceConfig"]["spec"]["driver"]["enable"] == found["kmm"]["enabled"] == builds
        )
    assert "has nowhere to go" in refusal(fleet(amd(enable=True)))


@pytest.mark.parametrize("distribution", ["gke", "eks", "aks"])
def test_a_clouds_own_driver_is_kept_unless_ours_is_there_or_is_asked_for(declare, distribution):
    def installs_driver(design, **found):
        driver = values(declare(design, distribution=distribution, **found), "gpu-operator")[
            "driver"
        ]
        return driver.get("enabled", True)

    assert not installs_driver(adopted())
    assert installs_driver(adopted(), operator_driver=True)
    assert installs_driver(adopted(adopt={"nvidia_driver": "operator"}))


def test_under_the_sites_toolkit_tenants_must_void_the_variable(declare):
    for distribution, is_guarded in (("eks", True), ("gke", False)):
        policies = declare(adopted(None, distribution)).of_kind("ValidatingAdmissionPolicy")
        assert ("rackwright-tenant-variables" in policies) == is_guarded


def test_prometheus_crds_are_upgraded_only_when_known_to_be_ours(declare):
    def forced(**found):
        return values(declare(adopted(), **found), "monitoring")["crds"]["upgradeJob"]["enabled"]

    assert not forced()
    assert not forced(crds=["monitoring"])
    assert forced(crds=[])


def test_what_the_site_runs_is_used_and_not_installed(declare):
    theirs = {"monitoring": "watch", "kueue": "batch", "node-feature-discovery": "nfd"}
    stack = declare(whole("kubernetes"), components=theirs, monitor_labels={"release": "theirs"})
    assert not {"monitoring", "kueue"} & set(stack.of_kind("Release"))
    assert not {"watch", "batch", "monitoring", "kueue-system"} & set(stack.of_kind("Namespace"))
    assert ("ClusterQueue", "team") in stack.resources
    for kind in ("PrometheusRule", "PodMonitor", "ServiceMonitor"):
        found = [own["metadata"] for own in stack.of_kind(kind).values()]
        assert {(m["namespace"], m["labels"]["release"]) for m in found} == {("watch", "theirs")}
    assert (
        values(stack, "autoscaler")["prometheus"]["url"] == "http://prometheus-operated.watch.svc"
    )
    for release in ("gpu-operator", "network-operator"):
        assert not values(stack, release)["nfd"]["enabled"]


def test_a_bare_device_plugin_of_the_sites_brings_no_feature_discovery(declare):
    stack = declare(adopted(ROCE), components={"gpu-operator": ""})
    assert "gpu-operator" not in stack.of_kind("Release")
    assert values(stack, "network-operator")["nfd"]["enabled"]


def test_openshift_takes_operators_from_its_catalogue_and_uses_its_own_monitoring(declare):
    stack = declare(whole("openshift"))
    assert set(stack.of_kind("Release")) == {"kueue", "jobset", "loki", "autoscaler"}
    assert {
        own["spec"]["name"]: own["spec"]["channel"]
        for own in stack.of_kind("Subscription").values()
    } == {"nfd": "stable", "gpu-operator-certified": "v26.7", "nvidia-network-operator": "v26.4"}
    assert {"team/rackwright-training", "admins/rackwright-inference"} <= set(
        stack.of_kind("PodMonitor")
    )
    assert "rackwright-system/rackwright" in stack.of_kind("PrometheusRule")
    privileged = {
        own["metadata"]["namespace"]
        for own in stack.of_kind("RoleBinding").values()
        if own["roleRef"]["name"].endswith(("privileged", "privileged-tenant"))
    }
    assert {"rackwright-system", "admins"} <= privileged
    assert not {"team", "loki"} & privileged


def test_a_running_cluster_gains_no_agent_unasked_and_its_controller_knows(spec, tmp_path):
    project = as_released(spec(fleet(adopted(health={}))))
    assert components.held_back(project.plan().clusters["a"]) == ["health-agent"]
    stack = declare_fleet(tmp_path, project.spec_path.read_text())["a"]
    assert "rackwright-system/health-agent" not in stack.of_kind("DaemonSet")
    data = stack["ConfigMap", "rackwright-system/health"]["data"]
    assert json.loads(data["settings.json"])["agents"] is False


def test_without_agents_the_device_plugin_withdraws_a_gpu_for_what_they_would_judge(declare):
    def ignored(agent):
        design = adopted(health={}, platform={"components": {"health-agent": agent}})
        variables = values(declare(design), "gpu-operator")["devicePlugin"]["env"]
        (codes,) = (own["value"] for own in variables if own["name"] == "DP_DISABLE_HEALTHCHECKS")
        return set(map(int, codes.split(",")))

    by_their_text = {*range(144, 151), 154}
    assert by_their_text <= ignored("on")
    assert not by_their_text & ignored("off")


def test_only_a_preview_goes_on_without_a_survey(spec, monkeypatch):
    project = Project(spec(fleet(adopted())))
    cluster, warned = project.lock().clusters["a"], []
    project.kubeconfig_of(cluster).write_text("{")
    monkeypatch.setattr(pulumi.log, "warn", warned.append)
    monkeypatch.setattr(pulumi.runtime, "is_dry_run", lambda: True)
    assert _with_site(project, cluster) is cluster
    assert "taken from the lock" in warned[0]
    monkeypatch.setattr(pulumi.runtime, "is_dry_run", lambda: False)
    with pytest.raises(UnreachableError, match="no usable kubeconfig"):
        _with_site(project, cluster)


@pytest.mark.parametrize(
    ("home", "service", "role"),
    [
        ("openshift-monitoring", "alertmanager-main.{}.svc:9094", "view"),
        (
            "openshift-user-workload-monitoring",
            "alertmanager-user-workload.{}.svc:9095",
            "api-reader",
        ),
    ],
)
def test_on_openshift_alerts_are_read_where_it_sends_them(
    declare, monkeypatch, home, service, role
):
    def read(**health):
        design = adopted(health={"notify": {"type": "slack", "url_env": "CHAT"}} | health)
        site = Survey(reader, plan_of(fleet(design)).clusters["a"]).site()
        stack = declare(design, **site.model_dump())
        settings = stack["ConfigMap", "rackwright-system/health"]["data"]["settings.json"]
        binding = stack.of_kind("RoleBinding").get(f"{home}/rackwright-health")
        return json.loads(settings)["alertmanager"], binding

    monkeypatch.setenv("CHAT", "https://chat.invalid/")
    running = [{"metadata": {"namespace": name}} for name in ("openshift-monitoring", home)]
    reader = mock.Mock(
        nodes=list,
        namespaces=list,
        crd=lambda name: {"kind": "CRD"} if name.endswith("openshift.io") else None,
        items=lambda _, plural: running if plural == "alertmanagers" else [],
    )
    source, binding = read()
    assert source["url"] == f"https://{service.format(home)}"
    assert source["account"] == "/var/run/secrets/kubernetes.io/serviceaccount"
    assert binding["roleRef"]["name"] == f"monitoring-alertmanager-{role}"
    assert [(s["namespace"], s["name"]) for s in binding["subjects"]] == [
        ("rackwright-system", "health")
    ]
    source, binding = read(alertmanager="https://alerts.invalid")
    assert (source["url"], source.get("account"), binding) == ("https://alerts.invalid", None, None)


def test_openshifts_feature_discovery_of_the_sites_is_told_of_infiniband(declare):
    design = adopted({"type": "infiniband"}, "openshift")
    assert not declare(design).of_kind("NodeFeatureRule")
    stack = declare(design, components={"node-feature-discovery": "openshift-nfd"})
    (rule,) = stack["NodeFeatureRule", "openshift-nfd/rackwright-nics"]["spec"]["rules"]
    assert list(rule["labels"]) == ["feature.node.kubernetes.io/pci-15b3.present"]
    assert "0207" in rule["matchFeatures"][0]["matchExpressions"]["class"]["value"]
    assert not stack.of_kind("NodeFeatureDiscovery")
