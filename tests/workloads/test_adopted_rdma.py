"""What a job in an adopted cluster is given, and what `check` says where that is nothing."""

import json

import pytest
from adopted_sites import EFA, GKE, ROCE, SITE_IB, adopted, job_of, pod_of

from rackwright.design_rules import load_rules
from rackwright.plan.nodes.pod_rdma import rdma_offer
from rackwright.plan.platform.profile import profiles

from support import CONTROL, cluster, fleet, gpus, plan_of, refusal

RULES = load_rules()


def planned(design):
    return plan_of(fleet(design)).clusters["a"]


def given(design, **keys):
    """The RDMA limits, the variables, the annotations and the main container."""
    pod = pod_of(job_of(profiles(planned(design))["team"], **keys))
    main = pod["spec"]["containers"][0]
    limits = {k: v for k, v in main["resources"]["limits"].items() if "/" in k and "gpu" not in k}
    env = {entry["name"]: entry.get("value") for entry in main["env"]}
    return limits, env, pod["metadata"]["annotations"], main


def test_infiniband_of_the_sites():
    rdma = SITE_IB | {"devices": ["mlx5_0", "mlx5_2"], "env": {"NCCL_IB_SL": "1"}}
    limits, env, _, main = given(adopted(rdma))
    assert limits == {"rdma/ib": "8"}
    assert (env["NCCL_NET"], env["NCCL_IB_HCA"]) == ("IB", "=mlx5_0:1,mlx5_2:1")
    assert (env["NCCL_IB_SL"], env["NCCL_SOCKET_IFNAME"]) == ("1", "eth0")
    assert "securityContext" not in main


def test_efa_may_not_fall_back_to_tcp():
    for env_of_pool in ({}, {"NCCL_NET_PLUGIN": "ofi"}):
        limits, env, _, _ = given(adopted(EFA | {"env": env_of_pool}))
        assert limits == {"vpc.amazonaws.com/efa": "32"}
        assert (env["FI_PROVIDER"], env["NCCL_NET"]) == ("efa", "AWS Libfabric")


def test_roce_gets_the_sites_attachments_and_our_plugins_resource():
    limits, _, notes, _ = given(adopted(ROCE))
    assert limits == {"rdma/compute": "1"}
    assert notes["k8s.v1.cni.cncf.io/networks"] == "default/a,default/b"


def test_gke_gets_an_interface_and_a_resource_for_each_network():
    limits, _, notes, _ = given(adopted(GKE))
    assert limits == {f"networking.gke.io.networks/rdma-{n}": "1" for n in range(8)}
    interfaces = json.loads(notes["networking.gke.io/interfaces"])
    assert interfaces[0] == {"interfaceName": "eth0", "network": "default"}
    assert interfaces[-1] == {"interfaceName": "eth9", "network": "rdma-7"}


@pytest.mark.parametrize("rdma", [SITE_IB, EFA, GKE, ROCE])
def test_a_job_on_one_node_is_given_nothing(rdma):
    limits, env, notes, _ = given(adopted(rdma), nodes=1)
    assert (limits, [name for name in env if name.startswith(("NCCL", "FI_"))]) == ({}, [])
    assert list(notes) == ["kubectl.kubernetes.io/default-container"]


def test_a_jobs_own_settings_win():
    _, env, _, _ = given(adopted(GKE), env={"NCCL_NET": "gIB", "NCCL_IB_TC": "1"})
    assert (env["NCCL_NET"], env["NCCL_IB_TC"]) == ("gIB", "1")
    assert "NCCL_NET" not in given(adopted(SITE_IB), env={"NCCL_IB_DISABLE": "1"})[1]


def test_a_privileged_tenant_may_pin_memory_also_under_mpi():
    main = given(adopted(SITE_IB, tenants={"team": {"privileged": True}}), launcher="mpi")[3]
    assert main["securityContext"] == {"capabilities": {"add": ["IPC_LOCK"]}, "runAsUser": 0}


@pytest.mark.parametrize(
    ("design", "said"),
    [
        (adopted(), "has no 'rdma'"),
        (adopted(ROCE | {"networks": []}), "names no 'networks'"),
        (adopted(ROCE, platform={"components": {"network-operator": "off"}}), "is off"),
        (adopted(SITE_IB | {"env": {"NCCL_NET": "Socket"}}), "asks for sockets"),
        (adopted(SITE_IB, software={"nccl": {"NCCL_NET_PLUGIN": "spcx"}}), "nothing bars TCP"),
    ],
)
def test_check_names_each_way_to_be_left_without_rdma(design, said):
    (message,) = RULES["training-without-rdma"].test(planned(design), 1)
    assert said in message


@pytest.mark.parametrize("rdma", [SITE_IB, EFA, GKE, ROCE, {"type": "infiniband"}])
def test_check_is_content_with_each_kind(rdma):
    plan = planned(adopted(rdma))
    assert [*RULES["training-without-rdma"].test(plan, 1), *RULES["key-unused"].test(plan, 0)] == []


@pytest.mark.parametrize(
    ("rdma", "said"),
    [
        ({"type": "efa"}, "add 'resources: {vpc.amazonaws.com/efa: N}'"),
        (EFA | {"networks": "a/b"}, "rdma.networks"),
        ({"type": "roce"}, "list them in 'interfaces'"),
        (SITE_IB | {"interfaces": "ib0"}, "the site's plugin chooses"),
        (SITE_IB | {"gke_networks": "a"}, "are RoCE"),
        (SITE_IB | {"networks": "rail"}, "write its namespace and name"),
        (SITE_IB | {"resources": {"memory": 1}}, "like rdma/ib"),
        (SITE_IB | {"resources": {"nvidia.com/gpu": 1}}, "like rdma/ib"),
        (SITE_IB | {"resources": {"rdma/ib": 0}}, "rdma/ib"),
        (SITE_IB | {"env": {"NVIDIA_VISIBLE_DEVICES": "all"}}, "like NCCL_IB_TC"),
    ],
)
def test_mistakes(rdma, said):
    assert said in refusal(fleet(adopted(rdma)))


def test_one_plugin_cannot_choose_by_name_and_by_link():
    design = adopted(ROCE)
    design["pools"]["other"] = gpus(2, rdma={"type": "infiniband"})
    assert "pools.other.rdma" in refusal(fleet(design))


def test_the_fleets_queue_asks_for_one_kind_and_check_names_the_workers_without_it():
    host = cluster({"control": CONTROL}, None, tenants={"team": {}})

    def fleet_of(*workers):
        central = {"cluster": "a", "queue": list("bc"[: len(workers)])}
        plan = plan_of(fleet(host, *workers, central=central)).clusters["a"]
        main = pod_of(job_of(profiles(plan)["team"], queue="fleet"))["spec"]["containers"][0]
        return main["resources"]["limits"], list(RULES["fleet-queue-rdma"].test(plan, 0))

    limits, findings = fleet_of(adopted(EFA), adopted(EFA))
    assert (limits["vpc.amazonaws.com/efa"], findings) == ("32", [])
    built = cluster({"control": CONTROL, "gpu": gpus(2)}, tenants={"team": {}})
    limits, (finding,) = fleet_of(adopted(EFA), built)
    assert "vpc.amazonaws.com/efa" not in limits
    assert finding.startswith("b gets no h100-sxm job")
    assert finding.endswith("rdma/compute")
    assert fleet_of(adopted({"type": "infiniband"}), built)[1] == []


def with_worker(worker):
    host = cluster({"control": CONTROL}, None, tenants={"team": {}})
    return plan_of(fleet(host, worker, central={"cluster": "a", "queue": ["b"]})).clusters


@pytest.mark.parametrize(("kind", "scc"), [("openshift", "rackwright-tenant"), ("eks", None)])
def test_a_job_from_the_fleets_queue_keeps_its_images_user_on_openshift(kind, scc):
    job = job_of(profiles(with_worker(adopted(SITE_IB, kind))["a"])["team"], queue="fleet")
    assert pod_of(job)["metadata"]["annotations"].get("openshift.io/required-scc") == scc


def test_the_limit_on_locked_memory_is_checked_wherever_a_job_lacks_the_capability():
    design = adopted(SITE_IB, tenants={"team": {"privileged": True}})
    assert rdma_offer(planned(adopted(SITE_IB)), "gpu").unlimited_memlock
    assert not rdma_offer(planned(design), "gpu").unlimited_memlock
    assert rdma_offer(with_worker(design)["b"], "gpu").unlimited_memlock
