"""Writes the reference pages from the code. Run it with `make docs`."""

import inspect
from pathlib import Path

from interfaces import commands, python_api, table
from pydantic import BaseModel
from spec_sections import job_kinds, where

from rackwright.agent.check import all_checks
from rackwright.conformance.platform.session import CHECKS as PLATFORM_CHECKS
from rackwright.conformance.switches.checks import CHECKS as SWITCH_CHECKS
from rackwright.design_rules import load_rules
from rackwright.document.json_schema import sections
from rackwright.spec.editors import spec_schema
from rackwright.spec.fleet import Fleet

GENERATED = "Generated from the code by `make docs`."
SCHEMA = spec_schema()
UNITS = {
    "a size": (
        ("TiB", 2**40),
        ("TB", 10**12),
        ("GB", 10**9),
        ("GiB", 2**30),
        ("MiB", 2**20),
        ("MB", 10**6),
        ("B", 1),
    ),
    "a duration": (("d", 86400), ("h", 3600), ("m", 60), ("s", 1)),
    "a link speed in bits": (("G", 1),),
    "a length": (("m", 1),),
}


def summary(function):
    return " ".join(inspect.getdoc(function).partition("\n\n")[0].split())


def kind(schema):
    if "$ref" in schema:
        name = SCHEMA["definitions"][schema["$ref"].rpartition("/")[2]]["title"]
        return f"[{name}](#{name.lower()})"
    if "anyOf" in schema:
        first, *others = (
            o for o in schema["anyOf"] if o != {"type": "null"} and "pattern" not in o
        )
        return (
            f"one or more of {kind(others[0])}"
            if others == [first.get("items")]
            else " or ".join(map(kind, (first, *others)))
        )
    if "enum" in schema:
        return ", ".join(f"`{value}`" for value in schema["enum"] if isinstance(value, str))
    if "items" in schema:
        return f"a list of {kind(schema['items'])}"
    if "additionalProperties" in schema:
        keys = kind(schema["propertyNames"]) if "propertyNames" in schema else "name"
        return f"{kind(schema['additionalProperties'])}, by {keys}"
    plain = {
        "integer": "a whole number",
        "number": "a number",
        "boolean": "true or false",
        "None": "anything",
    }
    return schema.get("title") or plain.get(str(schema.get("type")), "text")


def default(field, noun, is_built_in):
    value = field.default
    if field.is_required():
        return "built in" if is_built_in else "required"
    if field.default_factory or isinstance(value, BaseModel) or value in (None, "", (), {}):
        return ""
    if noun in UNITS:
        unit, size = next((pair for pair in UNITS[noun] if value % pair[1] == 0), UNITS[noun][-1])
        return f"`{value / size:g}{unit}`"
    if isinstance(value, bool):
        return f"`{str(value).lower()}`"
    return ", ".join(f"`{item}`" for item in (value if isinstance(value, tuple) else [value]))


def spec():
    by_title = {own["title"]: own for own in SCHEMA["definitions"].values()} | {"Fleet": SCHEMA}
    parts = [f"# Every key of the spec\n\n{GENERATED} [The spec](../spec.md) is the guide.\n"]
    for name, model in sections(Fleet).items():
        fields = by_title[name]["properties"]
        rows = [
            (
                f"`{key}`",
                kind(own),
                default(model.model_fields[key], kind(own), "catalog" in (key, name.lower())),
                " ".join(own.get("description", "").split()),
            )
            for key, own in fields.items()
        ]
        about = f"{summary(model)}\n\n" if model.__doc__ else ""
        about += where(model)
        parts.append(f"## {name}\n\n{about}{table(('Key', 'Takes', 'Default', 'Note'), rows)}")
    return "\n".join(parts)


def jobs():
    parts = [
        f"# Every key of a job\n\n{GENERATED} [Running work](../workloads.md) explains them.\n"
        "Every job also has a `kind`, which is one of the headings below, and a `name`.\n"
    ]
    for name, model, schema in job_kinds():
        rows = []
        for key, field in model.model_fields.items():
            takes = kind(own := schema["properties"][key])
            rows.append(
                (f"`{key}`", takes, default(field, takes, False), own.get("description", ""))
            )
        parts.append(f"## {name}\n\n{table(('Key', 'Takes', 'Default', 'Note'), rows)}")
    return "\n".join(parts)


def rules():
    rows = [
        (f"`{r.id}`", r.severity, r.threshold, summary(r.test), r.reason, r.fix)
        for _, r in sorted(load_rules().items())
    ]
    head = f"# Every design rule\n\n{GENERATED} [Design rules](../rules.md) is the guide.\n"
    head += "Under 'Trips when', the word 'this' stands for the rule's threshold.\n"
    head += "A threshold of 0 usually means that a single case trips the rule.\n\n"
    return head + table(("Rule", "Severity", "Threshold", "Trips when", "Why", "Fix"), rows)


def checks():
    rows = [
        (
            f"`{c.name}`",
            summary(c.compare),
            ", ".join(c.roles),
            "yes" * c.adopted,
            "yes" * c.fences,
        )
        for c in sorted(all_checks(), key=lambda check: check.name)
    ]
    head = f"# Every check\n\n{GENERATED} [Conformance](../conformance.md) is the guide.\n\n"
    nodes = table(("Check", "Compares", "Role", "On nodes that others built", "Fences"), rows)
    switches = [(f"`{c.name}`", c.compare.__doc__) for c in SWITCH_CHECKS]
    platform = [(f"`{name}`", text) for name, text in PLATFORM_CHECKS.items()]
    others = {"Ethernet switches": switches, "The platform": platform}
    sections = (
        f"\n## {name}\n\n{table(('Check', 'Compares'), own)}" for name, own in others.items()
    )
    return f"{head}{nodes}{''.join(sections)}"


PAGES = {"spec.md": spec, "rules.md": rules, "checks.md": checks}
PAGES |= {"jobs.md": jobs, "commands.md": commands, "api.md": python_api}

if __name__ == "__main__":
    for page, make in PAGES.items():
        Path(__file__).with_name(page).write_text(make(), encoding="utf-8")
