"""What each system needs of a push, on its simulated switch."""

import copy

import pytest
from simulated_switches.base import ROUTE

from rackwright.core.errors import StepFailedError
from rackwright.render.nos import system_for
from rackwright.render.nos.cumulus import revision
from rackwright.render.nos.cumulus.status import by_kind
from rackwright.render.nos.eos.session import TimedSession
from rackwright.render.nos.guard import GuardedChange
from rackwright.render.nos.timed import Phase

LEAF = "a-compute-leaf-001"
ONE = f"--limit={LEAF}"


@pytest.mark.parametrize(("version", "key"), [("5.11.1", "ip"), ("5.15.0", "ipv4")])
def test_cumulus_gets_the_syntax_of_the_release_that_it_runs(fabric_of, version, key):
    fabric = fabric_of("cumulus", version=version)
    fabric.push(ONE)
    assert key in fabric[LEAF].running["interface"]["lo"]


def test_a_switch_that_runs_another_system_is_not_touched(fabric_of):
    fabric = fabric_of("cumulus")
    fabric[LEAF].write("etc/os-release", 'ID=debian\nVERSION_ID="12.1"\n')
    assert "version of Cumulus Linux" in fabric.push(ONE, expect=1)["unreadable"][LEAF]
    assert fabric[LEAF].programs_run == []


def test_cumulus_loses_what_the_plan_has_dropped_and_keeps_the_sites(fabric_of):
    fabric = fabric_of("cumulus")
    tree = fabric[LEAF].running
    tree["vrf"] = {"part7": {"table": "auto"}, "lab": {"table": "auto"}}
    tree["service"] = {"dhcp-relay": {"default": {"server": {"192.0.2.9": {}}}}, "lldp": {"x": 1}}
    tree["interface"]["swp99"] = {"type": "swp"}
    tree["interface"]["eth0"]["description"] = "the site's"
    fabric.push(ONE)
    tree = fabric[LEAF].running
    assert set(tree["vrf"]) == {"default", "lab"}
    assert tree["service"] == {"dhcp-relay": {}, "lldp": {"x": 1}}
    assert "swp99" not in tree["interface"]
    assert tree["interface"]["eth0"]["description"] == "the site's"
    assert list(fabric[LEAF].states.values()) == ["applied"]


@pytest.mark.parametrize("unset", ["{interface: null}", "{interface: {eth0: null}}"])
def test_cumulus_is_never_left_without_its_management_port(fabric_of, unset):
    switch = fabric_of("cumulus")[LEAF]
    with pytest.raises(StepFailedError, match="management port"):
        revision.staged(switch, [revision.patch(f"- unset: {unset}")])
    assert switch.revisions == {}


def test_the_management_port_is_found_in_a_range_of_names():
    listed = {"eth0": {"ip": {"vrf": "mgmt"}}, "bond1-2,eth0,swp1-4,7": {"ip": {"forward": "on"}}}
    found = by_kind(listed)
    assert set(found) == {"eth0", "bond1-2", "swp1-4,7"}
    assert found["eth0"] == {"ip": {"vrf": "mgmt", "forward": "on"}}


def test_eos_commits_no_session_of_which_it_refused_a_line(fabric_of):
    switch = fabric_of("eos")[LEAF]
    switch.refuses, before = "9g", copy.deepcopy(switch.running)
    with pytest.raises(StepFailedError, match="speed 9g\n% Invalid input"):
        TimedSession(switch, ["interface Ethernet1/1", "   speed 9g"]).start(60)
    assert (switch.running, switch.sessions) == (before, {})


@pytest.fixture
def sonic(fabric_of):
    """A leaf after its first push, which changes its buffers and so needs a reload."""
    fabric = fabric_of("sonic")
    fabric.push(ONE)
    assert reloads(fabric[LEAF]) == 1
    return fabric


def reloads(switch):
    return sum(line.startswith("config reload") for line in switch.programs_run)


def test_sonic_restarts_bgp_only_when_its_daemon_changes(sonic):
    switch = sonic[LEAF]
    del switch.saved["DEVICE_METADATA"]["localhost"]["frr_mgmt_framework_config"]
    switch.reboot()
    assert system_for("sonic").sessions(switch) == []
    sonic.push(ONE)
    assert {session.established for session in system_for("sonic").sessions(switch)} == {True}
    switch.add_route()
    sonic.push(ONE)
    assert (switch.programs_run.count("systemctl restart bgp"), reloads(switch)) == (1, 1)


def test_sonics_watchdog_comes_and_goes_outside_the_replace(sonic):
    switch = sonic[LEAF]
    planned = switch.running.pop("PFC_WD")
    kept = sonic.push(ONE)["kept"]
    assert switch.running["PFC_WD"].keys() == planned.keys()
    switch.running["PFC_WD"]["Ethernet0"]["action"] = "alert"
    switch.running["PFC_WD"]["GLOBAL"]["POLL_INTERVAL"] = "150"
    sonic.push(ONE)
    assert switch.running["PFC_WD"]["Ethernet0"]["action"] == "drop"
    assert switch.running["PFC_WD"]["GLOBAL"] == planned["GLOBAL"]
    sonic.push(ONE, "--restore", kept)
    assert "PFC_WD" not in switch.running
    assert reloads(switch) == 1


def test_sonic_reloads_if_it_cannot_undo_a_change_gently(sonic):
    switch = sonic[LEAF]
    switch.add_route()
    switch.route_carries, switch.refuses, switch.reload_refuses_too = "management", ROUTE, False
    assert sonic.push(ONE, expect=1)["failed"][LEAF].startswith("rolled back")
    assert (switch.running, reloads(switch)) == (switch.saved, 2)


def test_sonic_logs_no_secret_of_the_specs_or_the_sites_in_either_direction(fabric_of, monkeypatch):
    extra = {
        "SNMP_COMMUNITY": {"${WORD}": {"TYPE": "RO"}},
        "BGP_NEIGHBOR": {"default|192.0.2.9": {"asn": "65009", "auth_password": "${WORD}"}},
        "KDUMP": {"config": {"ssh_string": "dump-${WORD}"}},
    }
    fabric = fabric_of("sonic", switches={"extra": {"sonic": extra}})
    switch = fabric[LEAF]
    monkeypatch.setenv("WORD", "hunter1")
    fabric.push(ONE)
    neighbours = switch.running["BGP_NEIGHBOR"]
    del neighbours["default|192.0.2.9"]
    neighbours["default|192.0.2.7"] = {"asn": "65007", "auth_password": "hunter2"}
    switch.add_route()
    before, switch.route_carries = copy.deepcopy(switch.running), "bgp"
    monkeypatch.setenv("WORD", "hunter3")
    assert fabric.push(ONE, expect=1)["failed"][LEAF].startswith("rolled back: BGP")
    assert switch.running == before
    switch.route_carries = None
    assert fabric.push(ONE)["pushed"] == [LEAF]
    assert (str(switch.running).count("hunter3"), reloads(switch)) == (3, 1)
    assert "192.0.2.9" in str(switch.syslog)
    assert "hunter" not in str([switch.syslog, switch.commands, switch.programs_run])


def guarded(switch, **scripts):
    steps = {name: f'echo {name} >>"$HOME/ran"' for name in ("apply", "undo", "save", "after_boot")}
    change = GuardedChange(switch, **steps | scripts)
    change.start(5)
    return change


def ran(switch):
    return (switch.root / "home/ran").read_text().split()


def test_the_guard_waits_its_time_and_then_takes_no_confirmation(fabric_of):
    switch = fabric_of("sonic")[LEAF]
    change = guarded(switch)
    switch.wait(4)
    assert change.phase() is Phase.AWAITING
    with pytest.raises(StepFailedError, match="another change"):
        guarded(switch)
    switch.wait(1)
    change.confirm()
    assert (change.phase(), ran(switch)) == (Phase.OVER, ["apply", "undo"])
    left = {path.name for path in (switch.root / "var/lib/rackwright/switch").iterdir()}
    assert left == {"log", "outcome"}


def test_the_guard_outlives_a_reboot(fabric_of):
    switch = fabric_of("sonic")[LEAF]
    change = guarded(switch)
    switch.reboot()
    assert (change.phase(), ran(switch)) == (Phase.OVER, ["apply", "after_boot"])
    switch.reboot()
    assert ran(switch) == ["apply", "after_boot"]


@pytest.mark.parametrize(("step", "verdict"), [("undo", "roll_back"), ("save", "confirm")])
def test_the_guard_reports_a_step_that_fails(fabric_of, step, verdict):
    change = guarded(fabric_of("sonic")[LEAF], **{step: 'echo "the disk\'s full"; false; true'})
    getattr(change, verdict)()
    assert (change.phase(), change.complaint()) == (Phase.BROKEN, "the disk's full")
