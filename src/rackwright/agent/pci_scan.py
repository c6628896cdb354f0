"""Lists a node's network ports and accelerators from sysfs, as JSON.

A server has hundreds of PCI functions, so the probe runs this instead of fetching their files.
It is sent to nodes as it stands, so it uses the standard library only and runs on Python 3.9.
"""

from __future__ import annotations

import json
import re
import sys
from pathlib import Path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

MELLANOX = "15b3"


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""


def _names(folder: Path, *patterns: str) -> list[str]:
    return sorted(path.name for pattern in patterns for path in folder.glob(pattern))


def _port(folder: Path, vendor: str, kind: str) -> dict[str, Any]:
    devices = _names(folder, "infiniband/*")
    port = folder / "infiniband" / "".join(devices[:1]) / "ports/1"
    lanes = _text(folder / "max_link_width")
    transfers = re.match(r"\d+(\.\d+)?", _text(folder / "max_link_speed"))
    verbs = _names(folder, "infiniband_verbs/uverbs*")
    return {
        "model": f"{vendor}:{_text(folder / 'device')[2:]}",
        "interfaces": _names(folder, "net/*", "virtio*/net/*"),
        "device": devices[0] if devices else None,
        "mode": _text(port / "link_layer") or ("InfiniBand" if kind == "0207" else "Ethernet"),
        "linked": "LinkUp" in _text(port / "phys_state") or "ACTIVE" in _text(port / "state"),
        "verbs": int(verbs[0].removeprefix("uverbs")) if verbs else None,
        "pcie_gbps": int(lanes) * float(transfers[0]) if transfers and lanes.isdigit() else None,
        # NVIDIA's mark for the ConnectX through which the host manages its NVSwitches.
        "nvswitch": (vendor, kind) == (MELLANOX, "0207") and "SW_MNG" in _text(folder / "vpd"),
    }


def scan(sysfs: Path, accelerators: Mapping[str, Sequence[str]]) -> dict[str, Any]:
    """Return the ports and accelerators. `accelerators` has their PCI classes by vendor id."""
    ports, gpus = [], []
    for folder in sorted(sysfs.glob("bus/pci/devices/*")):
        kind, vendor = _text(folder / "class")[2:6], _text(folder / "vendor")[2:]
        is_gpu = kind in accelerators.get(vendor, ())
        if not (is_gpu or kind.startswith("02")) or (folder / "physfn").exists():
            continue
        above = folder.resolve().parts[:-1]
        place = {
            "address": folder.name,
            "above": [p for p in above if re.fullmatch(r"(pci)?[0-9a-f]{4,}:[0-9a-f:.]+", p)],
            "numa": _text(folder / "numa_node"),
        }
        if is_gpu:
            gpus.append(place)
        else:
            ports.append(place | _port(folder, vendor, kind))
    # Soft-RoCE's devices belong to an interface, not to a PCI function.
    soft = {_text(path): path.parent.name for path in sysfs.glob("class/infiniband/*/parent")}
    return {"ports": ports, "gpus": gpus, "soft": soft}


if __name__ == "__main__":
    sys.stdout.write(json.dumps(scan(Path("/sys"), json.loads(sys.argv[1]))))
