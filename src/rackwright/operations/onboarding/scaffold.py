"""The files of a new project."""

import json
import re
from pathlib import Path

from rackwright.core import assets
from rackwright.core.errors import BadInputError, suggest
from rackwright.core.files import write_atomic
from rackwright.project import Project
from rackwright.runners.native import HOME, link_home
from rackwright.spec.editors import spec_schema

SPEC, SCHEMA = "fleet.yaml", "fleet.schema.json"
FOR_EDITORS = f"# yaml-language-server: $schema={SCHEMA}\n"


def examples() -> list[str]:
    """Return the names of the example fleets that ship with Rackwright."""
    return sorted(path.parent.name for path in assets.locate("inventories").glob(f"*/{SPEC}"))


def example_spec(name: str) -> str:
    """Return the text of an example's spec. An unknown name raises `BadInputError`."""
    if name not in examples():
        raise BadInputError.of(
            "--example", f"there is no example '{name}'", suggest(name, examples())
        )
    return assets.locate("inventories", name, SPEC).read_text(encoding="utf-8")


def _template(name: str) -> str:
    return assets.locate("templates", "project", name).read_text(encoding="utf-8")


def project_files(spec: str | None) -> dict[str, str]:
    """Return the text of each file of a new project, by path.

    Ansible's settings are the packaged ones, with paths that hold on any machine.
    """
    packaged = assets.locate("playbooks", "ansible.cfg").read_text().partition("[defaults]\n")[2]
    moved = re.sub(
        r"(?m)^(roles_path|library|module_utils|\w+_plugins(?= = \w+$)) = ",
        rf"\1 = {HOME}/playbooks/",
        packaged,
    )
    return {
        SPEC: FOR_EDITORS + (spec or _template(SPEC)),
        SCHEMA: json.dumps(spec_schema(), indent=1) + "\n",
        "Pulumi.yaml": _template("Pulumi.yaml"),
        "stacks/__main__.py": _template("program.py.txt"),
        "ansible.cfg": f"# 'rackwright env' links {HOME} to the installed Rackwright.\n"
        f"[defaults]\ninventory = {SPEC}\n{moved.replace('playbooks/../', '')}",
        "site.yml": _template("site.yml"),
        ".github/workflows/fleet.yml": _template("workflow.yml"),
        ".gitignore": ".rackwright/\n/build/\n__pycache__/\n",
    }


def _is_our_schema(path: Path) -> bool:
    try:
        return path.name == SCHEMA and json.loads(path.read_bytes())["title"] == "Rackwright fleet"
    except (OSError, ValueError, LookupError, TypeError):
        return False


def write_project(
    folder: Path, spec: str | None, *, dry_run: bool = False
) -> tuple[list[str], list[str]]:
    """Write a new project, and return the files written and those that were there already.

    Only our own schema is ever replaced.
    """
    if spec and (folder / SPEC).exists():
        raise BadInputError.of(
            folder / SPEC, "exists, and is never replaced", "choose another folder"
        )
    if folder.exists() and not folder.is_dir():
        raise BadInputError.of(folder, "is not a folder")
    files = project_files(spec)
    kept = [
        name for name in files if (folder / name).exists() and not _is_our_schema(folder / name)
    ]
    new = [name for name in files if name not in kept]
    for name in () if dry_run else new:
        write_atomic(folder / name, files[name])
    if not dry_run:
        link_home(Project(folder / SPEC))
    return new, kept
