"""A sysfs tree for a described server, and what the probe reads from it."""

import json
import os
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from rackwright.agent import pci_scan
from rackwright.agent.facts import Facts
from rackwright.agent.vendor import pci_accelerators
from rackwright.lab.hardware.description import description

LAYERS = {"infiniband": "InfiniBand", "ethernet": "Ethernet"}


def interface_of(port):
    return port.ipoib_name if port.mode == "infiniband" else port.ethernet_name


def _write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{text}\n")


def _function(root, function, kind):
    top = [*function.bridges, function.address][0]
    folder = root.joinpath("devices", f"pci{top[:7]}", *function.bridges, function.address)
    vendor, device = function.id.split(":")
    ids = {"class": f"0x{kind}00", "vendor": f"0x{vendor}", "device": f"0x{device}"}
    _write(folder, ids | {"numa_node": function.numa, "max_link_width": function.width})
    (root / "bus/pci/devices" / function.address).symlink_to(folder)
    return folder


def build(root, machine):
    """As it boots from the factory. No port has a link, so none can be told by its cable."""
    for folder in ("bus/pci/devices", "class/infiniband"):
        (root / folder).mkdir(parents=True)
    for gpu in machine.gpus:
        _function(root, gpu, "0380" if gpu.id.startswith("1002") else "0302")
    for switch in machine.nvswitches:
        _function(root, switch, "0680")
    for port in machine.ports:
        folder = _function(root, port, "0207" if port.mode == "infiniband" else "0200")
        (folder / "net" / interface_of(port)).mkdir(parents=True)
        fields = (k.encode() + bytes([len(v)]) + v.encode() for k, v in port.vpd.items())
        (folder / "vpd").write_bytes(b"\x82\x00\x00\x90" + b"".join(fields) + b"\x78")
        if name := port.rdma_name:
            if machine.renames_rdma_devices:  # rdma-core's rule names it after its slot
                slot = interface_of(port)[2:].partition("np")[0]
                name = ("ib" if port.mode == "infiniband" else "roce") + slot
            device = folder / "infiniband" / name
            _write(device / "ports/1", {"link_layer": LAYERS[port.mode], "state": "1: DOWN"})
            os.symlink(device, root / "class/infiniband" / name)
    return root


def scanned(machine):
    with TemporaryDirectory() as folder:
        return pci_scan.scan(build(Path(folder), machine), pci_accelerators())


@cache
def factory_scan(name):
    return json.dumps(scanned(description(name)))


def links_of(machine, address):
    """`ip -json address`, with the node's address on its first management port."""
    links = [
        {"ifindex": index, "ifname": interface_of(port), "flags": [], "addr_info": []}
        for index, port in enumerate(machine.ports, 2)
    ]
    first = links[machine.ports.index(machine.ports_for("management")[0])]
    first["addr_info"].append({"family": "inet", "local": address.partition("/")[0]})
    return links


def facts_of(scan, links, files=None):
    outputs = {"pci scan": scan, "ip address": links}
    commands = {name: {"status": 0, "out": json.dumps(out)} for name, out in outputs.items()}
    return Facts({"commands": commands, "files": files or {}})
