"""The JSON Schemas of the spec and of a job's file."""

from typing import get_args

from rackwright.document.json_schema import Schema, Writer, choice
from rackwright.spec import catalog
from rackwright.spec.catalog import references
from rackwright.spec.fleet import Fleet
from rackwright.spec.workloads import KINDS


def spec_writer() -> Writer:
    entries = catalog.extended()
    kinds = {
        "accelerators": references.AcceleratorId,
        "servers": references.ServerId,
        "switches": references.SwitchId,
        "switch_systems": references.NosId,
    }
    return Writer({get_args(kind)[1].func: list(entries[name]) for name, kind in kinds.items()})


def spec_schema() -> Schema:
    schema = spec_writer().document(Fleet)
    schema["properties"]["defaults"]["anyOf"][0] = {"$ref": "#/definitions/Cluster"}
    switch = choice(["on", "off", "yes", "no", "none", "true", "false"])
    schema["definitions"]["Fabrics"]["properties"]["oob"]["anyOf"].append(switch)
    required = ["version", "name", "clusters"]
    return schema | {
        "title": "Rackwright fleet",
        "patternProperties": {"^x-": {}},
        "required": required,
    }


def job_schema() -> Schema:
    options = []
    for kind, model in KINDS.items():
        own = Writer({}).document(model)
        own["properties"] |= {"kind": choice([kind]), "name": {"type": "string"}}
        options.append(
            {key: value for key, value in own.items() if key not in ("$schema", "definitions")}
        )
    return {
        "$schema": own["$schema"],
        "title": "Rackwright job",
        "required": ["kind", "name"],
        "anyOf": options,
    }
