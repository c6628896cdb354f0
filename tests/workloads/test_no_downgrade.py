"""A job gets RDMA or fails, and each of its keys does something, unless it is said otherwise."""

import json

import pytest

from rackwright.core.errors import BadInputError
from rackwright.design_rules import load_rules
from rackwright.plan.nodes.state import pool_states
from rackwright.plan.platform.profile import profiles
from rackwright.render.workloads.job_file import load_job
from rackwright.spec.workloads import KINDS

from stack_support import everything
from support import CONTROL, INFINIBAND, ROCE, cluster, fleet, gpus, plan_of

RULE = load_rules()["training-without-rdma"]


def design(compute=ROCE, pool=None, **sections):
    return cluster(
        {"gpu": pool or gpus(2), "control": CONTROL}, compute, tenants={"t": {}}, **sections
    )


def planned(own):
    return plan_of(fleet(own)).clusters["a"]


@pytest.fixture
def objects(tmp_path):
    def make(profile, job):
        (tmp_path / "j").write_text(json.dumps({"name": "j", "image": "a:1"} | job))
        return load_job(tmp_path / "j").manifests(profile)

    return make


@pytest.fixture
def env_of(objects):
    def env(plan, **keys):
        (job,) = objects(
            profiles(plan)["t"], {"kind": "training", "command": "x", "nodes": 2} | keys
        )
        pod = job["spec"]["replicatedJobs"][0]["template"]["spec"]["template"]["spec"]
        return {entry["name"]: entry.get("value") for entry in pod["containers"][0]["env"]}

    return env


@pytest.mark.parametrize("compute", [ROCE, INFINIBAND])
def test_on_a_fabric_nccl_may_not_use_sockets(env_of, compute):
    plan = planned(design(compute))
    assert pool_states(plan)["gpu"].nccl["NCCL_NET"] == env_of(plan)["NCCL_NET"] == "IB"
    assert not list(RULE.test(plan, 1))
    # These would fail with it: one has no RDMA device, and the others ask for another transport.
    for keys in (
        {"nodes": 1},
        {"env": {"NCCL_IB_DISABLE": "1"}},
        {"env": {"NCCL_NET_PLUGIN": "spcx"}},
        {"env": {"RCCL_AINIC_ROCE": "1"}},
    ):
        assert "NCCL_NET" not in env_of(plan, **keys)


@pytest.mark.parametrize(
    ("own", "said"),
    [
        (design(None), "declares no compute fabric"),
        (design(None, gpus(2, "t4-4x")), "has no compute NICs"),
        (
            design(pool=gpus(2, fabrics=["storage"]), compute=None, fabrics={"storage": ROCE}),
            "no compute fabric",
        ),
        (design(platform={"components": {"network-operator": "off"}}), "network-operator is off"),
        (design(ROCE | {"pods_per_rail": 0}), "no address on the rails"),
        (design(software={"nccl": {"NCCL_IB_DISABLE": "1"}}), "asks for sockets"),
        (design(INFINIBAND | {"sharp": True}), "with SHARP"),
        (design(None, adopt={"kubeconfig": "k"}), "adopted"),
    ],
)
def test_check_names_each_way_to_be_left_without_rdma(own, said):
    (message,) = RULE.test(planned(own), 1)
    assert said in message


def test_rdma_is_not_switched_off_for_want_of_a_declared_fabric(env_of):
    plan = planned(design(None, fabrics={"storage": ROCE}))
    for settings in (pool_states(plan)["gpu"].nccl, env_of(plan)):
        assert not {"NCCL_IB_DISABLE", "NCCL_NET"} & set(settings)
        assert settings["NCCL_IB_HCA"] == "^=mlx5_1:1,mlx5_7:1"  # the storage fabric's


COMMON = {"image": "b:2", "gpus": 2, "accelerator": "mi300x", "pool": "amd", "cpus": 2}
COMMON |= {"memory": "2GB", "env": {"A": "b"}, "secrets": "s", "volumes": [], "priority": "low"}
BATCH = COMMON | {"command": "y", "retries": 9, "time_limit": "1h"}
CHANGES = {
    "training": (
        {"command": "x"},
        BATCH | {"nodes": 2, "queue": "fleet", "launcher": "mpi", "within": "rack", "screen": True},
    ),
    "data": ({"command": "x"}, BATCH | {"workers": 2, "shards": 5}),
    "dev": (
        {"user": "ann"},
        COMMON | {"user": "bo", "members": "cy", "keys": "ssh-ed25519 AAAA", "home": "other"},
    ),
    "inference": (
        {"model": "m"},
        COMMON
        | {
            "model": "n",
            "engine": "tgi",
            "args": ["-a"],
            "replicas": 2,
            "max_replicas": 3,
            "requests_per_replica": 4,
        },
    ),
}


@pytest.mark.parametrize("default", ["on", "off"])
def test_each_key_of_a_job_changes_its_objects_or_is_refused(objects, default):
    own = everything(2)
    own["tenants"]["vision"] |= {"dev": {}, "inference": {}}
    own["tenants"]["vision"]["volumes"]["other"] = {"storage": "fast", "size": "1TB"}
    own["platform"] |= {"default": default, "components": {"jobset": "on"}}
    profile, refused = profiles(planned(own))["vision"], set()
    for kind, (least, changes) in CHANGES.items():
        assert set(changes) == set(KINDS[kind].model_fields)
        before = objects(profile, {"kind": kind} | least)
        for key, value in changes.items():
            try:
                assert objects(profile, {"kind": kind} | least | {key: value}) != before, key
            except BadInputError as error:
                assert [problem.key for problem in error.problems] == [key]
                refused.add(key)
    need_a_component = {"priority", "time_limit", "within", "screen", "max_replicas"}
    assert refused == {"queue", "requests_per_replica"} | (
        need_a_component if default == "off" else set()
    )
