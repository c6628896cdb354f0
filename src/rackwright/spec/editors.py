"""The JSON Schemas of the spec and of a job's file."""

from typing import Any, get_args

from rackwright.document.json_schema import DRAFT_7, Schema, choice, json_schema
from rackwright.spec import catalog
from rackwright.spec.catalog import references
from rackwright.spec.fleet import Fleet
from rackwright.spec.networks import DEFAULT_TOPOLOGY, TopologyName
from rackwright.spec.workloads import KINDS


def _catalogue_ids() -> dict[Any, list[str]]:
    """Return the built-in ids, by the validator of the type that names one."""
    entries = catalog.extended()
    kinds = {
        "accelerators": references.AcceleratorId,
        "servers": references.ServerId,
        "switches": references.SwitchId,
        "switch_systems": references.NosId,
    }
    return {get_args(kind)[1].func: list(entries[name]) for name, kind in kinds.items()}


def spec_schema() -> Schema:
    """Return the JSON Schema of `fleet.yaml`."""
    # The topologies are in the plan, which the spec may not import. Any other name is taken too.
    topologies = {get_args(TopologyName)[-1].func: [DEFAULT_TOPOLOGY]}
    schema = json_schema(Fleet, _catalogue_ids() | topologies)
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
    """Return the JSON Schema of a job's file, which has one of the kinds of workload."""
    options: list[Schema] = []
    definitions: Schema = {}
    for kind, model in KINDS.items():
        option = json_schema(model)
        option["properties"] |= {"kind": choice([kind]), "name": {"type": "string"}}
        del option["$schema"]
        definitions |= option.pop("definitions")
        options.append(option)
    return {
        "$schema": DRAFT_7,
        "title": "Rackwright job",
        "required": ["kind", "name"],
        "anyOf": options,
        "definitions": definitions,
    }
