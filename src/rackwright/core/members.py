"""Finds the members of a seam: the modules of a package, each of which exposes one constant."""

import importlib
import pkgutil
import sys
from collections.abc import Callable, Iterator, Mapping
from types import ModuleType
from typing import Any, TypeVar

T = TypeVar("T")


class Members(Mapping[str, T]):
    """Maps each member's name to its constant.

    A sub-package only groups members, and a module whose name starts with `_` is not one. The
    modules are imported on first use, and looked for again when the package's `__path__` changes.
    """

    def __init__(
        self,
        package: str,
        constant: str,
        name: Callable[[T], str],
        order: Callable[[T], Any] | None = None,
    ) -> None:
        self._package, self._constant = package, constant
        self._name, self._order = name, order or name
        self._by_path: dict[tuple[str, ...], dict[str, tuple[T, str]]] = {}

    def __getitem__(self, name: str) -> T:
        return self._members()[name][0]

    def __iter__(self) -> Iterator[str]:
        return iter(self._members())

    def __len__(self) -> int:
        return len(self._members())

    def counterpart(self, name: str, package: str) -> ModuleType:
        """Import and return the module that has the member's module name in another package."""
        module = self._members()[name][1]
        return importlib.import_module(package + module.removeprefix(self._package))

    def _members(self) -> dict[str, tuple[T, str]]:
        path = tuple(sys.modules[self._package].__path__)
        if path not in self._by_path:
            self._by_path[path] = self._load()
        return self._by_path[path]

    def _load(self) -> dict[str, tuple[T, str]]:
        members: dict[str, tuple[T, str]] = {}
        for module in _modules(self._package):
            member = getattr(importlib.import_module(module), self._constant)
            if (name := self._name(member)) in members:
                raise ValueError(f"{module} and {members[name][1]} are both called '{name}'")
            members[name] = member, module
        return dict(sorted(members.items(), key=lambda item: self._order(item[1][0])))


def _modules(package: str) -> Iterator[str]:
    for module in pkgutil.iter_modules(importlib.import_module(package).__path__):
        if module.ispkg:
            yield from _modules(f"{package}.{module.name}")
        elif not module.name.startswith("_"):
            yield f"{package}.{module.name}"
