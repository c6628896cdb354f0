#!/usr/bin/python3 -IS
"""SIMULATED rocm-smi."""

import json
import sys
from pathlib import Path

if __name__ == "__main__":
    module = Path("/sys/module/amdgpu/version")
    if not module.exists():
        sys.exit("Driver not initialized (amdgpu not found in modules)")
    hardware = json.loads(Path("/dev/simulated-hardware.json").read_text())
    cards = {
        f"card{index}": {
            "PCI Bus": f"0000:{0x18 + 0x10 * index:02X}:00.0",
            "Card Series": hardware["gpu_name"],
            "VBIOS version": "113-SIMULATED",
            "VRAM Total Memory (B)": str(192 << 30),
        }
        for index in range(hardware["gpus"])
    }
    print(json.dumps(cards | {"system": {"Driver version": module.read_text().strip()}}))
