import ast
import json
import subprocess
import sys
import tarfile
import time
from dataclasses import replace
from itertools import count

import pytest

from rackwright.agent import probe
from rackwright.agent.fencing.cluster_state import Node
from rackwright.agent.health import agent, reporting, sensors
from rackwright.agent.health.check_runner import REST
from rackwright.agent.health.kernel_log import Classifier
from rackwright.agent.kube import condition
from rackwright.agent.state.node import NodeState
from rackwright.core import labels
from rackwright.core.decoding import decode
from rackwright.plan.nodes.state import as_data, node_state
from rackwright.render import agent_bundle

from fake_cluster import NODES, FakeCluster
from node_facts import healthy
from support import ROCE, planned, reference

XID = "NVRM: Xid (PCI:0000:19:00): {}, pid=7, name=python, something"


class Machine(FakeCluster):
    def __init__(self, folder, monkeypatch, **health):
        super().__init__()
        storage = {"home": {"type": "nfs", "address": "filer:/home"}}
        plan = planned(2, ROCE, health=health, storage=storage)
        state, self.folder, self.lines = node_state(plan, plan.nodes[0]), folder, count()
        self.facts, self.name, self.rail = healthy(state), state.name, state.rails[0]
        self.facts["commands"]["ipmitool"] = {"status": 0, "out": "CDU Leak,31h,ok,7.1,\n"}
        self.state = decode(NodeState, json.loads(json.dumps(as_data(state))))
        self.skew = 0
        self.store(f"{NODES}/{self.name}", {"status": {}})
        (folder / "kmsg").touch()
        monkeypatch.setattr(probe, "gather", lambda _: self.facts)
        monkeypatch.setattr(reporting, "keep_bundle", lambda *_: None)
        monkeypatch.setattr(agent.time, "time", lambda: self.now + self.skew)
        monkeypatch.setattr(agent.threading.Thread, "start", agent.threading.Thread.run)
        self.restart()
        self.wait(3)

    def restart(self, boot="first"):
        self.agent = agent.Agent(self.state, self, self.folder, str(self.folder / "kmsg"), boot)

    def wait(self, seconds, step=1):
        for _ in range(seconds // step):
            self.now += step
            self.agent.tick(self.now)

    def log(self, text):
        with (self.folder / "kmsg").open("a") as file:
            file.write(f"3,{next(self.lines)},{time.monotonic() * 1e6:.0f},-;{text}\n")

    def said(self, kind=labels.FAULT):
        found = condition(self.objects[f"{NODES}/{self.name}"], kind)
        return found["message"] or found["status"]

    def edit(self, command, old, new):
        found = self.facts["commands"][command]
        assert old in found["out"]
        found["out"] = found["out"].replace(old, new, 1)


@pytest.fixture
def machine(tmp_path, monkeypatch):
    made = Machine(tmp_path, monkeypatch)
    made.wait(12)
    assert (made.said(), made.said(labels.WARNING)) == ("False", "False")
    return made


@pytest.mark.parametrize(
    ("name", "fencing"),
    [
        ("xid-13-43-storm", set()),
        ("xid-48-63-94", {"48"}),
        ("xid-119", {"119"}),
        ("peermem-kmsg", set()),
    ],
)
def test_real_kernel_logs_are_classified(name, fencing):
    lines = reference(f"dmesg/{name}.log").read_text().splitlines()
    found = list(filter(None, map(Classifier({}).classify, lines)))
    assert {f.subject.split()[0] for f in found if f.level == "fence"} == fencing
    assert bool(found) == name.startswith("xid")


@pytest.mark.parametrize(
    ("line", "level"),
    [
        ("NVRM: Xid (0000:19:00): 79, GPU has fallen off the bus.", "fence"),
        (
            "NVRM: The NVIDIA GPU 0000:19:00.0 NVRM: (PCI ID: 10de:2330) has fallen off the bus",
            "fence",
        ),
        ("NVRM: Xid (PCI:0000:19:00): 31, pid='<unknown>', name=<unknown>, MMU Fault", "ignore"),
        ("NVRM: Xid (PCI:0000:19:00): 92, High single-bit ECC error rate", "warn"),
        ("NVRM: Xid (PCI:0000:19:00): 145, RLW Nonfatal XC0", "warn"),
        ("NVRM: Xid (PCI:0000:19:00): 145, RLW Fatal XC0", "fence"),
        (
            "NVRM: Xid (PCI:0000:19:00): 154, GPU recovery action changed from 0x1 (Reset) to 0x0 (None)",
            "ignore",
        ),
        ("nvidia-nvswitch3: SXid (PCI:0000:05:00.0): 12028, Non-fatal, Link 32 egress", "warn"),
        (
            "nvidia-nvswitch3: SXid (PCI:0000:05:00.0): 20034, Fatal, Link 30 LTSSM Fault Up",
            "fence",
        ),
        ("nvidia-nvswitch0: SXid (PCI:0000:05:00.0): 24007, Severity 1 Engine instance 3", "fence"),
        ("nvidia-nvswitch0: SXid (PCI:0000:05:00.0): 12028, Severity 0 Engine instance 1", "warn"),
        ("nvidia-nvswitch0: SXid (PCI:0000:05:00.0): 23017, Data {0x00000001}", "fence"),
    ],
)
def test_other_reports_are_classified(line, level):
    assert Classifier({}).classify(line).level == level


def test_an_xid_is_told_at_once_and_outlives_a_restart_and_an_outage(machine):
    for _ in range(500):
        machine.log(XID.format(13))
    machine.wait(1)
    assert machine.said() == "False"
    assert 'rackwright_node_xids_total{code="13"} 500' in machine.agent.page

    machine.down = True
    machine.log(XID.format(48))
    machine.wait(5)
    (machine.folder / "kmsg").write_text("")  # the kernel's buffer has wrapped
    machine.restart()
    machine.wait(5)
    machine.down = False
    machine.wait(4)
    assert machine.said() == "xid: Xid 48 on 0000:19:00: something"
    assert "rackwright_node_healthy 0" in machine.agent.page


@pytest.mark.parametrize("cure", ["reboot", "repaired"])
def test_an_xid_stands_until_a_reboot_or_a_repair_and_is_not_found_again(machine, cure):
    machine.log(XID.format(79))
    machine.wait(7200, 600)
    assert "Xid 79" in machine.said()
    if cure == "reboot":
        (machine.folder / "kmsg").write_text("")
    else:
        machine.change(
            f"{NODES}/{machine.name}", {"metadata": {"annotations": {labels.REPAIRED: "1"}}}
        )
        machine.wait(12)
    machine.restart("second" if cure == "reboot" else "first")
    machine.wait(3)
    assert machine.said() == "False"


@pytest.mark.parametrize(("vendor", "is_told"), [("nvidia", False), ("amd", True)])
def test_amdgpus_reports_count_only_where_it_drives_the_accelerators(machine, vendor, is_told):
    machine.state = replace(machine.state, gpus=replace(machine.state.gpus, vendor=vendor))
    machine.restart()
    machine.log("amdgpu 0000:c5:00.0: amdgpu: GPU reset(1) failed")
    machine.wait(1)
    assert ("amdgpu: 0000:c5:00" in machine.said()) == is_told


def test_the_spec_overrides_what_fences(tmp_path, monkeypatch):
    machine = Machine(
        tmp_path, monkeypatch, xids={"63": "fence", "48": "warn"}, findings={"gpu-ecc": "ignore"}
    )
    machine.edit("nvidia-smi", "parity>0", "parity>2")
    for code in (48, 63):
        machine.log(XID.format(code))
    machine.wait(90)
    assert (machine.said(), machine.said(labels.WARNING)) == tuple(
        f"xid: Xid {n} on 0000:19:00: something" for n in (63, 48)
    )


THROTTLE = "<clocks_event_reasons><clocks_event_reason_{0}>Active</clocks_event_reason_{0}></clocks_event_reasons><fabric>"


@pytest.mark.parametrize(
    ("command", "old", "new", "kind", "said"),
    [
        ("nvidia-smi", "parity>0", "parity>2", labels.FAULT, "gpu-ecc"),
        ("nvidia-smi", "pending>No", "pending>Yes", labels.FAULT, "gpu-remap"),
        (
            "nvidia-smi",
            "<fabric>",
            THROTTLE.format("hw_thermal_slowdown"),
            labels.FAULT,
            "throttling",
        ),
        (
            "nvidia-smi",
            "<fabric>",
            THROTTLE.format("sw_thermal_slowdown"),
            labels.WARNING,
            "throttling",
        ),
        ("nvidia-smi", "<fabric>", THROTTLE.format("sw_power_cap"), labels.WARNING, "False"),
        ("ip route", '"gateway": "', '"gateway": "9', labels.FAULT, "rail-routes"),
        ("ipmitool", "", "CDU Leak,31h,ok,7.1,State Asserted\n", labels.FAULT, "coolant-leak"),
        (
            "ipmitool",
            "",
            "PS2 Status,32h,ok,10.2,Presence detected, Power Supply AC lost\n",
            labels.WARNING,
            "power-supply",
        ),
        ("ipmitool", "", "FAN3,0,RPM,lcr,29.3,Fan Device,Fan\n", labels.WARNING, "fan"),
    ],
)
def test_what_a_tool_reports_is_found_and_ends_with_its_cause(
    machine, command, old, new, kind, said
):
    before = machine.facts["commands"][command]["out"]
    machine.edit(command, old, new)
    machine.wait(240, 4)
    assert machine.said(kind).startswith(said)
    assert kind == labels.FAULT or machine.said() == "False"
    machine.facts["commands"][command]["out"] = before
    machine.wait(80, 4)
    assert machine.said(kind) == "False"


@pytest.mark.parametrize(
    ("command", "answer", "said"),
    [
        ("nvidia-smi", {"status": None, "err": "no answer in 30 s"}, "no answer in 30 s"),
        (
            "nvidia-smi",
            {"status": 18, "err": "Driver/library version mismatch"},
            "version mismatch",
        ),
        ("/storage/home", {"status": None, "err": "no answer in 30 s"}, "storage-answers"),
    ],
)
def test_a_tool_that_hangs_or_fails_is_a_fault(machine, command, answer, said):
    machine.facts["commands"][command] |= answer
    machine.wait(80, 2)
    assert said in machine.said()


def test_the_warnings_that_came_with_a_fault_end_with_it(machine):
    whole = machine.facts["commands"]
    machine.facts["commands"] = {name: {"status": 1, "err": "not yet"} for name in whole}
    machine.wait(640, 4)
    assert machine.said(labels.WARNING) != "False"
    machine.facts["commands"] = whole
    machine.wait(100, 4)
    assert (machine.said(), machine.said(labels.WARNING)) == ("False", "False")


def test_cuda_is_tried_seldom_and_unattended_until_it_fails(machine, monkeypatch):
    runs = []

    def gather(request):
        runs.extend(words[-1] for name, words in request["commands"].items() if name == "cuda")
        return machine.facts

    monkeypatch.setattr(probe, "gather", gather)
    machine.wait(1230, 3)
    assert runs == ["--unattended"] * 2
    machine.edit("cuda", "a right result", "1 of 65536 values wrong")
    machine.wait(630, 3)
    assert machine.said().startswith("gpu-cuda")
    machine.edit("cuda", "1 of 65536 values wrong", "a right result")
    machine.wait(72, 3)
    assert machine.said() == "False"


def test_a_node_is_not_called_healthy_before_cuda_has_answered(machine, monkeypatch):
    look = agent.Agent._run_checks
    monkeypatch.setattr(
        agent.Agent,
        "_run_checks",
        lambda self, period, now: period == REST or look(self, period, now),
    )
    machine.restart("second")
    machine.wait(20)
    assert machine.said() == "Unknown"
    assert "\nrackwright_node_healthy " not in machine.agent.page


def test_a_fault_that_is_seen_once_fences_nothing(machine):
    port, seen = f"/sys/class/infiniband/{machine.rail.device}/ports/1/state", set()
    for state, seconds in (("1: DOWN", 7), ("4: ACTIVE", 30)):
        machine.facts["files"][port] = state
        for _ in range(seconds):
            machine.wait(1)
            seen.add(machine.said())
    assert seen == {"False", "Unknown"}


def test_one_flap_warns_and_three_fence_but_not_for_long(machine):
    counter = f"/sys/class/net/{machine.rail.interface}/carrier_down_count"
    for total, fault, warning in (
        (40, "False", "False"),
        (41, "False", "link-flaps"),
        (43, "link-flaps", "False"),
    ):
        machine.facts["files"][counter] = str(total)
        machine.wait(20)
        assert (machine.said().split(":")[0], machine.said(labels.WARNING).split(":")[0]) == (
            fault,
            warning,
        )
    machine.wait(660, 60)
    assert machine.said() == "False"


@pytest.mark.parametrize("skew", [-86400, 86400])
def test_a_step_of_the_clock_neither_stops_the_checks_nor_the_heartbeat(machine, monkeypatch, skew):
    def wait(seconds):
        for _ in range(seconds):
            machine.now += 1
            machine.agent.tick(machine.agent.clock())

    monkeypatch.setattr(agent.time, "monotonic", lambda: machine.now - 1_700_000_000)
    machine.restart()
    wait(3)
    machine.skew = skew
    machine.facts["files"][f"/sys/class/infiniband/{machine.rail.device}/ports/1/state"] = "1: DOWN"
    wait(20)
    assert "DOWN" in machine.said()
    machine.skew, before = 2 * skew, len(machine.writes)
    wait(30)
    assert len(machine.writes) - before == 3


def test_a_finding_from_before_the_clock_was_set_back_ends_in_its_usual_time(machine):
    counter = f"/sys/class/net/{machine.rail.interface}/carrier_down_count"
    for total in ("40", "43"):
        machine.facts["files"][counter] = total
        machine.wait(20)
    machine.now -= 86400
    machine.restart()
    machine.wait(20)
    assert machine.said().startswith(f"link-flaps: {machine.rail.device} (port OSFP")
    machine.wait(660, 60)
    assert machine.said() == "False"


def test_an_unreadable_answer_is_unknown_and_is_not_repeated_every_few_seconds(machine):
    machine.facts["commands"]["nvidia-smi"]["out"] = "a new format"
    machine.wait(700, 10)
    assert Node(machine.objects[f"{NODES}/{machine.name}"]).is_unreadable
    before = len(machine.writes)
    machine.wait(300, 10)
    assert len(machine.writes) - before == 1


def test_a_real_bmcs_sensors_raise_no_alarm_until_one_fails():
    text = reference("ipmitool/sdr-csv.txt").read_text()
    assert list(sensors.alarms(text)) == []
    fan = next(line for line in text.splitlines() if "RPM,ok," in line)
    assert [f.kind for f in sensors.alarms(fan.replace(",ok,", ",lcr,"))] == ["fan"]


def test_a_command_that_no_signal_ends_is_not_started_again(tmp_path):
    """Its child, in a session of its own, keeps the pipe open as a process in the kernel would."""
    command = {"tool": ["sh", "-c", f"echo >>{tmp_path}/starts; setsid sleep 3 & wait"]}
    answers = [probe.run_all(command, 0.5)["tool"]["err"] for _ in range(2)]
    assert (answers, (tmp_path / "starts").read_text()) == (["no answer in 0.5 s"] * 2, "\n")


def test_a_new_bundle_is_kept_although_the_clock_is_behind(tmp_path, monkeypatch):
    monkeypatch.setattr(reporting, "_BUNDLED", {"said.txt": ["echo", "hello"]})
    for year in range(2990, 2995):
        (tmp_path / f"{year}0101T000000Z.tar.gz").touch()
    reporting.keep_bundle(tmp_path, [], {})
    newest, *older = sorted(tmp_path.iterdir())
    assert newest.stat().st_size
    assert [path.name[:4] for path in older] == ["2991", "2992", "2993", "2994"]


def test_only_the_newest_bundles_are_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(reporting, "_BUNDLED", {"said.txt": ["echo", "hello"]})
    for year in range(2020, 2026):
        (tmp_path / f"{year}0101T000000Z.tar.gz").touch()
    reporting.keep_bundle(tmp_path, [], {})
    *older, newest = sorted(tmp_path.iterdir())
    with tarfile.open(newest) as archive:
        assert archive.extractfile(f"{newest.name[:-7]}/said.txt").read() == b"hello\n"
    assert [path.name[:4] for path in older] == ["2022", "2023", "2024", "2025"]


@pytest.mark.parametrize(
    "program", [agent_bundle.AGENT, agent_bundle.POD_AGENT, agent_bundle.CONTROLLER]
)
def test_what_is_shipped_runs_on_a_bare_python(tmp_path, program):
    for path, text in agent_bundle.sources(program).items():
        ast.parse(text, feature_version=(3, 10))
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    modules = [path[:-3].replace("/", ".") for path in agent_bundle.sources(program)]
    subprocess.run(
        [sys.executable, "-ESsc", f"import {','.join(modules)}"], cwd=tmp_path, check=True
    )


def test_the_shipped_controller_knows_each_vendor_and_has_no_checks(tmp_path):
    files = agent_bundle.sources(agent_bundle.CONTROLLER)
    assert not any("/checks/" in path for path in files)
    for path, text in files.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    script = (
        "from rackwright.agent import vendor; from rackwright.agent.fencing import outages; "
        "print(vendor.gpu_resources(), outages._OWN_HARDWARE.pattern)"
    )
    shipped = subprocess.check_output([sys.executable, "-ESsc", script], cwd=tmp_path)
    assert b"amd.com/gpu" in shipped
    assert shipped == subprocess.check_output([sys.executable, "-c", script])
