"""Keeps a node connected to its NVMe-oF targets.

Run by systemd as `rackwright_nvme.py SETTINGS PATHS`. `nvme connect-all` exits 0 when it reaches
nothing, and the kernel restores only connections that it has had, so this asks again while a
target has no connection or a volume's disk is missing. PATHS gets the paths that each target
offers, for `verify`.
"""

from __future__ import annotations

import contextlib
import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

TICK, PATIENCE = 15, 30
DISCOVERY_PORTS = {"tcp": ("8009", "4420"), "rdma": ("4420",)}
"""8009 is the standard's for TCP. Many targets, Linux's among them, answer where they serve."""

Route = tuple[str, str]
"""An address, and the name of a subsystem that is served there."""


def nvme(verb: str, transport: str, address: str, port: str, *options: str) -> str | None:
    """Return the command's output, or None if it failed."""
    place = [f"--transport={transport}", f"--traddr={address}", f"--trsvcid={port}"]
    try:
        done = subprocess.run(
            ["nvme", verb, *place, *options],
            capture_output=True,
            text=True,
            # Cut short at a path that this node cannot reach, connect-all would leave out the rest.
            timeout=PATIENCE if verb == "discover" else None,
            check=False,
        )
    except subprocess.TimeoutExpired:
        sys.stderr.write(f"nvme {verb} of {address}:{port}: no answer in {PATIENCE} s\n")
        return None
    if done.returncode:
        sys.stderr.write(f"nvme {verb} of {address}:{port}: {' '.join(done.stderr.split())}\n")
    return None if done.returncode else done.stdout


def discover(transport: str, address: str, port: str, asked: set[tuple[str, str]]) -> list[Route]:
    """Return what a discovery service offers this host, itself or through those it refers to."""
    asked.add((address, port))
    try:
        log = json.loads(nvme("discover", transport, address, port, "--output-format=json") or "")
    except ValueError:  # older releases say in words that the log is empty
        return []
    routes = []
    for record in (one for one in log.get("records", ()) if one["trtype"] == transport):
        place = record["traddr"].strip(), record["trsvcid"].strip()
        if record["subtype"] == "nvme subsystem":
            routes.append((place[0], record["subnqn"].strip()))
        elif place not in asked:
            routes += discover(transport, *place, asked)
    return routes


def connect(transport: str, address: str) -> list[Route]:
    """Return the target's own paths, or all that it lists if it only serves discovery."""
    for port in DISCOVERY_PORTS[transport]:
        if routes := discover(transport, address, port, set()):
            nvme("connect-all", transport, address, port, "--ctrl-loss-tmo=-1")
            return [route for route in routes if route[0] == address] or routes
    return []


def connected() -> set[Route]:
    """Return the address and the subsystem of each NVMe controller that the kernel has."""
    routes = set()
    for controller in Path("/sys/class/nvme").glob("nvme*"):
        with contextlib.suppress(OSError):  # it is being removed
            address = (controller / "address").read_text().strip().partition(",")[0]
            name = (controller / "subsysnqn").read_text().strip()
            routes.add((address.removeprefix("traddr="), name))
    return routes


def update(settings: dict[str, Any], paths: dict[str, list[Route]]) -> None:
    """Connect to each target that has no connection, or to all while a disk is missing.

    `paths` is updated with what each target offers.
    """
    has_disks = all(Path(disk["path"]).exists() for disk in settings["disks"])
    for target in settings["targets"]:
        known = paths.get(target["address"], [])
        if not (has_disks and connected().intersection(known)):
            paths[target["address"]] = connect(target["transport"], target["address"]) or known


def tell_systemd_ready() -> None:
    """Tell systemd that the service is ready. Later calls do nothing."""
    if place := os.environ.pop("NOTIFY_SOCKET", ""):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notices:
            notices.sendto(b"READY=1", "\0" + place[1:] if place[0] == "@" else place)


def serve(settings_file: Path, paths_file: Path) -> None:
    """Keep the targets connected and `paths_file` up to date, for ever."""
    settings, draft = json.loads(settings_file.read_text()), paths_file.with_suffix(".new")
    paths: dict[str, list[Route]] = {}
    while True:
        update(settings, paths)
        draft.write_text(json.dumps(paths))
        draft.replace(paths_file)
        tell_systemd_ready()
        time.sleep(TICK)


if __name__ == "__main__":
    serve(Path(sys.argv[1]), Path(sys.argv[2]))
