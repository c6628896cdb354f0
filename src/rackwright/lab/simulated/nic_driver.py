#!/usr/bin/python3 -IS
"""SIMULATED NIC driver: the ports' names, and their files in sysfs.

Each port is a real veth. The files follow its name, carrier and addresses, and are written only
when those change, so a fault written into one stays.
"""

import fcntl
import hashlib
import json
import select
import socket
import subprocess
import sys
from ipaddress import IPv6Address
from pathlib import Path
from typing import Any

BOARD, FABRIC = Path("/dev/simulated/board"), Path("/dev/simulated/fabric")
PCI, CLASS = Path("/sys/bus/pci/devices"), Path("/sys/class/infiniband")
STATE = Path("/run/simulated-nics.json")
IPOIB = Path("/sys/module/ib_ipoib")
NDD = Path("/usr/sbin/rdma-ndd")
RULE = "udev/rules.d/60-rdma-persistent-naming.rules"
NICS = json.loads((BOARD / "nics.json").read_text())
GENERATIONS = {10: "SDR", 25: "SDR", 40: "QDR", 100: "EDR", 200: "HDR", 400: "NDR", 800: "XDR"}
LINKS_AND_ADDRESSES = 0x11

Port = dict[str, Any]


def ip(*words: str) -> str:
    """Run the real `ip`, and return its output."""
    return subprocess.run(["/bin/ip", *words], check=True, stdout=subprocess.PIPE, text=True).stdout


def unbound(port: Port) -> str:
    """Return the name that a port's veth has until a driver claims it."""
    return "pci" + str(port["address"]).replace(":", "").replace(".", "")


def udev_name(port: Port) -> str:
    """Return the name from the first .link file for the port's PCI path, or else systemd's."""
    for path in sorted(Path("/etc/systemd/network").glob("*.link")):
        keys = dict(line.split("=", 1) for line in path.read_text().splitlines() if "=" in line)
        if keys.get("Path") == f"pci-{port['address']}" and "Name" in keys:
            return keys["Name"]
    return str(port["ethernet_name" if port["mode"] == "ethernet" else "ipoib_name"])


def probe(state: dict[str, Any]) -> None:
    """Fill `state` with each port's interface index and RDMA device name, as at boot.

    rdma-core's udev rule names a device after its PCI address, unless a site hides the rule.
    """
    installed = NICS["udev_renames"] or Path("/lib", RULE).exists()
    renames = installed and not Path("/etc", RULE).exists()
    for port in NICS["ports"]:
        _, bus, slot = port["address"].split(":")
        several = sum(other["address"][:-1] == port["address"][:-1] for other in NICS["ports"]) > 1
        path = f"p{int(bus, 16)}s{int(slot[:2], 16)}" + f"f{slot[-1]}" * several
        by_path = ("ib" if port["mode"] == "infiniband" else "roce") + path
        state[port["address"]] = {
            "index": socket.if_nametoindex(unbound(port)),
            "device": port["rdma_name"] and (by_path if renames else port["rdma_name"]),
            "written": {},
        }
    if any("ib_ipoib" in f.read_text().split() for f in Path("/etc/modules-load.d").glob("*.conf")):
        IPOIB.mkdir()


def follow(state: dict[str, Any]) -> None:
    """Name each port that a driver has claimed, and update its files in sysfs."""

    def bound(port: Port) -> bool:
        return bool(port["mode"] == "ethernet" or IPOIB.exists())

    for port in filter(bound, NICS["ports"]):
        if socket.if_indextoname(state[port["address"]]["index"]) == unbound(port):
            ip("link", "set", unbound(port), "name", udev_name(port))
    links = {link["ifindex"]: link for link in json.loads(ip("-json", "address"))}
    speeds = json.loads((BOARD / "links.json").read_text())
    for port in NICS["ports"]:
        port_state, function = state[port["address"]], PCI / port["address"]
        link = links[port_state["index"]]
        if bound(port):
            only_link(function / "net", link["ifname"], f"/sys/class/net/{link['ifname']}")
        if port_state["device"]:
            folder = function / "infiniband" / port_state["device"]
            for name, text in attributes(port, link, speeds.get(port["address"])).items():
                if port_state["written"].get(name) != text:
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    (folder / name).write_text(f"{text}\n")
                    port_state["written"][name] = text
            if not (folder / "device").is_symlink():
                (folder / "device").symlink_to(f"../../../{port['address']}")
            if not (CLASS / port_state["device"]).is_symlink():
                # Relative, as the kernel's are, for a pod that has this /sys at another path.
                (CLASS / port_state["device"]).symlink_to(
                    f"../../{folder.resolve().relative_to('/sys')}"
                )
    announce(state)


def only_link(folder: Path, name: str, target: str) -> None:
    """Leave a folder with one entry, a symbolic link of this name."""
    folder.mkdir(exist_ok=True)
    for other in folder.iterdir():
        if other.name != name:
            other.unlink()
    if not (folder / name).is_symlink():
        (folder / name).symlink_to(target)


def attributes(port: Port, link: dict[str, Any], speed: int | None) -> dict[str, str]:
    """Return the sysfs files of a port's RDMA device, by their relative paths."""
    ethernet = port["mode"] == "ethernet"
    up = "LOWER_UP" in link["flags"] if ethernet else speed is not None
    rate = speed if up and speed else 10
    digest = hashlib.sha256(f"{NICS['machine']}/{port['address']}".encode()).hexdigest()
    guid = ":".join(["a088", *(digest[n : n + 4] for n in (0, 4, 8))])
    files = {
        "node_type": "1: CA",
        "hca_type": f"MT{int(port['id'][-4:], 16)}",
        "hw_rev": "0x0",
        "fw_ver": port["firmware"] or "0.0.0",
        "node_guid": guid,
        "sys_image_guid": guid,
    }
    of_port = {
        "state": "4: ACTIVE" if up else "1: DOWN",
        "phys_state": "5: LinkUp" if up else "3: Disabled" if ethernet else "2: Polling",
        "rate": f"{rate} Gb/sec (4X {GENERATIONS.get(rate, 'HDR')})",
        "link_layer": "Ethernet" if ethernet else "InfiniBand",
        "cap_mask": "0x00010000" if ethernet else "0xa751e848",
        "lid": hex(int(digest[:3], 16) + 2 if up and not ethernet else 0),
        "lid_mask_count": "0",
        "sm_lid": hex(up and not ethernet),
        "sm_sl": "0",
        "pkeys/0": "0xffff",
        "gids/0": f"fe80:0000:0000:0000:{guid}",
    }
    if ethernet:
        addresses = [a["local"] for a in link.get("addr_info", ()) if a["family"] == "inet"]
        gid = IPv6Address(int(IPv6Address(f"::ffff:{addresses[0]}")) if addresses else 0).exploded
        for index, kind in ((2, "IB/RoCE v1"), (3, "RoCE v2")):
            of_port |= {f"gids/{index}": gid, f"gid_attrs/types/{index}": kind}
    return files | {f"ports/1/{name}": text for name, text in of_port.items()}


def announce(state: dict[str, Any]) -> None:
    """Publish the node descriptions, which rdma-ndd sets to the host's and the device's names."""
    host = socket.gethostname().partition(".")[0]
    described = {
        address: f"{host} {port_state['device']}"
        if NDD.exists()
        else "MT4129 ConnectX7   Mellanox Technologies"
        for address, port_state in state.items()
    }
    draft = FABRIC / f".{NICS['machine']}"
    draft.write_text(json.dumps(described))
    draft.rename(FABRIC / f"{NICS['machine']}.json")


def rename(state: dict[str, Any], old: str, new: str) -> None:
    """Rename an RDMA device, or exit with the error that `rdma` would print."""
    by_name = {port_state["device"]: address for address, port_state in state.items()}
    if old not in by_name or new in by_name:
        sys.exit("error: File exists" if old in by_name else "Wrong device name")
    folder = PCI / by_name[old] / "infiniband"
    (folder / old).rename(folder / new)
    (CLASS / old).unlink()
    state[by_name[old]]["device"] = new


def update(event: str, *words: str) -> None:
    """Handle an event under the state file's lock, and then bring sysfs up to date."""
    with STATE.open("a+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.seek(0)
        state = json.loads(file.read() or "{}")
        if event == "boot":
            probe(state)
        elif event == "ipoib":
            IPOIB.mkdir(exist_ok=True)
        elif event == "rename":
            rename(state, *words)
        follow(state)
        file.truncate(0)
        json.dump(state, file)


def watch() -> None:
    """Update sysfs whenever a link, an address, a cable or the host's name changes."""
    events = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE)
    events.bind((0, LINKS_AND_ADDRESSES))
    seen = None
    while True:
        changed = False
        while select.select([events], [], [], 0.02 if changed else 0.5)[0]:
            changed = bool(events.recv(65536))
        now = (BOARD / "links.json").stat().st_mtime_ns, socket.gethostname(), NDD.exists()
        if changed or seen != now:
            update("follow")
            seen = now


if __name__ == "__main__":
    if sys.argv[1] == "watch":
        watch()
    else:
        update(*sys.argv[1:])
