"""Writes a render: everything is made before anything is replaced."""

import importlib
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, cast

from rackwright.errors import BadInputError, suggest
from rackwright.plan import ClusterPlan, Plan
from rackwright.project import Project

if TYPE_CHECKING:
    from rackwright.cabling.discovered import Discovery

File = tuple[str, str | bytes]


@dataclass(frozen=True)
class Inputs:
    cluster: ClusterPlan
    discoveries: Sequence["Discovery"] = ()


PARTS = {
    "switches": "switches.configs",
    "ztp": "switches.zero_touch",
    "boot": "boot.files",
    "opensm": "opensm.files",
    "cables": "sheets.cable_sheets",
    "nodes": "sheets.node_list",
    "materials": "sheets.bill_of_materials",
    "power": "sheets.outlet_list",
    "inventory": "inventory.files",
    "topology": "topology.files",
    "netbox": "netbox.files",
}
"""Imported only when asked for, so that rendering one part pays for no other."""
ALL_PARTS = (*(name for name in PARTS if name != "netbox"), "report")
"""Those of a render that names none."""


def _part(name: str) -> Callable[[Inputs], Iterator[File]]:
    module, _, function = PARTS[name].partition(".")
    part = getattr(importlib.import_module(f"rackwright.render.{module}"), function)
    return cast(Callable[[Inputs], Iterator[File]], part)


def choose_parts(only: Iterable[str]) -> Sequence[str]:
    chosen = [name.strip() for entry in only for name in entry.split(",")]
    known = [*PARTS, "report"]
    for name in set(chosen) - set(known):
        raise BadInputError.of("--only", f"there is no part '{name}'", suggest(name, known))
    return chosen or ALL_PARTS


def render(
    out: Path,
    project: Project,
    plan: Plan,
    clusters: Sequence[Inputs],
    parts: Sequence[str] = ALL_PARTS,
) -> list[str]:
    """Write each cluster's parts under a folder of its name, and return the paths."""

    def files(inputs: Inputs, part: str) -> Iterator[File]:
        for path, content in _part(part)(inputs):
            yield f"{inputs.cluster.name}/{path}", content

    groups = {
        f"{inputs.cluster.name}.{part}": files(inputs, part)
        for inputs in clusters
        for part in parts
        if part in PARTS and not inputs.cluster.spec.adopt
    }
    if "report" in parts:
        from rackwright.design_rules import review
        from rackwright.render import report

        only = clusters[0].cluster.name if len(clusters) == 1 else None
        chosen = [inputs.cluster for inputs in clusters]
        groups["report"] = report.files(plan, chosen, review(project, plan, only))
    return write_folder(out, groups)


def write_folder(out: Path, groups: dict[str, Iterator[File]]) -> list[str]:
    """Write each group's files, and remove those that its last render had and this one lacks.

    A list of what was written is kept in `.rendered`, so that no other file is ever removed.
    """
    created = not out.exists()
    out.mkdir(parents=True, exist_ok=True)
    written: dict[str, list[str]] = {}
    try:
        with tempfile.TemporaryDirectory(dir=out, prefix=".draft-") as work:
            draft = Path(work)
            for group, files in groups.items():
                written[group] = [_put(draft, *file) for file in files]
                _put(draft, f".rendered/{group}", "\n".join(written[group]))
            for group, paths in written.items():
                _replace(draft, out, paths, f".rendered/{group}")
    except BaseException:
        if created:
            shutil.rmtree(out, ignore_errors=True)
        raise
    return [path for paths in written.values() for path in paths]


def _put(folder: Path, path: str, content: str | bytes) -> str:
    (folder / path).parent.mkdir(parents=True, exist_ok=True)
    (folder / path).write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def _replace(draft: Path, out: Path, paths: list[str], record: str) -> None:
    before = (out / record).read_text().splitlines() if (out / record).exists() else []
    for stale in set(before) - set(paths):
        if (out / stale).resolve().is_relative_to(out.resolve()):
            (out / stale).unlink(missing_ok=True)
    for path in (*paths, record):
        (out / path).parent.mkdir(parents=True, exist_ok=True)
        (draft / path).replace(out / path)
