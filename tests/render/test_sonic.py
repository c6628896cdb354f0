"""What SONiC is told, beyond what its YANG models can judge."""

import re
import subprocess

import pytest
from random_designs import BOOT, random_switches

from rackwright.core.errors import StepFailedError
from rackwright.design_rules import load_rules
from rackwright.plan.network.switch_state import switch_states
from rackwright.render.nos.sonic import evpn
from rackwright.render.nos.sonic.config import tables
from rackwright.render.nos.sonic.owned import merged

from simulated_sonic_factory import factory_db, with_buffers
from support import ROCE, gpus, planned

ARISTA = {"switch": "7060dx5-64s", "speed": "200G"}


def leaf_of(nodes=3, **fabric):
    return next(switch_states(planned(nodes, ROCE | {"nos": "sonic"} | fabric)))


def test_every_session_has_a_policy_that_lets_routes_through():
    db = tables(leaf_of({"p": gpus(9, isolate=True)}, tiers=2))
    assert {key.split("|")[2] for key in db["BGP_NEIGHBOR_AF"]} == {"ipv4_unicast", "l2vpn_evpn"}
    for row in db["BGP_NEIGHBOR_AF"].values():
        for name in (*row["route_map_in"], *row["route_map_out"]):
            assert db["ROUTE_MAP"][f"{name}|10"] == {"route_operation": "permit"}


def test_a_split_port_has_all_its_links_with_their_subports():
    db = tables(leaf_of(1, layout="rail", tiers=2, speed="200G"))
    links = [db["PORT"][f"Ethernet{lane}"] for lane in (0, 2, 4, 6)]
    assert [(p["subport"], p["alias"], p["admin_status"]) for p in links] == [
        ("1", "etp1a", "up"),
        ("2", "etp1b", "down"),
        ("3", "etp1c", "down"),
        ("4", "etp1d", "down"),
    ]
    assert db["BREAKOUT_CFG"]["Ethernet0"] == {"brkout_mode": "4x200G[100G,50G,25G,10G]"}
    assert tables(leaf_of(breakout=False))["PORT"]["Ethernet0"]["subport"] == "0"


def test_each_link_runs_at_a_speed_of_its_breakout_mode():
    checked = 0
    for label, switch in random_switches("sonic", range(5)):
        modes = tables(switch).get("BREAKOUT_CFG", {})
        for link in switch.interfaces if switch.model.sonic.breakout_modes else ():
            count, *speeds = map(int, re.findall(r"\d+", modes[link.port.parent]["brkout_mode"]))
            assert (count, link.speed in speeds) == (link.port.split, True), label
            checked += 1
    assert checked > 100


@pytest.mark.parametrize("priority", [1, 3, 7])
def test_each_port_has_a_lossless_group_and_queue_for_its_cable(priority):
    plan = planned(40, ROCE | {"nos": "sonic", "qos": {"priority": priority}})
    leaf = next(switch_states(plan))
    db, lengths = tables(leaf), set()
    assert db["DEVICE_METADATA"]["localhost"]["buffer_model"] == "dynamic"
    for cable, run in zip(plan.cables, plan.cable_runs, strict=True):
        for port in (end.port for end in (cable.a, cable.b) if end.device == leaf.name):
            if port != "eth0":
                lengths.add(db["CABLE_LENGTH"]["AZURE"][port])
                assert run.metres <= int(db["CABLE_LENGTH"]["AZURE"][port][:-1]) <= run.metres + 5
                assert db["BUFFER_PG"][f"{port}|{priority}"] == {"profile": "NULL"}
    assert len(lengths) > 1
    queues = []
    for key, row in db["BUFFER_QUEUE"].items():
        if key.startswith("Ethernet0|"):
            ends = [int(end) for end in key.split("|")[1].split("-")]
            queues += [(n, "lossless" in row["profile"]) for n in range(ends[0], ends[-1] + 1)]
    assert sorted(queues) == [(n, n == priority) for n in range(8)]


def test_a_switch_without_a_lossless_pool_is_refused():
    with pytest.raises(StepFailedError, match="leaf-001: the switch has no ingress_lossless_pool"):
        merged(leaf_of(**ARISTA), factory_db("7060dx5-64s"))


@pytest.mark.parametrize("model", ["traditional", "dynamic"])
def test_a_platforms_own_buffers_are_fitted_to_the_planned_links(model):
    found = with_buffers(factory_db("7060dx5-64s"))
    found["DEVICE_METADATA"]["localhost"]["buffer_model"] = model
    leaf = leaf_of(**ARISTA)
    wanted = merged(leaf, found)
    assert wanted["BUFFER_POOL"] == found["BUFFER_POOL"]
    assert set(wanted["CABLE_LENGTH"]["AZURE"].values()) <= {"5m", "40m", "300m"}
    for port in ("Ethernet0", "Ethernet4"):
        groups = {key.split("|")[1] for key in wanted["BUFFER_PG"] if key.startswith(f"{port}|")}
        assert groups == ({"0", "3"} if model == "dynamic" else {"0"})
        assert f"{port}|0-2" in wanted["BUFFER_QUEUE"]
    wanted["BUFFER_PG"].setdefault("Ethernet0|3", {"profile": "pg_lossless_200000_5m_profile"})
    assert merged(leaf, wanted) == wanted, "the row that the switch adds is no drift"


def test_joining_a_split_port_removes_every_row_of_its_other_links():
    found = with_buffers(factory_db("sn5600"))
    found["ACL_TABLE"] = {"SITE": {"ports": ["Ethernet0", "Ethernet4"]}}
    found["DEVICE_NEIGHBOR"] = {"Ethernet4": {"name": "old"}}
    wanted = merged(leaf_of(breakout=False), found)
    assert wanted["PORT"]["Ethernet0"]["lanes"] == "0,1,2,3,4,5,6,7"
    assert not re.search(r"Ethernet4\b", str(wanted))
    assert wanted["ACL_TABLE"]["SITE"]["ports"] == ["Ethernet0"]
    assert "DEVICE_NEIGHBOR" not in wanted


def test_a_split_shares_out_the_lanes_that_the_switch_has():
    cage = {"lanes": "72,73,74,75,76,77,78,79", "index": "0", "alias": "Eth1"}
    ports = merged(leaf_of(), {"PORT": {"Ethernet0": cage}})["PORT"]
    assert (ports["Ethernet0"]["lanes"], ports["Ethernet4"]["lanes"]) == (
        "72,73,74,75",
        "76,77,78,79",
    )
    assert ports["Ethernet4"]["index"] == "0"


def test_a_bond_needs_iccpd_and_turns_it_on():
    plan = planned({"p": gpus(2, "cpu-80")}, None, fabrics={"management": {"nos": "sonic"}})
    leaf, found = next(switch_states(plan)), factory_db("sn3420")
    paired = merged(leaf, found)
    assert paired["FEATURE"]["iccpd"] == {"state": "enabled", "auto_restart": "enabled"}
    leaf.pair, leaf.interfaces = None, leaf.with_role("fabric")
    assert not [name for name in merged(leaf, paired) if name.startswith("MCLAG")]
    del found["FEATURE"]
    with pytest.raises(StepFailedError, match="no iccpd"):
        merged(next(switch_states(plan)), found)


def test_network_boot_turns_the_relay_on_and_check_says_what_it_needs():
    booted = {"boot": BOOT, "access": {"known_hosts": "k"}, "software": {"os": "ubuntu-24.04"}}
    fabrics = {"management": {"nos": "sonic", "bond": False}}
    plan = planned({"p": gpus(2, "cpu-80")}, None, fabrics=fabrics, **booted)
    assert tables(next(switch_states(plan)))["FEATURE"] == {"dhcp_relay": {"state": "enabled"}}
    (warning,) = load_rules()["sonic-image"].test(plan, 0)
    assert "DHCP relay" in warning


def test_only_a_leaf_with_an_isolated_pool_gets_the_evpn_unit(tmp_path):
    plan = planned({"p": gpus(9, isolate=True)}, ROCE | {"nos": "sonic", "tiers": 2})
    states = [state for state in switch_states(plan) if state.qos]
    assert {bool(evpn.unit(s)) == ("leaf" in s.name) for s in states} == {True}
    text = evpn.unit(states[0])
    assert f'"router bgp {states[0].asn} vrf Vrfpart1"' in text

    def run(script):
        script = f"systemctl() {{ :; }}\n{script}".replace("/etc/systemd/system", str(tmp_path))
        return subprocess.run(["sh", "-ec", script], capture_output=True, text=True, check=True)

    for wanted in (text, "", ""):
        assert run(f"{evpn.installer(wanted)}\n{evpn.READ}").stdout == wanted
