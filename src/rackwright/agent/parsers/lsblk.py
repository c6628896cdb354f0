"""`lsblk --json`."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from rackwright.agent.facts import UnreadableError

_COLUMNS = "NAME,SIZE,TYPE,RM,ROTA,MODEL,MOUNTPOINTS,FSTYPE,LABEL,UUID,TRAN,WWN,SERIAL"
COMMAND = ("lsblk", "--json", "--bytes", f"--output={_COLUMNS}")
_SYSTEM = {"/", "/boot", "/boot/efi", "/efi", "/usr", "/var", "[SWAP]"}
_VIRTUAL = re.compile(r"(zram|zd|rbd|nbd|drbd|bcache)\d")
"""lsblk calls these disks, but they are volumes made of memory or of other disks."""
_NETWORKS = ("iscsi", "fc", "fcoe", "tcp", "rdma")


@dataclass(frozen=True)
class Layer:
    """A disk, or something on it: a partition, an array or a volume."""

    type: str
    signature: str
    """As blkid names it, such as xfs or zfs_member."""
    label: str
    uuid: str
    mounts: frozenset[str]


@dataclass(frozen=True)
class Disk:
    path: str
    size: int
    kind: str
    model: str
    removable: bool
    remote: bool
    identity: str | None
    """Its WWN and serial number. Two paths to one disk have the same."""
    layers: tuple[Layer, ...]
    """The disk itself comes first."""

    @property
    def mounts(self) -> frozenset[str]:
        """Return the mount points of the disk and of everything on it."""
        return frozenset(place for layer in self.layers for place in layer.mounts)

    @property
    def holds_system(self) -> bool:
        """Return whether the disk has swap or a part of the operating system, such as /boot."""
        return bool(self.mounts & _SYSTEM)


def parse_disks(text: str) -> list[Disk]:
    """Return the real disks in lsblk's JSON, or raise `UnreadableError`."""
    try:
        rows = json.loads(text)["blockdevices"]
        return [_disk(r) for r in rows if r["type"] == "disk" and not _VIRTUAL.match(r["name"])]
    except (LookupError, ValueError, TypeError) as error:
        raise UnreadableError(f"lsblk: its output is in an unknown form ({error!r})") from None


def _disk(row: dict[str, Any]) -> Disk:
    return Disk(
        path=f"/dev/{row['name']}",
        size=_bytes(row["size"]),
        kind="nvme" if row["name"].startswith("nvme") else "hdd" if row.get("rota") else "ssd",
        model=(row.get("model") or "").strip(),
        removable=bool(row["rm"]),
        remote=row.get("tran") in _NETWORKS,
        identity=f"{row['wwn']} {row['serial']}" if row.get("wwn") and row.get("serial") else None,
        layers=tuple(_layers(row)),
    )


def _bytes(size: int | str) -> int:
    if isinstance(size, int):
        return size
    number, unit = re.findall(r"([\d.]+)([BKMGTP]?)", size)[0]
    return round(float(number) * (1 << 10 * "BKMGTP".index(unit or "B")))


def _layers(row: dict[str, Any]) -> Iterator[Layer]:
    yield Layer(
        type=row.get("type") or "unknown",
        signature=row.get("fstype") or "",
        label=row.get("label") or "",
        uuid=row.get("uuid") or "",
        mounts=frozenset(filter(None, row.get("mountpoints") or [row.get("mountpoint")])),
    )
    for child in row.get("children", ()):
        yield from _layers(child)
