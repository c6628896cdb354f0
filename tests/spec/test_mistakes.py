"""Every mistake in one run, each with its line, key, cause and fix."""

import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rackwright.core import assets
from rackwright.core.errors import BadInputError
from rackwright.spec import load_spec

from support import CONTROL, ROCE, cluster, fleet, gpus, plan_of, refusal


def test_all_mistakes_are_reported_together():
    spec = """\
        version: 1
        name: acme
        clusters:
          train-a:
            pools:
              gpu: {server: dgx-h10, count: many}
              cpu:
                server: cpu-80
                cuont: 3
                server: t4-4x
              big: {server: dgx-h100, count: 8, grow_to: 4}
            racks:
              r1: {power: 45}
            fabrics:
              compute: {type: infinband, switch: qm9700}
              storage: {switch: qm9700}
          Train_B: {pools: {}}
    """
    assert refusal(textwrap.dedent(spec)) == textwrap.dedent("""\
        fleet.yaml:6: clusters.train-a.pools.gpu.count: expected a whole number, found 'many'
          fix: write a whole number
        fleet.yaml:6: clusters.train-a.pools.gpu.server: 'dgx-h10' is not among the catalogue's servers
          fix: did you mean 'dgx-h100'?
        fleet.yaml:9: clusters.train-a.pools.cpu.cuont: unknown key
          fix: did you mean 'count'?
        fleet.yaml:10: clusters.train-a.pools.cpu.server: duplicate key, first on line 8
          fix: keep one
        fleet.yaml:11: clusters.train-a.pools.big.grow_to: 4 is less than the pool's 8 nodes
          fix: raise it to 8 or more, or remove it
        fleet.yaml:13: clusters.train-a.racks.r1.power: '45' has no unit
          fix: write it like 45kW or 700W
        fleet.yaml:15: clusters.train-a.fabrics.compute.type: 'infinband' is not a choice here
          fix: did you mean 'infiniband'?
        fleet.yaml:16: clusters.train-a.fabrics.storage.type: is missing
          fix: add 'type:'
        fleet.yaml:17: clusters.Train_B: 'Train_B' is not a name
          fix: use up to 30 lower-case letters, digits and inner hyphens
        fleet.yaml:17: clusters.Train_B.pools: is empty
          fix: add an entry""")


def listed(*nodes):
    return {"gpu": {"server": "dgx-h100", "nodes": list(nodes)}}


BOMB = "x-0: &a0 [x, x]\n" + "".join(f"x-{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "expected a spec, found nothing"),
        ("- a\n", "expected a spec, found a list"),
        ("version: 1\nname: [a\n", "not valid YAML"),
        ("clusters:\n\ta: 1\n", "indent with plain spaces"),
        ("a: 1\n<<<<<<< HEAD\nb: 2\n=======\n>>>>>>> x\n", "resolve the merge conflict"),
        ("version:\xa01\nname: a\n", "no-break space"),
        ("```yaml\nversion: 1\n```\n", "Markdown fence"),
        (fleet(cluster(listed("a-compute-leaf-001"))), "is named as switches are"),
        ("name: a\x07\n", "control character"),
        (fleet(cluster(8)) + "---\nversion: 1\n", "a second YAML document"),
        (fleet(cluster(8)) + "description: !!python/object:os.system x\n", "is not supported"),
        (fleet(cluster(8), version=2), "upgrade Rackwright"),
        ("a: " + "[" * 5000, "limit of 100 levels"),
        ("a: &loop [*loop]", "no finished anchor"),
        (BOMB, "aliases expand to over the limit"),
        (fleet(cluster(200_001)), "less than or equal to 200000"),
        (fleet(cluster(150_000), cluster(60_000)), "over the limit of 200,000"),
        (fleet(cluster(8)).replace("  a:", "  central:"), "reserved"),
        (fleet(cluster({"gpu": {"server": "dgx-h100"}})), "the pool has no size"),
        (fleet(cluster(listed("n1")), cluster(listed("n1"))), "the name n1 already belongs"),
        (
            fleet(
                cluster(
                    listed(
                        {"name": "n1", "macs": "0C-42-A1-00-00-01"},
                        {"name": "n2", "macs": "0c42.a100.0001"},
                    )
                )
            ),
            "the MAC 0c:42:a1:00:00:01 already belongs to n1",
        ),
        (fleet(cluster({"gpu": gpus(2, nodes=["a-gpu-003"])})), "does not generate the name"),
        (
            fleet(cluster(listed({"name": "n1", "address": "10.0.0.9"}))),
            "needs an existing network",
        ),
        (fleet(cluster(listed({"name": "n1", "rack": "r2"}), racks={"r1": {}})), "no rack 'r2'"),
        (fleet(cluster({"gpu": gpus(2, cache={"disks": "/dev/nvme0n1"})})), "change between boots"),
        (
            fleet(cluster(8, zero_touch={"macs": {"a-compute-leaf-1": "020000000001"}})),
            "mean 'a-compute-leaf-001'",
        ),
        (fleet(cluster(8, ROCE | {"ufm": True})), "does not apply to roce"),
        (fleet(cluster(8, ROCE | {"qos": {"dscp": 48}})), "paused along with the data"),
        (fleet(cluster(8), addressing={"prefixes": "10.1.2.3/16"}), "did you mean 10.1.0.0/16?"),
        (fleet(cluster({"c": CONTROL}, None, tenants={"kube-system": {}})), "the system's"),
        (
            fleet(
                cluster(8, software={"repositories": {"m": {"url": "https://me:pw@example.com/"}}})
            ),
            "secrets do not belong in a spec",
        ),
        (fleet(cluster(8, software={"nccl": {"NCCL_DEBUG": "a\nb=c"}})), "one line"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_names_its_cause(text, said):
    message = refusal(text)
    assert message.startswith("fleet.yaml:")
    assert said in message
    assert "pw@" not in message


def test_a_mistake_under_defaults_is_reported_once_on_its_own_line():
    text = "defaults:\n  access: {usr: ops}\n" + fleet(cluster(8), cluster(8))
    assert refusal(text).splitlines() == [
        "fleet.yaml:2: clusters.a.access.usr: unknown key",
        "  fix: did you mean 'user'?",
    ]


def test_a_file_over_the_size_limit_is_refused(tmp_path):
    with (tmp_path / "fleet.yaml").open("wb") as file:
        file.truncate(50_000_001)
    with pytest.raises(BadInputError, match="limit of 50 MB"):
        load_spec(tmp_path / "fleet.yaml")


LAB_WORDS = assets.locate("inventories/lab/fleet.yaml").read_text().replace("\n", " \n").split(" ")
ODD_WORDS = [
    "",
    "0",
    "-1",
    "1,",
    "99,",
    "[]",
    "{}",
    "~",
    "x:",
    "'",
    "*a",
    "[a],",
    "true,",
    "1G,",
    "é",
]


@settings(max_examples=300)
@given(st.sampled_from([n for n, word in enumerate(LAB_WORDS) if word]), st.sampled_from(ODD_WORDS))
def test_a_damaged_spec_gives_a_plan_or_a_located_error(position, word):
    text = " ".join([*LAB_WORDS[:position], word, *LAB_WORDS[position + 1 :]])
    try:
        assert all(found.nodes for found in plan_of(text).clusters.values())
    except BadInputError as error:
        assert all(problem.line and problem.message for problem in error.problems)
