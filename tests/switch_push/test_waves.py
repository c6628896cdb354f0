"""Waves, judged by what is still connected while one is out of service."""

from collections import defaultdict

import pytest

from rackwright.operations.switch_push.waves import waves

from support import CONTROL, ROCE, gpus, planned

DESIGNS = {
    "two tiers": (gpus(96), ROCE),
    "three tiers": (gpus(40), ROCE | {"switch": "sn4700", "tiers": 3}),
    "two planes": (gpus(40) | {"server": "h800-8x"}, ROCE | {"planes": 2}),
    "a large management network": (gpus(1400), ROCE | {"layout": "tor"}),
}


@pytest.fixture(scope="module", params=DESIGNS)
def plan(request):
    pool, compute = DESIGNS[request.param]
    return planned({"gpu": pool, "control": CONTROL}, compute, fabrics={"storage": ROCE})


@pytest.mark.parametrize("widest", [1, 7, 256])
def test_each_switch_is_in_one_wave_and_each_tier_starts_with_one_switch(plan, widest):
    tiers = {switch.name: (switch.fabric, switch.tier) for switch in plan.switches}
    order = waves([plan], tiers, widest)
    assert sorted(name for wave in order for name in wave) == sorted(tiers)
    assert len(order[0]) == 1
    assert min(widest, 4) <= max(map(len, order)) <= widest
    for tier in set(tiers.values()):
        assert next(n for wave in order if (n := [tiers[s] for s in wave].count(tier))) == 1
    is_oob = [{tiers[name][0] == "oob" for name in wave} for wave in order]
    assert is_oob == [{False}] * is_oob.count({False}) + [{True}] * is_oob.count({True})


def test_no_wave_takes_both_of_a_redundant_pair(plan):
    level = {switch.name: switch.level for switch in plan.switches}
    uplinks = defaultdict(set)
    for cable in plan.cables:
        if level.get(cable.a.device) != level[cable.b.device]:
            nic = cable.rail if cable.fabric == "compute" and cable.a.device not in level else None
            uplinks[cable.a.device, cable.fabric, nic].add(cable.b.device)
    redundant = {frozenset(group) for group in uplinks.values() if len(group) > 1}
    assert any(len(group) == 2 for group in redundant)
    cabled = {(c.a.device, c.b.device) for c in plan.cables if c.a.device in level}
    for wave in map(set, waves([plan], level, 256)):
        assert all(len(group - wave) >= len(group) / 2 for group in redundant)
        assert not any(wave.issuperset(ends) for ends in cabled)
