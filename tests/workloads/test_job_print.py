"""`rackwright job print`, from a spec. `make test-platform` runs what it prints."""

import json

import pytest
import yaml

from rackwright.core import assets

from stack_support import everything
from support import fleet

TRAINING = {"kind": "training", "name": "j", "image": "a:1", "command": "torchrun t.py", "nodes": 4}
H100 = {"accelerator": "h100-sxm"}


@pytest.fixture
def printed(rackwright, spec, tmp_path):
    def run(job, *where, expect=0):
        (tmp_path / "job.yaml").write_text(job if isinstance(job, str) else yaml.safe_dump(job))
        where = where or ("--spec", spec(fleet(everything())), "-n", "vision")
        said = rackwright("job", "print", "job.yaml", *where, expect=expect)
        return said.err if expect else list(yaml.safe_load_all(said.out))

    return run


def in_example(cluster):
    return (
        "--spec",
        assets.locate("inventories/multi-cluster"),
        "--cluster",
        cluster,
        "-n",
        "vision",
    )


def parts(found):
    spec = found["spec"]
    spec = spec["replicatedJobs"][0]["template"]["spec"] if "replicatedJobs" in spec else spec
    main = spec["template"]["spec"]["containers"][0]
    env = {variable["name"]: variable.get("value") for variable in main["env"]}
    return spec["template"], main, env


def devices(container):
    return {name: count for name, count in container["resources"]["limits"].items() if "/" in name}


def test_training_gets_the_fabric_and_the_volumes(printed):
    (job,) = printed(TRAINING)
    template, main, env = parts(job)
    assert devices(main) == {"nvidia.com/gpu": "8", "rdma/compute": "1"}
    assert (env["NCCL_IB_TC"], env["NCCL_SOCKET_IFNAME"], env["PET_NNODES"]) == ("106", "eth0", "4")
    assert env["NCCL_IB_HCA"].count("mlx5") == 8
    assert template["metadata"]["annotations"]["k8s.v1.cni.cncf.io/networks"].count("@rail") == 8
    assert {"/mnt/home", "/mnt/scratch"} < {mount["mountPath"] for mount in main["volumeMounts"]}
    assert template["spec"]["nodeSelector"]["rackwright.io/pool"] == "gpu"
    assert "hostNetwork" not in template["spec"]


def test_each_cluster_fills_in_its_own_settings(printed):
    def main(cluster):
        template, main, env = parts(printed(TRAINING, *in_example(cluster))[0])
        rails = "k8s.v1.cni.cncf.io/networks" in template["metadata"]["annotations"]
        return set(devices(main)), rails, env

    resources, rails, env = main("b200-north")
    assert (resources, rails, env["NCCL_COLLNET_ENABLE"]) == (
        {"nvidia.com/gpu", "rdma/compute"},
        False,
        "1",
    )
    resources, rails, env = main("ascend-one")
    assert (resources, rails, env["HCCL_SOCKET_IFNAME"]) == (
        {"huawei.com/Ascend910"},
        False,
        "eth0",
    )
    assert main("inference")[2]["NCCL_IB_DISABLE"] == "1"


def test_a_job_for_the_fleets_queue_names_no_pool_or_nic(printed):
    (job,) = printed(TRAINING | {"queue": "fleet", "accelerator": "b200"}, *in_example("hub"))
    template, main, env = parts(job)
    assert job["metadata"]["labels"]["kueue.x-k8s.io/queue-name"] == "fleet"
    assert template["spec"]["nodeSelector"] == {"rackwright.io/accelerator": "b200"}
    assert (main["envFrom"], "NCCL_IB_HCA" in env) == (
        [{"configMapRef": {"name": "gpu-b200"}}],
        False,
    )


def test_a_tainted_pool_is_used_only_when_asked_for(printed):
    template, main, _ = parts(printed(TRAINING | {"nodes": 2, "accelerator": "mi300x"})[0])
    assert "amd.com/gpu" in main["resources"]["limits"]
    assert {"key": "team", "operator": "Exists"} in template["spec"]["tolerations"]


def test_a_dev_machine_gets_a_share_and_its_users_folder(printed):
    dev = {"kind": "dev", "name": "d", "image": "a:1", "user": "ann"}
    _, main, _ = parts(printed(dev)[0])
    assert devices(main) == {"nvidia.com/gpu.shared": "1"}
    assert [m["subPath"] for m in main["volumeMounts"] if m["mountPath"] == "/home/ann"] == [
        "users/ann"
    ]
    assert devices(parts(printed(dev | {"gpus": 2})[0])[1]) == {"nvidia.com/gpu": "2"}


def test_a_pod_that_asks_for_no_gpu_sees_none(printed):
    job = {
        "kind": "data",
        "name": "d",
        "image": "a:1",
        "command": "x",
        "gpus": 0,
        "shards": 9,
        "workers": 20,
    }
    (found,) = printed(job)
    _, main, env = parts(found)
    assert (env["NVIDIA_VISIBLE_DEVICES"], devices(main)) == ("void", {})
    assert (found["spec"]["completions"], found["spec"]["parallelism"]) == (9, 9)


def test_an_autoscaled_service_leaves_its_size_to_the_autoscaler(printed):
    service = {
        "kind": "inference",
        "name": "s",
        "image": "a:1",
        "model": "m",
        "gpus": 4,
        "replicas": 2,
    }
    deployment, _ = printed(service)
    assert deployment["spec"]["replicas"] == 2
    assert "--tensor-parallel-size 4" in " ".join(parts(deployment)[1]["args"])
    deployment, _, scaler = printed(service | {"max_replicas": 5, "engine": "tgi"})
    assert "replicas" not in deployment["spec"]
    assert "--num-shard 4" in " ".join(parts(deployment)[1]["args"])
    assert (scaler["spec"]["minReplicas"], scaler["spec"]["maxReplicas"]) == (2, 5)


def test_a_users_text_is_not_expanded_by_kubernetes(printed):
    _, main, env = parts(
        printed(TRAINING | {"command": "echo $(HOME) $$", "env": {"A": "$(B)"}})[0]
    )
    assert (main["command"], env["A"]) == (["sh", "-c", "echo $$(HOME) $$$$"], "$$(B)")


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"kind": "trainig"}, "did you mean 'training'?"),
        ({"node": 2}, "did you mean 'nodes'?"),
        ({"nodes": 9}, "nodes: the pool has 8 nodes"),
        ({"gpus": 9}, "gpus: a pod can have 8"),
        ({"accelerator": "h100"}, "did you mean 'h100-sxm'?"),
        ({"pool": "control"}, "no worker pool 'control'"),
        ({"volumes": "hom"}, "did you mean 'home'?"),
        ({"queue": "fleet"}, "has no fleet queue"),
        ({"name": "My Job", "retries": "many"}, "2 mistakes"),
    ],
)
def test_a_mistake_names_its_line_and_fix(printed, change, said):
    error = printed(TRAINING | change, expect=2)
    assert said in error
    assert error.startswith("job.yaml:")


def test_the_choice_between_kinds_of_gpu_is_the_users(printed):
    assert "a800-sxm, h800-sxm" in printed(TRAINING, *in_example("h800-south"), expect=2)


def test_the_manuals_examples_print(printed, rackwright):
    manual = assets.locate("docs/workloads.md").read_text()
    examples = [block.partition("```")[0] for block in manual.split("```yaml\n")[1:]]
    jobs = [text for text in examples if text.startswith("kind:")]
    assert {yaml.safe_load(text)["kind"] for text in jobs} == {
        "training",
        "data",
        "dev",
        "inference",
    }
    for text in jobs:
        objects = printed(text)
        listed = rackwright(
            "job", "print", "job.yaml", "--spec=fleet.yaml", "-nvision", "--json"
        ).out
        assert json.loads(listed)["items"] == objects
