"""The service that multiplies a pod's limit of processes, on a folder laid out as cgroups are."""

import json
import runpy

import pytest

from rackwright.core import assets
from rackwright.plan.nodes.state import pool_states

from support import CONTROL, cluster, fleet, gpus, plan_of

LIMITER = runpy.run_path(assets.locate("roles/containerd/files/process_limits.py"))
GPU = "nvidia.com/gpu"


def entry(pod, resource=GPU, **by_numa_node):
    devices = {node.removeprefix("n"): ids for node, ids in by_numa_node.items()}
    return {"PodUID": pod, "ContainerName": "c", "ResourceName": resource, "DeviceIDs": devices}


def checkpoint(entries):
    return json.dumps({"Data": {"PodDeviceEntries": entries}, "Checksum": 1})


def test_each_gpu_of_a_pod_is_counted_once():
    entries = [
        entry("a", n0=["GPU-1"]),
        entry("a", n0=["GPU-1", "GPU-2"], n1=["GPU-5"]),
        entry("a", "rdma/compute", n0=["7"]),
        entry("b", n1=["GPU-6"]),
    ]
    assert LIMITER["gpus_by_pod"](checkpoint(entries), GPU) == {"a": 3, "b": 1}
    assert LIMITER["gpus_by_pod"](checkpoint(None), GPU) == {}


@pytest.mark.parametrize("top", ["", "pids/"], ids=["v2", "v1"])
def test_a_limit_is_only_ever_raised(tmp_path, top):
    pods = {  # its slice, its GPUs, and its limit before and after
        "a-1": ("kubepods-burstable.slice/kubepods-burstable-poda_1.slice", 8, "100", "800"),
        "b-1": ("kubepods-podb_1.slice", 2, "100", "200"),
        "c-1": ("kubepods-besteffort.slice/kubepods-besteffort-podc_1.slice", 4, "100", "400"),
        "d-1": ("kubepods-podd_1.slice", 1, "100", "100"),
        "e-1": ("kubepods-pode_1.slice", 2, "max", "max"),
    }
    files = {pod: tmp_path / f"{top}kubepods.slice/{own[0]}/pids.max" for pod, own in pods.items()}
    for pod, path in files.items():
        path.parent.mkdir(parents=True)
        path.write_text(f"{pods[pod][2]}\n")
    LIMITER["raise_limits"](tmp_path, {"ended": 8} | {p: own[1] for p, own in pods.items()}, 100)
    assert {p: f.read_text().strip() for p, f in files.items()} == {p: pods[p][3] for p in pods}


def states(**kubelet):
    pools = {"gpu": gpus(2), "shared": gpus(1, gpu_shares=2), "amd": gpus(1, "mi300x-8x")}
    own = cluster(pools | {"control": CONTROL}, None, software={"kubernetes": {"kubelet": kubelet}})
    return pool_states(plan_of(fleet(own)).clusters["a"])


@pytest.mark.parametrize(
    ("kubelet", "each"), [({}, 16384), ({"podPidsLimit": 500}, 500), ({"podPidsLimit": -1}, None)]
)
def test_it_runs_where_a_pod_can_have_several_gpus(kubelet, each):
    found = {pool: state.runtime.processes_per_gpu for pool, state in states(**kubelet).items()}
    assert found == {"gpu": each, "amd": each, "shared": None, "control": None}


def test_the_kubelet_reserves_for_the_system_unless_the_site_does():
    control = states()["control"].kubernetes
    assert control.kubelet == control.init[2]
    assert control.kubelet["podPidsLimit"] == 16384
    assert {"memory", "pid"} == control.kubelet["systemReserved"].keys()
    assert {"memory.available", "nodefs.available"} < control.kubelet["evictionHard"].keys()

    own = states(evictionHard={"nodefs.available": "1%"})["gpu"].kubernetes.kubelet
    assert (own["evictionHard"], "kubeReserved" in own) == ({"nodefs.available": "1%"}, True)
    own = states(reservedMemory=[{"numaNode": 0}])["gpu"].kubernetes.kubelet
    assert not {"systemReserved", "kubeReserved", "evictionHard"} & own.keys()


@pytest.mark.parametrize(("version", "setting"), [("1.31.9", None), ("1.32.0", True)])
def test_a_program_out_of_memory_is_killed_alone_where_the_kubelet_can_do_that(version, setting):
    own = cluster({"control": CONTROL}, None, software={"kubernetes": {"version": version}})
    state = pool_states(plan_of(fleet(own)).clusters["a"])["control"]
    assert state.kubernetes.kubelet.get("singleProcessOOMKill") is setting
