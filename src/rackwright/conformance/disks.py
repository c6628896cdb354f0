"""Which disks are a node's cache. The role formats these, and the check looks for them."""

from __future__ import annotations

import re
from dataclasses import dataclass
from fnmatch import fnmatch
from typing import TYPE_CHECKING

from rackwright.conformance.facts import Facts, Needs
from rackwright.conformance.parsers import lsblk
from rackwright.document.figures import decimal_bytes

if TYPE_CHECKING:
    from rackwright.plan.node_state import Cache

SIZE_TOLERANCE = 0.03
_PARTITION = re.compile(r"/dev/((nvme\d+n|loop|mmcblk)\d+p|(s|v|xv)d[a-z]+)\d+")


@dataclass(frozen=True)
class Choice:
    paths: tuple[str, ...]
    shortfall: str | None


def _attributes(cache: Cache) -> list[str]:
    size = decimal_bytes(cache.size) if cache.size else None
    return [word for word in (size, cache.kind, cache.model) if word]


def needs(cache: Cache) -> Needs:
    return Needs({"lsblk": lsblk.COMMAND} if _attributes(cache) else {}, links=cache.disks)


def _fits(disk: lsblk.Disk, cache: Cache) -> bool:
    return (
        (not cache.size or abs(disk.size - cache.size) <= SIZE_TOLERANCE * cache.size)
        and cache.kind in (None, disk.kind)
        and fnmatch(disk.model.lower(), (cache.model or "*").lower())
        and not (disk.holds_system or disk.removable)
    )


def choose(cache: Cache, facts: Facts) -> Choice:
    """Attributes pass over the system's disk. A name does not, so that the role can refuse it."""
    paths: list[str] = []
    for pattern in cache.disks:
        found = [disk for disk in facts.targets(pattern) if not _PARTITION.fullmatch(disk)]
        if not found:
            return Choice((), f"no disk matches {pattern}")
        paths += [disk for disk in found if disk not in paths]
    if _attributes(cache):
        fitting = [d.path for d in lsblk.parse_disks(facts.output("lsblk")) if _fits(d, cache)]
        paths = [path for path in fitting if path in paths or not cache.disks]
    if not paths or cache.count not in (None, len(paths)):
        what = ", ".join([*_attributes(cache), *cache.disks])
        return Choice((), f"{len(paths)} disks match {what}, not {cache.count or 'one or more'}")
    return Choice(tuple(paths), None)
