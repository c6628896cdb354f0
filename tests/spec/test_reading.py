"""Files as people and their editors save them."""

import pytest

from rackwright.core.errors import BadInputError, SpecError
from rackwright.document import units
from rackwright.spec import load_spec, parse_spec

MINIMAL = """\
version: 1
name: acme
description: Zürich 机房
clusters:
  train-a:
    pools:
      gpu: {server: dgx-h100, count: 64, grow_to: 128}
    fabrics:
      compute: {type: infiniband, switch: qm9700}
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
def test_encodings_and_line_ends_give_the_same_spec(tmp_path, encoding, newline):
    path = tmp_path / "fleet.yaml"
    path.write_bytes(MINIMAL.replace("\n", newline).encode(encoding))
    assert load_spec(path).fleet == parse_spec(MINIMAL).fleet


def test_yaml_retypes_nothing():
    spec = """
        version: 1
        name: no
        clusters:
          a:
            software:
              nvidia: {driver: 12.10}
              kubernetes: {kubelet: {a: 12.10, b: 1.5, c: no, d: false, e: "7", f: 7, g: 010}}
            pools:
              gpu:
                server: dgx-h100
                nodes: [{name: 007, macs: 001122334455, serial: 1e3}, {name: n2, macs: [10:20:30:40:50:59]}]
            fabrics:
              compute: {type: roce, switch: sn5600, oversubscription: 2:1}
    """
    fleet = parse_spec(spec).fleet
    cluster = fleet.clusters["a"]
    first, second = cluster.pools["gpu"].nodes
    assert (fleet.name, cluster.software.nvidia.driver) == ("no", "12.10")
    assert (first.name, first.serial, first.macs) == ("007", "1e3", ("00:11:22:33:44:55",))
    assert second.macs == ("10:20:30:40:50:59",)
    assert cluster.fabrics.compute.oversubscription.leaf == 2
    assert cluster.software.kubernetes.kubelet == {
        "a": "12.10", "b": 1.5, "c": "no", "d": False, "e": "7", "f": 7, "g": "010",
    }  # fmt: skip


def test_anchors_merge_keys_and_defaults():
    spec = """
        version: 1
        name: acme
        x-pool: &pool {server: dgx-h100, count: 8}
        defaults:
          fabrics: {compute: {type: roce, switch: sn5600}}
        clusters:
          a:
            pools: {gpu: *pool}
            tenants:
          b:
            pools:
              gpu: {count: 16, <<: *pool}
            fabrics: {compute: {nos: sonic}}
    """
    a, b = parse_spec(spec).fleet.clusters.values()
    assert (a.pools["gpu"].count, b.pools["gpu"].count) == (8, 16)
    assert (a.fabrics.compute.nos, b.fabrics.compute.nos) == (None, "sonic")
    assert b.fabrics.compute.switch == "sn5600"


def test_a_spec_overrides_and_extends_the_catalogue():
    extra = "catalog: {servers: {dgx-h100: {power: 9kW}, mine: {like: dgx-h200, units: 6}}}\n"
    servers = parse_spec(MINIMAL + extra).fleet.catalog.servers
    assert (servers["dgx-h100"].power, servers["dgx-h100"].units) == (9000, 8)
    assert (servers["mine"].units, servers["mine"].accelerator) == (6, "h200-sxm")
    assert parse_spec(MINIMAL).fleet.catalog.servers["dgx-h100"].power == 10_200


def test_the_catalogue_has_the_promised_ids_each_with_a_source():
    catalog = parse_spec(MINIMAL).fleet.catalog
    servers = (
        "dgx-a100 dgx-h100 dgx-h200 dgx-b200 v100-sxm2-8x t4-4x ascend-910b-8x mi300x-8x cpu-80"
    )
    assert set(servers.split()) <= set(catalog.servers)
    assert {"qm8700", "qm9700", "q3400", "sn4700", "sn5600", "7060dx5-64s"} <= set(catalog.switches)
    assert all(entry.source for _, entries in catalog for entry in entries.values())


@pytest.mark.parametrize(
    ("parse", "spellings", "value"),
    [
        (units.speed, ["400G", "400 Gb/s", "400gbps", "400GbE", "0.4T", "400\u00a0G"], 400),
        (units.size, ["3.84TB", "3840 GB", "3.84tb"], 3_840_000_000_000),
        (units.size, ["1GiB", "1Gi", "1024MiB"], 2**30),
        (units.power, ["45kW", "45 KW", "45000W", "0.045MW"], 45_000),
        (units.duration, ["2m", "120s", "2 min"], 120),
        (units.throughput, ["1GB/s", "8Gb/s", "8Gbps"], 10**9),
        (units.ratio, ["2:1", "2", "4 : 2"], 2),
    ],
)
def test_quantities(parse, spellings, value):
    assert {parse(text) for text in spellings} == {value}


@pytest.mark.parametrize("text", ["400", "400GB/s", "fast", "-400G", "0G", "1,000G"])
def test_a_doubtful_speed_is_refused(text):
    with pytest.raises(SpecError):
        units.speed(text)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(BadInputError, match=r"gone\.yaml: cannot be read"):
        load_spec(tmp_path / "gone.yaml")
