"""The shape of the source tree. `lint-imports` holds its layers to the order in pyproject.toml."""

import ast
import sys
from pathlib import Path

import pytest

import rackwright
from rackwright.core import assets

PACKAGE = Path(rackwright.__file__).parent


def imported(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.module:
            yield node.module.partition(".")[0]
        elif isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)


@pytest.mark.parametrize("layer", ["agent", "core"])
def test_what_is_shipped_to_nodes_needs_only_the_standard_library(layer):
    used = {name for path in (PACKAGE / layer).rglob("*.py") for name in imported(path)}
    assert used - sys.stdlib_module_names == {"rackwright"}


def test_the_roles_own_programs_need_only_the_standard_library_and_each_other():
    programs = list(assets.locate("roles").glob("*/files/*.py"))
    used = {name for path in programs for name in imported(path)}
    assert programs
    assert used - sys.stdlib_module_names <= {path.stem for path in programs}


def test_no_folder_is_too_long_to_take_in():
    # Git leaves a folder that holds only bytecode behind, which is no entry.
    entries = [path for path in PACKAGE.iterdir() if path.is_file() or any(path.rglob("*.py"))]
    assert len(entries) <= 17
    counts = {
        path.parent: len(list(path.parent.glob("*.py"))) for path in PACKAGE.rglob("__init__.py")
    }
    assert {folder: count for folder, count in counts.items() if count > 25} == {}
