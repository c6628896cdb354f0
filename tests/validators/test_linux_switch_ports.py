"""The script that sets up a Linux switch's ports, run against a simulated ASIC."""

import re
import subprocess
import sys
from dataclasses import replace

import pytest

from rackwright.plan.network.switch_state import switch_states
from rackwright.render.nos.frr.config import ports

from simulated_mlxsw import Switch
from support import ROCE, gpus, planned

QOS = [{}, {"dscp": 24, "priority": 4, "cnp_dscp": 46, "ecn_min_kb": 321, "ecn_max_kb": 322}]


def leaf(qos=None):
    """Two split ports of a leaf: one to nodes, and one to a spine."""
    compute = ROCE | {"nos": "frr", "tiers": 2, "layout": "tor", "qos": qos or {}}
    state = next(switch_states(planned({"gpu": gpus(2)}, compute)))
    return replace(state, interfaces=state.with_role("host")[:2] + state.with_role("fabric")[:2])


def parents(state):
    return sorted({interface.port.parent for interface in state.interfaces})


def losses(switch, state):
    return {
        loss for i in state.interfaces for loss in switch.losses(i.name, state.qos.dscp, state.mtu)
    }


@pytest.mark.parametrize("qos", QOS)
def test_roce_is_lossless_on_every_port_whatever_was_set_before(tmp_path, qos):
    state = leaf(qos)
    switch = Switch(tmp_path, ports(state), parents(state), old_dscps="26:3 30:4 31:3 48:6")
    assert switch.status == 0, switch.errors
    assert losses(switch, state) == set()


@pytest.mark.parametrize(
    ("left_out", "loss"),
    [
        ("ip_forward_update_priority", "routing changes its priority"),
        ("dcb app del", "it leaves with another DSCP"),
        ("dcb buffer", "no headroom"),
        ("type ingress", "no ingress pool"),
        ("pool 0 size", "the ingress pools overlap"),
        ("type egress", "the egress queue fills first"),
    ],
)
def test_a_script_without_a_step_is_found_lossy(tmp_path, left_out, loss):
    state = leaf()
    script = re.sub(rf".*{left_out}.*", ":", ports(state))
    assert loss in losses(Switch(tmp_path, script, parents(state), old_dscps="31:3"), state)


def test_a_missing_port_fails_the_script_after_the_others_are_up(tmp_path):
    state = leaf()
    first, second = parents(state)
    switch = Switch(tmp_path, ports(state), [second])
    assert switch.status == 1
    assert f"lacks ports that the plan uses: {first}s0 {first}s1\n" in switch.errors
    assert re.search(rf" {second}s1@\S+ <\S*,UP\S*> mtu 9216", switch.links)


def test_a_port_that_is_split_another_way_is_split_again(tmp_path):
    state = leaf()
    first, second = parents(state)
    switch = Switch(tmp_path, ports(state), [*(f"{first}s{part}" for part in range(4)), second])
    assert switch.status == 0, switch.errors
    assert set(re.findall(r" (swp\w+)@", switch.links)) == {i.name for i in state.interfaces}


def test_twisted_pair_ports_negotiate(tmp_path):
    plan = planned({"gpu": gpus(1)}, None, fabrics={"oob": {"nos": "frr"}})
    state = next(s for s in switch_states(plan) if s.nos == "frr" and s.model.cage == "rj45")
    switch = Switch(tmp_path, ports(state), parents(state))
    assert switch.status == 0, switch.errors
    assert {switch.ports[i.name].negotiates for i in state.interfaces if i.speed == 1} == {True}


def test_the_kernel_makes_a_tunnel_that_the_asic_can_take_over():
    """The conditions are those of mlxsw_sp_nve_vxlan_can_offload."""
    pools = {"gpu": gpus(1), "secret": gpus(1, isolate=True)}
    states = switch_states(planned(pools, ROCE | {"nos": "frr", "tiers": 2}))
    (add,) = re.findall(r"ip link add vni.*", ports(next(s for s in states if s.vrfs)))
    shown = subprocess.check_output(
        ["unshare", "--net", "sh", "-c", f"{add} && ip -d link"], text=True
    )
    for setting in ("dstport 4789", "tos inherit", "ttl 64", "noudpcsum", "nolearning"):
        assert setting in shown


LAB_PORTS = """
import subprocess, sys
from pathlib import Path
from rackwright.lab.layout import Cable, Layout, Machine, Plug
from rackwright.lab.network import Network

folder = Path(sys.argv[1])
machine = Machine(kind="switch", port="eth0", address="192.0.2.2/24", gateway="192.0.2.1")
cable = Cable(Plug("leaf", "swp1"), Plug("spine", "swp2"), 10)
layout = Layout(spec=folder, clusters=[], machines={"leaf": machine, "spine": machine}, cables=[cable])
for name in ("machines/leaf", "machines/spine", "fabric"):
    (folder / name).mkdir(parents=True)
network = Network(folder)

def show(layout):
    network.cable(layout)
    command = ["nsenter", f"--net={network.namespace('leaf')}", "ip", "-oneline", "link", "show", "swp1"]
    print("LOWER_UP" in subprocess.check_output(command, text=True))

network.add("leaf", machine, {})
show(layout)
for _ in range(2):
    network.add("spine", machine, {})
    show(layout)
    show(layout.model_copy(update={"cables": []}))
    show(layout)
    network.remove("spine")
    show(layout)
"""


def test_a_switch_of_the_lab_keeps_a_port_that_has_no_link(tmp_path):
    command = ["unshare", "--net", "--mount", sys.executable, "-c", LAB_PORTS, tmp_path]
    assert subprocess.check_output(command, text=True).split() == ["False", *["True", "False"] * 4]
