"""Each rail has a port on the node, in the fabric's mode and under the plan's names."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from rackwright.agent import nics, rail_ports
from rackwright.agent.check import Comparison, check
from rackwright.agent.facts import Facts, Needs
from rackwright.agent.rail_ports import LayoutError, Match
from rackwright.agent.state.node import NodeState

_LOCKDOWN = "/sys/kernel/security/lockdown"
_ETHERNET_ONLY = ("15b3:1015", "15b3:101d", "15b3:101f")  # ConnectX-4 Lx, 6 Dx and 6 Lx
_BLUEFIELD = ("15b3:a2d2", "15b3:a2d6", "15b3:a2dc")  # the host's link may end at its Arm cores


def _layout_needs(state: NodeState) -> Needs | None:
    needs = rail_ports.needs(state)
    return needs and replace(needs, files=[*needs.files, _LOCKDOWN])


def _obstacle(match: Match, machine: nics.Hardware, facts: Facts) -> str | None:
    port, fabric = match.port, match.rail.fabric
    elsewhere = f"List another port in {fabric}.pci of this server in the spec's catalog"
    if port.reserved:
        return f"{port.reserved}. {elsewhere}"
    if port.mode != match.mode:
        if not port.mellanox or port.model in _ETHERNET_ONLY:
            return f"a NIC ({port.model}) that has no {match.mode} mode. {elsewhere}"
        if port.linked and port.model not in _BLUEFIELD:  # so its cable goes to another network
            return f"a port whose cable has a link in {port.mode} mode. {elsewhere}, or recable it"
        if "[none]" not in (facts.file(_LOCKDOWN) or "[none]"):
            return (
                f"a port in {port.mode} mode, and a locked-down kernel that keeps mstconfig from "
                f"it. Set the port to {match.mode} in the UEFI setup, or turn Secure Boot off"
            )
    changes = match.renames_interface or port.mode != match.mode
    for name in (port.interface, match.interface) if changes else ():
        if name in machine.uses:
            key = "interfaces" if match.rail.type == "roce" else "ipoib"
            keep = f", or keep its name by listing it in {fabric}.{key} in the spec's catalog"
            return f"that {name} {machine.uses[name]}. Take that off it" + (
                keep if name == port.interface and port.mode == match.mode else ""
            )
    return None


@check("rdma-layout", _layout_needs, "preflight")
def layout(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """Each rail can be told on the PCI bus, and nothing else is using its port."""
    machine = nics.hardware(state, facts)
    try:
        matches = rail_ports.match(state, facts, machine)
    except LayoutError as error:
        yield "RDMA ports", "one for each rail", str(error)
        return
    for match in matches:
        subject = f"{match.rail.interface} at {match.port.address}"
        yield subject, "a free port", _obstacle(match, machine, facts) or "a free port"


@check("rdma-mode", rail_ports.needs, "rdma")
def mode(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """Each rail's port is in the fabric's mode, InfiniBand or Ethernet."""
    for match in rail_ports.match(state, facts, nics.hardware(state, facts)):
        yield f"{match.rail.device} at {match.port.address}", match.mode, match.port.mode


@check("rdma-names", rail_ports.needs, "rdma")
def names(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """Each rail's RDMA device and interface have their planned names.

    mlx5_N counts in the order that the driver found the ports, which a new card shifts.
    """
    machine = nics.hardware(state, facts)
    for match in rail_ports.match(state, facts, machine):
        rail, port = match.rail, match.port
        device = port.device or machine.soft_devices.get(port.interface or "")
        yield f"RDMA device at {port.address}", rail.device, device
        if rail.address or match.renames_interface:
            yield f"interface at {port.address}", rail.interface, port.interface
