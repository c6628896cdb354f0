"""Nested mappings, in which NVUE and SONiC keep their configuration. A path is parted by spaces."""

from typing import Any


def at(tree: Any, path: str) -> Any:
    """Return what is at the path, or None."""
    for key in path.split():
        tree = tree.get(key) if isinstance(tree, dict) else None
    return tree


def nested(path: str, value: Any) -> Any:
    """Return nested mappings that hold only `value`, at the path."""
    for key in reversed(path.split()):
        value = {key: value}
    return value


def combined(base: Any, top: Any) -> Any:
    """Merge two mappings at every depth. Any other value of `top` replaces that of `base`."""
    if not (isinstance(base, dict) and isinstance(top, dict)):
        return top
    return base | {key: combined(base.get(key), value) for key, value in top.items()}
