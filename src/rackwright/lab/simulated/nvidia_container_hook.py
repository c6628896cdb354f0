#!/usr/bin/python3 -IS
"""SIMULATED container toolkit: gives a container the simulated nvidia-smi, and its GPUs.

It chooses the GPUs as NVIDIA's toolkit 1.20 does. Usage: HOOK BUNDLE/config.json [CONFIGURATION]
"""

import json
import sys
import tomllib
from pathlib import Path
from typing import Any

CONFIGURATION = "/etc/nvidia-container-runtime/config.toml"
SHARED = ("/usr/bin/nvidia-smi", "/dev/simulated-hardware.json", "/run/simulated-nvidia")
VISIBLE = "/dev/simulated-visible-gpus"
"""In place of the GPUs' device files."""
MOUNTS = "/var/run/nvidia-container-devices/"


def from_variables(env: dict[str, str], preferred: str) -> list[str]:
    """Return the GPUs that a container's variables ask for."""
    names = [name for name in preferred.split(",") if name in env] or ["NVIDIA_VISIBLE_DEVICES"]
    if names[0] not in env:  # an image from before that variable gets every GPU
        return ["all"] if env.get("CUDA_VERSION") and not env.get("NVIDIA_REQUIRE_CUDA") else []
    asked = [word.strip() for name in names for word in env[name].split(",") if word.strip()]
    return [] if "void" in asked else asked


def requested(bundle: dict[str, Any], settings: dict[str, Any]) -> list[str]:
    """Return the GPUs that a container asks for, in the ways that the settings accept."""
    mounted = [
        mount["destination"].removeprefix(MOUNTS)
        for mount in bundle["mounts"]
        if mount.get("source") == "/dev/null" and mount["destination"].startswith(MOUNTS)
    ]
    if mounted and settings.get("accept-nvidia-visible-devices-as-volume-mounts", False):
        return mounted
    process = bundle["process"]
    privileged = "CAP_SYS_ADMIN" in process.get("capabilities", {}).get("bounding", ())
    if privileged or settings.get("accept-nvidia-visible-devices-envvar-when-unprivileged", True):
        env = dict(entry.split("=", 1) for entry in process.get("env", ()))
        return from_variables(env, settings.get("swarm-resource", ""))
    return []


def main(path: Path, configuration: Path) -> None:
    """Add the mounts for the requested GPUs to a container's `config.json`."""
    bundle = json.loads(path.read_text())
    settings = tomllib.loads(configuration.read_text()) if configuration.exists() else {}
    if not (gpus := requested(bundle, settings)):
        return
    if unknown := [gpu for gpu in gpus if gpu.startswith("/")]:
        sys.exit(f"unresolvable device {unknown[0]}")
    visible = path.resolve().with_name("visible-gpus")
    visible.write_text(",".join(gpus))
    visible.chmod(0o644)
    bundle["mounts"] += [
        {"source": source, "destination": destination, "type": "bind", "options": ["bind", "ro"]}
        for destination, source in (
            {file: file for file in SHARED} | {VISIBLE: str(visible)}
        ).items()
    ]
    path.write_text(json.dumps(bundle))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2] if sys.argv[2:] else CONFIGURATION))
