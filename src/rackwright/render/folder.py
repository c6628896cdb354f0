"""Writes a render: everything is made before anything is replaced.

This module imports every renderer, so only the commands that render should import it.
"""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from rackwright.core.errors import BadInputError, Problem, suggest
from rackwright.plan import Plan
from rackwright.project import Project
from rackwright.render import (
    boot,
    cable_labels,
    inventory,
    netbox,
    opensm,
    scheduler,
    sheets,
    switches,
    topology,
)
from rackwright.render.inputs import File, Inputs
from rackwright.render.manifest import Manifest, digest

__all__ = ["ALL_PARTS", "PARTS", "Inputs", "choose_parts", "render", "write_folder"]

PARTS: dict[str, Callable[[Inputs], Iterator[File]]] = {
    "switches": switches.configs,
    "ztp": switches.zero_touch,
    "boot": boot.files,
    "opensm": opensm.files,
    "cables": sheets.cable_sheets,
    "labels": cable_labels.files,
    "nodes": sheets.node_list,
    "materials": sheets.bill_of_materials,
    "power": sheets.outlet_list,
    "inventory": inventory.files,
    "topology": topology.files,
    "scheduler": scheduler.files,
    "netbox": netbox.files,
}
"""What writes each of a cluster's parts, by the name that `--only` takes."""
ALL_PARTS = (*(name for name in PARTS if name != "netbox"), "report")
"""The parts of a render that names none."""


def choose_parts(only: Iterable[str]) -> Sequence[str]:
    """Return the parts that `--only` names, or the usual ones if it names none."""
    chosen = [name.strip().lower() for entry in only for name in entry.split(",")]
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
        for path, content in PARTS[part](inputs):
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

    Only a file that is still as a render left it is ever replaced or removed.
    """
    created = not out.exists()
    out.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(dir=out, prefix=".draft-") as work:
            draft, manifest = Path(work), Manifest(out)
            written = {
                group: {path: _put(draft / path, content) for path, content in files}
                for group, files in groups.items()
            }
            _require_room(out, manifest, {p: d for one in written.values() for p, d in one.items()})
            for group, digests in written.items():
                _replace(draft, out, manifest, group, digests)
    except BaseException:
        if created:
            shutil.rmtree(out, ignore_errors=True)
        raise
    return [path for paths in written.values() for path in paths]


def _put(path: Path, content: str | bytes) -> str:
    """Write a draft, and return its digest."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return digest(path)


def _require_room(out: Path, manifest: Manifest, digests: dict[str, str]) -> None:
    """Refuse the whole render if anything of the user's is where a file or folder has to go."""
    in_the_way = {}
    for folder in {out / parent for path in digests for parent in Path(path).parents}:
        if os.path.lexists(folder) and not folder.is_dir():
            in_the_way[folder] = "is not a folder"
    for path, new in digests.items():
        file = out / path
        if not os.path.lexists(file) or manifest.is_ours(path):
            continue
        if file.is_symlink() or not file.is_file() or digest(file) != new:
            changed = "has been changed since it was rendered"
            in_the_way[file] = changed if manifest.lists(path) else "was not written by render"
    if in_the_way:
        fix = "move or delete it, or choose another --out"
        raise BadInputError(Problem(str(path), 0, "", why, fix) for path, why in in_the_way.items())


def _replace(
    draft: Path, out: Path, manifest: Manifest, group: str, digests: dict[str, str]
) -> None:
    manifest.add(group, digests)
    for stale in manifest.paths(group) - set(digests):
        if (out / stale).resolve().is_relative_to(out.resolve()) and manifest.is_ours(stale):
            (out / stale).unlink()
    for path in digests:
        (out / path).parent.mkdir(parents=True, exist_ok=True)
        (draft / path).replace(out / path)
    manifest.replace(group, digests)
