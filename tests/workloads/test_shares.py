"""A job's limits follow from its share of a node's GPUs."""

import json

import pytest

from rackwright.core.errors import BadInputError
from rackwright.plan.platform.profile import Profile, profiles
from rackwright.render.workloads.job_file import load_job

from support import CONTROL, cluster, fleet, gpus, plan_of

POOLS = {
    "gpu": gpus(2),
    "shared": gpus(1, gpu_shares=4),
    "cpu": {"server": "cpu-80", "count": 1},
    "control": CONTROL,
}


def profile_of(pools=POOLS, catalog=None, **sections):
    text = fleet(cluster(pools, None, tenants={"t": {}}, **sections), catalog=catalog or {})
    published = profiles(plan_of(text).clusters["a"])["t"].model_dump_json()
    return Profile.model_validate_json(published)


@pytest.fixture
def pod(tmp_path):
    def make(profile=None, **keys):
        job = {"kind": "data", "name": "j", "image": "a:1", "command": "x"} | keys
        (tmp_path / "j").write_text(json.dumps(job))
        (made,) = load_job(tmp_path / "j").manifests(profile or profile_of())
        return made["spec"]["template"]["spec"]

    return make


def limits(spec):
    resources = spec["containers"][0]["resources"]
    (shm,) = (volume["emptyDir"] for volume in spec["volumes"] if volume["name"] == "shm")
    assert resources["requests"]["memory"] == resources["limits"]["memory"] == shm["sizeLimit"]
    return resources["limits"]["memory"], resources["limits"]["ephemeral-storage"]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        # A DGX H100 has 2 TB of memory and a disk of 1.92 TB, of which jobs get 85% and half.
        ({"gpus": 1}, ("212G", "120G")),
        ({"gpus": 2}, ("424G", "240G")),
        ({"gpus": 8}, ("1696G", "960G")),
        ({"gpus": 1, "pool": "shared"}, ("53G", "30G")),
        ({"gpus": 2, "memory": "10GB"}, ("10G", "240G")),
        ({"gpus": 0, "cpus": 0.1}, ("1G", "10G")),
        ({"gpus": 0, "cpus": 40}, ("81G", "120G")),
        ({"gpus": 0, "memory": "102GB"}, ("102G", "150G")),
        ({"gpus": 0, "cpus": 200, "pool": "gpu"}, ("212G", "120G")),
    ],
)
def test_memory_shared_memory_and_scratch_follow_the_share(pod, keys, expected):
    assert limits(pod(**keys)) == expected


def test_a_server_that_does_not_state_its_memory_has_that_of_its_gpus(pod):
    server = {"units": 2, "power": "2kW", "weight": "30kg", "vcpus": 32}
    catalog = {"servers": {"own": server | {"accelerator": "h100-sxm", "gpus": 2}}}
    profile = profile_of({"gpu": gpus(1, "own"), "control": CONTROL}, catalog)
    assert limits(pod(profile)) == ("68G", "120G")


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"memory": "213GB"}, "share of a node is 212GB"),
        ({"memory": "54GB", "pool": "shared"}, "share of a node is 53GB"),
        ({"memory": "213GB", "gpus": 0, "pool": "gpu"}, "share of a node is 212GB"),
        *(
            ({"env": {name: "0"}}, "cannot choose its devices")
            for name in ("NVIDIA_VISIBLE_DEVICES", "ASCEND_VISIBLE_DEVICES", "AMD_VISIBLE_DEVICES")
        ),
    ],
)
def test_a_job_that_wants_more_than_its_share_is_refused(pod, keys, said):
    with pytest.raises(BadInputError, match=said):
        pod(**keys)


def test_a_job_with_no_gpu_keeps_to_its_pool_once_it_would_crowd_another(pod):
    assert "nodeSelector" not in pod(gpus=0)
    assert pod(gpus=0, cpus=60)["nodeSelector"]["rackwright.io/pool"] == "cpu"


def test_a_profile_from_before_the_limits_still_gives_jobs(pod):
    old = profile_of().model_dump(exclude={"void": True, "pools": {"__all__": {"limits", "void"}}})
    resources = pod(Profile.model_validate(old))["containers"][0]["resources"]
    assert (resources["requests"]["memory"], resources["limits"]) == ("1G", {"nvidia.com/gpu": "1"})
