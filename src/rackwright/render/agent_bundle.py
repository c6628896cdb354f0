"""The source files that the agent and the controller are made of."""

import ast
from collections.abc import Iterator
from functools import cache
from pathlib import Path

_TOP = Path(__file__).resolve().parent.parent
AGENT, CONTROLLER = "rackwright.agent.health.agent", "rackwright.agent.fencing.controller"
POD_AGENT = "rackwright.agent.health.pod_agent"
_LOADED_BY_NAME = {"rackwright.agent.check": "agent/checks/[!_]*.py"}


def _file(module: str) -> Path:
    return _TOP.joinpath(*module.split(".")[1:]).with_suffix(".py")


def _module(path: Path) -> str:
    return ".".join(("rackwright", *path.relative_to(_TOP).with_suffix("").parts))


def _imports(module: str) -> Iterator[str]:
    """Yield our modules that it imports at the top level, and so not those for types alone."""
    for statement in ast.parse(_file(module).read_bytes()).body:
        if isinstance(statement, ast.ImportFrom) and f"{statement.module}.".startswith(
            "rackwright."
        ):
            names = [f"{statement.module}.{alias.name}" for alias in statement.names]
            yield from (name for name in (str(statement.module), *names) if _file(name).is_file())
    if module in _LOADED_BY_NAME:
        yield from map(_module, _TOP.glob(_LOADED_BY_NAME[module]))


@cache
def sources(program: str) -> dict[str, str]:
    """Return the program's files by path. Each `__init__.py` is left empty."""
    found, waiting = {}, [program]
    while waiting:
        module = waiting.pop()
        if (path := f"{module.replace('.', '/')}.py") not in found:
            found[path] = _file(module).read_text(encoding="utf-8")
            waiting += _imports(module)
    packages = {str(folder) for path in found for folder in Path(path).parents[:-1]}
    return dict(sorted((found | {f"{name}/__init__.py": "\n" for name in packages}).items()))
