"""Placement, power, phases and materials."""

from collections import Counter

import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st

from rackwright.core import assets
from rackwright.core.errors import BadInputError
from rackwright.plan.racks.materials import cost, count_of, lines, materials
from rackwright.plan.racks.phases import phases
from rackwright.plan.racks.power import outlets, phase_watts, supply
from rackwright.project import Project

from support import CONTROL, ROCE, cluster, fleet, gpus, plan_of, planned

SERVERS = ["dgx-h100", "dgx-b200", "dgx-a100", "h100-4x", "t4-4x", "cpu-80", "storage-hdd"]
COOLING = {"air": 15_000, "cold-plate": 30_000, "immersion": 100_000}


@st.composite
def halls(draw):
    pools = {"first": gpus(draw(st.integers(1, 20)), "h100-4x", grow_to=20)}
    for name in "pq"[: draw(st.integers(0, 2))]:
        count = draw(st.integers(1, 30))
        pools[name] = gpus(
            count, draw(st.sampled_from(SERVERS)), grow_to=count + draw(st.integers(0, 9))
        )
    rack = st.fixed_dictionaries(
        {"count": st.integers(20, 60), "units": st.sampled_from([24, 42, 48, 52])},
        optional={
            "power": st.integers(8, 120).map("{}kW".format),
            "feeds": st.integers(1, 3),
            "cooling": st.sampled_from(list(COOLING)),
            "max_weight": st.integers(200, 1500).map("{}kg".format),
        },
    )
    racks = draw(st.dictionaries(st.sampled_from("xyz"), rack, max_size=3))
    return cluster(pools, ROCE | {"layout": draw(st.sampled_from(["rail", "tor"]))}, racks=racks)


def plan_or_reject(design, after=None):
    try:
        return plan_of(fleet(design), after)
    except BadInputError as error:
        assert "no room" in str(error)
        reject()


def assert_within_limits(plan):
    """From the catalogue and the spec, and not from the placer's own sums."""
    models = {node.name: plan.catalog.servers[node.server] for node in plan.nodes}
    models |= {switch.name: plan.catalog.switches[switch.model] for switch in plan.switches}
    assert set(plan.places) == set(models)
    for rack in plan.racks:
        inside = [(models[n], unit) for n, (where, unit) in plan.places.items() if where is rack]
        used = [u for model, unit in inside for u in range(unit, unit + model.units)]
        assert len(used) == len(set(used))
        assert 1 <= min(used) <= max(used) <= rack.spec.units
        watts, spec = sum(model.power for model, _ in inside), rack.spec
        assert sum(model.weight for model, _ in inside) <= (spec.max_weight or 1500) + 1e-6
        assert not spec.power or watts <= 0.8 * spec.power * max(spec.feeds - 1, 1)
        assert not spec.cooling or watts <= COOLING[spec.cooling]
        assert plan.spec.racks or sum(getattr(model, "gpus", 0) > 0 for model, _ in inside) <= 4


def plugs(plan):
    return {
        slot.device: (rack.name, slot.unit, cords)
        for rack in plan.racks
        for slot, cords in outlets(rack).items()
        if slot.device
    }


@settings(max_examples=80)
@given(halls(), st.integers(0, 25), st.sampled_from(SERVERS))
def test_no_rack_is_over_a_limit_and_growth_moves_no_device(design, beyond, server):
    first = plan_or_reject(design)
    assert_within_limits(first.clusters["a"])
    pools = {name: pool | {"count": pool["grow_to"]} for name, pool in design["pools"].items()}
    if beyond:
        pools = {"new": gpus(beyond, server)} | pools | {"first": gpus(20 + beyond, "h100-4x")}
    second = plan_or_reject(design | {"pools": pools}, first)
    assert_within_limits(second.clusters["a"])
    before, after = plugs(first.clusters["a"]), plugs(second.clusters["a"])
    assert {name: after[name] for name in before} == before


@pytest.mark.parametrize(("cooling", "per_rack"), [("air", 1), ("cold-plate", 2), ("immersion", 6)])
def test_a_rack_that_names_only_its_cooling(cooling, per_rack):
    plan = planned(12, racks={"r": {"count": 20, "cooling": cooling}})
    assert set(Counter(node.rack for node in plan.nodes).values()) == {per_rack}


@pytest.mark.parametrize(
    ("built_for", "per_rack", "needed"),
    [
        ("air", 1, "air"),
        ("air", 2, "rear-door"),
        ("air", 4, "rear-door"),
        ("cold-plate", 1, "cold-plate"),
        ("cold-plate", 4, "custom"),
        (["air", "cold-plate"], 2, "cold-plate"),
        ("immersion", 4, "immersion"),
    ],
)
def test_the_cooling_that_is_advised_is_one_that_the_server_supports(built_for, per_rack, needed):
    catalog = {"servers": {"dgx-h100": {"cooling": built_for}}}
    plan = plan_of(fleet(cluster({"p": gpus(4, per_rack=per_rack)}), catalog=catalog)).clusters["a"]
    assert plan.places["a-p-001"].rack.cooling_needed == needed


def test_no_rack_of_dgx_is_told_to_use_liquid():
    racks = planned({"p": gpus(8, "dgx-b200"), "q": gpus(8)}).racks
    assert {rack.cooling_needed for rack in racks} <= {"air", "rear-door"}


def test_control_nodes_are_spread_over_racks_where_there_are_enough():
    pools = {"control": CONTROL | {"count": 3}}
    for racks, expected in (({}, 3), ({"r": {"count": 5}}, 3), ({"r": {}}, 1)):
        assert len({node.rack for node in planned(pools, None, racks=racks).nodes}) == expected


def test_each_device_is_on_both_feeds_and_the_phases_are_balanced():
    racks = {"r": {"holds": "cpu"}, "net": {"holds": "network"}}
    rack = planned({"cpu": gpus(12, "cpu-80")}, None, racks=racks).racks[0]
    assert all({outlet.feed for outlet in cords} == {"A", "B"} for cords in outlets(rack).values())
    servers = Counter(
        o for slot, cords in outlets(rack).items() if not slot.is_switch for o in cords
    )
    assert set(servers.values()) == {4}
    assert sum(phase_watts(rack, lost="A").values()) == pytest.approx(rack.load().watts)
    assert {outlet.feed for outlet in phase_watts(rack, lost="A")} == {"B"}


@pytest.mark.parametrize(("chain", "efficiency"), [("ups", 0.92), ("hvdc", 0.97), ("mains", 0.99)])
def test_facility_power(chain, efficiency):
    existing = {"management": {"existing": {"prefix": "10.0.0.0/24"}}, "oob": False}
    power = supply(planned(10, None, fabrics=existing, facility={"power_chain": chain, "pue": 1.1}))
    assert power.it_watts == 102_000
    assert power.facility_watts == pytest.approx(102_000 / efficiency * 1.1)


def test_materials_count_everything_and_cost_what_has_a_price():
    prices = {"servers": {"dgx-h100": {"price": 100}}, "switches": {"qm9700": {"price": 7}}}
    plan = plan_of(fleet(cluster(64), catalog=prices)).clusters["a"]
    bill = materials(plan)
    counts = [count_of(bill, kind) for kind in ("server", "switch", "cable", "rack")]
    assert counts == [64, len(plan.switches), len(plan.cables), len(plan.racks)]
    assert cost(bill) == (64 * 100 + 24 * 7, len(lines(bill)) - 2)
    assert cost(materials(planned(4))).total is None


def test_a_phase_is_what_a_spec_of_that_size_would_build():
    def spec(count, **top):
        return fleet(cluster({"gpu": gpus(count, grow_to=300), "cpu": gpus(2, "cpu-80")}), **top)

    schedule = {name: {"a": {"gpu": n}} for name, n in (("one", 20), ("two", 100), ("end", 300))}
    plan = plan_of(spec(100, phases=schedule))
    found = phases(plan)
    assert [(p.name, p.adds.gpus, p.reaches.gpus) for p in found] == [
        *(("one", 160, 160), ("two", 640, 800), ("end", 1600, 2400))
    ]
    for phase, count in zip(found, (20, 100, 300), strict=True):
        assert phase.reaches.bill == materials(plan_of(spec(count), after=plan).clusters["a"])
    early = plan.clusters["a"].at_size({"gpu": 20})
    assert set(early.cables) < set(plan.clusters["a"].cables)


def example(name):
    return Project(assets.locate("inventories", name)).plan()


def test_the_examples_are_what_they_claim():
    assert example("superpod").clusters["superpod"].sizes["gpu"] == 127

    drive = example("autonomous-driving").clusters["drive"]
    assert list(drive.sizes.values()) == [8, 31, 25, 20, 280, 6]
    assert [switch.model for switch in drive.networks["compute"].switches] == ["sn3700c"] * 2
    assert (drive.networks["management"].lock.speed, drive.networks["management"].lock.spread) == (
        25,
        True,
    )

    many = example("multi-cluster").clusters.values()
    assert (len(many), sum(bool(c.spec.adopt) for c in many)) == (10, 2)
    assert all(c.gpus and c.spec.central for c in many)
    assert not any(c.racks or c.cables for c in many if c.spec.adopt)
