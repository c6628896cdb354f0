"""`up` asks before it changes what is in service. The devices here are in memory."""

import io
import json
import logging
import sys

import pytest

from rackwright import api
from rackwright.operations import switches
from rackwright.operations.boot import install, power
from rackwright.operations.bringup.precheck import Precheck, PrecheckResult
from rackwright.operations.switch_push import rollout
from rackwright.operations.up import approval, runner
from rackwright.operations.up.stages import SKIPPABLE, Stage, design
from rackwright.render.nos import system_for
from rackwright.render.nos.frr import Frr
from rackwright.runners import pulumi
from rackwright.runners.ansible import PlaybookResult, Playbooks

from support import CONTROL, ROCE, cluster, fleet, gpus

ONE, TWO, LEAF = "a-gpu-001", "a-gpu-002", "a-compute-leaf-001"
EXISTING = {"management": {"existing": {"prefix": "192.0.2.0/24"}}, "oob": "off"}


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def up(rackwright, monkeypatch):
    """Runs one stage. `answer` is typed on a terminal; without it there is none."""

    def run(stage, *options, answer=None, expect=0):
        typed = io.StringIO("y\n") if answer is None else Terminal(answer)
        monkeypatch.setattr(sys, "stdin", typed)
        skipped = ",".join(other for other in SKIPPABLE if other != stage)
        return rackwright("up", "fleet.yaml", f"--skip={skipped}", *options, expect=expect)

    return run


@pytest.fixture
def fabric(spec, monkeypatch):
    """By switch, the FRR configuration that it has."""
    spec(fleet(cluster(2, ROCE | {"nos": "frr"}, fabrics=EXISTING)))
    configs = {}

    def shell_of(_project, _cluster, switch):
        return lambda command, _="": configs.get(switch.name, "") if "frr.conf" in command else ""

    def diff(_, state, _shell):
        return "" if configs.get(state.name) == "router bgp 1\n" else "+router bgp 1"

    def change(drift, *_):
        configs[drift.state.name] = "router bgp 1\n"

    monkeypatch.setattr(switches, "switch_shell", shell_of)
    monkeypatch.setattr(Frr, "diff", diff)
    monkeypatch.setattr(Frr, "version", lambda *_: "8.4.4")
    monkeypatch.setattr(rollout, "_change", change)
    return configs


def test_blank_switches_and_then_unchanged_ones_need_no_answer(up, fabric):
    up("switches")
    assert fabric[LEAF] == "router bgp 1\n"
    assert "0 changed" in up("switches").out


@pytest.mark.parametrize(
    ("answer", "said"), [(None, "pass --yes"), ("n\n", "no"), ("\n", "no"), ("", "no")]
)
def test_a_live_switch_is_left_alone_unless_the_answer_is_yes(up, fabric, answer, said):
    fabric[LEAF] = "router bgp 2\n"
    shown = up("switches", answer=answer, expect=1)
    assert f"=== {LEAF}\n    +router bgp 1\n" in shown.err
    assert "Change 1 live switch?" in shown.out
    assert said in shown.out
    assert fabric == {LEAF: "router bgp 2\n"}


@pytest.mark.parametrize(("options", "answer"), [((), "y\n"), (("--yes",), None)])
def test_a_live_switch_is_changed_with_consent(up, fabric, options, answer):
    fabric[LEAF] = "router bgp 2\n"
    shown = up("switches", "--json", *options, answer=answer)
    assert "+router bgp 1" in shown.err
    assert json.loads(shown.out)["stages"]
    assert fabric[LEAF] == "router bgp 1\n"


def test_the_api_pushes_only_with_consent(rackwright, fabric):
    rackwright("lock", "fleet.yaml")
    drift = api.switch_drift(".").run()
    assert (drift.drift[LEAF], drift.pushed, drift.passed) == ("+router bgp 1", [], False)
    with pytest.raises(api.StepFailedError, match="nobody to ask"):
        api.push_switches(".").run()
    questions = []
    assert api.push_switches(".", ask=questions.append).run() == drift
    assert f"=== {LEAF}" in questions[0].changes
    assert fabric == {}
    operation = api.push_switches(".", ask=lambda _: True)
    configured = [e.switch for e in operation if isinstance(e, api.events.SwitchConfigured)]
    assert sorted(configured) == operation.result.pushed == sorted(drift.drift) == sorted(fabric)
    assert operation.result.passed


SONIC = {"DEVICE_METADATA": {"localhost": {"hostname": "sonic"}}}
EOS = (
    "no aaa root\n!\ninterface Ethernet1/1\n!\ninterface Management1\n   ip address dhcp\n!\nend\n"
)
PORTS = "2: eth0: <BROADCAST,UP,LOWER_UP> mtu 1500\n3: swp1: <BROADCAST,MULTICAST> mtu 1500\n"


@pytest.mark.parametrize(
    ("nos", "blank", "live"),
    [
        ("frr", {}, {"frr.conf": "log syslog\nrouter ospf\n"}),
        ("frr", {}, {"bridge_slave": "3: swp1: <UP> master br0\n"}),
        ("frr", {"address": "2: eth0 inet\n"}, {"address": "2: eth0 inet\n3: swp1 inet\n"}),
        ("cumulus", {"link": PORTS}, {"link": PORTS.replace("MULTICAST", "MULTICAST,UP")}),
        ("cumulus", {"link": PORTS}, {"link": "not understood"}),
        ("eos", {"": EOS}, {"": f"hostname leaf1\n{EOS}"}),
        ("eos", {"": EOS}, {"": EOS.replace("1/1\n", "1/1\n   no switchport\n")}),
        ("eos", {"": EOS}, {"": "% Authorization denied"}),
        ("sonic", {"cfggen": json.dumps(SONIC)}, {"vtysh": '{"state": "Established"}'}),
        (
            "sonic",
            {"cfggen": json.dumps(SONIC)},
            {"cfggen": json.dumps(SONIC | {"VLAN": {"V": 1}})},
        ),
        ("sonic", {"cfggen": json.dumps(SONIC)}, {"cfggen": "{}"}),
    ],
)
def test_each_system_tells_a_blank_switch_from_a_live_one(nos, blank, live):
    def shell(outputs):
        return lambda command, _="": next((o for word, o in outputs.items() if word in command), "")

    assert system_for(nos).is_blank(shell(blank))
    assert not system_for(nos).is_blank(shell(blank | live))


class Nodes:
    def __init__(self):
        self.in_service, self.pending, self.changed, self.killed = set(), {ONE, TWO}, [], False

    def survey(self, node, *_, **__):
        due = ("nccl",) * (node.name in self.pending)
        return PrecheckResult(node, None, ("base", "nccl"), due, node.name in self.in_service)

    def play(self, playbooks, hosts):
        if not playbooks.dry_run:
            self.changed += hosts
            self.in_service |= set(hosts)
            if self.killed:
                raise KeyboardInterrupt
            self.pending -= set(hosts)
        return PlaybookResult({host: [("nccl", "Write nccl.conf")] for host in hosts})


@pytest.fixture
def nodes(spec, monkeypatch):
    spec(fleet(cluster(2)))
    nodes = Nodes()
    monkeypatch.setattr(Precheck, "survey", nodes.survey)
    monkeypatch.setattr(Precheck, "record", lambda *_: None)
    monkeypatch.setattr(Playbooks, "run", lambda self, _, hosts, __: nodes.play(self, hosts))
    return nodes


def test_blank_nodes_and_then_unchanged_ones_need_no_answer(up, nodes):
    up("bringup")
    up("bringup")
    assert nodes.changed == [ONE, TWO]


def test_a_node_in_service_is_shown_with_its_tasks_and_no_node_changes_before_the_answer(up, nodes):
    nodes.in_service = {TWO}
    shown = up("bringup", expect=1)
    assert f"{TWO}:\n      roles to run: nccl\n      Write nccl.conf\n" in shown.err
    assert ONE not in shown.err
    assert "Change 1 node in service? There is no terminal to ask on" in shown.out
    up("bringup", answer="no\n", expect=1)
    up("bringup", "--dry-run")
    assert nodes.changed == []
    up("bringup", answer="yes\n")
    assert sorted(nodes.changed) == [ONE, TWO]


def test_the_api_yields_the_events_of_up_and_returns_its_figures(rackwright, nodes):
    nodes.in_service, skip = {TWO}, [stage for stage in SKIPPABLE if stage != "bringup"]
    for ask in (None, lambda _: False):
        assert api.up(".", skip=skip, ask=ask).run().stages[-1].status == "failed"
    assert nodes.changed == []
    operation = api.up(".", skip=skip, ask=lambda asked: "  Write nccl.conf" in asked.changes)
    seen = list(operation)
    started = [event.stage for event in seen if isinstance(event, api.events.StageStarted)]
    assert started == ["check", "lock", "bringup"]
    batches = [event.nodes for event in seen if isinstance(event, api.events.BatchStarted)]
    assert sorted(name for batch in batches for name in batch) == [ONE, TWO]
    (stage,) = (stage for stage in operation.result.stages if stage.stage == "bringup")
    assert (operation.result.passed, stage.changes, stage.figures.nodes) == (True, 2, 2)


def test_an_up_that_is_left_at_an_event_frees_its_lock_and_resumes(rackwright, nodes):
    skip = [stage for stage in SKIPPABLE if stage != "bringup"]
    for event in api.up(".", skip=skip):
        if isinstance(event, api.events.StageEnded) and event.stage == "bringup":
            break
    statuses = {stage.stage: stage.status for stage in api.up(".", skip=skip).run().stages}
    assert statuses["bringup"] == "resumed"


def test_the_api_brings_nodes_up_and_refuses_what_the_command_refuses(rackwright, nodes):
    rackwright("lock", "fleet.yaml")
    for bad in ({"roles": ["ncl"]}, {"upgrade_os": True}, {"batch": 0}):
        with pytest.raises(api.BadInputError):
            api.bringup(".", **bad)
    operation = api.bringup(".", limit=ONE, roles=["NCCL"])
    assert api.events.ProbingStarted(1) in list(operation)
    assert (operation.result.ran, nodes.changed) == ({ONE: ["nccl"]}, [ONE])


def test_up_prints_its_events_and_figures_as_json(up, nodes):
    shown = up("bringup", "--events", "--json")
    events = list(map(json.loads, shown.err.splitlines()))
    assert {"event": "StageStarted", "stage": "bringup"} in events
    assert {"event": "ProbingStarted", "nodes": 2} in events
    stages = {stage["stage"]: stage for stage in json.loads(shown.out)["stages"]}
    assert stages["bringup"]["figures"] == {"nodes": 2, "failed": {}, "held_back": []}


def test_a_cold_start_that_was_killed_goes_on_without_a_question(up, nodes):
    nodes.killed = True
    up("bringup", expect=130)
    nodes.killed = False
    up("bringup")
    nodes.pending = {ONE}
    up("bringup", expect=1)


@pytest.mark.parametrize(
    ("state", "at_work", "expect"), [("on", True, 1), ("on", False, 0), ("off", True, 0)]
)
def test_a_new_power_cap_on_a_node_at_work_needs_an_answer(
    up, spec, monkeypatch, state, at_work, expect
):
    spec(fleet(cluster({"gpu": gpus(1, power_cap="9kW")}, access={"bmc": {}})))
    monkeypatch.setenv("RACKWRIGHT_BMC_PASSWORD", "for-the-test")
    set_for_real = []

    def cap(_project, _plan, nodes, _action, *, dry_run=False):
        set_for_real.extend([] if dry_run else nodes)
        return [power.PowerResult(node.name, state, changed=True) for node in nodes]

    monkeypatch.setattr(power, "power", cap)
    monkeypatch.setattr(approval, "_is_at_work", lambda *_: at_work)
    shown = up("boot", expect=expect)
    assert ("cap its power at 9,000 W" in shown.err, not set_for_real) == (bool(expect),) * 2


def test_a_node_at_work_is_not_made_a_boot_server_unasked(up, spec, monkeypatch, tmp_path):
    boot = {"server": ONE, "public_key": "ssh-ed25519 AAAA", "source": "https://example.com/os"}
    access, software = {"known_hosts": "known_hosts"}, {"os": "debian-12"}
    spec(fleet(cluster(2, access=access, software=software, boot=boot)))
    (tmp_path / "known_hosts").touch()
    real = []

    def installing(*_, dry_run=False):
        real.extend([] if dry_run else [True])
        return install.InstallResult(started=1)

    monkeypatch.setattr(install, "install", installing)
    monkeypatch.setattr(approval, "_is_at_work", lambda *_: True)
    assert "serve DHCP and installers to 1 new node" in up("boot", expect=1).err
    assert not real
    up("boot", "--yes")
    assert real


@pytest.mark.parametrize(
    ("deployed", "sections", "asked"),
    [
        ((), {}, None),
        (("a",), {}, "central"),
        (("a", "central"), {}, "central"),
        ((), {"adopt": {"kubeconfig": "cloud"}}, "a"),
    ],
)
def test_only_the_stacks_of_a_cluster_that_is_new_need_no_answer(
    up, spec, monkeypatch, deployed, sections, asked
):
    pools = {"gpu": gpus(1)} | ({} if sections else {"control": CONTROL})
    spec(fleet(cluster(pools, None, **sections), central={"cluster": "a"}))
    monkeypatch.setattr(design, "_require_sources", lambda *_: None)

    def update(_project, name, _progress, *, dry_run, approve):
        unchanged = name == "a" and name in deployed
        approve(name in deployed, lambda: [] if unchanged else ["create Secret new"])
        return pulumi.StackResult({})

    monkeypatch.setattr(pulumi, "update_stack", update)
    shown = up("pulumi", expect=1 if asked else 0)
    assert (f"Make 1 change to the stack {asked}?" in shown.out) == bool(asked)


def test_diagnostics_are_shown_only_with_debug(rackwright, nodes, monkeypatch):
    logger = logging.getLogger("rackwright")
    for setting in ("handlers", "propagate", "level"):  # so that they are put back
        monkeypatch.setattr(logger, setting, getattr(logger, setting))
    words = ("up", ".", f"--skip={','.join(SKIPPABLE)}")
    assert "the stage check took" not in rackwright(*words).err
    assert "the stage check took" in rackwright("--debug", *words).err


def test_a_line_of_pulumi_becomes_an_event():
    step = pulumi._resource_step("a", " ~  kubernetes:helm.sh/v3:Release loki updating (0s) [diff]")
    assert (step.kind, step.name, step.action) == ("Release", "loki", "updating")
    assert str(step) == "~ kubernetes:helm.sh/v3:Release loki updating (0s) [diff]"


def test_the_state_is_copied_even_if_the_loop_is_left_at_the_failure(spec, tmp_path, monkeypatch):
    def fail(_context):
        raise api.StepFailedError("no")

    spec(fleet(cluster(2, fabrics=EXISTING)))
    saves = []
    monkeypatch.setattr(runner, "STAGES", {"pulumi": Stage(fail, writes_state=True)})
    monkeypatch.setattr(runner.Context, "backs_up", True)
    monkeypatch.setattr(runner, "save_after_failure", lambda *given: saves.append(given))
    events = iter(api.up(tmp_path))
    assert any(isinstance(event, api.events.StageEnded) for event in events)
    events.close()
    assert len(saves) == 1
