"""A site's settings over ours."""

from typing import Any


def merged(base: Any, top: Any) -> Any:
    """Return `top` merged over `base`.

    Mappings merge, and so do lists of named entries, such as arguments. Anything else is replaced.
    """
    if isinstance(base, dict) and isinstance(top, dict):
        return base | {key: merged(base.get(key), value) for key, value in top.items()}
    if _are_named(base) and _are_named(top):
        ours, named = {entry["name"]: entry for entry in base}, {entry["name"] for entry in top}
        kept = [entry for entry in base if entry["name"] not in named]
        return kept + [merged(ours.get(entry["name"]), entry) for entry in top]
    return top


def _are_named(entries: Any) -> bool:
    return isinstance(entries, list) and all(isinstance(e, dict) and "name" in e for e in entries)
