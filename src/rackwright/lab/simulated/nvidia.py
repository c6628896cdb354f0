#!/usr/bin/python3
"""SIMULATED nvidia-smi, nvidia-modprobe, nvidia-persistenced and nv-fabricmanager.

The "kernel module" is a file that holds the version that was loaded. As with the real one, it stays
until it is unloaded, cannot be unloaded while in use, and must match the tools' version.
"""

import json
import os
import signal
import sys
from pathlib import Path

VERSION = "@VERSION@"
MODULE = Path("/run/simulated-nvidia/module")
USERS = MODULE.with_name("processes")
PERSISTENCE = Path("/run/nvidia-persistenced/on")
HARDWARE = json.loads(Path("/dev/simulated-hardware.json").read_text())


def load() -> str:
    if not MODULE.exists():
        MODULE.parent.mkdir(exist_ok=True)
        MODULE.write_text(VERSION)
    return MODULE.read_text()


def require_match() -> None:
    if load() != VERSION:
        print("Failed to initialize NVML: Driver/library version mismatch")
        sys.exit(18)


def become_daemon() -> None:
    if os.fork() == 0:
        signal.pause()


def visible() -> dict[int, str]:
    chosen = os.environ.get("NVIDIA_VISIBLE_DEVICES", "all")
    gpus = {index: f"GPU-51a1a7ed-0000-0000-0000-{index:012}" for index in range(HARDWARE["gpus"])}
    return {index: uuid for index, uuid in gpus.items() if chosen == "all" or uuid in chosen}


def report() -> str:
    mode = "Enabled" if PERSISTENCE.exists() else "Disabled"
    gpus = "".join(
        f'<gpu id="00000000:{0x18 + 0x10 * index:02X}:00.0">'
        f"<product_name>{HARDWARE['gpu_name']}</product_name><uuid>{uuid}</uuid>"
        f"<persistence_mode>{mode}</persistence_mode>"
        "<fb_memory_usage><total>81559 MiB</total></fb_memory_usage></gpu>\n"
        for index, uuid in visible().items()
    )
    return (
        '<?xml version="1.0" ?>\n<!-- simulated -->\n<nvidia_smi_log>\n'
        f"<driver_version>{VERSION}</driver_version>\n{gpus}</nvidia_smi_log>\n"
    )


def smi(arguments: list[str]) -> None:
    require_match()
    gpus = visible()
    if arguments == ["-q", "-x"]:
        sys.stdout.write(report())
    elif arguments == ["-L"]:
        for number, uuid in enumerate(gpus.values()):
            print(f"GPU {number}: {HARDWARE['gpu_name']} (UUID: {uuid})")
    elif arguments == ["--query-gpu=driver_version", "--format=csv,noheader"]:
        sys.stdout.write(f"{VERSION}\n" * len(gpus))
    elif arguments == ["--query-compute-apps=pid", "--format=csv,noheader"]:
        sys.stdout.write(USERS.read_text() if USERS.exists() else "")
    else:
        print("The simulated nvidia-smi does not know these arguments.", file=sys.stderr)
        sys.exit(2)


def main(program: str, arguments: list[str]) -> None:
    if program == "nvidia-smi":
        smi(arguments)
    elif program == "nvidia-modprobe" and arguments == ["--unload"]:
        if USERS.exists() or PERSISTENCE.exists():
            sys.exit("Module nvidia is in use.")
        MODULE.unlink(missing_ok=True)
    elif program == "nvidia-modprobe":
        load()
    elif arguments == ["--version"]:
        print(f"Fabric Manager version is : {VERSION}")
    else:
        require_match()
        if "--persistence-mode" in arguments:
            PERSISTENCE.touch()
        become_daemon()


if __name__ == "__main__":
    main(Path(sys.argv[0]).name, sys.argv[1:])
