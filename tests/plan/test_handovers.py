"""Nothing that one device held goes to another without --allow-moves, and a lock has one fleet."""

import json
import re
import shutil
from pathlib import Path

import pytest

from rackwright.project import Project
from rackwright.project.lockfile import dumps

from support import CONTROL, ROCE, cluster, fleet, gpus, plan_of

RELEASE = Path(__file__).with_name("release-0.1")
SITE = {"management": {"existing": {"prefix": "10.20.0.0/24", "gateway": "10.20.0.1"}}}


def listed(*nodes, **more):
    return {"server": "dgx-h100", "nodes": list(nodes), **more}


def locked_in_turn(*specs):
    """Return the last plan. Those before it must need no flag."""
    plan = None
    for text in specs:
        assert not (plan and plan.moves)
        plan = plan_of(text, plan)
    return plan


def handed(plan):
    return {(move.before, move.after) for move in plan.moves if move.kind == "handover"}


def test_a_misspelt_pool_is_refused_by_lock_and_render(rackwright, spec):
    path = spec(fleet(cluster(2)))
    rackwright("lock", path)
    before = path.with_name("fleet.lock").read_text()
    spec(fleet(cluster({"gpus": gpus(2)})))
    said = rackwright("lock", path, expect=1).err
    assert re.search(r"give a-gpu-002's .* address \(10\.0\.0\.2\), .* port .* to a-gpus-002", said)
    rackwright("render", path, "--out", "out", "--only", "nodes", expect=1)
    assert path.with_name("fleet.lock").read_text() == before
    rackwright("lock", path, "--allow-moves")
    rackwright("plan", path, "--check")


def test_a_removed_nodes_place_stays_its_own_through_later_locks():
    def pools(*nodes, **more):
        return fleet(cluster({"gpu": listed(*nodes), **more}, ROCE))

    removed = [pools("oak", "elm"), pools("oak"), pools("oak")]
    assert handed(locked_in_turn(*removed, pools("oak", "yew"))) == {("elm", "yew")}
    another_pool = locked_in_turn(*removed, pools("oak", new=gpus(1)))
    assert handed(another_pool) == {("elm", "a-new-001")}


@pytest.mark.parametrize("fabrics", [{}, SITE], ids=["planned", "existing"])
def test_undoing_a_removal_restores_the_lock(fabrics):
    def site(*nodes):
        return fleet(cluster({"c": CONTROL, "gpu": listed(*nodes)}, ROCE, fabrics=fabrics))

    first = site("oak", "elm", "ash", "yew")
    back = locked_in_turn(first, site("elm"), site("yew", "ash", "elm", "oak"))
    assert (back.moves, dumps(back.lock)) == ((), dumps(plan_of(first).lock))


def test_a_new_cluster_goes_around_what_another_has_vacated():
    pools = {"c": CONTROL, "gpu": gpus(2)}
    full, less = cluster(pools, ROCE, fabrics=SITE), cluster({"c": CONTROL}, None, fabrics=SITE)
    assert not locked_in_turn(fleet(full), fleet(less), fleet(less, full)).moves


def test_a_name_or_an_address_cannot_slip_into_another_cluster(rackwright, spec):
    def clusters(*nodes):
        return fleet(*(cluster({"gpu": listed(*own)}, None, fabrics=SITE) for own in nodes))

    elm = {"name": "elm", "address": "10.20.0.50"}
    before = clusters(["oak", elm]), clusters(["oak"])
    moved = locked_in_turn(*before, clusters(["oak"], [elm]))
    assert {(move.kind, move.device) for move in moved.moves} >= {("rack", "elm")}
    for text in before:
        rackwright("lock", spec(text))
    path = spec(clusters(["oak"], [elm | {"name": "yew"}]))
    said = rackwright("render", path, "--out", "out", "--cluster", "b", expect=1).err
    assert "give elm's management address (10.20.0.50) to yew" in said


def test_a_retired_nodes_address_is_handed_over_knowingly():
    def nodes(*records):
        network = {"management": {"existing": {"prefix": "10.20.0.0/24", "exclude": "10.20.0.9"}}}
        return fleet(cluster({"gpu": listed(*records)}, None, fabrics=network))

    elm = {"name": "elm", "address": "10.20.0.9"}
    retired = elm | {"state": "retired"}
    assert locked_in_turn(nodes(elm), nodes(retired)).is_locked
    (move,) = locked_in_turn(nodes(elm), nodes(retired, elm | {"name": "yew"})).moves
    assert move.instruction == "give elm's management address (10.20.0.9) to yew"


def test_a_taller_server_does_not_grow_into_a_removed_one():
    def site(units, *nodes):
        catalog = {"servers": {"dgx-h100": {"units": units}}}
        return fleet(cluster({"gpu": listed(*nodes, grow_to=len(nodes))}), catalog=catalog)

    plan = locked_in_turn(site(8, "oak", "elm"), site(8, "oak"), site(10, "oak"))
    assert (handed(plan), plan.is_locked) == ({("elm", "oak")}, False)


def test_swapping_a_servers_ports_is_a_move_and_renaming_them_is_not():
    def site(*names):
        nics = {"count": 2, "interfaces": list(names)}
        catalog = {"servers": {"own": {"like": "dgx-h100", "compute": nics}}}
        return fleet(cluster({"gpu": gpus(1, "own")}, ROCE), catalog=catalog)

    assert locked_in_turn(site("x", "y"), site("p", "q")).is_locked
    swapped = locked_in_turn(site("x", "y"), site("y", "x"))
    assert (len(swapped.moves), swapped.is_locked) == (2, False)


def test_the_order_of_control_pools_does_not_move_the_api():
    pools = {"one": CONTROL, "cpu": gpus(60, "cpu-80"), "two": CONTROL}
    first, turned = (fleet(cluster(p, None)) for p in (pools, dict(reversed(pools.items()))))
    plan = locked_in_turn(first, turned)
    assert plan.is_locked
    assert plan.clusters["a"].wiring.api_vip == plan_of(first).clusters["a"].wiring.api_vip


def test_what_is_vacated_is_stored_by_use_and_not_by_node():
    def lines(count):
        return len(
            dumps(locked_in_turn(fleet(cluster(count)), fleet(cluster(8))).lock).splitlines()
        )

    assert lines(256) < 1.5 * lines(64)


@pytest.mark.parametrize(
    "command", ["lock", "lock --allow-moves", "plan", "check", "render --out out"]
)
def test_another_fleets_spec_is_refused(rackwright, spec, tmp_path, command):
    rackwright("lock", spec(fleet(cluster(2))))
    before = (tmp_path / "fleet.lock").read_text()
    (tmp_path / "staging.yaml").write_text(fleet(cluster(2), name="staging"))
    said = rackwright(*command.split(), "staging.yaml", expect=2).err
    assert "staging.yaml:2: name: the lock beside it belongs to the fleet 'acme'" in said
    assert (tmp_path / "fleet.lock").read_text() == before


def test_a_fleet_is_renamed_on_request_and_its_moves_still_count(rackwright, spec):
    rackwright("lock", spec(fleet(cluster(2))))
    rackwright("lock", spec(fleet(cluster({"x": gpus(2)}), name="b")), "--rename-fleet", expect=1)
    path = spec(fleet(cluster(2), name="b"))
    assert json.loads(rackwright("lock", path, "--rename-fleet", "--json").out)["written"]
    assert Project(path).locked_plan().lock.fleet == "b"


@pytest.mark.parametrize(("own", "count"), [("fleet.yaml", 4), ("prod.yml", 1)])
def test_a_lock_of_the_release_goes_to_the_spec_that_it_fits(rackwright, tmp_path, own, count):
    text = (RELEASE / "fleet.yaml").read_text()
    lock = Path(shutil.copy(RELEASE / "fleet.lock", tmp_path))
    (tmp_path / own).write_text(text)
    (tmp_path / "job.yaml").write_text("kind: training\n")
    other = text.replace("name: release", "name: staging").replace("count: 4", f"count: {count}")
    (tmp_path / "staging.yaml").write_text(other)
    assert f"'release' of {own}" in rackwright("lock", "staging.yaml", expect=2).err
    assert lock.read_text() == (RELEASE / "fleet.lock").read_text()
    rackwright("lock", own)
    assert json.loads(lock.read_text())["fleet"] == "release"
