from dataclasses import replace
from types import SimpleNamespace

from rackwright.operations.bringup.batches import batches
from rackwright.operations.bringup.precheck import PrecheckResult


def survey(name, pending="nvidia_driver", in_service=True):
    node = SimpleNamespace(name=name, role="control-plane" if name[0] == "c" else "worker")
    return PrecheckResult(node, pending=(pending,), in_service=in_service)


def sizes(surveys, workers, size=None, rebooting=False):
    return [
        (len(b.surveys), b.careful) for b in batches(surveys, workers, size, rebooting=rebooting)
    ]


def test_control_nodes_go_singly_and_members_first():
    order = batches(
        [survey("w"), survey("c1", in_service=False), survey("c2")], 1, 5, rebooting=False
    )
    assert [[s.node.name for s in batch.surveys] for batch in order] == [["c2"], ["c1"], ["w"]]


def test_a_tenth_of_the_cluster_is_out_of_service_at_most():
    upgrade = [survey(f"w{n}") for n in range(25)]
    assert sizes(upgrade, 100) == [(10, True), (10, True), (5, True)]
    assert sizes(upgrade[:2], 2) == [(1, True), (1, True)]
    assert sizes(upgrade * 3, 5000) == [(50, True), (25, True)]
    assert sizes(upgrade, 100, size=20) == [(20, True), (5, True)]


def test_what_disturbs_nobody_goes_at_once():
    harmless = [survey("w1", "nccl"), survey("w2", in_service=False)]
    assert sizes(harmless, 2) == [(2, False)]
    assert sizes(harmless, 2, rebooting=True) == [(1, False), (1, True)]


def test_a_change_of_containerds_limits_goes_by_tenths():
    nodes = [replace(survey(f"w{n}", "containerd"), drains=True) for n in range(2)]
    assert sizes(nodes, 2) == [(1, True), (1, True)]
