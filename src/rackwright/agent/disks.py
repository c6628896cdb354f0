"""Which disks are a node's cache. The role formats these, and the check looks for them."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from fnmatch import fnmatch

from rackwright.agent.facts import Facts, Needs
from rackwright.agent.parsers import lsblk
from rackwright.agent.state.storage import Cache
from rackwright.core.figures import decimal_bytes

SIZE_TOLERANCE = 0.03
_PARTITION = re.compile(r"/dev/((nvme\d+n|loop|mmcblk)\d+p|(s|v|xv)d[a-z]+)\d+")
_POOLED = re.compile(
    r"\w+_member|btrfs|bcache(fs)?|ceph\w*|drbd\w*|stratis|DM_\w+|VMFS|gfs2?|ocfs2?|gpfs|lustre"
    r"|oracleasm|mpool|vdo"
)
"""blkid's names for a part of something that may span disks. lsblk shows no mount on most such."""
_TRANSPORTS = [f"/sys/class/block/nvme*/device/{path}transport" for path in ("", "nvme*/")]
"""An NVMe disk's device is its controller, or with native multipath a subsystem of controllers.

lsblk gives the transport of all such disks as nvme, or as nothing.
"""
_MD, _OUR_LABEL = "linux_raid_member", re.compile(r"(.*:)?rw-cache(-\d+)?")
_STRIPE = {_MD, "raid0"}


@dataclass(frozen=True)
class Choice:
    paths: tuple[str, ...]
    shortfall: str | None


def _attributes(cache: Cache) -> list[str]:
    size = decimal_bytes(cache.size) if cache.size else None
    return [word for word in (size, cache.kind, cache.model) if word]


def needs(cache: Cache) -> Needs:
    """Return the facts that `choose` needs in order to find this cache's disks."""
    return Needs({"lsblk": lsblk.COMMAND} if _attributes(cache) else {}, _TRANSPORTS, cache.disks)


def _over_fabrics(facts: Facts) -> set[str]:
    """Return the NVMe-oF disks. Other nodes see these too, and they may be tenants' volumes."""
    return {
        f"/dev/{path.split('/')[4]}"
        for pattern in _TRANSPORTS
        for path, transport in facts.files(pattern).items()
        if transport.strip() != "pcie"
    }


def _fits(disk: lsblk.Disk, cache: Cache) -> bool:
    return (
        (not cache.size or abs(disk.size - cache.size) <= SIZE_TOLERANCE * cache.size)
        and cache.kind in (None, disk.kind)
        and fnmatch(disk.model.lower(), (cache.model or "*").lower())
        and not (disk.holds_system or disk.removable or disk.remote)
    )


def _is_ours(disk: lsblk.Disk, cache: Cache) -> bool:
    mounted = any(re.fullmatch(rf"{re.escape(cache.mount)}/\d+", place) for place in disk.mounts)
    return mounted or any(_OUR_LABEL.fullmatch(layer.label) for layer in disk.layers)


def _memberships(disk: lsblk.Disk) -> set[str]:
    """Return the signatures of pools and arrays on a disk, and the kinds of volume on it."""
    signatures = {layer.signature for layer in disk.layers if _POOLED.fullmatch(layer.signature)}
    return signatures | {layer.type for layer in disk.layers[1:] if layer.type != "part"}


def _arrays(disk: lsblk.Disk) -> set[str]:
    return {layer.uuid for layer in disk.layers if layer.signature == _MD and layer.uuid}


def _by_attributes(cache: Cache, all_disks: list[lsblk.Disk]) -> tuple[list[str], dict[str, str]]:
    """Return the disks that fit and are free, and what each other disk that fits belongs to.

    A DGX comes with all its data disks in one stripe. Where the free disks are too few, such a
    stripe is put before the role, which names it and erases it only with --wipe-disks.
    """
    fitting = [disk for disk in all_disks if _fits(disk, cache)]
    taken = _taken(cache, fitting, all_disks)
    if len(fitting) - len(taken) < (cache.count or 1):
        for disk in _only_striped(fitting, all_disks, taken):
            taken.pop(disk.path, None)
    free = [disk.path for disk in fitting if disk.path not in taken]
    return free, {path: ", ".join(sorted(uses)) for path, uses in taken.items()}


def _taken(
    cache: Cache, fitting: list[lsblk.Disk], all_disks: list[lsblk.Disk]
) -> dict[str, set[str]]:
    """Map the path of each fitting disk that is part of something to what it is part of."""
    paths = Counter(disk.identity for disk in all_disks if disk.identity)
    taken = {}
    for disk in fitting:
        if disk.identity and paths[disk.identity] > 1:
            taken[disk.path] = {"multipath"}
        elif uses := _memberships(disk) - (_STRIPE if _is_ours(disk, cache) else set()):
            taken[disk.path] = uses
    return taken


def _only_striped(
    fitting: list[lsblk.Disk], all_disks: list[lsblk.Disk], taken: dict[str, set[str]]
) -> list[lsblk.Disk]:
    """Return the fitting disks that are in nothing but a stripe of such disks."""
    elsewhere = {uuid for disk in all_disks if disk not in fitting for uuid in _arrays(disk)}
    mirrored = [disk for disk in fitting if taken.get(disk.path, set()) - _STRIPE]
    elsewhere.update(*map(_arrays, mirrored))
    return [disk for disk in fitting if disk not in mirrored and not _arrays(disk) & elsewhere]


def choose(cache: Cache, facts: Facts) -> Choice:
    """Return the disks that are to be the cache, or else why the node has no such disks.

    A choice by attributes passes over the system's disk, and any member of a pool, a mirror or an
    array. A choice by name does not, so that the role can refuse such a disk. Both pass over
    NVMe-oF disks.
    """
    remote = _over_fabrics(facts)
    paths: list[str] = []
    taken: dict[str, str] = {}
    for pattern in cache.disks:
        matches = [disk for disk in facts.targets(pattern) if not _PARTITION.fullmatch(disk)]
        if not matches:
            return Choice((), f"no disk matches {pattern}")
        if remote.issuperset(matches):
            return Choice((), f"{pattern} matches only NVMe-oF disks, which are never a cache")
        paths += [disk for disk in matches if disk not in (*paths, *remote)]
    if _attributes(cache):
        listed = lsblk.parse_disks(facts.output("lsblk"))
        fitting, taken = _by_attributes(cache, [disk for disk in listed if disk.path not in remote])
        paths = [path for path in fitting if path in paths or not cache.disks]
    if not paths or cache.count not in (None, len(paths)):
        what = ", ".join([*_attributes(cache), *cache.disks])
        problem = f"{len(paths)} disks match {what}, not {cache.count or 'one or more'}"
        members = ", ".join(f"{path} ({uses})" for path, uses in taken.items())
        return Choice((), problem + (f"; a pool or an array has {members}" if members else ""))
    return Choice(tuple(paths), None)
