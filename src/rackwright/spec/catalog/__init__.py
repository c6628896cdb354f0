"""Hardware figures as data. A spec's `catalog` section adds entries or overrides their fields."""

from functools import cache
from pathlib import Path
from typing import Any

from rackwright.core.errors import spelled
from rackwright.document.tree import Mapping, overlay, parse
from rackwright.spec.catalog.entries import Catalog
from rackwright.spec.vendors import CATALOGS

__all__ = ["Catalog", "extended"]

_NAMES = ("devices", "interfaces", "ipoib")


@cache
def _read(path: Path) -> Mapping:
    tree: Mapping = _without_lines(parse(path.read_text(encoding="utf-8"), str(path)).tree)
    return tree


@cache
def _built_in(kind: str) -> Mapping:
    """Return the entries of one kind: those of its own file, if it has one, and the vendors'."""
    path = Path(__file__).parent / "data" / f"{kind}.yaml"
    entries = _resolve(_read(path), Mapping()) if path.exists() else Mapping()
    for file in CATALOGS.values():
        if additions := _read(file).get(kind):
            entries = _resolve(additions, entries)
    return entries


def _without_lines(node: Any) -> Any:
    """Set every line to 0, since a built-in line means nothing in the user's file."""
    if isinstance(node, Mapping):
        node.lines = dict.fromkeys(node, 0)
        for value in node.values():
            _without_lines(value)
    return node


def _resolve(entries: Mapping, known: Mapping) -> Mapping:
    resolved: Mapping = overlay(known, Mapping())
    for typed, entry in entries.items():
        name = spelled(typed, known)
        like = entry.get("like") if isinstance(entry, Mapping) else None
        base = resolved.get(spelled(like, resolved) if isinstance(like, str) else name)
        resolved.put(name, overlay(_unless_named(base, entry), entry), entries.lines[typed])
    return resolved


def _unless_named(base: Any, entry: Any) -> Any:
    """Return `base` without its PCI addresses where the entry names its own rails' ports.

    The entry keeps a port's label only while that is sure to be the same port.
    """
    if not (isinstance(base, Mapping) and isinstance(entry, Mapping)):
        return base
    base = overlay(base, Mapping())
    for fabric in ("compute", "storage"):
        stated, inherited = entry.get(fabric), base.get(fabric)
        if not (isinstance(stated, Mapping) and isinstance(inherited, Mapping)):
            continue
        base[fabric] = kept = overlay(inherited, Mapping())
        if stated.keys() & _NAMES:
            kept.pop("pci", None)
        if "labels" in stated and "ports_per_cage" not in stated and "like" in entry:
            kept.pop("ports_per_cage", None)
        if "labels" in kept and stated.keys() & {"pci", *_NAMES}:
            kept["labels"] = _labels(inherited, stated, is_same_chassis="like" not in entry)
    return base


def _labels(inherited: Mapping, stated: Mapping, *, is_same_chassis: bool) -> Any:
    """Return the labels for an entry's ports.

    Labels follow ports that are reordered, and stay on a chassis that renames them.
    """
    for key in ("pci", *_NAMES):
        known, wanted = inherited.get(key), stated.get(key)
        if isinstance(known, list) and isinstance(wanted, list):
            known, wanted = ([str(name).lower() for name in names] for names in (known, wanted))
            by_name = dict(zip(known, inherited["labels"] or (), strict=False))
            if all(name in by_name for name in wanted):
                return [by_name[name] for name in dict.fromkeys(wanted)]
    return inherited["labels"] if is_same_chassis else []


def extended(additions: Any = None) -> Any:
    """Return the built-in catalogue's tree with a spec's additions, and with `like:` resolved."""
    if not isinstance(additions, Mapping | None):
        return additions
    tree: Mapping = overlay(additions or Mapping(), Mapping())
    for kind in Catalog.model_fields:
        stated = tree.get(kind) or Mapping()
        if isinstance(stated, Mapping):
            tree.put(kind, _resolve(stated, _built_in(kind)), tree.lines.get(kind, 0))
    return tree
