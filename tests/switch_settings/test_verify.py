"""The checks of a switch, against simulated answers. test_health_captures.py has real ones."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
from switch_answers import Answering
from whole_switch import SYSTEMS, switch

from rackwright.conformance.switches.checks import CHECKS, Probe, checks_for
from rackwright.conformance.switches.session import SwitchSession
from rackwright.core.errors import StepFailedError
from rackwright.core.files import write_atomic
from rackwright.lab.images.roots import SIMULATED
from rackwright.plan.network.switch_state import switch_states
from rackwright.project import Project
from rackwright.render.nos.frr.config import ports
from rackwright.render.nos.frr.health import FrrInspector
from rackwright.render.nos.health import Answers

from support import ROCE, cluster, fleet

PLANTED = {
    "cumulus": [
        ("sessions", "neighbor -o", "established", "active", "down"),
        ("links", "ethtool swp", "400000", "200000", "200G"),
        ("links", "ip -json", ', "LOWER_UP"', "", "no link"),
        ("fec", "--show-fec", ": RS", ": BaseR", "fc"),
        ("pfc", "qos roce", "priority      3", "priority      3,4", "3, 4"),
        ("pfc", "qos roce", "tx-enabled        enabled", "tx-enabled        disabled", "nothing"),
        ("ecn", "qos roce", "0,3", "0", "nothing"),
        ("ecn", "qos roce", "1.43 MB", "3.00 MB", "marking from 150 to 3146 kB"),
        ("optics", "ethtool -m", "-1.25 dBm", "-9.10 dBm", "-9.10 dBm"),
        ("optics", "ethtool -m", "51.20", "77.00", "77.00 C"),
        ("fans", "smonctl", "OK", "ABSENT", "ABSENT"),
        ("supplies", "smonctl", "PSU2      :  OK", "PSU2      :  BAD", "BAD"),
    ],
    "frr": [
        ("sessions", "summary", "Established", "Idle", "down"),
        ("pfc", "pfc show", "true", "false", "nothing"),
        ("ecn", "qdisc", '"ecn": true', '"ecn": false', "nothing"),
        ("ecn", "qdisc", '"offloaded": true, ', "", "nothing"),
        ("fans", "sensors", "7100", "0", "stopped"),
        ("fans", "sensors", "7100 RPM", "FAULT", "fault"),
        ("supplies", "sensors", "+231.00", "+0.00", "no input"),
    ],
    "sonic": [
        ("sessions", "summary", "Established", "Connect", "down"),
        ("links", "PORT_TABLE", "400000", "100000", "100G"),
        ("fec", "PORT_TABLE", "N/A", "none", "none"),
        ("fec", "TYPE_PORT", "MODE_RS", "MODE_FC", "fc"),
        ("pfc", "TYPE_PORT", '"8"', '"24"', "3, 4"),
        ("ecn", "TYPE_QUEUE", "oid:0x31", "oid:0x0", "nothing"),
        ("ecn", "TYPE_WRED", "MODE_ALL", "MODE_NONE", "nothing"),
        ("optics", "DOM", "-1.25", "-11.5", "-11.50 dBm"),
        ("fans", "FAN_INFO", '"status": "True"', '"status": "False"', "failed"),
        ("supplies", "PSU_INFO", '"presence": "True"', '"presence": "false"', "absent"),
    ],
    "eos": [
        ("sessions", "bgp", "Established", "Active", "down"),
        ("links", "interfaces status", "400000000000", "100000000000", "100G"),
        ("links", "interfaces status", "connected", "notconnect", "no link"),
        ("fec", "error-correction", "reedSolomon544", "disabled", "none"),
        ("pfc", "priority-flow", "E A W", "E   W", "nothing"),
        ("pfc", "priority-flow", "E A W   3   drop", "Yes   34   Yes", "3, 4"),
        ("ecn", "running", "   service-profile ROCE\n", "", "nothing"),
        ("optics", "dom", "-1.25", "5.5", "5.50 dBm"),
        ("fans", "cooling", '"ok"', '"failed"', "failed"),
        ("supplies", "environment power", '"ok"', '"powerLoss"', "powerLoss"),
    ],
}


@pytest.fixture(scope="module")
def leaves():
    return {nos: switch(nos) for nos in SYSTEMS}


def faults(*switches, elsewhere=()):
    """Of switches that are peers, each given with its shell."""
    with ThreadPoolExecutor(2) as pool:
        session = SwitchSession(pool)
        for state, shell in switches:
            session.include(Probe(state, shell, frozenset(elsewhere)), "a", "compute")
        cases = [(state.name, check.name) for state, _ in switches for check in checks_for(state)]
        return [fault for case in cases for fault in session.judge(*case)]


@pytest.mark.parametrize("nos", SYSTEMS)
def test_a_healthy_switch_passes_in_a_few_connections(leaves, nos):
    shell = Answering(leaves[nos])
    assert faults((leaves[nos], shell)) == []
    assert shell.connections <= 12 < len(leaves[nos].interfaces)


@pytest.mark.parametrize(("nos", "case"), [(n, c) for n, cases in PLANTED.items() for c in cases])
def test_a_planted_fault_is_named_and_nothing_else(leaves, nos, case):
    check, *change, found = case
    shell = Answering(leaves[nos])
    shell.change(*change)
    seen = {(f.check, f.found, f.unknown) for f in faults((leaves[nos], shell))}
    assert seen == {(f"switch-{check}", found, False)}


@pytest.mark.parametrize("said", ["", "{}", "[]", "Segmentation fault\n", None])
@pytest.mark.parametrize("nos", SYSTEMS)
def test_no_answer_can_be_lost_or_garbled_without_a_fault(leaves, nos, said):
    leaf = leaves[nos]
    leaf = replace(leaf, interfaces=[leaf.with_role("host")[0], leaf.with_role("fabric")[0]])
    unneeded = ("phys_switch_id", "TRANSCEIVER_INFO")
    for key in (key for key in Answering(leaf).answers if not any(w in key for w in unneeded)):
        shell = Answering(leaf)
        shell.answers[key] = said
        found = faults((leaf, shell))
        if said in ("{}", "[]"):  # an empty list may be understood, and then something is missing
            assert found or key == "TRANSCEIVER_DOM_*", key
        else:
            assert found, key
            assert all(fault.unknown for fault in found), (key, found)


@pytest.mark.parametrize(
    ("nos", "change"),
    [
        ("cumulus", ("smonctl", "OK", "PONDERING")),
        ("cumulus", ("ethtool swp", "400000Mb/s", "Unknown!")),
        ("cumulus", ("ethtool -m", "Laser rx power low warning", "Something else")),
        ("frr", ("sensors", "7100 RPM", "N/A")),
        ("sonic", ("FAN_INFO", '"status": "True"', '"status": "N/A"')),
        ("eos", ("cooling", '"ok"', '"unknownHwStatus"')),
        ("eos", ("error-correction", "reedSolomon544", "turbo")),
    ],
)
def test_a_word_that_is_not_known_is_neither_healthy_nor_broken(leaves, nos, change):
    shell = Answering(leaves[nos])
    shell.change(*change)
    assert [fault.unknown for fault in faults((leaves[nos], shell))] == [True]


def test_an_unreachable_switch_is_tried_once_and_fails_every_check(leaves):
    tries = []

    def shell(command, stdin=""):
        tries.append(command)
        raise StepFailedError(f"{leaves['eos'].name} at 192.0.2.1: Host key verification failed.")

    found = faults((leaves["eos"], shell))
    assert [fault.check for fault in found] == [check.name for check in CHECKS]
    assert {fault.found for fault in found} == {"unreachable: Host key verification failed."}
    assert len(tries) == 1


@pytest.mark.parametrize(
    ("nos", "pinned", "passes"),
    [
        ("cumulus", "5.14", True),
        ("cumulus", "5.1", False),
        ("cumulus", "14.0", False),
        ("eos", "4.32.1", True),
        ("sonic", "202505.12", True),
        ("sonic", "202505.1", False),
    ],
)
def test_the_release_is_the_pinned_one(leaves, nos, pinned, passes):
    leaf = replace(leaves[nos], nos_version=pinned)
    assert [f.check for f in faults((leaf, Answering(leaf)))] == ["switch-version"] * (not passes)


def test_a_switch_is_like_its_peers_in_release_and_number_of_fans(leaves):
    peers = [(replace(leaves["cumulus"], name=n), Answering(leaves["cumulus"])) for n in "abc"]
    peers[1][1].change("os-release", "5.14.0", "5.12.1")
    peers[2][1].change("smonctl", "Fan1 (Tray 1 ):  OK\n", "")
    assert [str(fault) for fault in faults(*peers)] == [
        "b: switch-version: release: expected 5.14.0, as on 2 of 3 peers, found 5.12.1",
        "c: switch-fans: number of fans: expected 2, as on 2 of 3 peers, found 1",
    ]


def test_a_dead_link_is_left_to_a_node_that_is_verified_or_resting(leaves):
    leaf, shell = leaves["frr"], Answering(leaves["frr"])
    shell.change("ip -json", ', "LOWER_UP"', "")
    assert len(faults((leaf, shell))) == 1
    assert faults((leaf, shell), elsewhere=[leaf.interfaces[0].far.device]) == []


def test_the_border_is_judged_only_where_it_is_plugged_in():
    top = switch("frr", part="management-aggregation")
    shell = Answering(top)
    assert {(f.check, f.found) for f in faults((top, shell))} == {
        ("switch-sessions", "not configured")
    }
    for port in top.with_role("border"):
        shell.change(
            "ip -json",
            f'"{port.name}", "flags": ["UP", "LOWER_UP"',
            f'"{port.name}", "flags": ["UP"',
        )
    assert faults((top, shell)) == []


def test_many_commands_share_a_real_shell_and_keep_their_own_status():
    def shell(command, stdin=""):
        return subprocess.check_output(command.split(), input=stdin, text=True)

    commands = {"reads": "cat", "a b": "printf x", "fails": "ls /no/such", "ends": "exit", "z": ":"}
    answers = Answers(shell, commands)
    assert (answers["reads"], answers["a b"]) == ("", "x")
    for name, message in (("fails", "No such file"), ("z", "cut short")):
        with pytest.raises(StepFailedError, match=message):
            answers[name]


SSH = """#!{python} -S
import json, sys
sys.path[:0] = {path}
from switch_answers import Answering
shell = Answering.__new__(Answering)
shell.answers, shell.connections = json.load(open({answers!r})), 0
print(shell(sys.argv[-1], sys.stdin.read()))
"""
"""Simulated: it connects to nothing."""


def test_the_command_verifies_a_switch_and_can_leave_switches_out(
    rackwright, spec, tmp_path, monkeypatch
):
    existing = {"management": {"existing": {"prefix": "192.0.2.0/24"}}, "oob": "off"}
    path = spec(fleet(cluster(1, ROCE | {"nos": "sonic", "layout": "tor"}, fabrics=existing)))
    rackwright("lock", path)
    (leaf,) = switch_states(Project(Path(path)).plan().clusters["a"])
    shell, answers = Answering(leaf), tmp_path / "answers.json"
    shell.change("PSU_INFO", '"status": "True"', '"status": "False"')
    answers.write_text(json.dumps(shell.answers))
    ssh = SSH.format(python=sys.executable, path=sys.path, answers=str(answers))
    write_atomic(tmp_path / "bin/ssh", ssh, 0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin{os.pathsep}{os.environ['PATH']}")
    only = ("verify", path, f"--limit={leaf.name}")
    said = rackwright(*only, "--junit=report.xml", expect=1).out
    assert said.splitlines()[1].split() == [
        "switch-supplies",
        "PSU",
        "1",
        "ok",
        "failed",
        leaf.name,
    ]
    assert said.endswith("0 nodes, 1 switch, 9 checks, 1 fault.\n")
    assert (tmp_path / "report.xml").read_text().count("<failure") == 1
    assert "no node" in rackwright(*only, "--skip-switches", expect=2).err


def test_the_labs_stand_ins_show_back_what_the_port_script_set(leaves, tmp_path):
    leaf = replace(leaves["frr"], interfaces=leaves["frr"].interfaces[:2])
    text = (SIMULATED / "offload.sh").read_text().replace("/run/", f"{tmp_path}/")
    for tool in ("dcb", "tc", "sensors"):
        write_atomic(tmp_path / tool, text, 0o755)
    env = {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}

    def shell(command, stdin=""):
        return subprocess.check_output(command.split(), input=stdin, text=True, env=env)

    done, other = leaf.interfaces
    lines = [line for line in ports(leaf).splitlines() if " red " in line or "pfc set" in line]
    shell(f"sh -s {done.name}", "\n".join(lines))
    found = FrrInspector(leaf, shell)
    assert (found.pfc(done), found.ecn(done, 3)) == ([3], (153_600, 1_536_000))
    assert (found.pfc(other), found.ecn(other, 3)) == ([], None)
    assert [list(units.values()) for units in (found.fans(), found.supplies())] == [
        ["ok"] * 10,
        ["ok"] * 2,
    ]
