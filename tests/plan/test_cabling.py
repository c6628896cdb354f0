"""Cages, modules and cables, judged from the rendered files by `cable_judge`."""

import copy
from collections import Counter
from random import Random

import pytest
import yaml
from cable_judge import documents, judge
from random_designs import MODELS, random_design

from rackwright.core import assets
from rackwright.core.errors import BadInputError
from rackwright.design_rules import load_rules
from rackwright.plan import make_plan
from rackwright.project import Project
from rackwright.spec import parse_spec

from support import INFINIBAND, ROCE, cluster, fleet, gpus, plan_of, planned, refusal

SERVERS = ["dgx-h100", "dgx-b200", "dgx-a100", "h100-4x", "a800-8x", "v100-sxm2-8x"]


def random_hall(seed):
    """Return a plan and the model of its compute switch. Floors vary, so that every medium does."""
    random = Random(seed)
    while True:
        like = random.choice(["qm8700", "qm9700", "qm9700", "q3400", "sn5600", "sn4700"])
        compute = {
            "type": "roce" if like.startswith("sn") else "infiniband",
            "switch": random.choice([like, "small", "small"]),
            "layout": random.choice(["rail", "tor"]),
            "oversubscription": random.choice(["1:1", "1:1", "3:2", "3:1"]),
            "breakout": random.random() < 0.8,
            "ufm": like.startswith("q") and random.random() < 0.3,
        }
        if random.random() < 0.3:
            compute["uplink_speed"] = random.choice(["200G", "400G", "800G"])
        pools = {}
        for name in "pq"[: random.randint(1, 2)]:
            count = random.randint(1, 12)
            pools[name] = gpus(count, random.choice(SERVERS), grow_to=count + random.randint(0, 5))
        floor = {
            "racks_per_row": random.randint(2, 8),
            "row_pitch": f"{random.choice([3, 3, 25])}m",
        }
        site = {"oob": False} if floor["row_pitch"] != "3m" else {}
        small = {"like": like, "ports": random.choice([10, 12, 16, 24])}
        own = cluster(pools, compute, floor=floor, fabrics=site)
        try:
            return plan_of(fleet(own, catalog={"switches": {"small": small}})).clusters["a"], like
        except BadInputError:  # most often, speeds that do not match
            continue


def test_no_cage_mixes_media_and_each_link_has_exactly_its_parts():
    kinds, media = set(), set()
    for seed in range(40):
        plan, like = random_hall(seed)
        found = documents(plan, like)
        assert len(found.links) == len(plan.cables), seed
        kinds |= judge(found)
        media |= {row["medium"] for row in found.links}
    assert media == {"cat6", "dac", "multimode", "single-mode"}
    both = {(kind, splits) for kind in ("module", "cable", "dac") for splits in (False, True)}
    assert kinds == both | {("adapter", False), ("coupler", False)}


@pytest.mark.parametrize("nos", MODELS)
def test_so_it_is_on_each_switch_system(nos):
    for seed in range(5):
        text, plan = random_design(nos, seed)
        judge(documents(plan, yaml.safe_load(text)["catalog"]["switches"]["small"]["like"]))


def example(name):
    return Project(assets.locate("inventories", name)).plan()


def test_so_it_is_in_the_locked_examples():
    plan = example("multi-cluster")
    assert plan.is_locked
    for name in ("h200-west", "b200-north", "ascend-one"):
        judge(documents(plan.clusters[name]))


def _first(found, **cells):
    return next(r for r in found.links if all(v in r[k] for k, v in cells.items()))


def _edit(column, old, new, **cells):
    def edit(found):
        row = _first(found, **cells | {column: old})
        row[column] = row[column].replace(old, new)

    return edit


def _one_module_more(found):
    line = next(line for line in found.materials if line["kind"] == "transceiver")
    line["quantity"] = int(line["quantity"]) + 1


def _one_fibre_for_two_links(found):
    first, second = [row for row in found.links if row["port"] == "OSFP4P2"][:2]
    second |= {key: first[key] for key in ("cable", "parts")}


PLANTED = {
    "mixes media": _edit("medium", "multimode", "single-mode", port="OSFP"),
    "a plug does not fit": _edit("parts", "flat-top", "finned"),
    "too long": _edit("length_m", "", "9", medium="dac"),
    "is on no chassis": _edit("port", "OSFP3P1", "mlx5_4"),
    "the bill is not": _one_module_more,
    "has more than two ends": _one_fibre_for_two_links,
}


def test_the_judge_finds_each_planted_fault():
    found = documents(planned(12))
    judge(found)
    for said, plant in PLANTED.items():
        plant(broken := copy.deepcopy(found))
        with pytest.raises(AssertionError, match=said):
            judge(broken)


def parts_of(plan, network="compute"):
    found = Counter()
    for (part, *_), count in plan.harness(network).parts(plan.networks[network].cables).items():
        found[part.id] += count
    return found


def test_the_superpod_has_nvidias_compute_modules():
    """Table 8 of the DGX SuperPOD H100 reference architecture, RA-11333-001 V11."""
    plan = example("superpod").clusters["superpod"]
    assert parts_of(plan) == {
        "osfp-finned-2x400g-sr4": 1536,
        "osfp-flat-top-2x400g-sr4": 508,
        "osfp-flat-top-400g-sr4": 4,
        "multimode-mpo12-apc": 2040 + 4,  # NVIDIA gives UFM's four links two splitters
    }
    judge(documents(plan))


def unbundled(plan):
    """The lock of a fleet whose uplinks were dealt one at a time, as Rackwright 0.1 did."""
    body = plan.lock.model_dump()
    del body["clusters"]["a"]["networks"]["compute"]["tree"]["bundle"]
    return type(plan.lock).model_validate(body)


def test_a_new_fabric_gets_copper_and_a_locked_one_keeps_its_ends_and_gets_fibre():
    text = fleet(cluster(32))
    new = plan_of(text)
    assert parts_of(new.clusters["a"])["dac-800g-osfp-finned"] > 0
    old = make_plan(parse_spec(text), unbundled(new))
    assert not old.moves
    plan = old.clusters["a"]
    ends = {c.a.port: c.b[:2] for c in plan.cables if c.a.device == "a-compute-leaf-002"}
    assert [ends["33"], ends["34"]] == [("a-compute-spine-001", "2"), ("a-compute-spine-002", "2")]
    assert not [part for part in parts_of(plan) if part.startswith("dac")]
    grown = make_plan(parse_spec(fleet(cluster(64))), unbundled(new))
    assert Counter(move.kind for move in grown.moves) == {"cable": 8 * 32 // 2}


@pytest.mark.parametrize("uplinks", ["400G", "200G"])
def test_each_doubling_of_the_spines_moves_half_the_uplinks(uplinks):
    compute = {"type": "infiniband", "switch": "small", "uplink_speed": uplinks, "tiers": 2}
    catalog = {"switches": {"small": {"like": "qm9700", "ports": 16}}}
    plan, bundles = None, set()
    for nodes in (8, 16, 32):
        before = plan
        plan = plan_of(
            fleet(cluster({"p": gpus(nodes, "h100-4x")}, compute), catalog=catalog), plan
        )
        network = plan.clusters["a"].networks["compute"]
        ends = [end[:2] for cable in network.cables for end in (cable.a, cable.b)]
        assert len(ends) == len(set(ends))
        bundles.add(network.graph.shape.bundle)
        if before:
            built = before.clusters["a"].networks["compute"].switch_cables
            assert len(plan.moves) == len(built) // 2
    assert bundles == {2 if uplinks == "400G" else 4}


def test_growth_and_retiring_replace_no_part():
    def parts(plan):
        rows = documents(plan.clusters["a"]).links
        return {(row["device"], row["port"]): (row["parts"], row["cable"]) for row in rows}

    def spec(count, **more):
        pools = {"p": gpus(count, "h100-4x", grow_to=24, **more)}
        return fleet(cluster(pools, ROCE | {"layout": "tor"}))

    first = plan_of(spec(3))
    before = parts(first)
    after = parts(plan_of(spec(24, nodes=[{"name": "a-p-002", "state": "retired"}]), first))
    kept = {end: own for end, own in before.items() if end[0] != "a-p-002"}
    assert {end: after[end] for end in kept} == kept


def test_a_port_is_not_split_finer_than_its_nic_can_run():
    """A ConnectX-6 needs four lanes for 200G, and half a QM9700 port has two."""
    splits = {
        (server, compute["switch"]): planned({"p": gpus(4, server)}, compute)
        .networks["compute"]
        .leaf.host_split
        for server in ("dgx-a100", "a800-8x")
        for compute in (INFINIBAND, ROCE)
    }
    assert list(splits.values()) == [1, 2, 2, 4]


def test_a_locked_split_that_is_too_fine_stays_and_is_reported():
    text = fleet(cluster({"p": gpus(4, "dgx-a100")}))
    newer = {"servers": {"dgx-a100": {"compute": {"cage": "qsfp112"}}}}
    before = plan_of(fleet(cluster({"p": gpus(4, "dgx-a100")}), catalog=newer))
    after, rule = plan_of(text, before), load_rules()["nic-lanes"]
    assert not after.moves
    assert list(rule.test(after.clusters["a"], 0)) == [
        "pool p's compute NICs need 4 lanes for 200G, and the switch gives each 2"
    ]
    assert not list(rule.test(plan_of(text).clusters["a"], 0))


def labels(server):
    catalog = {"servers": {"dgx-h100": server} if "like" not in server else {"own": server}}
    plan = plan_of(fleet(cluster({"p": gpus(1, *catalog["servers"])}), catalog=catalog))
    plan = plan.clusters["a"]
    return [plan.wiring.port_label(*cable.a[:2]) for cable in plan.networks["compute"].cables][:2]


@pytest.mark.parametrize(
    ("like", "compute", "expected"),
    [
        (True, {}, ["OSFP4P2", "OSFP3P2"]),
        (True, {"count": 2, "devices": ["mlx5_4", "mlx5_0"]}, ["OSFP3P1", "OSFP4P2"]),
        (False, {"count": 2, "pci": ["0000:dc:00.0", "0000:18:00.0"]}, ["OSFP1P1", "OSFP4P2"]),
        (False, {"count": 2, "devices": ["ib0", "ib1"]}, ["OSFP4P2", "OSFP3P2"]),
        (True, {"count": 2, "devices": ["ib0", "ib1"], "ipoib": ["x0", "x1"]}, ["x0", "x1"]),
        (True, {"count": 2, "labels": ["Slot 3", "Slot 7"]}, ["Slot 3", "Slot 7"]),
    ],
)
def test_a_label_stays_with_its_port(like, compute, expected):
    assert labels({"compute": compute} | ({"like": "dgx-h100"} if like else {})) == expected


@pytest.mark.parametrize(
    ("given", "said"),
    [(["A1", "A1"], "two ports have one label"), (["A", "B"], "halves of twin-port cages")],
)
def test_labels_that_cannot_be_are_refused(given, said):
    heir = {"like": "dgx-h100", "compute": {"count": 2, "devices": ["mlx5_3", "mlx5_0"]}}
    catalog = {"servers": {"dgx-h100": {"compute": {"labels": given}}, "heir": heir}}
    assert said in refusal(fleet(cluster(1), catalog=catalog))
