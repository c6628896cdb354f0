"""Finds the members of a package, Rackwright's own and those that other distributions add."""

import importlib
import importlib.util
import pkgutil
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from types import ModuleType

VENDORS = "rackwright.vendors"
"""An entry point of this group names a package with the folders spec, plan, agent and roles."""


@cache
def _packages(group: str) -> tuple[str, ...]:
    from importlib.metadata import entry_points  # the node agent has no use for it

    folders: list[str] = []
    for entry in entry_points(group=group):
        package = importlib.util.find_spec(entry.module)
        if not (package and package.submodule_search_locations):
            raise ImportError(f"the entry point {entry.name} of {group} names no installed package")
        folders += package.submodule_search_locations
    return tuple(sorted(folders))


def extension_folders(group: str, name: str) -> list[str]:
    """Return the folder of this name in each package that the group's entry points name."""
    folders = (Path(package, name) for package in _packages(group))
    return [str(folder) for folder in folders if folder.is_dir()]


def members(package: str, path: Iterable[str]) -> dict[str, ModuleType]:
    """Import the modules on a package's `__path__`, and return them by name, in order of name."""
    names = sorted(module.name for module in pkgutil.iter_modules(path))
    return {name: importlib.import_module(f"{package}.{name}") for name in names}
