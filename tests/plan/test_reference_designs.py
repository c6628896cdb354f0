"""NVIDIA's published SuperPOD tables, which the general rules have to reproduce."""

from collections import Counter

import pytest

from support import INFINIBAND, count_cables, count_switches, gpus, planned


def test_the_minimal_spec_at_127_nodes():
    plan = planned(127)
    assert (count_switches(plan, "leaf"), count_switches(plan, "spine")) == (32, 16)
    assert (count_cables(plan, "leaf"), count_cables(plan, "spine")) == (1016, 1024)
    assert set(plan.networks) == {"compute", "management", "oob"}


@pytest.mark.parametrize(
    ("nodes", "gpu_count", "leaves", "spines", "node_cables", "trunks", "parallel"),
    [
        (31, 248, 8, 4, 252, 256, 8),
        (63, 504, 16, 8, 508, 512, 4),
        (95, 760, 24, 16, 764, 768, 2),
        (127, 1016, 32, 16, 1020, 1024, 2),
    ],
)
def test_h100_superpod_with_ufm(nodes, gpu_count, leaves, spines, node_cables, trunks, parallel):
    plan = planned(nodes, INFINIBAND | {"ufm": True})
    assert plan.gpus == gpu_count
    assert (count_switches(plan, "leaf"), count_switches(plan, "spine")) == (leaves, spines)
    assert (count_cables(plan, "leaf"), count_cables(plan, "spine")) == (node_cables, trunks)
    pairs = Counter(
        (c.a.device, c.b.device) for c in plan.networks["compute"].cables if c.rail is None
    )
    assert set(pairs.values()) == {parallel}
    assert len(pairs) == leaves * spines


@pytest.mark.parametrize(
    ("nodes", "switches", "cables"),
    [
        (64, (16, 8, 0), (512, 512, 0)),
        (128, (32, 16, 0), (1024, 1024, 0)),
        (256, (64, 32, 0), (2048, 2048, 0)),
        (512, (128, 128, 64), (4096, 4096, 4096)),
        (1024, (256, 256, 128), (8192, 8192, 8192)),
        (2048, (512, 512, 256), (16384, 16384, 16384)),
    ],
)
def test_b200_superpod(nodes, switches, cables):
    plan = planned({"gpu": gpus(nodes, "dgx-b200")})
    tiers = ("leaf", "spine", "core")
    assert tuple(count_switches(plan, tier) for tier in tiers) == switches
    assert tuple(count_cables(plan, tier) for tier in tiers) == cables


def test_the_ufm_takes_a_whole_node_slot():
    assert count_switches(planned(32), "leaf") == 8
    assert count_switches(planned(32, INFINIBAND | {"ufm": True}), "leaf") == 16
