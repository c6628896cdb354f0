"""`lsblk --json`."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

COMMAND = ("lsblk", "--json", "--bytes", "--output=NAME,SIZE,TYPE,RM,ROTA,MODEL,MOUNTPOINTS")
_SYSTEM = {"/", "/boot", "/boot/efi", "/usr", "/var"}


@dataclass(frozen=True)
class Disk:
    path: str
    size: int
    kind: str
    model: str
    removable: bool
    mounts: frozenset[str]
    """Of the disk and of everything on it: partitions, arrays, volumes."""

    @property
    def holds_system(self) -> bool:
        return bool(self.mounts & _SYSTEM)


def parse_disks(text: str) -> list[Disk]:
    return [
        Disk(
            path=f"/dev/{row['name']}",
            size=_bytes(row["size"]),
            kind="nvme" if row["name"].startswith("nvme") else "hdd" if row.get("rota") else "ssd",
            model=(row.get("model") or "").strip(),
            removable=bool(row["rm"]),
            mounts=frozenset(_mounts(row)),
        )
        for row in json.loads(text)["blockdevices"]
        if row["type"] == "disk" and not row["name"].startswith("zram")
    ]


def _bytes(size: int | str) -> int:
    if isinstance(size, int):
        return size
    number, unit = re.findall(r"([\d.]+)([BKMGTP]?)", size)[0]
    return round(float(number) * (1 << 10 * "BKMGTP".index(unit or "B")))


def _mounts(row: dict[str, Any]) -> Iterator[str]:
    yield from filter(None, row.get("mountpoints") or [row.get("mountpoint")])
    for child in row.get("children", ()):
        yield from _mounts(child)
