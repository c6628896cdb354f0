"""What the lock keeps still, and what it reports when something has to move."""

from collections import Counter

import pytest

import plan_invariants as invariant
from support import INFINIBAND, ROCE, cluster, fleet, gpus, plan_of


def moves(before, after):
    return plan_of(after, after=plan_of(before)).moves


def test_doubling_the_spines_moves_half_the_uplinks_and_no_address():
    found = moves(fleet(cluster(128, ROCE)), fleet(cluster(256, ROCE)))
    assert Counter(move.kind for move in found) == {"cable": 512}
    assert found[0].instruction == (
        "move the cable in a-compute-spine-001 port swp17s0 to a-compute-spine-009 port swp1s0 "
        "(other end: a-compute-leaf-001 port swp41s0)"
    )


def test_growth_from_two_tiers_to_three_is_free_when_it_was_reserved():
    before = plan_of(fleet(cluster({"gpu": gpus(32, grow_to=512)})))
    after = plan_of(fleet(cluster({"gpu": gpus(512, grow_to=512)})), after=before)
    assert not after.moves
    invariant.assert_only_added(invariant.document(before), invariant.document(after))


def test_a_gpu_pool_that_fits_under_the_spines_moves_nothing():
    assert not moves(
        fleet(cluster(96)), fleet(cluster({"new": gpus(32, "dgx-h200"), "gpu": gpus(96)}))
    )


def test_a_new_pool_can_have_the_room_that_another_gives_up():
    before = fleet(cluster({"gpu": gpus(64, grow_to=128)}))
    assert moves(before, fleet(cluster({"gpu": gpus(64, grow_to=128), "new": gpus(32)})))
    assert not moves(before, fleet(cluster({"gpu": gpus(64, grow_to=96), "new": gpus(32)})))


def test_a_listed_node_keeps_its_index_whatever_happens_around_it():
    def spec(*nodes):
        return fleet(
            cluster({"gpu": {"server": "dgx-h100", "nodes": list(nodes), "grow_to": 6}}, ROCE)
        )

    before = plan_of(spec("oak", "elm", {"name": "ash", "serial": "S1", "macs": "020000000001"}))
    after = plan_of(
        spec({"name": "ash", "serial": "S2", "macs": "020000000002"}, "yew", "oak"), before
    )
    assert [(move.before, move.after) for move in after.moves] == [("elm", "yew")]
    assert (after.changes[0].added, after.changes[0].removed) == (("yew",), ("elm",))
    old, new = (
        {n.name: (n.rack, n.unit, n.address) for n in p.clusters["a"].nodes}
        for p in (before, after)
    )
    assert (new["ash"], new["oak"]) == (old["ash"], old["oak"])


@pytest.mark.parametrize(
    ("after", "kind"),
    [
        (fleet(cluster(40, ROCE | {"layout": "tor"})), "cable"),
        (fleet(cluster(40, ROCE | {"oversubscription": "3:1"})), "cable"),
        (fleet(cluster(40, ROCE | {"host_links": "subnet"})), "address"),
        (fleet(cluster(40, ROCE | {"switch_links": "numbered"})), "address"),
        (fleet(cluster({"gpu": gpus(40, isolate=True)}, ROCE)), "address"),
        (fleet(cluster(40, ROCE), addressing={"exclude": "10.0.0.5"}), "address"),
        (fleet(cluster(40, ROCE), addressing={"first_asn": 4_200_001_000}), "address"),
        (
            fleet(cluster({"gpu": gpus(40, nodes=[{"name": "a-gpu-001", "rack": "x"}])}, ROCE)),
            "rack",
        ),
        (fleet(cluster(40, ROCE, racks={"r": {"count": 20}})), "rack"),
        (fleet(clusters={"renamed": cluster(40, ROCE)}), "address"),
    ],
    ids=range(10),
)
def test_nothing_locked_moves_silently(after, kind):
    assert kind in {move.kind for move in moves(fleet(cluster(40, ROCE)), after)}


def test_settings_that_are_not_physical_leave_the_lock_alone():
    before = plan_of(fleet(cluster(40, ROCE)))
    edited = cluster(
        {"gpu": gpus(40, nodes=[{"name": "a-gpu-007", "state": "maintenance"}])},
        ROCE | {"nos": "sonic", "mtu": 4200, "qos": {"dscp": 24}},
    )
    assert plan_of(fleet(edited), after=before).is_locked


def test_a_partition_keeps_its_number():
    first = {"x": gpus(4), "y": gpus(4, isolate=True)}
    before = plan_of(fleet(cluster(first, INFINIBAND | {"tiers": 2})))
    pools = {"w": gpus(4, isolate=True)} | first
    after = plan_of(fleet(cluster(pools, INFINIBAND | {"tiers": 2})), after=before)
    assert after.lock.clusters["a"].networks["compute"].partitions == {"y": 1, "w": 2}
