"""A topology from outside the package works through `plan`, `lock` and `render`."""

import json
import sys
from collections import Counter
from itertools import combinations
from pathlib import Path

import pytest
import yaml

from rackwright.core.errors import BadInputError
from rackwright.plan.network import topologies
from rackwright.plan.network.switch_state import switch_states
from rackwright.plan.nodes.state import node_state
from rackwright.project.lockfile import dumps, loads
from rackwright.render.report import diagram

from support import CONTROL, INFINIBAND, ROCE, cluster, fleet, gpus, plan_of, planned, refusal

MADE_UP = Path(__file__).with_name("made_up_topologies")
MESH = {"topology": "full-mesh", "layout": "tor"}
FRR = ROCE | {"nos": "frr", "switch": "sn4700", "switch_links": "numbered"}


@pytest.fixture(autouse=True)
def made_up(monkeypatch):
    monkeypatch.setattr(topologies, "__path__", [*topologies.__path__, str(MADE_UP)])
    yield
    for module in MADE_UP.glob("*.py"):
        sys.modules.pop(f"{topologies.__name__}.{module.stem}", None)


def mesh(nodes, fabric=INFINIBAND, **pool):
    """A leaf has four nodes on a qm9700, and two on an sn4700."""
    return fleet(cluster({"gpu": gpus(nodes, **pool), "control": CONTROL}, fabric | MESH))


def test_plan_cables_every_leaf_to_every_other(rackwright, spec):
    spec(mesh(20))
    plan = json.loads(rackwright("plan", "fleet.yaml", "--json").out)["clusters"]["a"]
    switches = {s["name"]: s["tier"] for s in plan["switches"] if s["fabric"] == "compute"}
    assert switches == {f"a-compute-leaf-00{n}": "leaf" for n in range(1, 6)}
    cables = [cable for cable in plan["cables"] if cable["fabric"] == "compute"]
    between = [frozenset((c["a"]["device"], c["b"]["device"])) for c in cables if c["rail"] is None]
    assert Counter(between) == dict.fromkeys(map(frozenset, combinations(switches, 2)), 8)
    ends = [(cable[end]["device"], cable[end]["port"]) for cable in cables for end in "ab"]
    assert len(set(ends)) == len(ends) == 2 * (20 * 8 + 10 * 8)
    assert "400G, a full mesh of 5 leaves, non-blocking" in rackwright("plan", "fleet.yaml").out


@pytest.mark.parametrize(
    ("fabric", "parallel"), [(INFINIBAND, 32 // 3), (FRR, 16 // 7)], ids=["infiniband", "roce"]
)
def test_the_lock_records_it_and_growth_moves_nothing(rackwright, spec, fabric, parallel):
    """With growth, a leaf shares its 32 uplinks among 3 others, or its 16 among 7."""
    spec(mesh(9, fabric, grow_to=16))
    rackwright("lock", "fleet.yaml")
    networks = json.loads(Path("fleet.lock").read_text())["clusters"]["a"]["networks"]
    assert networks["compute"]["topology"] == "full-mesh"
    assert networks["compute"]["shape"] == {"parallel": parallel}
    assert networks["management"].keys() & {"topology", "shape", "tree"} == {"tree"}
    rackwright("plan", "fleet.yaml", "--check")
    small = plan_of(mesh(9, fabric, grow_to=16))
    grown = plan_of(mesh(16, fabric, grow_to=16), small)
    before, after = (set(p.clusters["a"].networks["compute"].switch_cables) for p in (small, grown))
    assert before < after
    assert grown.moves == ()


def test_render_writes_its_routing_and_draws_it(rackwright, spec):
    spec(mesh(12))
    rackwright("render", "fleet.yaml", "--out=out")
    assert "\nrouting_engine dfsssp\n" in Path("out/a/opensm/compute/opensm.conf").read_text()
    assert "Direct links between groups" in Path("out/report.html").read_text()
    labels = yaml.safe_load(Path("out/a/topology/kubernetes-labels.yaml").read_text())
    assert labels["a-gpu-012"]["rackwright.io/leaf-group"] == "group-003"
    drawn = diagram.draw(plan_of(mesh(12)).clusters["a"].networks["compute"])
    assert [bundle.label for bundle in drawn.bundles] == ["32 × 400G", "32 × 400G"] * 3


def test_links_between_leaves_are_routed_and_not_taken_for_a_bond(rackwright, spec):
    spec(mesh(6, FRR))
    rackwright("render", "fleet.yaml", "--out=out", "--only=switches")
    states = [s for s in switch_states(plan_of(mesh(6, FRR)).clusters["a"]) if s.qos]
    assert len({state.asn for state in states}) == len(states) == 3
    for state in states:
        (config,) = Path("out/a/switches").glob(f"{state.name}.*")
        links = state.with_role("fabric")
        assert len(links) == 16
        assert {link.far_asn for link in links} == {s.asn for s in states} - {state.asn}
        assert all(f"neighbor {link.far_ip} " in config.read_text() for link in links)


def test_a_change_of_topology_is_a_move_that_keeps_the_nodes_cables():
    clos = plan_of(mesh(12).replace("full-mesh", "clos"))
    moved = {move.device for move in plan_of(mesh(12), clos).moves if move.kind == "cable"}
    assert "a-compute-leaf-002" in moved
    assert not any("gpu" in device for device in moved)


def test_its_own_limit_is_in_the_refusal():
    assert "a full mesh of qm9700 can hold 132 nodes of 8 NICs" in refusal(mesh(133))
    assert len(plan_of(mesh(132)).clusters["a"].networks["compute"].switches) == 33


def test_check_names_a_key_that_it_ignores(rackwright, spec):
    spec(mesh(8, INFINIBAND | {"tiers": 2}))
    assert "fabrics.compute.tiers" in rackwright("check", "fleet.yaml").out


def test_nodes_keep_to_a_rail_where_the_topology_does_not_join_them():
    def cross_nic(topology):
        plan = planned(16, INFINIBAND | {"topology": topology})
        return node_state(plan, plan.nodes[0]).nccl["NCCL_CROSS_NIC"]

    assert (cross_nic("Clos"), cross_nic("lone-leaves")) == ("2", "0")


def test_each_rail_that_stands_alone_has_a_subnet_manager(rackwright, spec):
    fabric = INFINIBAND | {"topology": "lone-leaves", "subnet_managers": "a-gpu-001"}
    plan = planned(2, fabric)
    managers = node_state(plan, plan.nodes[0]).rdma.subnet_managers
    assert len({manager.device for manager in managers}) == 8
    spec(fleet(cluster(2, fabric)))
    rackwright("render", "fleet.yaml", "--out=out", "--only=opensm")
    assert {path.name for path in Path("out/a/opensm").iterdir()} == {m.subnet for m in managers}


def test_an_unknown_topology_is_refused_at_its_line():
    text = fleet(cluster(8, INFINIBAND | {"topology": "close"}))
    line = text.splitlines().index("        topology: close") + 1
    assert f"fleet.yaml:{line}: " in refusal(text)
    assert "did you mean 'clos'?" in refusal(text)


def test_a_private_module_is_no_topology(monkeypatch, tmp_path):
    (tmp_path / "_arithmetic.py").write_text("")
    monkeypatch.setattr(topologies, "__path__", [*topologies.__path__, str(tmp_path)])
    assert {"clos", "full-mesh"} <= set(topologies.topologies())


def test_two_topologies_cannot_have_one_name(monkeypatch, tmp_path):
    (tmp_path / "copied.py").write_text(f"from {topologies.__name__}.clos import TOPOLOGY\n")
    monkeypatch.setattr(topologies, "__path__", [*topologies.__path__, str(tmp_path)])
    with pytest.raises(ValueError, match="copied is a second topology called 'clos'"):
        topologies.topologies()
    del sys.modules[f"{topologies.__name__}.copied"]


def test_a_lock_is_refused_if_its_topology_is_missing_or_cannot_read_it(monkeypatch):
    lock = plan_of(mesh(8)).lock
    text = dumps(lock)
    lock.clusters["a"].networks["compute"].shape["parallel"] = 0
    with pytest.raises(BadInputError, match=r"damaged at clusters\.a\.networks\.compute\.parallel"):
        loads(dumps(lock), Path("fleet.lock"))
    monkeypatch.undo()
    with pytest.raises(BadInputError, match="'full-mesh', which this Rackwright does not know"):
        loads(text, Path("fleet.lock"))
