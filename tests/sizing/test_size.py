import json

import pytest

from rackwright.project import Project

from support import cluster, fleet


def size(rackwright, options):
    return json.loads(rackwright("size", *options.split(), "--json").out)


@pytest.mark.parametrize(
    ("options", "servers", "gpus"),
    [
        ("--server t4-4x --fp32-tflops 1000", 31, 124),
        ("--server cpu-80 --vcpus 2000", 25, 0),
        ("--server v100-sxm2-8x --fp64-tflops 500", 9, 72),
        ("--server v100-sxm2-8x --fp64-tflops 500 --tolerance 1%", 8, 64),
        ("--server v100-sxm2-8x --fp64-tflops 499.2", 8, 64),  # exact, where floats are not
        ("--gpus 1025", 129, 1032),
        ("--fp16-tflops 9890 --gpus 4 --vcpus 1000", 5, 40),
        ("--parameters 70B", 3, 24),
        ("--parameters 70B --tokens 2T --days 30", 103, 824),
    ],
)
def test_demand_to_servers(rackwright, options, servers, gpus):
    found = size(rackwright, options)
    assert (found["servers"], found["gpus"]) == (servers, gpus)


def test_the_arithmetic_is_shown(rackwright):
    said = rackwright("size", "--server=v100-sxm2-8x", "--fp64-tflops=500", "--tolerance=1%").out
    assert "500 FP64 TFLOPS less 1% / 7.8 a GPU = 63.46, so 64 GPUs" in said
    assert "64 GPUs give 499.2 FP64 TFLOPS" in said


def test_the_written_spec_plans_to_the_same_figures(rackwright, tmp_path):
    found = size(rackwright, "--gpus 1016 --out fleet.yaml")
    plan = Project(tmp_path).plan().clusters["main"]
    figures = (len(plan.switches), len(plan.cables), len(plan.racks))
    assert (found["switches"], found["cables"], found["racks"]) == figures
    assert found["facility_kw"] == pytest.approx(found["it_kw"] / 0.92 * 1.2, abs=0.1)
    rackwright("check", "fleet.yaml")
    assert "exists" in rackwright("size", "--gpus=8", "--out=fleet.yaml", expect=2).err


def test_a_cluster_too_large_for_one_switch_model_gets_the_next(rackwright):
    assert "sn5600 leaf" in " ".join(size(rackwright, "--gpus 49600")["steps"])


def test_a_sites_own_server(rackwright, spec):
    own = {"servers": {"mine": {"like": "dgx-h100", "gpus": 4}}}
    spec(fleet(cluster(1), catalog=own))
    assert size(rackwright, "--gpus 10 --server mine --catalog fleet.yaml")["servers"] == 3


@pytest.mark.parametrize(
    ("options", "raw"),
    [
        ("--retention 30d", [900]),
        ("--retention 30d --replicas 2 --fill 80%", [750]),
        ("--retention 30d --erasure 4+2", [450]),
        ("--tier hot:7d:3x --tier cold:1y:8+2", [210, 4562.5]),
    ],
)
def test_daily_volume_to_raw_terabytes(rackwright, options, raw):
    found = size(rackwright, f"--daily 10TB {options}")["storage"]
    assert [tier["raw_bytes"] / 10**12 for tier in found["tiers"]] == raw


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("", "no demand"),
        ("--gpus many --tolerance 5", "--tolerance: '5' would accept nothing"),
        ("--gpus 0", "too small"),
        ("--gpus 8 --server cpu-80", "has no GPUs"),
        ("--gpus 8 --server dgx-h10", "did you mean 'dgx-h100'?"),
        ("--fp64-tflops 5 --server ascend-910b-8x", "no FP64 figure"),
        ("--parameters 7B --tokens 1T", "give all three"),
        ("--daily 1TB", "--retention or --tier"),
        ("--daily 1TB --tier hot:30d", "write it like hot:30d:3x"),
        ("--gpus 9M", "200000"),
    ],
)
def test_a_bad_question_is_refused(rackwright, options, said):
    assert said in rackwright("size", *options.split(), expect=2).err
