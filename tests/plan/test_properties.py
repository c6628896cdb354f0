"""Seeded properties over sizes, switches and ratios."""

import json
import os
import subprocess
import sys
from fractions import Fraction

from hypothesis import given, reject, settings
from hypothesis import strategies as st

from rackwright.core.errors import BadInputError
from rackwright.project.lockfile import dumps

import plan_invariants as invariant
from support import CONTROL, ROCE, cluster, fleet, gpus, plan_of

SERVERS = {"dgx-h100": 400, "dgx-a100": 200, "h100-4x": 400, "a800-8x": 200, "v100-sxm2-8x": 100}
RATIOS = ["1:1", "1:1", "3:2", "2:1", "3:1", "7:1"]


@st.composite
def designs(draw):
    """Small switches are included, so that three tiers are reached with few nodes."""
    kind = draw(st.sampled_from(["infiniband", "roce"]))
    real = (
        ["qm8700", "qm9700", "q3400"]
        if kind == "infiniband"
        else ["sn4700", "sn5600", "7060dx5-64s"]
    )
    compute = {
        "type": kind,
        "switch": draw(st.sampled_from([*real, "small", "small", "small"])),
        "layout": draw(st.sampled_from(["rail", "rail", "tor"])),
        "oversubscription": {tier: draw(st.sampled_from(RATIOS)) for tier in ("leaf", "spine")},
        "planes": draw(st.sampled_from([1, 1, 2])),
        "breakout": draw(st.booleans()),
    }
    if kind == "roce":
        is_arista = compute["switch"] == "7060dx5-64s"
        compute["nos"] = draw(
            st.sampled_from(["sonic", *(["eos"] if is_arista else ["cumulus", "frr"])])
        )
        compute["host_links"] = draw(st.sampled_from(["p2p", "subnet"]))
        compute["switch_links"] = draw(st.sampled_from(["numbered", "unnumbered"]))
    else:
        compute["ufm"] = draw(st.booleans())
    if draw(st.integers(0, 3)) == 0:
        compute["uplink_speed"] = "400G"
    pools = {}
    for name in ["p", "q", "r"][: draw(st.integers(1, 3))]:
        count = draw(st.integers(1, 12) | st.integers(1, 70))
        server = draw(st.sampled_from(list(SERVERS)))
        pools[name] = gpus(count, server, grow_to=count + draw(st.integers(0, 50)))
    if draw(st.booleans()):
        pools["control"] = CONTROL
    storage = {"storage": ROCE} if draw(st.integers(0, 3)) == 0 else {}
    small = {"like": real[1], "ports": draw(st.integers(8, 24))}
    servers = {server: {"compute": {"ports": 2}} for server in SERVERS}
    catalog = {"switches": {"small": small}, "servers": servers}
    return cluster(pools, compute, fabrics=storage), catalog


def plan_or_reject(design, catalog):
    try:
        return plan_of(fleet(design, catalog=catalog))
    except BadInputError as error:
        assert "do not fit" in str(error) or "do not match" in str(error)
        reject()


def with_pools(design, **changes):
    pools = design["pools"]
    return design | {
        "pools": pools | {name: pools.get(name, {}) | c for name, c in changes.items()}
    }


@settings(max_examples=120)
@given(designs())
def test_any_design_is_sound(drawn):
    design, catalog = drawn
    plan = plan_or_reject(design, catalog)
    clusters, compute = invariant.document(plan), design["fabrics"]["compute"]
    found = clusters["a"]
    invariant.assert_nothing_is_used_twice(clusters)
    invariant.assert_no_switch_is_over_its_radix(found, plan.spec.fleet.catalog)
    ratios = {k: Fraction(v.replace(":", "/")) for k, v in compute["oversubscription"].items()}
    invariant.assert_ratio_is_met(found, ratios)
    if compute["layout"] == "rail" and found["networks"]["compute"]["tiers"] > 1:
        invariant.assert_rails_are_aligned(found)
    for fabric in found["networks"]:
        invariant.assert_all_are_connected(found, fabric)
    servers = plan.spec.fleet.catalog.servers
    plugged = [c["a"]["device"] for c in found["cables"] if c["fabric"] == "compute"]
    for node in found["nodes"]:
        nics = servers[node["server"]].compute
        assert plugged.count(node["name"]) == (nics.count * compute["planes"] if nics else 0)

    again = plan_of(fleet(design, catalog=catalog), after=plan)
    assert again.is_locked
    locked = json.dumps(clusters).replace('"source": "default"', '"source": "lock"')
    assert json.dumps(invariant.document(again)) == locked


@settings(max_examples=60)
@given(designs(), st.data())
def test_growth_retiring_and_a_new_cluster_move_nothing(drawn, data):
    design, catalog = drawn
    first = plan_or_reject(design, catalog)
    grown = with_pools(
        design,
        **{
            name: {"count": data.draw(st.integers(pool["count"], pool["grow_to"]))}
            for name, pool in design["pools"].items()
            if "grow_to" in pool
        },
    )
    retired = f"a-p-{data.draw(st.integers(1, design['pools']['p']['count'])):03}"
    grown = with_pools(grown, p={"nodes": [{"name": retired, "state": "retired"}]})
    grown = with_pools(grown, cpu={"server": "cpu-80", "count": data.draw(st.integers(1, 60))})
    # The new pool and cluster come first in the file, which must not matter.
    grown["pools"] = dict(reversed(grown["pools"].items()))
    text = fleet(catalog=catalog, clusters={"new": cluster(9, ROCE), "a": grown})
    second = plan_of(text, after=first)
    assert not second.moves
    after = invariant.document(second)
    invariant.assert_only_added(invariant.document(first), after, gone={retired})
    invariant.assert_nothing_is_used_twice(after)
    assert retired not in {end["device"] for end in invariant.ends(after["a"])}


@settings(max_examples=60)
@given(designs(), st.integers(1, 120))
def test_beyond_grow_to_the_listed_moves_are_exactly_the_cables_that_differ(drawn, more):
    design, catalog = drawn
    first = plan_or_reject(design, catalog)
    size = design["pools"]["p"]["grow_to"] + more
    try:
        text = fleet(with_pools(design, p={"count": size, "grow_to": size}), catalog=catalog)
        second = plan_of(text, after=first)
    except BadInputError:
        reject()

    def far_ends(plan):
        found = invariant.document(plan)["a"]
        return {
            (c["a"]["device"], c["a"]["port"]): f"{c['b']['device']} port {c['b']['port']}"
            for c in found["cables"] + found["border_links"]
        }

    before, after = far_ends(first), far_ends(second)
    differing = [(a[0], far, after.get(a)) for a, far in before.items() if after.get(a) != far]
    listed = [(m.device, m.before, m.after) for m in second.moves if m.kind == "cable"]
    assert sorted(listed, key=str) == sorted(differing, key=str)
    invariant.assert_nothing_is_used_twice(invariant.document(second))
    assert not [move for move in second.moves if move.kind == "rack"]


def test_the_same_input_gives_the_same_bytes_in_any_process(spec, tmp_path):
    pools = {"p": gpus(40, isolate=True), "q": gpus(9, "a800-8x"), "control": CONTROL}
    path = spec(fleet(cluster(pools, ROCE, fabrics={"storage": ROCE}), cluster(pools)))
    results = []
    for seed in "12":
        out = tmp_path / seed
        command = [sys.executable, "-m", "rackwright"]
        env = os.environ | {"PYTHONHASHSEED": seed}
        printed = subprocess.check_output([*command, "plan", path, "--json"], env=env)
        subprocess.run([*command, "render", path, "--out", out], env=env, check=True)
        subprocess.run([*command, "lock", path], env=env, check=True)
        files = {p.relative_to(out): p.read_bytes() for p in out.rglob("*") if p.is_file()}
        results.append((printed, files, (tmp_path / "fleet.lock").read_text()))
        (tmp_path / "fleet.lock").unlink()
    assert results[0] == results[1]
    assert results[0][2] == dumps(plan_of(path.read_text()).lock)
