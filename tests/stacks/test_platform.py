"""What the platform declares, for each kind of cluster and each choice of the site's."""

import json
import re

import pulumi
import pytest

from rackwright.plan.platform.components import COMPONENTS

from stack_support import declare_fleet, everything, revealed
from support import CONTROL, ROCE, cluster, fleet, gpus


@pytest.fixture
def declared(tmp_path):
    def run(platform, **sections):
        pools = {"control": CONTROL, "gpu": gpus(2)}
        design = cluster(pools, ROCE, platform=platform, tenants={"t": {}}, **sections)
        return declare_fleet(tmp_path, fleet(design))["a"]

    return run


def kinds(stack):
    return {kind for kind, _ in stack.resources}


def test_every_component_is_declared_by_some_stack(stacks):
    installed = {name for stack in stacks.values() for name in stack.outputs["platform"]}
    installed |= {name for stack in stacks.values() for name in stack.of_kind("Release")}
    assert ("DaemonSet", "lustre-csi-system/lustre-csi") in stacks["community a"].resources
    installed.add("lustre-csi")  # the storage's, and no release
    assert set(COMPONENTS) - installed == {"tenant-guard", "gpfs-csi"}  # which run nothing of ours
    assert "ValidatingAdmissionPolicy" in kinds(stacks["a"])


def test_devices_are_chosen_from_the_pools(stacks):
    devices = {"gpu-operator", "amd-gpu-operator", "ascend-device-plugin", "network-operator"}
    found = {name: devices & set(stack.outputs["platform"]) for name, stack in stacks.items()}
    assert found["h100-east"] == {"gpu-operator", "network-operator"}
    assert found["ascend-one"] == {"ascend-device-plugin"}
    assert found["inference"] == found["cloud-h100"] == {"gpu-operator"}
    assert found["a"] == devices - {"ascend-device-plugin"}
    for name in ("amd-gpu-operator", "network-operator"):  # one node discovery for a cluster
        values = stacks["a"]["Release", name]["values"]
        assert values.get("nfd", values["node-feature-discovery"])["enabled"] is False


def test_the_operator_manages_drivers_only_where_the_roles_do_not(stacks):
    built = stacks["hub"]["Release", "gpu-operator"]["values"]
    adopted = stacks["cloud-a100"]["ClusterPolicy", "gpu-cluster-policy"]["spec"]
    assert [built[part] for part in ("driver", "toolkit")] == [{"enabled": False}] * 2
    assert "enabled" not in adopted["driver"]
    assert adopted["devicePlugin"]["enabled"]


def test_only_roce_pods_get_rail_interfaces(stacks):
    assert len(stacks["h200-west"].of_kind("NetworkAttachmentDefinition")) == 8
    assert not stacks["h100-east"].of_kind("NetworkAttachmentDefinition")
    for name, multus in (("h200-west", True), ("h100-east", False)):
        policy = stacks[name]["NicClusterPolicy", "nic-cluster-policy"]["spec"]
        (resource,) = json.loads(policy["rdmaSharedDevicePlugin"]["config"])["configList"]
        assert (len(resource["selectors"]["ifNames"]), "secondaryNetwork" in policy) == (8, multus)


def test_a_shared_pool_has_a_plugin_of_its_own(stacks):
    plugins = {n: d["spec"]["template"] for n, d in stacks["a"].of_kind("DaemonSet").items()}
    assert "'values': ['shared']" in str(plugins["nvidia-device-plugin"]["spec"]["affinity"])
    config = plugins["nvidia-device-plugin-shared"]["metadata"]["annotations"][
        "rackwright.io/config"
    ]
    assert json.loads(config)["sharing"]["timeSlicing"]["resources"][0]["replicas"] == 4


def test_a_component_that_is_off_leaves_nothing_that_needs_it(declared):
    stack = declared({"components": dict.fromkeys(("kueue", "monitoring", "metallb"), "off")})
    assert not kinds(stack) & {"ClusterQueue", "PrometheusRule", "PodMonitor", "IPAddressPool"}
    assert "rackwright.io/queued" not in stack["Namespace", "tenant-t"]["metadata"]["labels"]
    assert not stack["Release", "gpu-operator"]["values"]["dcgmExporter"]["serviceMonitor"][
        "enabled"
    ]
    assert "autoscaler" not in stack.outputs["platform"]
    assert stack["Service", "rackwright-system/gateway"]["spec"]["externalIPs"]


def test_a_component_of_the_sites_is_used_but_not_installed(declared):
    stack = declared(
        {"default": "site", "components": {"monitoring": {"state": "site", "namespace": "obs"}}}
    )
    assert list(stack.outputs["platform"]) == ["nvidia-device-plugin"]
    assert kinds(stack) >= {"ClusterQueue", "NetworkAttachmentDefinition", "NetworkPolicy"}
    assert not kinds(stack) & {"Release", "NicClusterPolicy", "Deployment"}
    assert list(stack.of_kind("PrometheusRule")) == ["obs/rackwright", "obs/certificates-a"]
    assert ("Namespace", "obs") not in stack.resources


def test_overrides_go_over_our_values_and_secrets_come_from_the_environment(declared, monkeypatch):
    values = {"grafana": {"replicas": 2, "smtp": {"password": {"secret_env": "MAIL"}}}}
    gateway = {"containers": [{"name": "nginx", "resources": {"limits": {"cpu": "4"}}}]}
    platform = {
        "components": {
            "monitoring": {"version": "88.6.0", "values": values},
            "gateway": {"values": gateway},
        }
    }
    with pytest.raises(pulumi.RunError, match="MAIL"):
        declared(platform)
    monkeypatch.setenv("MAIL", "hunter2")
    stack = declared(platform)
    release = stack["Release", "monitoring"]
    grafana = release["values"]["grafana"]
    assert (release["version"], grafana["replicas"], grafana["smtp"]["password"]) == (
        "88.6.0",
        2,
        "hunter2",
    )
    assert grafana["admin"] == {"existingSecret": "grafana-admin"}
    assert "hunter2" not in str(revealed(stack.resources["Release", "monitoring"], "hidden"))
    (nginx,) = stack["Deployment", "rackwright-system/gateway"]["spec"]["template"]["spec"][
        "containers"
    ]
    assert nginx["image"] and nginx["resources"] == {"limits": {"cpu": "4"}}


def test_charts_come_from_the_sites_mirror(declared, tmp_path):
    def sources(platform, **sections):
        found = declared(platform, **sections).of_kind("Release")
        return [
            found[n].get("repositoryOpts", {}).get("repo", found[n]["chart"])
            for n in ("metallb", "kueue")
        ]

    software = {
        "mirror": "https://m.example.com",
        "image_mirrors": {"registry.k8s.io": "https://r.example.com/k8s"},
    }
    assert sources({}, software=software) == [
        *(
            "https://m.example.com/metallb.github.io/metallb",
            "oci://r.example.com/k8s/kueue/charts/kueue",
        )
    ]
    assert sources({"charts": "oci://h/c"}) == ["oci://h/c/metallb", "oci://h/c/kueue"]
    only = {
        "default": "off",
        "charts": "./charts",
        "components": {"metallb": "on", "kueue": {"chart": "./k.tgz"}},
    }
    with pytest.raises(pulumi.RunError, match=r"metallb-0\.16\.1\.tgz does not exist"):
        sources(only)
    paths = [tmp_path / "charts/metallb-0.16.1.tgz", tmp_path / "k.tgz"]
    paths[0].parent.mkdir()
    for path in paths:
        path.touch()
    assert sources(only) == list(map(str, paths))


def test_each_cache_leads_to_the_gateway_and_that_to_the_origin(stacks):
    def upstream(stack, name):
        return json.loads(stacks[stack]["ConfigMap", name]["data"]["config.yml"])["proxy"][
            "remoteurl"
        ]

    service = stacks["central"]["Service", "rackwright-central/image-gateway"]
    address = service["metadata"]["annotations"]["metallb.io/loadBalancerIPs"]
    assert (
        stacks["hub"]["IPAddressPool", "metallb-system/rackwright"]["spec"]["addresses"][0].split(
            "."
        )[:3]
        == address.split(".")[:3]
    )
    assert (
        upstream("b200-north", "rackwright-system/image-cache-30002") == f"https://{address}:30002"
    )
    assert upstream("central", "rackwright-central/image-cache-30002") == "https://nvcr.io"
    assert upstream("a", "rackwright-system/image-cache-30000") == "https://registry-1.docker.io"


def test_the_fleets_queue_reaches_each_worker_by_an_account_of_its_own(stacks):
    central = stacks["central"]
    workers = central["MultiKueueConfig", "fleet"]["spec"]["clusters"]
    assert workers == ["h100-east", "h200-west", "b200-north"]
    for name, stack in stacks.items():
        assert ("fleet_queue_kubeconfig" in stack.outputs) == (name in workers)
        assert (("LocalQueue", "vision/fleet") in stack.resources) == (
            name in (*workers, "central")
        )
    assert central["Secret", "kueue-system/worker-h200-west"]["stringData"] == {
        "kubeconfig": "of h200-west"
    }


def test_generated_credentials_differ_by_tenant_and_by_cluster(stacks):
    keys = [
        stacks[name]["Secret", f"{tenant}/gateway"]["stringData"]["key"]
        for name in ("hub", "inference")
        for tenant in ("vision", "language")
    ]
    assert len(set(keys)) == 4


def test_4000_nodes_take_as_many_resources_as_8(stacks, tmp_path):
    small, large = (
        stacks["a"].resources,
        declare_fleet(tmp_path, fleet(everything(4000)))["a"].resources,
    )
    assert small.keys() == large.keys()
    assert len(str(large)) < 1.05 * len(str(small))


def test_tenants_are_kept_from_every_node_port_that_the_platform_takes(stacks):
    def kept(stack):
        policy = stack["ValidatingAdmissionPolicy", "rackwright-tenant-services"]
        found = re.search(r"n < (\d+) \|\| n > (\d+)", json.dumps(policy))
        return range(int(found[1]), int(found[2]) + 1) if found else range(0)

    services = stacks["a"].of_kind("Service").values()
    ports = [port for service in services for port in service["spec"].get("ports", ())]
    taken = {port["nodePort"] for port in ports if "nodePort" in port}
    assert taken
    assert taken <= set(kept(stacks["a"]))
    assert not kept(stacks["cloud-h100"])  # its owner decides the range, and we take none


def test_a_components_usual_namespace_is_kept_once_the_spec_puts_another_there(declared):
    def is_kept(loki):
        stack = declared({"default": "off", "components": {"jobset": "on", "loki": loki}})
        return (
            "rackwright.io/keep" in stack["Namespace", "jobset-system"]["metadata"]["annotations"]
        )

    assert not is_kept("on")
    assert is_kept({"state": "on", "namespace": "jobset-system"})
