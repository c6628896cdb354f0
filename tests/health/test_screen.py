import json
import random
import subprocess
import sys

import pytest

from rackwright.plan.health import floor_of, screening_command
from rackwright.screen.diagnosis import Standard, screen
from rackwright.screen.nccl_log import Result, judge, rows

from support import planned, reference

HEADER = (
    "#  size  count  type  redop  root  time  algbw  busbw  #wrong  time  algbw  busbw  #wrong\n"
)


def names(size):
    return [f"n{number:04}" for number in range(size)]


def screened(nodes, speed, **standard):
    """`speed` is given a group and a rail. It returns GB/s, or what went wrong."""

    def run(groups, rail):
        members = [node for group in groups for node in group]
        assert len(members) == len(set(members))
        results = [speed(group, rail) for group in groups]
        return [Result(failure=r) if isinstance(r, str) else Result(r) for r in results]

    return screen(nodes, run, Standard(**standard), lambda _: None)


@pytest.mark.parametrize("noise", ["uniform", "gauss"])
@pytest.mark.parametrize("size", [1024, 1023, 1025])
def test_every_bad_node_of_a_thousand_is_found_in_three_rounds(size, noise):
    for seed in range(20):
        dice, nodes = random.Random(seed), names(size)
        chosen = dice.sample(nodes, dice.choice([1, 7, size // 20]))
        chosen = (
            nodes[-len(chosen) :] if seed % 5 == 0 else chosen
        )  # neighbours, and the odd one out
        faults = {n: dice.choice(["crashed", "no answer", dice.uniform(0.3, 0.8)]) for n in chosen}

        def speed(group, rail, dice=dice, faults=faults):
            own = [faults.get(node, 1.0) for node in group]
            error = dice.uniform(-0.03, 0.03) if noise == "uniform" else dice.gauss(0, 0.03)
            return next((f for f in own if isinstance(f, str)), None) or 400 * min(own) * (
                1 + error
            )

        found = screened(nodes, speed)
        assert (set(found.bad), found.unsure, found.fabric) == (set(faults), {}, []), seed
        assert found.rounds <= 3, seed


@pytest.mark.parametrize("size", [3, 4, 5, 6, 7])
@pytest.mark.parametrize("fault", [200, "crashed"])
def test_one_bad_node_is_found_among_a_few(size, fault):
    for bad in names(size):
        found = screened(names(size), lambda group, _, bad=bad: fault if bad in group else 400)
        assert (list(found.bad), found.unsure) == ([bad], {})


def test_a_cluster_that_is_slow_or_broken_everywhere_accuses_no_node():
    slow = screened(names(16), lambda *_: 100, floor=300)
    assert (slow.bad, slow.fabric) == (
        {},
        ["slow everywhere: pairs reach 100 GB/s, under the floor of 300"],
    )
    broken = screened(names(16), lambda *_: "mpirun: not found")
    assert (broken.bad, broken.fabric) == ({}, ["no pair works: mpirun: not found"])


FABRIC = {
    "leaves": {n: f"group-{i // 8}" for i, n in enumerate(names(32))},
    "rails": ["r0", "r1", "r2"],
}


def test_a_slow_rail_is_told_from_a_slow_node():
    def speed(group, rail):
        return 200 if "n0003" in group or ("n0009" in group and rail in (None, "r1")) else 400

    slow = "slow: 200 GB/s, where 400 is usual"
    assert screened(names(32), speed, **FABRIC).bad == {
        "n0003": slow,
        "n0009": f"{slow}; only on r1",
    }


def test_a_slow_leaf_and_slow_uplinks_are_no_nodes_fault():
    def leaves(group):
        return {FABRIC["leaves"][node] for node in group}

    leaf = screened(
        names(32),
        lambda g, rail: 200 if "group-1" in leaves(g) and rail in (None, "r2") else 400,
        **FABRIC,
    )
    assert (leaf.bad, [line.partition(":")[0] for line in leaf.fabric]) == (
        {},
        ["the leaf of r2 in group-1"],
    )
    above = screened(names(32), lambda g, _: 200 if leaves(g) > {"group-2"} else 400, **FABRIC)
    assert (above.bad, above.fabric) == ({}, ["the uplinks of group-2 are slow or down"])


@pytest.mark.parametrize("culprits", [{"n0037"}, {"n0002", "n0050"}])
@pytest.mark.parametrize("large", [8, 40])
def test_a_failure_of_large_groups_alone_is_bisected(culprits, large):
    found = screened(
        names(64), lambda g, _: "hung" if len(g) >= large and culprits & set(g) else 400, whole=True
    )
    assert (set(found.bad), found.fabric) == (culprits, [])


def test_a_failure_that_size_alone_causes_accuses_nobody():
    found = screened(names(64), lambda group, _: "hung" if len(group) > 40 else 400, whole=True)
    assert (found.bad, len(found.fabric)) == ({}, 1)


@pytest.mark.parametrize(
    "name",
    [
        "allgather-8xa100-old",
        "allreduce-2node-k80",
        "allreduce-8xa100-old",
        "alltoall-old",
        "reduce-old",
    ],
)
def test_real_logs_are_judged_at_their_largest_sizes(name):
    text = reference(f"nccl-tests/{name}.log").read_text()
    table = [
        words
        for words in map(str.split, text.splitlines())
        if len(words) > 10 and words[0].isdigit()
    ]
    assert len(rows(text)) == len(table)
    assert judge(text).busbw == pytest.approx(float(table[-1][-2]), rel=0.05)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            f"{HEADER}8 2 float sum -1 9 0.1 0.2 0 9 0.1 0.2 0\n8000 2000 float sum -1 1e+05 200 380 0 9 200 390 0",
            "385 GB/s",
        ),
        (
            f"{HEADER}8000 2000 float sum -1 n1:7:7 [0] NCCL INFO Ring 0\n 9 200 380 N/A 9 200 380 N/A",
            "380 GB/s",
        ),
        (f"{HEADER}8000 2000 float sum -1 9 200 380 0 9 200 380 0 2026-01-02 03:04:05", "380 GB/s"),
        (f"{HEADER}8000 2000 float sum -1 9 200 380 0 9 200 380 16", "wrong results"),
        ("# Avg bus bandwidth : 300", "no nccl-tests results in its output"),
    ],
)
def test_newer_layouts_and_failures(text, expected):
    assert str(judge(text)) == expected


def test_the_floor_and_the_command_come_from_the_catalogue():
    plan = planned(4, health={"screen": {}})
    assert floor_of(plan, "gpu") == 300
    assert "-H a:8,b:8 -x NCCL_IB_HCA all_reduce_perf -b 4096M -e 8192M" in screening_command(
        plan, "gpu", "ab"
    )
    assert floor_of(planned(4, None, health={"screen": {}}), "gpu") is None


def rackwright(*words):
    command = [sys.executable, "-m", "rackwright", "screen", *words]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_it_screens_any_hosts_with_any_command():
    command = (
        "case {hosts} in *crash*) exit 3;; *hang*) sleep 60;; *slow*) s=200;; *) s=400;; esac; "
        "echo 8000 2000 float sum -1 9 1 ${s} 0 9 1 $s 0"
    )
    done = rackwright(
        "--hosts=a,b,c,d,e,f,slow,crash,hang", "--command", command, "--timeout=2", "--json"
    )
    found = json.loads(done.stdout)
    assert (done.returncode, found["bad"], found["rounds"]) == (1, ["crash", "hang", "slow"], 3)
    assert found["reasons"]["hang"] == "no answer in 2 s"
    assert rackwright("--hosts=a,b,c", "--command", command).returncode == 0


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--hosts=a,a", "--command={hosts}"], "'a' is listed twice"),
        (["--hosts=a,$(b)", "--command={hosts}"], "is not a host"),
        (["--hosts=,", "--command={hosts}"], "is not a host"),
        (["--hosts=a,b", "--command=true"], "it has no {hosts}"),
        (["--hosts=a,b", "--command={hosts}", "--floor=fast"], "--floor"),
        (["--hosts=a,b"], "either a spec, or --hosts and --command"),
    ],
)
def test_bad_usage_is_refused(words, said):
    done = rackwright(*words)
    assert (done.returncode, said in done.stderr) == (2, True), done.stderr
