"""The files of InfiniBand switches, and the subnet manager's routing engine."""

import re

import pytest

from rackwright.render import opensm
from rackwright.render.inputs import Inputs
from rackwright.render.switches import configs

from support import INFINIBAND, planned


def commands(model):
    plan = planned(4, INFINIBAND | {"switch": model})
    switch = plan.networks["compute"].switches[0]
    text = dict(configs(Inputs(plan)))[f"switches/{switch.name}.cfg"]
    return [line for line in text.splitlines() if line[0] != "#"], *plan.management_of(switch)


def test_the_q3400_is_given_nvos_commands():
    lines, address, gateway = commands("q3400")
    assert lines == [
        "nv set system hostname a-compute-leaf-001",
        f"nv set interface eth0 ip address {address}",
        f"nv set interface eth0 ip gateway {gateway}",
        "nv config apply --assume-yes",
        "nv config save",
    ]


def test_the_qm9700_is_given_mlnx_os_commands():
    assert commands("qm9700")[0][:2] == ["hostname a-compute-leaf-001", "no interface mgmt0 dhcp"]


ON_A_NODE = {"subnet_managers": "a-gpu-001"}


@pytest.mark.parametrize(
    ("compute", "stack", "engines"),
    [
        ({}, "inbox", "ar_updn,ftree,updn"),
        ({"ufm": True}, "inbox", "ar_updn,ftree,updn"),
        (ON_A_NODE, "doca", "ar_updn,ftree,updn"),
        (ON_A_NODE, "inbox", "ftree,updn"),
        ({"adaptive_routing": False}, "doca", "ftree,updn"),
    ],
)
def test_opensm_routes_adaptively_where_it_can(compute, stack, engines):
    plan = planned(40, INFINIBAND | compute, software={"rdma": {"stack": stack}})
    text = dict(opensm.files(Inputs(plan)))["opensm/compute/opensm.conf"]
    assert re.findall(r"^routing_engine (.*)", text, re.MULTILINE) == [engines]
