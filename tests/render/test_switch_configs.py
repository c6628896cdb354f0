"""Every system is given the same facts. Only FRR's are also run, by `make test-fabric`."""

import json
import re
import subprocess

import pytest
import yaml

from rackwright.plan.network.switch_state import switch_states
from rackwright.plan.nodes.state import node_state
from rackwright.render.inputs import Inputs
from rackwright.render.nos import system_for
from rackwright.render.switches import configs, zero_touch

from support import CONTROL, ROCE, gpus, planned

SYSTEMS = ["cumulus", "sonic", "eos", "frr"]
QOS = {"dscp": 24, "priority": 4, "ecn_min_kb": 321, "watchdog_ms": 300}
KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIExample ops@example"


def design(nos, compute=None, **sections):
    pools = {"gpu": gpus(20), "secret": gpus(4, isolate=not compute), "control": CONTROL}
    access = {"nos": nos, "border_asn": 65000}
    fabrics = {"management": access | {"bond": nos != "frr"}, "oob": access}
    own = {"nos": nos, "qos": QOS} | ({"switch": "7060dx5-64s"} if nos == "eos" else {})
    return planned(pools, ROCE | own | (compute or {}), fabrics=fabrics, **sections)


def first_leaf(plan):
    return next(switch_states(plan))


@pytest.mark.parametrize("compute", [None, {"host_links": "subnet", "switch_links": "numbered"}])
@pytest.mark.parametrize("nos", SYSTEMS)
def test_each_config_has_its_ports_addresses_and_routes(nos, compute):
    plan = design(nos, compute)
    files = {re.sub(r"switches/|\.\w+$", "", path): text for path, text in configs(Inputs(plan))}
    assert set(files) == {switch.name for switch in plan.switches}
    words = {name: set(re.findall(r"[\w./-]+", text)) for name, text in files.items()}
    for switch in plan.switches:
        assert {str(switch.asn), f"{switch.loopback}/32"} <= words[switch.name]
    for cable in plan.cables:
        for end in (cable.a, cable.b):
            if end.device in files and not (
                cable.fabric == "oob" and end is cable.a and end.port[:3] in ("eth", "Man")
            ):
                assert {end.port, end.address} - {None} <= words[end.device]
    for node in plan.nodes:
        for rail in node_state(plan, node).rails:
            assert rail.pods in words[rail.switch]
        assert any(node.pods in words[s.name] for s in plan.networks["management"].switches)


def test_switches_and_hosts_take_qos_from_the_same_values():
    plan = design("frr")
    host = node_state(plan, plan.nodes[0])
    assert (host.nccl["NCCL_IB_TC"], host.qos[0].dscp, host.qos[0].priority) == ("98", 24, 4)

    def config(nos):
        return system_for(nos).config(first_leaf(design(nos)))

    qos = yaml.safe_load(config("cumulus"))[0]["set"]["qos"]
    assert qos["roce"] == {"enable": "on", "mode": "lossless"}
    assert qos["mapping"]["default-global"]["dscp"]["24"] == {"switch-priority": 4}
    assert list(qos["pfc"]["default-global"]["switch-priority"]) == ["4"]
    assert (
        qos["congestion-control"]["default-global"]["traffic-class"]["3"]["min-threshold"]
        == 321_000
    )
    assert qos["pfc-watchdog"] == {"polling-interval": 100, "robustness": 3}

    db = json.loads(config("sonic"))
    assert (db["DSCP_TO_TC_MAP"]["ROCE"]["24"], db["DSCP_TO_TC_MAP"]["ROCE"]["48"]) == ("4", "6")
    assert db["PORT_QOS_MAP"]["Ethernet0"]["pfc_enable"] == "4"
    assert db["QUEUE"]["Ethernet0|4"]["wred_profile"] == "ROCE"
    assert db["WRED_PROFILE"]["ROCE"]["green_min_threshold"] == "321000"
    assert db["PFC_WD"]["Ethernet0"]["detection_time"] == "300"

    for line in (
        "dscp 24 to traffic-class 4",
        "priority 4 no-drop",
        "threshold 321 kb",
        "timeout 0.3",
    ):
        assert line in config("eos")
    (script,) = system_for("frr").zero_touch(first_leaf(plan), None, None).values()
    for line in ("dscp-prio 24:4 48:6", "all:off 4:on", "min 321kb", "priomap 2 2 2 2 1 2 0 2"):
        assert line in script


def test_an_isolated_pool_is_alone_in_its_vrf():
    states = list(switch_states(design("frr")))
    hosts = [i for s in states if s.qos for i in s.with_role("host")]
    assert {(i.far.device.split("-")[1], i.vrf) for i in hosts} == {
        ("gpu", None),
        ("secret", "part1"),
    }
    assert all(state.evpn for state in states if state.qos)
    assert "vrf part1\n vni 10001" in system_for("frr").config(states[0])


def test_cumulus_follows_its_release():
    def loopback(version):
        leaf = first_leaf(design("cumulus", {"nos_version": version}))
        tree = yaml.safe_load(system_for("cumulus").config(leaf))[0]["set"]
        assert tree["interface"]["swp1"]["link"] == {"breakout": {"2x": {}}}
        return set(tree["interface"]["lo"]), set(tree["router"]["bgp"]) & {"enable", "state"}

    assert loopback("5.9") == ({"type", "ip"}, {"enable"})
    assert loopback("5.15") == ({"type", "ipv4"}, {"state"})


@pytest.mark.parametrize("nos", SYSTEMS)
def test_dhcp_points_a_new_switch_at_a_file_that_exists(nos):
    settings = {
        "url": "http://192.0.2.9/ztp",
        "public_key": KEY,
        "macs": {"a-compute-leaf-001": "020000000001"},
    }
    files = dict(zero_touch(Inputs(design(nos, zero_touch=settings))))
    (name,) = re.findall(r'"http://192.0.2.9/(ztp/\S+)"', files["ztp/dnsmasq.conf"])
    assert "dhcp-host=02:00:00:00:00:01" in files["ztp/dnsmasq.conf"]
    own = [path for path in files if "compute-leaf-001" in path]
    assert name in own
    assert any(KEY.split()[1] in files[path] for path in own)
    for script in (path for path in own if path.endswith(".sh")):
        subprocess.run(["bash", "-n"], input=files[script], text=True, check=True)
