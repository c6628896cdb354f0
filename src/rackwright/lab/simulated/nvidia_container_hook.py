#!/usr/bin/python3
"""SIMULATED container toolkit: mounts what the simulated nvidia-smi needs into a container."""

import json
import sys
from pathlib import Path

SHARED = ("/usr/bin/nvidia-smi", "/dev/simulated-hardware.json", "/run/simulated-nvidia")

if __name__ == "__main__":
    path = Path(sys.argv[1])
    bundle = json.loads(path.read_text())
    bundle["mounts"] += [
        {"source": shared, "destination": shared, "type": "bind", "options": ["bind", "ro"]}
        for shared in SHARED
    ]
    path.write_text(json.dumps(bundle))
