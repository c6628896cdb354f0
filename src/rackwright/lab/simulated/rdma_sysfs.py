#!/usr/bin/python3
"""SIMULATED /sys/class/infiniband: plain files, mounted among the machine's real classes."""

import json
import subprocess
from ipaddress import IPv6Address
from pathlib import Path

CLASSES = Path("/run/simulated-classes")

if __name__ == "__main__" and not CLASSES.exists():
    for real in Path("/sys/class").iterdir():
        if real.name != "infiniband":
            (CLASSES / real.name).mkdir(parents=True)
            subprocess.run(["mount", "--bind", real, CLASSES / real.name], check=True)
    hardware = json.loads(Path("/dev/simulated-hardware.json").read_text())
    for device, nic in hardware["nics"].items():
        files = {
            "node_type": "1: CA",
            "fw_ver": "28.41.1000",
            "device/current_link_width": "16",
            "device/max_link_width": "16",
            "device/sriov_numvfs": "0",
            "ports/1/state": "4: ACTIVE",
            "ports/1/rate": f"{nic['speed']} Gb/sec (4X SDR)",
            "ports/1/link_layer": "Ethernet",
            "ports/1/gids/3": IPv6Address(int(IPv6Address(f"::ffff:{nic['address']}"))).exploded,
            "ports/1/gid_attrs/types/3": "RoCE v2",
        }
        for name, text in files.items():
            path = CLASSES / "infiniband" / device / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{text}\n")
    subprocess.run(["mount", "--rbind", CLASSES, "/sys/class"], check=True)
