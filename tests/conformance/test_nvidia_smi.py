"""The NVIDIA checks, on the described machines and on real reports of several drivers."""

import re

import pytest

from rackwright.agent.check import checks_for
from rackwright.agent.facts import Facts
from rackwright.plan.nodes.state import node_state

from node_facts import healthy
from node_facts.accelerators import described_gpus, nvidia
from support import gpus, planned, reference


def state_of(server):
    plan = planned({"gpu": gpus(1, server)}, None)
    return node_state(plan, plan.nodes[0])


def faults(text, *names):
    state, facts = state_of("dgx-a100"), Facts({}).with_output("nvidia-smi", text)
    checks = [one for name in names for one in checks_for(state, name)]
    return [(f.subject.split(" ", 2)[-1], f.found) for c in checks for f in c.faults(state, facts)]


def capture(name):
    return reference(f"nvidia-smi-xml/{name}.xml").read_text()


@pytest.mark.parametrize("server", ["dgx-h100", "dgx-b200"])
def test_the_catalogue_agrees_with_the_described_gpus(server):
    state = state_of(server)
    facts, printed = Facts(healthy(state)), nvidia(*described_gpus(server), state.gpus.driver)
    for command in ("nvidia-smi", "nvlink"):
        facts = facts.with_output(command, printed[command])
    assert [f for check in checks_for(state, "gpu-") for f in check.faults(state, facts)] == []


@pytest.mark.parametrize(
    ("name", "tag", "subject"),
    [
        ("a100-sxm4-mig-535", "reset_required", "reset required"),
        ("a100-sxm4-mig-535", "drain_and_reset_recommended", "reset required"),
        ("rtx4000-ada-595", "channel_repair_pending", "repair pending"),
        ("rtx4000-ada-595", "tpc_repair_pending", "repair pending"),
        ("rtx4000-ada-595", "unrepairable_memory", "unrepairable memory"),
    ],
)
def test_each_drivers_call_for_a_reset_is_heard(name, tag, subject):
    assert faults(capture(name), "gpu-remap", "gpu-mode") == []
    text = re.sub(f"<{tag}>[^<]*", f"<{tag}>Yes", capture(name))
    assert faults(text, "gpu-remap") == [(subject, "Yes")]


@pytest.mark.parametrize("name", ["ray::<lambda>", "a&b", "\x01\ufffd\n", "</process_name>"])
def test_a_jobs_name_cannot_make_its_node_look_broken(name):
    text = capture("rtx4000-ada-595").replace(">python<", f">{name}<")
    assert name in text
    assert faults(text, "gpu-remap") == []


def test_in_mig_mode_the_instances_errors_stand_in_for_the_gpus():
    blank = r"(?s)<volatile>.*?</volatile>"
    text = re.sub(blank, lambda m: m[0].replace(">0<", ">N/A<"), capture("a100-sxm4-mig-535"))
    assert faults(text, "gpu-ecc") == []
    text = text.replace("<sram_uncorrectable>0", "<sram_uncorrectable>2", 1)
    assert faults(text, "gpu-ecc") == [("uncorrected errors", "2")]
