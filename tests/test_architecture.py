"""Imports go one way."""

import ast
from pathlib import Path

import pytest

import rackwright

PACKAGE = Path(rackwright.__file__).parent
BASE = {"errors", "document", "labels"}
ALLOWED = {
    "document": BASE,
    "catalog": BASE | {"catalog"},
    "hosts": BASE | {"hosts"},
    "spec": BASE | {"catalog", "hosts", "spec"},
    "plan": BASE | {"catalog", "spec", "plan"},
}


def imported(path):
    found = set()
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            found |= {f"{node.module}.{alias.name}" for alias in node.names}
        elif isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
    return {name.split(".")[1] for name in found if name.startswith("rackwright.")}


@pytest.mark.parametrize("layer", ALLOWED)
def test_a_layer_imports_only_from_below(layer):
    used = set().union(*map(imported, (PACKAGE / layer).rglob("*.py")))
    assert used
    assert used <= ALLOWED[layer]


def test_only_the_command_line_knows_of_the_lab_or_of_itself():
    for path in PACKAGE.rglob("*.py"):
        part = path.relative_to(PACKAGE).parts[0]
        barred = set() if part in ("cli", "__main__.py") else {"cli", "lab"} - {part}
        assert not imported(path) & barred, path
