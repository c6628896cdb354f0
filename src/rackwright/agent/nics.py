"""A node's network ports as they are now: where each sits, what it is called and who uses it."""

from __future__ import annotations

import inspect
import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

from rackwright.agent import pci_scan
from rackwright.agent.facts import Facts, UnreadableError
from rackwright.agent.state.node import NodeState
from rackwright.agent.vendor import pci_accelerators

Link = dict[str, Any]
"""An interface, as `ip -json address` gives it."""


@dataclass(frozen=True)
class Function:
    address: str
    above: tuple[str, ...]
    """The root complex, then each bridge on the way down."""
    numa: str

    @property
    def card(self) -> str:
        """Return the PCI address without the function, which the ports of one card share."""
        return self.address.rpartition(".")[0]


@dataclass(frozen=True)
class Port(Function):
    model: str
    interface: str | None
    device: str | None
    mode: str
    linked: bool
    pcie_gbps: float | None
    reserved: str | None
    """Why it cannot be a rail."""
    verbs: int | None
    """The N of uverbsN, which counts in the order that the kernel found the RDMA devices."""

    @property
    def mellanox(self) -> bool:
        return self.model.startswith(pci_scan.MELLANOX)

    def __str__(self) -> str:
        words = [self.interface, self.device, self.mode, self.reserved]
        return f"{self.address} ({', '.join(word for word in words if word)})"


@dataclass(frozen=True)
class Hardware:
    ports: dict[str, Port]
    """By address, in bus order."""
    gpus: tuple[Function, ...]
    soft_devices: dict[str, str]
    """By interface."""
    uses: dict[str, str]
    """By interface, what someone else has set up on it."""


@cache
def commands() -> dict[str, list[str]]:
    """Return the probe's commands, by name, whose output `hardware` reads."""
    return {
        "pci scan": [
            "python3",
            "-IS",
            "-c",
            inspect.getsource(pci_scan),
            json.dumps(pci_accelerators()),
        ],
        "ip address": ["ip", "-json", "address"],
    }


def _addresses(link: Link) -> list[str]:
    return [one["local"] for one in link.get("addr_info", ()) if one["family"] == "inet"]


def _management(state: NodeState, links: dict[str, Link]) -> set[str]:
    """Return the interface with the node's address, those under it, and those that will be."""
    host, planned = state.address.partition("/")[0], state.management
    names = {name for name, link in links.items() if host in _addresses(link)}
    for _ in range(4):  # as deep as a bridge on a VLAN on a bond
        names |= {links[name]["link"] for name in names if links.get(name, {}).get("link")}
        names |= {name for name, link in links.items() if link.get("master") in names}
    if planned:
        macs = {mac.lower() for mac in planned.macs}
        names |= {
            n for n, link in links.items() if link.get("permaddr", link.get("address")) in macs
        }
        names |= set(planned.ports)
    return names


def _uses(state: NodeState, links: Iterable[Link]) -> dict[str, str]:
    ours, uses = {str(rail.address).partition("/")[0] for rail in state.rails}, {}
    for link in links:
        if link.get("link"):
            uses[link["link"]] = f"carries {link['ifname']}"
        if link.get("master"):
            uses[link["ifname"]] = f"is part of {link['master']}"
        if foreign := [address for address in _addresses(link) if address not in ours]:
            uses[link["ifname"]] = f"has the address {foreign[0]}"
    return uses


def hardware(state: NodeState, facts: Facts) -> Hardware:
    """Return the node's network ports and accelerators, from the scan of its PCI tree."""
    scanned = facts.json("pci scan")
    links = {link["ifname"]: link for link in facts.json("ip address") if link}
    if not links:  # every port would seem free
        raise UnreadableError("ip address: it lists no interface")
    management = _management(state, links)
    # Only some of the bridge's functions carry the mark.
    bridges = {one["address"].rpartition(".")[0] for one in scanned["ports"] if one["nvswitch"]}
    ports = {}
    for one in scanned["ports"]:
        reserved = "the management port" if management.intersection(one["interfaces"]) else None
        if one["address"].rpartition(".")[0] in bridges:
            reserved = "an NVSwitch management port"
        # An IPoIB partition is listed beside its parent, which is older.
        oldest = min(
            one["interfaces"], key=lambda n: links.get(n, {}).get("ifindex", 0), default=None
        )
        ports[one["address"]] = Port(
            address=one["address"],
            above=tuple(one["above"]),
            numa=one["numa"],
            model=one["model"],
            interface=oldest,
            device=one["device"],
            mode=one["mode"],
            linked=one["linked"],
            pcie_gbps=one["pcie_gbps"],
            reserved=reserved,
            verbs=one.get("verbs"),
        )
    gpus = tuple(Function(g["address"], tuple(g["above"]), g["numa"]) for g in scanned["gpus"])
    return Hardware(ports, gpus, scanned["soft"], _uses(state, links.values()))
