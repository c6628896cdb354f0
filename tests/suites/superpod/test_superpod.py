"""inventories/superpod, cut to a few nodes, on DGX H100s as NVIDIA's documents describe them."""

import json

import pytest
import yaml

from rackwright.core import assets
from rackwright.lab.hardware.description import description
from rackwright.runners.tools.pulumi import ensure_engine

from lab_support import SPEC, lab_spec

ONE, TWO = "superpod-gpu-001", "superpod-gpu-002"


def cut_down():
    """Besides fewer nodes, it gets only a control pool and the lab's access and mirrors."""
    spec = yaml.safe_load(assets.locate("inventories/superpod/fleet.yaml").read_text())
    cluster, (whole, lab) = spec["clusters"]["superpod"], lab_spec()
    cluster["pools"]["gpu"]["count"] = cluster["pools"]["store"]["count"] = 2
    cluster["pools"]["control"] = lab["pools"]["control"]
    spec |= {key: whole[key] for key in ("addressing", "recovery")}
    cluster["fabrics"] |= {name: lab["fabrics"][name] for name in ("management", "oob")}
    cluster |= {"access": lab["access"], "platform": lab["platform"]}
    cluster["software"] |= lab["software"]
    return yaml.safe_dump(spec, sort_keys=False)


@pytest.fixture(scope="module")
def lab(workspaces):
    ensure_engine(print)
    workspace = workspaces(cut_down())
    workspace.run("lab", "up", SPEC)
    return workspace


@pytest.fixture(scope="module")
def as_delivered(lab):
    """What a node holds before and after a bring-up that may not wipe its disks."""
    look = "dpkg --get-selections; hostname; cksum /etc/apt/sources.list.d/*; blkid -p /dev/loop*"
    before = lab.on(ONE, look)
    return before, lab.bringup("--limit", ONE, expect=1)["failed"][ONE], lab.on(ONE, look)


@pytest.fixture(scope="module")
def stages(lab, as_delivered):
    return lab.up("--wipe-disks")


def test_the_factorys_raid_is_refused_before_anything_changes(as_delivered):
    before, refusal, after = as_delivered
    assert "factory:1" in refusal
    assert "--wipe-disks" in refusal
    assert after == before


def test_one_up_ends_in_a_clean_verify(lab, stages):
    assert stages["cabling"]["figures"]["faults"] == 0
    assert stages["verify"]["figures"]["faults"] == []
    assert lab.kubectl("get", "node", ONE)["status"]["allocatable"]["nvidia.com/gpu"] == "8"


def test_each_fabrics_addresses_are_on_the_ports_that_nvidia_gives_it(lab, stages):
    cables = lab.json("plan")["clusters"]["superpod"]["cables"]
    for fabric in ("compute", "storage"):
        ports = description("dgx-h100").ports_for(fabric)
        own = [c["a"] for c in cables if (c["fabric"], c["a"]["device"]) == (fabric, ONE)]
        assert [end["port"] for end in own] == [port.rdma_name for port in ports]
        for port in ports:
            show = "ip -json -4 address show dev $(ls /sys/bus/pci/devices/{}/net)"
            (here,), (there,) = (
                json.loads(lab.on(n, show.format(port.address))) for n in (ONE, TWO)
            )
            lab.on(
                ONE,
                f"ping -qc1 -W2 -I {here['addr_info'][0]['local']} {there['addr_info'][0]['local']}",
            )


def test_the_factorys_package_sources_are_still_there(lab, stages):
    for path, text in description("dgx-h100").apt_sources.items():
        assert lab.on(ONE, f"cat {path}") == text


def test_a_second_up_changes_nothing_even_after_a_reboot(lab, stages):
    lab.run("lab", "inject", "reboot", TWO)
    lab.require_healthy()
    again = lab.up()
    assert again["verify"]["figures"]["faults"] == []
    assert {name: stage["changes"] for name, stage in again.items()} == dict.fromkeys(again, 0)


def test_a_live_sweep_finds_swapped_infiniband_cables(lab, stages):
    lab.run("lab", "inject", "swap-cables", TWO)
    try:
        (fault,) = lab.json("cabling", "--live", expect=1)["faults"]
        assert (
            f"swap the cables in {TWO} port OSFP4P2 and {TWO} port OSFP3P2" in fault["instruction"]
        )
        assert [f["check"] for f in lab.faults("--limit", TWO)] == ["rail-neighbour"] * 2
    finally:
        lab.run("lab", "up", SPEC)
