"""Each check, against facts written in the tools' formats."""

from dataclasses import replace

import pytest
from node_states import states

from rackwright.agent.check import all_checks, checks_for
from rackwright.agent.facts import Facts

from node_facts import AREAS, healthy
from node_facts.rails import NIC


def faults(state, gathered, peers=2):
    pool = [(state, Facts(gathered)), *[(state, Facts(healthy(state)))] * peers]
    return [
        fault
        for check in checks_for(state)
        for fault in check.faults(state, Facts(gathered), lambda check=check: check.census(pool))
    ]


def edited(state, where, good, bad):
    gathered = healthy(state)
    if where in gathered["commands"]:
        holder, key = gathered["commands"][where], "out"
    else:
        holder, key = (
            next(h for h in (gathered["files"], gathered["links"], gathered) if where in h),
            where,
        )
    if isinstance(holder[key], list):
        holder[key] = bad
    else:
        assert good in holder[key]
        holder[key] = holder[key].replace(good, bad, 1)
    return gathered


CASES = [(pool, *row) for area in AREAS for pool, rows in area.DRIFT.items() for row in rows]
POOLS = list(dict.fromkeys(case[0] for case in CASES))


@pytest.mark.parametrize("pool", POOLS)
def test_a_healthy_node_has_no_fault(pool):
    assert faults(states()[pool], healthy(states()[pool])) == []


@pytest.mark.parametrize(("pool", "check", "where", "good", "bad", "found"), CASES)
def test_drift_is_caught_by_its_own_check_alone(pool, check, where, good, bad, found):
    state = states()[pool]
    caught = faults(state, edited(state, where, good, bad))
    assert [(fault.check, fault.found) for fault in caught] == [(check, found)]


def test_every_check_is_shown_to_fail():
    assert {check.name for check in all_checks()} == {case[1] for case in CASES}


@pytest.mark.parametrize("pool", POOLS)
def test_an_unreachable_node_fails_every_check(pool):
    state, facts = states()[pool], Facts.unreachable("no route")
    assert all(check.faults(state, facts) for check in checks_for(state))


def test_nvlsm_is_stopped_when_pgrep_finds_no_process():
    gathered = healthy(state := states()["b200"])
    gathered["commands"]["nvlsm"] = {"status": 1, "out": "", "err": ""}
    assert [(f.found, f.unknown) for f in faults(state, gathered)] == [("stopped", False)]


def test_a_failing_tool_is_a_fault_in_its_own_words():
    gathered = healthy(state := states()["gpu"])
    gathered["commands"]["nvidia-smi"] = {"status": 18, "out": "Driver/library mismatch", "err": ""}
    assert {f.found for f in faults(state, gathered)} == {"nvidia-smi: Driver/library mismatch"}


def test_the_odd_node_is_reported_and_in_a_tie_both_are():
    state = states()["gpu"]
    odd, usual = Facts(edited(state, f"{NIC}/fw_ver", "39", "37")), Facts(healthy(state))
    (check,) = checks_for(state, "nic-firmware")

    def reported(*pool):
        census = check.census((state, facts) for facts in pool)
        return [[f.expected for f in check.faults(state, facts, lambda: census)] for facts in pool]

    assert reported(odd, usual, usual) == [["28.39.1002, as on 2 of 3 peers"], [], []]
    assert all(reported(odd, usual))
    assert reported(odd) == [[]]


def test_a_node_is_held_only_to_its_own_hardware():
    assert not [
        c.name for c in checks_for(states()["control"]) if c.name.startswith(("gpu", "rdma"))
    ]
    gathered = edited(state := states()["gpu"], "lspci", "SrcValid-", "SrcValid+")
    gathered["commands"]["pcie-acs"]["out"] = "ConditionResult=no\nConditionTimestamp=Mon\n"
    gathered["files"]["/sys/class/infiniband/mlx5_1/ports/1/state"] = "1: DOWN\n"
    assert faults(state, gathered) == [], "a virtual machine keeps ACS, and an idle port is idle"

    half_width = edited(state, "nvidia-smi", "current_link_width>16x", "current_link_width>8x")
    t4 = replace(state, gpus=replace(state.gpus, pcie_width=None))
    assert faults(t4, half_width, peers=0) == []
    assert [fault.check for fault in faults(t4, half_width)] == ["gpu-pcie"]
