#!/usr/bin/python3 -IS
"""Written by Rackwright. Names each rail's port by its PCI address, then makes its VFs."""

from __future__ import annotations

import json
import subprocess
import sys
import time
from itertools import count
from pathlib import Path
from typing import Any

SAVED, SYSFS = Path("/etc/rackwright/ports.json"), Path("/sys")
PATIENCE = 30
"""Seconds to wait for a driver, which at boot takes a few for each card."""


class PortError(Exception):
    pass


def run(*words: str) -> str:
    """Run a command and return its output, or raise PortError."""
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    if done.returncode:
        raise PortError(f"{' '.join(words)}: {done.stderr.strip()}")
    return done.stdout


def sysfs_names(port: dict[str, Any], *patterns: str) -> list[str]:
    """Return the names that match these patterns in the sysfs folder of the port's PCI device."""
    folder = SYSFS / "bus/pci/devices" / port["pci"]
    return [path.name for pattern in patterns for path in folder.glob(pattern)]


def interfaces(port: dict[str, Any]) -> list[str]:
    """Return the present names of the port's network interfaces."""
    return sysfs_names(port, "net/*", "virtio*/net/*")


def lacks(port: dict[str, Any]) -> str | None:
    """Return what the driver has not yet made for the port, or None if nothing is missing."""
    if port["device"] and not sysfs_names(port, "infiniband/*"):
        return "RDMA device"
    return "interface" if port["address"] and not interfaces(port) else None


def require_idle(link: dict[str, Any], links: list[dict[str, Any]], ours: set[str]) -> None:
    """Raise PortError if an interface has a foreign address, a master or an upper link."""
    addresses = {one["local"] for one in link.get("addr_info", ()) if one["family"] == "inet"}
    uppers = [other["ifname"] for other in links if other.get("link") == link["ifname"]]
    if users := [*(addresses - ours), *uppers, *filter(None, [link.get("master")])]:
        raise PortError(f"{link['ifname']} is in use ({users[0]}), so it is not renamed.")


def rename(link: dict[str, Any], name: str) -> None:
    """Rename an interface, which takes it down for a moment."""
    run("ip", "link", "set", "dev", link["ifname"], "down")
    run("ip", "link", "set", "dev", link["ifname"], "name", name)
    if "UP" in link["flags"]:
        run("ip", "link", "set", "dev", name, "up")
    sys.stdout.write(f"The interface {link['ifname']} is now {name}.\n")


def name_interface(port: dict[str, Any], ours: set[str]) -> None:
    """Give the port's interface its planned name, and move aside any other that has the name."""
    name, current_names = port["interface"], interfaces(port)
    if not name or not current_names or name in current_names:
        return
    links = [link for link in json.loads(run("ip", "-json", "address")) if link]
    # An IPoIB partition is listed beside its parent, which is older.
    mine = [link for link in links if link["ifname"] in current_names][:1]
    holders = [link for link in links if link["ifname"] == name]
    if not mine:
        raise PortError(f"Something else is renaming the interface at {port['pci']}.")
    for link in mine + holders:
        require_idle(link, links, ours)
    for link in links:
        if name in link.get("altnames", ()):  # systemd keeps the names that it did not choose
            run("ip", "link", "property", "del", "dev", link["ifname"], "altname", name)
    for link in holders:  # names are often each other's
        rename(link, f"was{link['ifindex']}")
    rename(mine[0], name)


def name_device(port: dict[str, Any]) -> None:
    """Give the port's RDMA device its planned name, and move aside any other that has the name."""
    name, current_names, devices = (
        port["device"],
        sysfs_names(port, "infiniband/*"),
        SYSFS / "class/infiniband",
    )
    if not name or not current_names or name in current_names:
        return
    moves = [(current_names[0], name)]
    if (devices / name).exists():
        # UCX and NVSHMEM know these NICs by the prefix, so it is kept.
        spare = next(f"mlx5_{n}" for n in count(100) if not (devices / f"mlx5_{n}").exists())
        moves.insert(0, (name, spare))
    for old, new in moves:
        run("rdma", "dev", "set", old, "name", new)
        sys.stdout.write(f"The RDMA device {old} is now {new}.\n")


def make_functions(port: dict[str, Any]) -> None:
    """Give the port its planned number of virtual functions."""
    number = SYSFS / "bus/pci/devices" / port["pci"] / "sriov_numvfs"
    if port["vfs"] and int(number.read_text()) != port["vfs"]:
        number.write_text("0")
        number.write_text(str(port["vfs"]))


def main() -> int:
    """Name every port and make its VFs, and return 1 if any of them has failed.

    One port's failure does not keep the others from their names.
    """
    ports, deadline = json.loads(SAVED.read_text()), time.monotonic() + PATIENCE
    while any(map(lacks, ports)) and time.monotonic() < deadline:
        time.sleep(0.2)
    ours = {port["address"].partition("/")[0] for port in ports if port["address"]}
    failures = [f"There is no {what} at {p['pci']}." for p in ports if (what := lacks(p))]
    # A new VF takes the first free mlx5_N, so they come last.
    for step in (name_device, lambda port: name_interface(port, ours), make_functions):
        for port in ports:
            try:
                step(port)
            except (PortError, OSError) as error:
                failures.append(str(error))
    sys.stderr.writelines(f"{failure}\n" for failure in failures)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
