"""A kind of storage from outside the package works as Rackwright's own do."""

import jsonschema
import pytest
import yaml
from pydantic import TypeAdapter

from rackwright.plan.nodes.state import pool_states
from rackwright.spec import parse_spec, storage_kinds
from rackwright.spec.editors import spec_schema
from rackwright.spec.storage_kinds import STORAGE_KINDS, AnyStoragePool
from rackwright.stacks.components.storage import kinds

from stack_support import declare_fleet
from support import CONTROL, cluster, fleet, gpus, plan_of, refusal

TIDE = {"type": "TideFS", "server": "tide.example.com", "stripes": 8}


@pytest.fixture
def add_tidefs(extend):
    def add():
        extend(storage_kinds, "storage_kinds")
        extend(kinds, "storage_stacks")

    return add


def site(pool):
    tenants = {"vision": {"volumes": {"data": {"storage": "s", "size": "1TB"}}}}
    pools = {"control": CONTROL, "gpu": gpus(2)}
    sections = {"storage": {"s": pool}, "tenants": tenants, "platform": {"default": "off"}}
    return fleet(cluster(pools, None, **sections))


def test_it_is_planned_and_rendered(add_tidefs, rackwright, spec, tmp_path):
    add_tidefs()
    path = spec(site(TIDE))
    assert "tidefs, at /storage/s" in rackwright("plan", path).out
    rackwright("lock", path)
    rackwright("render", path, "--out=out")
    rendered = (tmp_path / "out/a/inventory.yml").read_text()
    assert all(text in rendered for text in ("tide.example.com:/", "stripes=8", "tidefs-client"))


def test_only_workers_get_its_client(add_tidefs):
    add_tidefs()
    states = pool_states(plan_of(site(TIDE)).clusters["a"])
    (mount,) = states["gpu"].storage.mounts
    assert (mount.type, mount.path, mount.folders) == (
        "tidefs",
        "/storage/s",
        ("volumes/vision/data",),
    )
    assert states["gpu"].storage.modules == ("tidefs",)
    assert states["control"].storage is None


def test_its_driver_and_volumes_are_declared(add_tidefs, tmp_path):
    add_tidefs()
    stack = declare_fleet(tmp_path, site(TIDE))["a"]
    assert list(stack.of_kind("CSIDriver")) == ["csi.tidefs.example.com"]
    volume = ("PersistentVolume", "s.vision.data")
    assert stack[volume]["spec"]["csi"]["volumeHandle"] == "tide.example.com:/volumes/vision/data"
    assert volume in stack.waits["PersistentVolumeClaim", "vision/data"]
    assert stack.outputs["storage"] == {"s": {"type": "tidefs", "storage_class": "s"}}


def test_its_type_and_keys_join_the_spec_and_the_schema(add_tidefs):
    assert "'TideFS' is not a choice here" in refusal(site(TIDE))
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(yaml.safe_load(site(TIDE)), spec_schema())
    add_tidefs()
    jsonschema.validate(yaml.safe_load(site(TIDE)), spec_schema())
    kinds = TypeAdapter(dict[str, AnyStoragePool]).json_schema()["additionalProperties"]["anyOf"]
    assert len(kinds) == len(STORAGE_KINDS)


@pytest.mark.parametrize(
    ("pool", "messages"),
    [
        (TIDE | {"stripes": 3}, ["s.stripes: stripes come in pairs"]),
        (TIDE | {"strips": 2}, ["s.strips: unknown key\n  fix: did you mean 'stripes'?"]),
        ({"type": "nfs", "stripes": 2}, ["s.stripes: this does not apply to nfs"]),
        (
            TIDE | {"disks": "x", "stripes": "many"},
            ["tidefs takes: server, stripes", "s.stripes: expected a whole number"],
        ),
        (
            {"type": "tidef", "server": "a", "size": "much"},
            ["s.type: 'tidef' is not a choice here\n  fix: did you mean 'tidefs'?", "s.size: "],
        ),
        ({"server": "a"}, ["s.type: is missing"]),
        (None, ["s.type: is missing"]),
        ({"type": ["nfs"]}, ["s.type: a list is not a choice here"]),
        ("nfs", ["storage.s: expected a mapping"]),
        (
            {"type": "juicefs", "objects": {"url": "https://s3.example.com/abc", "regoin": "a"}},
            ["s.objects.regoin: unknown key\n  fix: did you mean 'region'?"],
        ),
        ({"type": "existing", "disks": "x"}, ["does not apply to existing", "it names no class"]),
    ],
)
def test_every_mistake_is_reported_once_with_its_key(add_tidefs, pool, messages):
    add_tidefs()
    reported = refusal(site(pool))
    assert [message for message in messages if message not in reported] == [], reported
    assert reported.count("fleet.yaml:") == len(messages), reported


def test_an_empty_key_of_another_kind_means_nothing():
    assert (
        parse_spec(site({"type": "nfs", "disks": None})).fleet
        == parse_spec(site({"type": "nfs"})).fleet
    )
