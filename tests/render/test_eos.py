"""What EOS is told, beyond what AVD's schema can judge."""

import pytest

from rackwright.plan.network.switch_state import switch_states
from rackwright.render.nos.eos.config import config
from rackwright.render.nos.eos.owned import commands

from eos_schema import read
from support import ROCE, gpus, planned

BALANCING = "ip hardware fib load-balance distribution"


def leaf_of(nodes=3, **fabric):
    own = {"nos": "eos", "switch": "7060dx5-64s", "tiers": 2}
    return next(switch_states(planned(nodes, ROCE | own | fabric)))


def model_of(switch):
    return read(config(switch))[0]


@pytest.mark.parametrize(
    ("fabric", "speed"),
    [
        ({}, "400g-8"),
        ({"speed": "200G"}, "200g-4"),
        ({"speed": "200G", "breakout": False}, "200g-4"),
        ({"speed": "100G"}, "100g-2"),
        ({"speed": "100G", "breakout": False}, "100g-4"),
    ],
)
def test_a_speed_takes_no_more_lanes_than_it_can_use(fabric, speed):
    assert model_of(leaf_of(**fabric))["ethernet_interfaces"][0]["speed"] == speed


def test_the_links_without_a_cable_of_a_split_port_are_shut_down_at_its_speed():
    ports = {p["name"]: p for p in model_of(leaf_of(1, speed="200G"))["ethernet_interfaces"]}
    assert ports["Ethernet1/5"] == {"name": "Ethernet1/5", "shutdown": True, "speed": "200g-4"}


def test_a_bonds_member_is_in_the_nodes_vlan_while_the_node_boots():
    plan = planned({"p": gpus(2, "cpu-80")}, None, fabrics={"management": {"nos": "eos"}})
    model = model_of(next(switch_states(plan)))
    bonds = {bond["name"]: bond for bond in model["port_channel_interfaces"] if "mlag" in bond}
    members = [p for p in model["ethernet_interfaces"] if "-p-" in p["description"]]
    assert len(members) == len(bonds) == 2
    for member in members:
        bond = bonds[f"Port-Channel{member['channel_group']['id']}"]
        assert member["switchport"] == bond["switchport"] == {"access_vlan": 100}
        assert member["spanning_tree_portfast"] == "edge"


def test_priorities_and_congestion_marks_cross_vxlan():
    model = model_of(leaf_of({"p": gpus(3, isolate=True)}))
    assert model["vxlan_interface"]["vxlan1"]["vxlan"]["qos"] == {
        "ecn_propagation": True,
        "dscp_propagation_encapsulation": True,
        "map_dscp_to_traffic_class_decapsulation": True,
    }


def test_the_watchdog_is_on_for_the_ports():
    (profile,) = model_of(leaf_of())["qos_profiles"]
    assert profile["priority_flow_control"]["watchdog"] == {"enabled": True}


def test_the_longest_cable_sets_the_headroom():
    def headroom(switch):
        mmu = model_of(switch)["platform"]["trident"]["mmu"]
        (profile,) = mmu["queue_profiles"]
        assert mmu["active_profile"] == profile["name"]
        return profile["ingress"]["headroom"]["memory"]

    leaf = leaf_of()
    before, longest = headroom(leaf), max(link.metres for link in leaf.interfaces)
    leaf.interfaces[-1] = leaf.interfaces[-1]._replace(metres=longest + 100)
    # 100 m there and back take a microsecond, which is 50 kB at 400G.
    assert headroom(leaf) - before >= 50_000


def test_dynamic_load_balancing_follows_the_asic_and_the_spec():
    running = f"{BALANCING} dynamic\n"
    assert running in config(leaf_of())
    off, unable = leaf_of(adaptive_routing=False), leaf_of(switch="7260cx3-64", speed="100G")
    assert BALANCING not in config(off) + config(unable)
    assert f"{BALANCING} hash" in commands(off, running)
    assert f"{BALANCING} hash" not in commands(unable, running) + commands(leaf_of(), running)
