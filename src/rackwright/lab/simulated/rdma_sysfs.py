#!/usr/bin/python3
"""SIMULATED /sys/class/infiniband: plain files, mounted among the machine's real classes."""

import json
import subprocess
from pathlib import Path

CLASSES = Path("/run/simulated-classes")

if __name__ == "__main__" and not CLASSES.exists():
    for real in Path("/sys/class").iterdir():
        if real.name != "infiniband":
            (CLASSES / real.name).mkdir(parents=True)
            subprocess.run(["mount", "--bind", real, CLASSES / real.name], check=True)
    hardware = json.loads(Path("/dev/simulated-hardware.json").read_text())
    for device, speed in hardware["nics"].items():
        port = CLASSES / "infiniband" / device / "ports" / "1"
        port.mkdir(parents=True)
        (port / "state").write_text("4: ACTIVE\n")
        (port / "rate").write_text(f"{speed} Gb/sec (4X SDR)\n")
        (port / "link_layer").write_text("Ethernet\n")
    subprocess.run(["mount", "--rbind", CLASSES, "/sys/class"], check=True)
