"""A planned 128-node fabric in ibsim, with the rendered OpenSM files unedited."""

import json
import re

import pytest

from rackwright.agent.check import checks_for
from rackwright.agent.facts import Facts
from rackwright.plan.nodes.state import node_state
from rackwright.project import Project

import ibsim
from support import cluster, fleet, gpus

COMPUTE = {"type": "infiniband", "switch": "hdr64"}
FTREE = "ftree tables configured on all switches"


@pytest.fixture
def fabric(rackwright, spec, tmp_path):
    def make(pools):
        path = spec(fleet(cluster(pools, COMPUTE), catalog=ibsim.CATALOG))
        rackwright("render", path, "--out=out", "--only=opensm")
        return Project(path).plan().clusters["a"], tmp_path / "out/a/opensm/compute"

    return make


def faults(rackwright, file, expect):
    found = json.loads(
        rackwright("cabling", "fleet.yaml", "--from", file, "--json", expect=expect).out
    )
    assert found["checked"] == 2048
    return sorted((f["kind"], f["instruction"].replace("a-compute-", "")) for f in found["faults"])


def test_opensm_routes_the_plan_with_ftree_and_no_fallback(rackwright, fabric, tmp_path):
    plan, files = fabric({"gpu": gpus(128, "dgx-a100")})
    log = ibsim.simulate(tmp_path / "first", plan, ibsim.links_of(plan), files)
    assert re.findall(r"\w+ tables configured on all switches", log) == [FTREE]
    assert "SUBNET UP" in log
    # This OpenSM lacks NVIDIA's adaptive engine, which the file names first.
    assert "cannot find or setup routing engine 'ar_updn'" in log
    for form in ibsim.FORMS:
        assert faults(rackwright, f"first/{form}", expect=0) == []

    # With the roots from that discovery, ftree holds even after an uplink is pulled.
    rackwright(
        "render", "fleet.yaml", "--out=out", "--only=opensm", "--discovery=first/ibnetdiscover.txt"
    )
    assert len((files / "root-guids").read_text().split()) == 16
    assert (files / "node-name-map").read_text().count("\n") == 48 + 1024
    log = ibsim.simulate(tmp_path / "second", plan, ibsim.links_of(plan)[:-1], files)
    assert re.findall(r"\w+ tables configured on all switches", log) == [FTREE]
    assert "ERR" not in log


def test_each_injected_fault_is_found_and_nothing_else(rackwright, fabric, tmp_path):
    plan, files = fabric({"gpu": gpus(128, "dgx-a100", grow_to=128)})
    links = {tuple(link[0]): link for link in ibsim.links_of(plan)}

    def swap(one, two):
        links[one][1], links[two][1] = links[two][1], links[one][1]

    swap(("a-gpu-002", "mlx5_0"), ("a-gpu-002", "mlx5_1"))
    swap(("a-gpu-010", "mlx5_2"), ("a-gpu-011", "mlx5_2"))
    swap(("a-compute-leaf-003", "33"), ("a-compute-leaf-004", "34"))
    del links["a-compute-leaf-020", "40"]
    links["a-gpu-071", "mlx5_9"][1] = links.pop(("a-gpu-070", "mlx5_8"))[1]
    links["a-gpu-100", "mlx5_3"][2] = "1xHDR"
    links["a-compute-leaf-030", "64"][2] = "4xEDR"
    ibsim.simulate(tmp_path / "faulty", plan, links.values(), files)
    for form in ibsim.FORMS:
        assert faults(rackwright, f"faulty/{form}", expect=1) == [
            (
                "missing",
                "connect a-gpu-070 port Slot2 to leaf-023 port IB1/6, "
                "or reseat the cable if it is there",
            ),
            (
                "missing",
                "connect leaf-020 port IB1/40 to spine-008 port IB1/20, "
                "or reseat the cable if it is there",
            ),
            (
                "narrow",
                "reseat or replace the cable between a-gpu-100 port Slot1 and leaf-028 port IB1/4: "
                "it runs on 1 of 4 lanes",
            ),
            (
                "slow",
                "check or replace the cable between leaf-030 port IB1/64 and spine-016 port IB1/62: "
                "it runs at 100G, not 200G",
            ),
            ("swapped", "swap the cables in leaf-003 port IB1/11 and leaf-003 port IB1/10"),
            ("swapped", "swap the cables in spine-002 port IB1/4 and spine-001 port IB1/3"),
            (
                "wrong-rail",
                "move the cable in leaf-023 port IB1/6 to leaf-024 port IB1/7 "
                "(other end: a-gpu-071 port Slot3)",
            ),
            (
                "wrong-rail",
                "swap the cables in a-gpu-002 port Slot6 and a-gpu-002 port Slot7 "
                "(other ends: leaf-002 port IB1/2 and leaf-001 port IB1/2)",
            ),
        ], form


def test_opensm_gives_an_isolated_pool_a_key_of_its_own(rackwright, fabric, tmp_path):
    plan, files = fabric({"open": gpus(6, "dgx-a100"), "secret": gpus(4, "dgx-a100", isolate=True)})
    ibsim.simulate(tmp_path / "first", plan, ibsim.links_of(plan), files)
    rackwright(
        "render", "fleet.yaml", "--out=out", "--only=opensm", "--discovery=first/ibnetdiscover.txt"
    )
    asks = "".join(
        f"""lid=$(awk "/^CA.*'{node} mlx5_1'/ {{print \\$2}}" ports.txt)\n"""
        f"ibsim-run smpquery pkeys $lid >{node}\n"
        for node in ("a-open-002", "a-secret-002")
    )
    ibsim.simulate(tmp_path / "second", plan, ibsim.links_of(plan), files, asks)
    for node, own in (("a-open-002", "0x8100"), ("a-secret-002", "0x8101")):
        keys = re.findall(r"0x\w{4}", (tmp_path / "second" / node).read_text())
        assert [key for key in keys if key != "0x0000"] == [own, "0x7fff"]


def test_a_node_learns_its_neighbours_from_real_smpquery(fabric, tmp_path):
    plan, files = fabric({"gpu": gpus(40, "dgx-a100")})
    state = node_state(plan, plan.nodes[2])
    links = ibsim.links_of(plan)
    first, second = [link for link in links if link[0][0] == state.name][:2]
    first[1], second[1] = second[1], first[1]
    (check,) = checks_for(state, "rail-neighbour")
    commands = check.needs(state).commands
    # ibsim is told which adapter asks by a variable, in place of -C.
    script = "".join(
        f"SIM_HOST='{state.name} {words[2]}' ibsim-run smpquery {' '.join(words[3:])} >'{name}'\n"
        for name, words in commands.items()
    )
    ibsim.simulate(tmp_path / "run", plan, links, files, script)
    said = {name: {"status": 0, "out": (tmp_path / "run" / name).read_text()} for name in commands}
    assert [(f.subject, f.found) for f in check.faults(state, Facts({"commands": said}))] == [
        ("mlx5_0 neighbour", "a-compute-leaf-002 port 3"),
        ("mlx5_1 neighbour", "a-compute-leaf-001 port 3"),
    ]
