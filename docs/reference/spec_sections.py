"""Finds the sections of a spec and of a job's file, for generate.py."""

from pathlib import Path
from typing import get_args, get_origin

from pydantic import BaseModel

from rackwright.spec.editors import job_schema
from rackwright.spec.fleet import Fleet
from rackwright.spec.workloads import KINDS

ABOUT_PATHS = """\
These are the top-level keys. Each section below starts with its path, in which `NAME` is a name of
your choice and `[]` is an item of a list. Whatever is under `clusters.NAME` may also be under
`defaults`.

"""


def sections_in(annotation, path):
    """Yield each section that a value of this type can hold, with its path in the spec."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is dict:
        yield from sections_in(arguments[1], f"{path}.NAME")
    elif origin:
        for argument in arguments:
            yield from sections_in(argument, f"{path}[]" if origin is tuple else path)
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation, path
        for key, field in annotation.model_fields.items():
            yield from sections_in(field.annotation, f"{path}.{key}".lstrip("."))


SECTION_PATHS = list(sections_in(Fleet, ""))
EXPLAINED_IN = {
    key: page
    for page, keys in {
        "adopted-clusters.md": "adopt",
        "bmcs.md": "bmc",
        "cabling.md": "materials media parts",
        "central-store.md": "central datasets",
        "design.md": "racks floor facility",
        "drivers.md": "nvidia amd ascend",
        "existing-clusters.md": "hosts",
        "fabric.md": "addressing fabrics",
        "health.md": "health notify",
        "kubernetes.md": "kubernetes",
        "monitoring.md": "monitoring",
        "network-boot.md": "boot",
        "platform-checks.md": "verify",
        "platform.md": "platform tenants",
        "recovery.md": "recovery",
        "rules.md": "checks",
        "spec.md": "catalog",
        "storage.md": "storage volumes checkpoint",
        "switch-settings.md": "switches zero_touch",
        "tls.md": "authority",
        "workloads.md": "dev inference",
    }.items()
    for key in keys.split()
}
"""The page for a section, by the last key of its path that is listed here."""


def where(model):
    """Return the sentence that says where a section goes, and which page explains it."""
    paths = list(
        dict.fromkeys(path for section, path in SECTION_PATHS if section is model and path)
    )
    if not paths:
        return ABOUT_PATHS if model is Fleet else ""
    keys = paths[0].replace("[]", "").split(".")
    keys = keys[:1] if keys[0] == "catalog" else reversed(keys)
    page = next((EXPLAINED_IN[key] for key in keys if key in EXPLAINED_IN), "spec.md")
    title = Path(__file__).parents[1].joinpath(page).read_text(encoding="utf-8").partition("\n")[0]
    places = " and ".join(f"`{path}`" for path in paths)
    return f"At {places}. See [{title.removeprefix('# ')}](../{page}).\n\n"


def job_kinds():
    """Yield the name, model and JSON Schema of each kind of job."""
    for (name, model), schema in zip(KINDS.items(), job_schema()["anyOf"], strict=True):
        yield name, model, schema
