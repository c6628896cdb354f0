"""Pushes that go wrong on real FRR, where only the switch itself can put things right."""

import json
import subprocess

import pytest
import yaml
from lab_switches import configure, kept, snapshot, spec_that_cuts_management

from rackwright.project import Project

from lab_support import SPEC, eventually, lab_spec

LEAF = "lab-compute-leaf-001"
PUSH = ("--push", "--yes")
STRAY = "ip route 203.0.113.0/24 blackhole"


@pytest.fixture(scope="module")
def clos(workspaces):
    spec, cluster = lab_spec()
    cluster["pools"] = {"gpu": {"server": "lab-gpu", "count": 2}}
    del cluster["storage"]
    lab = workspaces(yaml.safe_dump(spec))
    lab.run("lab", "up", SPEC)
    lab.switches = Project(lab.spec).locked_plan().clusters["lab"].switches
    lab.names = sorted(switch.name for switch in lab.switches)
    assert lab.json("switches", *PUSH)["pushed"] == lab.names
    yield lab
    lab.run("lab", "down")


def await_bgp(lab):
    def has_routes(name):
        summary = json.loads(lab.on(name, "vtysh -c 'show bgp ipv4 unicast summary json'"))
        peers = summary.get("peers", {}).values()
        return peers and all(p["state"] == "Established" and p["pfxRcd"] for p in peers)

    assert eventually(lambda: all(map(has_routes, lab.names)))


@pytest.fixture
def with_passwords(clos):
    """The site has given every session a password. The plan has none, so one end would differ."""
    for switch in clos.switches:
        configure(clos, switch.name, f"router bgp {switch.asn}", "neighbor FABRIC password hunter2")
        clos.on(switch.name, "vtysh -c write")
    await_bgp(clos)
    yield clos
    assert clos.json("switches", *PUSH, "--allow-outage")["pushed"] == clos.names
    await_bgp(clos)


def fails_on_the_first_switch_alone(lab):
    """Push to a fabric in which every switch differs, and return why the first was rolled back."""
    before = {name: (snapshot(lab, name), kept(lab, name)) for name in lab.names}
    result = lab.json("switches", *PUSH, "--rollback-after=30", expect=1)
    assert sorted(result["drift"]) == lab.names
    assert (result["pushed"], list(result["failed"])) == ([], [LEAF])
    assert "hunter2" not in json.dumps(result)
    assert snapshot(lab, LEAF) == before.pop(LEAF)[0]
    assert {name: (snapshot(lab, name), kept(lab, name)) for name in before} == before
    await_bgp(lab)
    return result["failed"][LEAF]


def test_a_push_that_cuts_management_rolls_back_and_touches_no_second_switch(clos):
    await_bgp(clos)
    with spec_that_cuts_management(clos, clos.names):
        reason = fails_on_the_first_switch_alone(clos)
    assert reason.startswith("rolled back: it could not be reached")
    assert clos.json("switches")["drift"] == {}


def test_a_push_that_drops_bgp_rolls_back_and_touches_no_second_switch(with_passwords):
    assert fails_on_the_first_switch_alone(with_passwords).startswith("rolled back: BGP with")


def test_a_switch_that_restarts_before_the_confirmation_rolls_back(with_passwords):
    lab = with_passwords
    words = [lab.command, "lab", "exec", "--", "rackwright", "switches", SPEC, "--json", *PUSH]
    with subprocess.Popen(words, cwd=lab.root, stdout=subprocess.PIPE) as push:
        applied = "ls /var/lib/rackwright/switch/change/applied 2>/dev/null || true"
        assert eventually(lambda: lab.on(LEAF, applied))
        assert "hunter2" not in lab.on(LEAF, "cat /etc/frr/frr.conf")
        lab.run("lab", "inject", "power-off", LEAF)
        lab.run("lab", "inject", "power-on", LEAF)
        result = json.loads(push.communicate()[0])
    assert result["failed"][LEAF].startswith("rolled back")
    assert "hunter2" in lab.on(LEAF, "cat /etc/frr/frr.conf")
    await_bgp(lab)


def test_a_confirmed_push_can_be_taken_back(clos):
    configure(clos, LEAF, STRAY)
    before = snapshot(clos, LEAF)
    name = clos.json("switches", *PUSH)["kept"]
    assert STRAY not in snapshot(clos, LEAF)
    assert clos.json("switches", "--history")["history"][name] == [LEAF]
    assert clos.json("switches", "--restore", name, *PUSH)["pushed"] == [LEAF]
    assert snapshot(clos, LEAF) == before
    assert clos.json("switches", *PUSH)["pushed"] == [LEAF]


def test_a_push_keeps_the_management_settings_that_the_site_has_in_frr(clos):
    address = clos.on(LEAF, "ip -4 -brief address show eth0").split()[2]
    route = "ip route 192.0.2.0/24 198.51.100.1"
    configure(clos, LEAF, STRAY, route, "interface eth0", f"ip address {address}")
    assert clos.json("switches", *PUSH)["pushed"] == [LEAF]
    for command in ("vtysh -c 'show running-config'", "cat /etc/frr/frr.conf"):
        found = clos.on(LEAF, command)
        assert [line in found for line in (route, address, STRAY)] == [True, True, False]
