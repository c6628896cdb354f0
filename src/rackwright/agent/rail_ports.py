"""Which PCI function is each rail. Pre-flight, the rdma role and the checks all ask here."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from rackwright.agent import nics
from rackwright.agent.facts import Facts, Needs, UnreadableError
from rackwright.agent.nics import Function, Hardware, Port
from rackwright.agent.state.network import Rail
from rackwright.agent.state.node import NodeState

SAVED = "/etc/rackwright/ports.json"
ROLE_RECORD = "/var/lib/rackwright/files/rdma.json"
"""Where this exists without SAVED, the rails were set up by their names alone."""
_SAME_NUMA, _SAME_SWITCH = 1, 3


class LayoutError(UnreadableError):
    """The ports cannot be told. The message gives what was seen and the cure."""


@dataclass(frozen=True)
class Match:
    rail: Rail
    port: Port
    interface: str | None
    """The name to give its interface. None where the site's name stays."""

    @property
    def mode(self) -> str:
        """Return the link layer that the port must have, which may not be the one it has."""
        return mode_of(self.rail)

    @property
    def renames_interface(self) -> bool:
        """Return whether the port's interface exists and is to get another name."""
        return bool(self.interface) and self.port.interface not in (None, self.interface)

    @property
    def renames(self) -> bool:
        """Return whether the port's interface or its RDMA device is to get another name."""
        return self.renames_interface or self.port.device not in (None, self.rail.device)

    def record(self) -> dict[str, Any]:
        """Return its entry in SAVED, which `rdma-ports` reads at each boot."""
        return {
            "planned": _planned(self.rail),
            "pci": self.port.address,
            "interface": self.interface,
            "device": self.rail.device if self.port.device or self.port.mellanox else None,
            "address": self.rail.address,
            "vfs": self.rail.vfs,
        }


def mode_of(rail: Rail) -> str:
    """Return the link layer that a rail's port must have, as sysfs names it."""
    return "Ethernet" if rail.type == "roce" else "InfiniBand"


def needs(state: NodeState) -> Needs | None:
    """Return the facts that `match` needs, or None for a node without rails."""
    return Needs(nics.commands(), [SAVED, ROLE_RECORD]) if state.rails else None


def _planned(rail: Rail) -> str:
    return " ".join((rail.fabric, rail.device, rail.interface, rail.pci or "anywhere"))


def _closeness(port: Function, gpu: Function) -> int:
    """Return how close a port is to a GPU. Higher is closer.

    After the NUMA node come the root complex and each shared bridge.
    """
    shared = len(set(port.above) & set(gpu.above))
    return shared + 1 if shared else _SAME_NUMA if port.numa == gpu.numa else 0


def _narrowed(ports: list[Port], count: int, *tests: Callable[[Port], object]) -> list[Port]:
    """While there are too many, apply each test that leaves enough."""
    for test in tests:
        if len(ports) > count and len(passing := [p for p in ports if test(p)]) >= count:
            ports = passing
    return ports


@dataclass(frozen=True)
class _Lookups:
    """The port that each kind of clue gives for each rail, or None."""

    saved_addresses: list[str]
    saved: list[Port | None]
    by_address: list[Port | None]
    by_interface: list[Port | None]
    by_device: list[Port | None]


class _Matcher:
    def __init__(self, state: NodeState, facts: Facts, machine: Hardware) -> None:
        self.machine, self.ports = machine, list(machine.ports.values())
        self.saved = {one["planned"]: one for one in json.loads(facts.file(SAVED) or "[]")}
        self.role_record = facts.file(ROLE_RECORD) or ""
        self.by_names_before = bool(self.role_record) and not self.saved
        self.state = state
        self.taken: dict[str, Rail] = {}

    def matches(self) -> list[Match]:
        groups = {
            key: list(rails)
            for key, rails in groupby(
                sorted(self.state.rails, key=lambda rail: (rail.fabric, rail.plane, rail.rail)),
                lambda rail: (rail.fabric, rail.plane),
            )
        }
        # What is known is set aside first, so that the search cannot take it.
        chosen = {key: self._take(rails, self._known(rails)) for key, rails in groups.items()}
        for (fabric, plane), rails in groups.items():
            if not chosen[fabric, plane]:
                first = chosen[fabric, 0]
                ports = self._second_ports(rails, first) if plane else self._from_tree(rails)
                chosen[fabric, plane] = self._take(rails, ports)
        return [
            Match(rail, port, self._interface(rail, port))
            for key, rails in groups.items()
            for rail, port in zip(rails, chosen[key], strict=True)
        ]

    def _take(self, rails: Sequence[Rail], ports: list[Port]) -> list[Port]:
        for rail, port in zip(rails, ports, strict=False):
            if (other := self.taken.setdefault(port.address, rail)) is not rail:
                both = f"{port.address} as both {other.interface} and {rail.interface}"
                raise self._refusal(rails, both)
        return ports

    def _interface(self, rail: Rail, port: Port) -> str | None:
        """Return the name to give the port's interface, or None to keep the site's.

        A rail with no address can do without its name, so an interface that is in use keeps the old
        one.
        """
        if rail.address or port.interface == rail.interface:
            return rail.interface
        kept = self.saved.get(_planned(rail), {}).get("interface", "") is None
        theirs = kept or self.by_names_before or port.interface in self.machine.uses
        return None if theirs else rail.interface

    def _refusal(self, rails: Sequence[Rail], seen: str, first: str = "") -> LayoutError:
        rdma = [str(port) for port in self.ports if port.device or port.mellanox]
        key = f"{rails[0].fabric}.{'second_pci' if rails[0].plane else 'pci'}"
        return LayoutError(
            f"{seen}. The node's RDMA ports are: {', '.join(rdma) or 'none'}. "
            f"{first + ', or l' if first else 'L'}ist the ports' addresses in rail order "
            f"as {key} of this server in the spec's catalog"
        )

    def _known(self, rails: Sequence[Rail]) -> list[Port]:
        """Return the ports that an address or a name gives, or none if neither is known."""
        interfaces = {port.interface: port for port in self.ports}
        addresses = [self.saved.get(_planned(rail), {}).get("pci", "") for rail in rails]
        lookups = _Lookups(
            saved_addresses=addresses,
            saved=[self.machine.ports.get(address) for address in addresses],
            by_address=[self.machine.ports.get(rail.pci or "") for rail in rails],
            by_interface=[interfaces.get(rail.interface) for rail in rails],
            by_device=self._by_device(rails),
        )
        for ports in self._in_order_of_trust(rails[0], lookups):
            if all(ports):
                return [port for port in ports if port]
        self._refuse_missing(rails, lookups)
        return []

    def _in_order_of_trust(self, first: Rail, lookups: _Lookups) -> list[list[Port | None]]:
        if not first.pci:
            return [lookups.saved, lookups.by_interface, lookups.by_device]
        if self.saved:
            return [lookups.saved if all(lookups.saved_addresses) else lookups.by_address]
        if self.by_names_before and f"20-{first.interface}.link" not in self.role_record:
            # Its rails stay where they are, although the catalogue now has addresses.
            linked = [port if port and port.linked else None for port in lookups.by_device]
            return [lookups.by_interface, linked, lookups.by_address, lookups.by_device]
        # A model that is `like` a DGX has the DGX's addresses, whatever its own are.
        return [lookups.by_address, lookups.by_interface]

    def _refuse_missing(self, rails: Sequence[Rail], lookups: _Lookups) -> None:
        """Raise if the plan or the node says where the ports are, and some are not there."""
        pci, saved, by_device = rails[0].pci, lookups.saved_addresses, lookups.by_device
        for ports, names, binding in (
            (lookups.saved, [f"at {address}" for address in saved], pci and all(saved)),
            (lookups.by_address, [f"at {rail.pci}" for rail in rails], pci),
            (by_device, [rail.device for rail in rails], rails[0].listed and any(by_device)),
            (lookups.by_interface, [rail.interface for rail in rails], any(lookups.by_interface)),
        ):
            if binding:
                missing = ", ".join(n for n, port in zip(names, ports, strict=True) if not port)
                raise self._refusal(rails, f"no port {missing}", "Fit the missing NIC")

    def _by_device(self, rails: Sequence[Rail]) -> list[Port | None]:
        devices = {port.device: port for port in self.ports}
        if not rails[0].listed:
            # The plan's own mlx5_0, mlx5_1... are the rails only where they already carry them.
            working = self.by_names_before and not rails[0].address
            devices = {
                name: port
                for name, port in devices.items()
                if working and port.linked and port.mode == mode_of(rails[0]) and not port.reserved
            }
        elif not any(re.fullmatch(r"mlx5_\d+", name or "") for name in devices):
            # rdma-core has renamed them. The kernel had numbered them as it found them, which on
            # some EPYC servers is not in bus order.
            mellanox = [port for port in self.ports if port.mellanox]
            if all(port.verbs is not None for port in mellanox):
                mellanox.sort(key=lambda port: port.verbs or 0)
            devices |= {f"mlx5_{number}": port for number, port in enumerate(mellanox)}
        return [devices.get(rail.device) for rail in rails]

    def _free(self) -> list[Port]:
        return [
            port
            for port in self.ports
            if (port.device or port.mellanox) and not (port.reserved or port.address in self.taken)
        ]

    def _second_ports(self, rails: Sequence[Rail], first: Sequence[Port]) -> list[Port]:
        free = {port.card: port for port in reversed(self._free())}
        if lacking := [port.address for port in first if port.card not in free]:
            raise self._refusal(rails, f"no second port beside {', '.join(lacking)}")
        return [free[port.card] for port in first]

    def _nearest_gpu(self, port: Port) -> tuple[int, int]:
        """Return how close the nearest GPU is, and its number."""
        ranked = ((_closeness(port, gpu), n) for n, gpu in enumerate(self.machine.gpus))
        return max(ranked, key=lambda pair: pair[0], default=(0, 0))

    def _beside_gpus(self, ports: list[Port]) -> Iterator[Port]:
        for gpu in self.machine.gpus:
            best = max((_closeness(port, gpu) for port in ports), default=0)
            yield from (port for port in ports if _closeness(port, gpu) == best)

    def _likeliest(self, rails: Sequence[Rail]) -> list[Port]:
        """Return the free ports that are most like these rails. They may be too many or too few."""
        count, rail, ports = len(rails), rails[0], self._free()
        beside = set(self._beside_gpus(ports))
        sizes = Counter(port.card for port in self.ports)
        kinds = Counter((port.model, sizes[port.card]) for port in ports)
        management = {port.model for port in self.ports if port.reserved}
        vendors = {self.machine.ports[address].model[:4] for address in self.taken}
        firsts = list({port.card: port for port in reversed(ports)}.values())
        compute = rail.fabric == "compute"
        if any(other.plane for other in self.state.rails if other.fabric == rail.fabric):
            ports = [port for port in ports if port in firsts]
        ports = _narrowed(
            ports,
            count,
            lambda port: (port.pcie_gbps or rail.speed) >= rail.speed,
            lambda port: (self._nearest_gpu(port)[0] >= _SAME_SWITCH) == compute,
            lambda port: not compute or port in beside,
            lambda port: not compute or kinds[port.model, sizes[port.card]] >= count,
            # A card bought for RoCE leaves the factory in InfiniBand mode too.
            lambda port: port.mode == "InfiniBand" or (rail.type == "roce" and port.linked),
            lambda port: port.model not in management,
            lambda port: port.linked,
            lambda port: port.model[:4] in vendors,
        )
        if len({port.card for port in ports}) == count:  # one cable a card goes to its first port
            ports = _narrowed(ports, count, lambda port: port in firsts)
        return ports

    def _from_tree(self, rails: Sequence[Rail]) -> list[Port]:
        """Return the rails' ports by their place in the PCI tree, if that leaves no doubt."""
        count, rail, ports = len(rails), rails[0], self._likeliest(rails)
        sizes, compute = Counter(port.card for port in self.ports), rail.fabric == "compute"
        addresses = ", ".join(port.address for port in ports)
        if len(ports) < count:
            seen = f"only {len(ports)} free RDMA ports for {count} {rail.fabric} rails"
            raise self._refusal(rails, seen, "Fit the missing NIC")
        if len(ports) > count:
            raise self._refusal(rails, f"{len(ports)} ports that could be its {count}: {addresses}")
        # Where a NIC has dropped off the bus, some other port would make up the number.
        places = {min(self._nearest_gpu(port)[0], _SAME_SWITCH) for port in ports if compute}
        if len(places) > 1 or len({(p.model, p.mode, sizes[p.card]) for p in ports}) > 1:
            seen = f"ports that differ in model, mode or place: {addresses}"
            raise self._refusal(rails, seen, "Fit the missing NIC")
        return sorted(ports, key=lambda p: (self._nearest_gpu(p)[1] if compute else 0, p.address))


def match(state: NodeState, facts: Facts, machine: Hardware) -> list[Match]:
    """Return the port of each of a node's rails. Raise `LayoutError` rather than guess."""
    return _Matcher(state, facts, machine).matches()
