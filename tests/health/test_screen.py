import json
import random
import subprocess
import sys
from collections import Counter
from itertools import count

import pytest
from simulated_fleet import HEALTHY, MISTAKES, screen_fleet

from rackwright.agent.screening.diagnosis import Thresholds, screen
from rackwright.agent.screening.nccl_log import Result, judge
from rackwright.agent.screening.pairs import ALL_RAILS
from rackwright.plan.nodes.health import screening_command, screening_standard

from support import INFINIBAND, cluster, fleet, gpus, plan_of, planned, reference


def names(size):
    return [f"n{number:04}" for number in range(size)]


def screened(nodes, speed, **standard):
    """`speed` is given a group and a rail. It returns GB/s, or what went wrong."""

    def run(groups, rail):
        members = [node for group in groups for node in group]
        assert len(members) == len(set(members))
        results = [speed(group, rail) for group in groups]
        return [Result(failure=r) if isinstance(r, str) else Result(r) for r in results]

    return screen(nodes, run, Thresholds(**standard), lambda _: None)


@pytest.mark.parametrize("noise", ["uniform", "gauss"])
@pytest.mark.parametrize("size", [1024, 1023, 1025])
def test_every_bad_node_of_a_thousand_is_found_in_a_few_rounds(size, noise):
    for seed in range(5):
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
        assert found.rounds <= (3 if noise == "uniform" else 5), seed


@pytest.mark.parametrize("size", [3, 4, 5, 6, 7])
@pytest.mark.parametrize("fault", [200, "crashed"])
def test_one_bad_node_is_found_among_a_few(size, fault):
    for bad in names(size):
        found = screened(names(size), lambda group, _, bad=bad: fault if bad in group else 400)
        assert (list(found.bad), found.unsure) == ([bad], {})


def test_a_cluster_that_is_slow_or_broken_everywhere_accuses_no_node():
    slow = screened(names(16), lambda *_: 100, expected=400)
    assert (slow.bad, slow.fabric) == (
        {},
        ["slow everywhere: pairs reach 100 GB/s, under the floor of 360"],
    )
    broken = screened(names(16), lambda *_: "mpirun: not found")
    assert (broken.bad, broken.fabric) == ({}, ["no pair works: mpirun: not found"])


OVERSUBSCRIBED = INFINIBAND | {"oversubscription": "2:1"}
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
        lambda g, rail: 200 if g[1:] and "group-1" in leaves(g) and rail in (None, "r2") else 400,
        **FABRIC,
    )
    assert (leaf.bad, [line.partition(":")[0] for line in leaf.fabric]) == (
        {},
        ["the leaf of r2 in group-1"],
    )
    above = screened(names(32), lambda g, _: 200 if leaves(g) > {"group-2"} else 400, **FABRIC)
    assert (above.bad, above.fabric) == ({}, ["the uplinks of group-2 are slow or down"])


@pytest.mark.parametrize(("across", "passed"), [(340, True), (310, False)])
def test_flows_that_collide_on_healthy_uplinks_are_no_fault(across, passed):
    def speed(group, _):
        return across if len({FABRIC["leaves"][node] for node in group}) > 1 else 400

    assert screened(names(32), speed, **FABRIC).passed == passed


@pytest.mark.parametrize(
    ("uplinks", "said"), [(4, []), (2, ["the uplinks of group-2 are slow or down"])]
)
def test_oversubscribed_leaves_are_held_to_what_they_are_built_for(uplinks, said):
    leaves = FABRIC["leaves"]

    def run(groups, _):
        crossed = [{leaves[node] for node in group} for group in groups]
        load = Counter(leaf for own in crossed if len(own) > 1 for leaf in own)
        shares = {leaf: (uplinks if leaf == "group-2" else 4) / n for leaf, n in load.items()}
        return [Result(400 * min(1, *(shares.get(leaf, 1) for leaf in own))) for own in crossed]

    settings = {"oversubscription": standard_of("dgx-h100", OVERSUBSCRIBED).oversubscription}
    found = screen(names(32), run, Thresholds.of_pool(settings, 0.1, leaves), lambda _: None)
    assert (len(found.good), found.fabric) == (32, said)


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


@pytest.mark.parametrize("size", [4, 6, 7, 64])
@pytest.mark.parametrize("speeds", [(200, 200), (320, 320), (320, 200)])
def test_a_slow_node_in_each_first_pair_is_found_without_a_floor(size, speeds):
    slow = {node: speeds[place > 0] for place, node in enumerate(names(size)[1::2])}
    found = screened(names(size), lambda group, _: min(slow.get(node, 400) for node in group))
    assert (set(found.bad), found.unsure) == (set(slow), {})


def verdicts(found, size):
    return [found.verdict(node) for node in names(size)]


@pytest.mark.parametrize(
    ("pair", "first_alone", "expected", "both"),
    [
        (370, 370, 360, ["good", "good"]),
        (296, 370, 360, ["unsure", "unsure"]),
        (296, 296, 360, ["bad", "unsure"]),
        (370, 370, None, ["unsure", "unsure"]),
    ],
)
def test_two_nodes_are_held_to_the_plan_and_compared_alone(pair, first_alone, expected, both):
    alone = {("n0000",): first_alone, ("n0001",): 370}
    found = screened(names(2), lambda group, _: alone.get(group, pair), expected=expected)
    assert verdicts(found, 2) == both


@pytest.mark.parametrize(
    ("inside", "loopback", "verdict"),
    [
        (370, 45, "good"),
        (296, 45, "unsure"),
        (370, 36, "unsure"),
        ("mpirun: not found", 45, "unsure"),
        (370, "wrong results", "bad"),
    ],
)
def test_one_node_is_held_to_the_plan_inside_and_through_its_nics(inside, loopback, verdict):
    def speed(_, rail):
        return loopback if rail == ALL_RAILS else inside

    assert verdicts(screened(names(1), speed, inside=360, loopback=40), 1) == [verdict]
    assert verdicts(screened(names(1), speed), 1) == ["unsure"]


@pytest.mark.parametrize(("alone", "verdict"), [(400, "unsure"), (200, "bad")])
def test_a_node_without_leaf_mates_is_bad_only_if_it_is_slow_alone(alone, verdict):
    def speed(group, _):
        return alone if group == ("n0008",) else 150 if "n0008" in group else 400

    assert verdicts(screened(names(9), speed, **FABRIC), 9) == ["good"] * 8 + [verdict]


def test_hosts_whose_leaves_are_unknown_are_not_blamed_for_an_uplink():
    def speed(group, _):
        halves = {node < "n0008" for node in group}
        return 150 if len(halves) > 1 else 200 if len(group) > 1 and "n0009" in group else 400

    found = screened(names(16), speed)
    assert (found.bad, "n0009" in found.good, len(found.fabric)) == ({}, False, 1)


def test_an_outage_that_begins_during_the_screening_accuses_nobody():
    calls = count()

    def speed(group, _):
        return "no answer" if next(calls) >= 4 or "n0007" in group else 400

    found = screened(names(8), speed, **FABRIC)
    assert (found.bad, set(found.unsure)) == ({}, {"n0006", "n0007"})


def test_wrong_results_that_do_not_recur_are_not_forgotten():
    calls = count()
    found = screened(names(8), lambda *_: 400 if next(calls) else "wrong results")
    assert (found.bad, set(found.unsure)) == ({}, {"n0000", "n0001"})


def test_a_log_that_proves_nothing_neither_accuses_nor_clears():
    def run(groups, _):
        return [Result(unread="cut short") if "n0002" in g else Result(400) for g in groups]

    found = screen(names(8), run, Thresholds(), lambda _: None)
    assert (found.bad, found.unsure) == ({}, {"n0002": "cut short"})


def test_seeded_fleets_get_no_wrong_verdict():
    """benchmarks/screening.py screens more of them, and larger ones."""
    totals = Counter()
    for seed in range(200):
        fleet, found = screen_fleet(seed, largest=96)
        totals.update(tally := fleet.tally(found))
        assert not [name for name in MISTAKES if tally[name]], seed
    assert totals["of those, named bad"] > 0.8 * totals["nodes 20% slow or worse"] > 300


def standard_of(server, compute=INFINIBAND, **screen):
    plan = planned({"gpu": gpus(4, server)}, compute, health={"screen": screen})
    return Thresholds.of_pool(screening_standard(plan, "gpu"), 0.1, {})


@pytest.mark.parametrize(("server", "reported"), HEALTHY.items())
def test_the_floor_parts_reported_pairs_from_those_a_fifth_slower(server, reported):
    least, most = reported
    assert most * 0.8 * 1.03 < standard_of(server).floor < least * 0.97


def test_a_real_node_reaches_what_the_plan_expects_of_it_alone():
    text = reference("nccl-tests/allreduce-8xa100-old.log").read_text()
    assert 1 <= judge(text, 0, ["a"]).busbw / standard_of("dgx-a100").inside < 1.05


def test_two_planes_do_not_double_what_a_nic_carries():
    one = {"type": "roce", "switch": "sn3700c"}
    two = one | {"planes": 2, "speed": "100G"}
    assert standard_of("v100-sxm2-8x", two).expected == standard_of("v100-sxm2-8x", one).expected


def test_gpus_that_talk_over_pcie_are_not_held_to_their_nics_speed():
    server = {"like": "t4-4x", "compute": {"count": 2, "speed": "200G"}}
    own = cluster({"gpu": gpus(4, "own")}, health={"screen": {}})
    plan = plan_of(fleet(own, catalog={"servers": {"own": server}})).clusters["a"]
    standard = Thresholds.of_pool(screening_standard(plan, "gpu"), 0.1, {})
    assert len(standard.rails) == 2
    assert screen(names(4), lambda own, _: [Result(7.0)] * len(own), standard, print).passed


def test_the_specs_floor_replaces_the_plans_figures():
    own = standard_of("dgx-h100", floor="162GB/s")
    assert (own.floor, own.inside, own.loopback) == pytest.approx((162, 180, 20))
    assert standard_of("dgx-h100", None).expected is None


def test_the_usual_command_runs_a_ring_at_large_sizes():
    command = screening_command(planned(4, health={"screen": {}}), "gpu", "ab")
    assert "-x NCCL_ALGO=Ring " in command
    assert "-H a:8,b:8 -x NCCL_IB_HCA all_reduce_perf -b 4096M -e 8192M" in command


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
