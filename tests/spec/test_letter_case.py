"""Ids and enumerated values mean the same in any letter case."""

import json
import typing

import jsonschema
import pytest
import yaml
from pydantic import ValidationError

from rackwright.document.choices import resolved
from rackwright.document.json_schema import sections
from rackwright.spec import parse_spec
from rackwright.spec.editors import job_schema, spec_schema
from rackwright.spec.fleet import Fleet
from rackwright.spec.workloads import KINDS

from support import CONTROL, ROCE, cluster, fleet, gpus, refusal


def design(case):
    pool = gpus(2, case("mine"), role=case("worker"), taints=f"Team=A:{case('NoSchedule')}")
    own = cluster(
        {"gpu": pool | {"fabrics": [case("compute")]}, "control": CONTROL},
        {"type": case("roce"), "switch": case("sn5600"), "nos": case("sonic")},
        fabrics={"oob": case("off")},
        software={"os": case("rocky-9"), "kubernetes": {"patches": {case("etcd"): {}}}},
        tenants={"t": {"quota": {"guaranteed": {case("h200-sxm"): 8}}}},
        health={"findings": {case("gpu-ecc"): case("warn")}},
        platform={
            "default": case("true"),
            "components": {case("loki"): case("off"), "kueue": {"values": {"a": case("false")}}},
        },
    )
    servers = {
        case("dgx-h100"): {"power": "9kW", "storage": {"count": 1, "pci": [case("0000:aa:00.0")]}},
        "mine": {"like": case("dgx-h100"), "accelerator": case("h200-sxm")},
    }
    return fleet(own, catalog={"servers": servers}).replace(f"'{case('false')}'", case("false"))


@pytest.mark.parametrize("case", [str.upper, str.title])
def test_the_spec_and_its_schema(case):
    assert parse_spec(design(case)).fleet == parse_spec(design(str)).fleet
    jsonschema.validate(yaml.safe_load(design(case).replace(case("true"), "ON")), spec_schema())


def spellings(kind):
    """Each enumerated value of a type, in capitals and in the shape that the type takes."""
    origin, parts = typing.get_origin(resolved(kind)), typing.get_args(resolved(kind))
    if origin is typing.Literal:
        return [word.upper() for word in parts]
    if origin is dict:
        keys = [{word: None} for word in spellings(parts[0])]
        return keys + [{"1": word} for word in spellings(parts[1])]
    found = [word for part in parts for word in spellings(part)]
    return [[word] for word in found] if origin is tuple else found


def test_every_enumerated_value_of_the_spec_and_of_a_job():
    tried = 0
    for model in {*sections(Fleet).values(), *KINDS.values()}:
        for key, field in model.model_fields.items():
            for value in spellings(field.annotation):
                tried += 1
                try:
                    model.model_validate({key: value})
                except ValidationError as error:  # other keys are missing
                    assert "literal_error" not in {e["type"] for e in error.errors()}, (key, value)
    assert tried > 150


def test_a_mistake_keeps_its_line_and_its_spelling():
    text = fleet(cluster(1, platform={"components": {"Loki": {"state": "Maybe"}}}))
    line = text.splitlines().index("          state: Maybe") + 1
    assert f"fleet.yaml:{line}: " in refusal(text)
    assert "'Maybe' is not a choice" in refusal(text)
    twice = fleet(cluster(1, platform={"components": {"Loki": "on", "loki": "off"}}))
    assert "duplicate key, first written as 'Loki'" in refusal(twice)


def test_a_job_file(rackwright, spec, tmp_path):
    spec(fleet(cluster({"gpu": gpus(2), "control": CONTROL}, ROCE, tenants={"t": {}})))

    def printed(case):
        words = {
            "kind": "training",
            "launcher": "mpi",
            "priority": "low",
            "accelerator": "h100-sxm",
        }
        job = {"name": "j", "image": "a:1", "command": "x"} | {k: case(w) for k, w in words.items()}
        jsonschema.validate(job, job_schema())
        (tmp_path / "job.yaml").write_text(json.dumps(job))
        return rackwright("job", "print", "job.yaml", "--spec=fleet.yaml").out

    assert printed(str.upper) == printed(str)


def test_the_ids_of_rules(rackwright, spec):
    checks = {"waive": {"No-Out-Of-Band": "A test."}, "thresholds": {"PUE": "1.1"}}
    spec(fleet(cluster(1, fabrics={"oob": "off"}, checks=checks)))
    found = json.loads(rackwright("check", "fleet.yaml", "--json").out)
    assert [f["rule"] for f in found["waived"]] == ["no-out-of-band"]
    assert [f["rule"] for f in found["findings"]] == ["pue"]


@pytest.mark.parametrize(
    "command",
    [
        "size --gpus 8 --server DGX-H200 --switch QM9700 --daily 1TB --retention 3D --replicas 2X",
        "render fleet.yaml --out out --only Nodes,POWER",
        "downloads fleet.yaml --os Ubuntu-24.04",
    ],
)
def test_options(rackwright, spec, command):
    spec(fleet(cluster(1)))
    assert rackwright(*command.split()).out == rackwright(*command.lower().split()).out


@pytest.mark.parametrize(
    "command",
    ["bringup . --roles NCCL", "up . --skip Boot,SCREEN", "power . Status", "screen . --over SSH"],
)
def test_options_of_commands_that_then_stop_for_want_of_a_spec(rackwright, command):
    assert "fleet.yaml: cannot be read" in rackwright(*command.split(), expect=2).err
