"""The source files that the agent and the controller are made of."""

import ast
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from rackwright.agent import checks, vendors
from rackwright.agent.vendor import node_vendors
from rackwright.core.extensions import members

_TOP = Path(__file__).resolve().parent.parent
AGENT, CONTROLLER = "rackwright.agent.health.agent", "rackwright.agent.fencing.controller"
POD_AGENT = "rackwright.agent.health.pod_agent"
_LOADED_BY_NAME = {"rackwright.agent.check": checks, "rackwright.agent.vendor": vendors}
_FOR_THE_CONTROLLER = ("resource", "pci_vendor", "hardware_faults", "node_keys", "order")
"""The fields of a `NodeVendor` that name its devices and its faults."""


def _file(module: str) -> Path:
    package, _, name = module.rpartition(".")
    if package == vendors.__name__:  # another distribution may have added it
        return Path(str(members(package, vendors.__path__)[name].__file__))
    return _TOP.joinpath(*module.split(".")[1:]).with_suffix(".py")


def _source(module: str, program: str) -> str:
    """Return a module's code. The controller runs no checks, so a vendor's are left out of it."""
    package, _, name = module.rpartition(".")
    if program == CONTROLLER and package == vendors.__name__:
        vendor = node_vendors()[name]
        fields = ", ".join(f"{key}={getattr(vendor, key)!r}" for key in _FOR_THE_CONTROLLER)
        return f"from rackwright.agent.vendor import NodeVendor\n\nVENDOR = NodeVendor({fields})\n"
    return _file(module).read_text(encoding="utf-8")


def _imports(module: str, source: str) -> Iterator[str]:
    """Yield our modules that a module imports at the top level, and so not for types alone."""
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.ImportFrom) and f"{statement.module}.".startswith(
            "rackwright."
        ):
            names = [f"{statement.module}.{alias.name}" for alias in statement.names]
            yield from (name for name in (str(statement.module), *names) if _file(name).is_file())
    if package := _LOADED_BY_NAME.get(module):
        yield from (
            member.__name__ for member in members(package.__name__, package.__path__).values()
        )


@cache
def sources(program: str) -> dict[str, str]:
    """Return the program's files by path. Each `__init__.py` is left empty."""
    files, waiting = {}, [program]
    while waiting:
        module = waiting.pop()
        if (path := f"{module.replace('.', '/')}.py") not in files:
            files[path] = _source(module, program)
            waiting += _imports(module, files[path])
    packages = {str(folder) for path in files for folder in Path(path).parents[:-1]}
    return dict(sorted((files | {f"{name}/__init__.py": "\n" for name in packages}).items()))
