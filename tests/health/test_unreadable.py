"""What the agent makes of answers that it cannot read, and of amdgpu's reports."""

from functools import cache

import pytest

from rackwright.agent.facts import Facts
from rackwright.agent.health import sensors
from rackwright.agent.health.check_runner import COMMANDS, CheckRunner
from rackwright.agent.health.finding_store import FindingStore
from rackwright.agent.health.findings import Finding
from rackwright.agent.health.kernel_log import Classifier
from rackwright.agent.health.trends import Trends
from rackwright.plan.nodes.state import node_state

from node_facts import healthy
from support import planned

DRY, WET = "CDU Leak,31h,ok,7.1,\n", "CDU Leak,31h,ok,7.1,State Asserted\n"


@cache
def desired():
    plan = planned(1, health={})
    return node_state(plan, plan.nodes[0])


class Watch:
    def __init__(self, folder, **levels):
        self.facts, self.now = Facts(healthy(desired())).with_output("ipmitool", DRY), 0
        self.runner = CheckRunner(desired(), levels, Trends())
        self.store = FindingStore(folder / "diary.json", "boot", levels, 0)

    def sees(self, command, text):
        """The kinds that fence, the kinds that warn, and whether a fault cannot be ruled out."""
        for _ in range(2):
            self.now += 60
            facts = self.facts.with_output(command, text)
            self.store.set_states("60", self.runner.judge(COMMANDS, facts, self.now), self.now)
        found = self.store.findings(self.now)
        kinds = ({f.kind for f in found if f.level == level} for level in ("fence", "warn"))
        return *kinds, bool(self.store.unconfirmed("fence"))


@pytest.mark.parametrize("levels", [{}, {"gpu-ecc": "fence"}])
def test_an_unreadable_answer_warns_and_is_neither_a_fault_nor_health(tmp_path, levels):
    watch = Watch(tmp_path, **levels)
    assert watch.sees("nvidia-smi", "<html>") == (set(), {"unreadable"}, True)
    assert watch.sees("nvidia-smi", watch.facts.output("nvidia-smi")) == (set(), set(), False)


def test_a_slowdown_that_cannot_be_read_is_not_ruled_out(tmp_path):
    watch, tag = Watch(tmp_path), "clocks_event_reason_hw_slowdown"
    reasons = f"<clocks_event_reasons><{tag}>Unknown Error</{tag}></clocks_event_reasons><fabric>"
    text = watch.facts.output("nvidia-smi").replace("<fabric>", reasons)
    assert watch.sees("nvidia-smi", text) == (set(), {"unreadable"}, True)


def test_a_fault_stands_until_a_usable_answer_shows_it_gone(tmp_path):
    watch = Watch(tmp_path)
    good = watch.facts.output("nvidia-smi")
    assert watch.sees("nvidia-smi", good.replace("parity>0", "parity>2"))[0] == {"gpu-ecc"}
    assert watch.sees("nvidia-smi", "")[:2] == ({"gpu-ecc"}, {"unreadable"})
    assert watch.sees("nvidia-smi", good) == (set(), set(), False)


@pytest.mark.parametrize(
    "silence", ["", "Error: no response\n", "CDU Leak,31h,ns,7.1,No Reading\n"]
)
def test_a_leak_does_not_end_because_its_sensor_falls_silent(tmp_path, silence):
    watch = Watch(tmp_path)
    assert watch.sees("ipmitool", silence) == (set(), {"sensors"}, False)
    assert watch.sees("ipmitool", WET)[0] == {"coolant-leak"}
    assert watch.sees("ipmitool", silence)[:2] == ({"coolant-leak"}, {"sensors"})
    assert watch.sees("ipmitool", DRY) == (set(), set(), False)


def test_one_sensor_that_fails_hides_no_other():
    facts = Facts({"commands": {"ipmitool": {"status": 1, "out": WET, "err": "Unable to read"}}})
    assert [finding.kind for finding in sensors.read(facts)] == ["coolant-leak"]


def test_checks_that_crash_vouch_for_nothing(tmp_path):
    store = FindingStore(tmp_path / "diary.json", "boot", {}, 0)
    for now in (0, 60):
        store.set_states("60", [Finding("warn", "agent", "60", "the checks crashed")], now)
    assert (store.unconfirmed("fence"), store.unconfirmed()) == ({"60"}, set())


@pytest.mark.parametrize("prefix", ["amdgpu 0000:c5:00.0: amdgpu: ", "amdgpu 0000:c5:00.0: "])
@pytest.mark.parametrize(
    ("text", "level"),
    [
        ("{3}uncorrectable hardware error(ERREVENT_ATHUB_INTERRUPT) detected!", "fence"),
        (
            "{3}socket: 2, die: 1, 1 new uncorrectable hardware errors detected in umc block",
            "fence",
        ),
        ("10 uncorrectable hardware errors detected in gfx block", "fence"),
        (
            "{3}socket: 2, die: 1, 0 uncorrectable hardware errors detected in total in umc block",
            None,
        ),
        ("socket: 2, die: 1, 4 new correctable hardware errors detected in umc block", None),
        ("2 deferred hardware errors detected in umc block", "warn"),
        ("GPU reset for umc RAS poison consumption is issued!", "fence"),
        ("RAS records:130 exceed threshold:128", "fence"),
        ("RAS records:120 exceeds 90% of threshold:128", "warn"),
        ("GPU reset(2) failed with error -62", "fence"),
        ("Fatal error during GPU init", "warn"),
        ("device lost from bus!", "fence"),
        ("GPU reset begin!", "warn"),
        ("GPU reset(2) succeeded!", None),
        ("ring sdma0 timeout, signaled seq=8, emitted seq=9", "warn"),
        ("[gfxhub0] retry page fault (src_id:0 ring:0 vmid:3 pasid:32770)", None),
        ("MEM ECC is active.", None),
    ],
)
def test_amdgpus_reports_are_classified(prefix, text, level):
    found = Classifier({}).classify(prefix + text)
    assert (found and found.level) == level
    assert not found or found.text == f"0000:c5:00: {text}"


def test_an_xid_in_an_unknown_form_is_not_dropped():
    assert Classifier({}).classify("NVRM: Xid [GPU 3] code=79").level == "warn"
