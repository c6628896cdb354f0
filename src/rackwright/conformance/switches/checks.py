"""The checks of a switch. Each yields comparisons, as a node's does."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from rackwright.agent.check import LIKE_PEERS, MALFORMED, Comparison
from rackwright.agent.unknown import Unknown
from rackwright.core.errors import StepFailedError
from rackwright.plan.network.switch_state import PEER_VLAN, Interface, SwitchState
from rackwright.render.nos import Shell, system_for
from rackwright.render.nos.health import DARK, OK, Ecn, Reading, Units

T = TypeVar("T")


class Probe:
    """One switch, read as far as its checks ask."""

    def __init__(self, switch: SwitchState, shell: Shell, elsewhere: frozenset[str]) -> None:
        """A dead link to a device in `elsewhere` is not this switch's to report."""
        self.switch, self.shell, self.elsewhere = switch, shell, elsewhere
        self.system = system_for(switch.nos)
        self.inspector = self.system.inspector(switch, shell)

    @cached_property
    def is_up(self) -> dict[str, bool]:
        """Whether each of the switch's links is up, by name."""
        return {link.name: link.up for link in self.system.links(self.shell)}

    @cached_property
    def live(self) -> list[Interface]:
        """The planned ports whose links are up."""
        return [port for port in self.switch.interfaces if self.is_up.get(port.name)]

    def is_due(self, port: Interface) -> bool:
        """Return whether a port must be up. Those for border routers are planned, used or not."""
        is_optional = port.role == "border" or port.far.device in self.elsewhere
        return self.is_up.get(port.name, True) or not is_optional


@dataclass(frozen=True)
class SwitchCheck:
    name: str
    compare: Callable[[Probe], Iterator[Comparison]]
    lossless: bool = False
    """It applies only to a switch that carries RoCE."""


def _ask(question: Callable[..., T], *arguments: object) -> T | Unknown:
    """Return the question's answer, or Unknown if it fails, so that one port hides no other."""
    try:
        return question(*arguments)
    except StepFailedError as error:
        return Unknown(str(error))
    except MALFORMED as error:
        return Unknown(f"output in an unknown form ({error!r})")


def _version(probe: Probe) -> Iterator[Comparison]:
    """The release that `nos_version` names, or else the one that most of the fabric runs."""
    running, wanted = probe.system.version(probe.shell), probe.switch.nos_version
    is_named = wanted and re.search(rf"(?<!\d)(?<!\d\.){re.escape(wanted)}(?!\d)", running)
    yield "release", wanted or LIKE_PEERS, wanted if is_named else running


def _sessions(probe: Probe) -> Iterator[Comparison]:
    """Every planned BGP session is established."""
    switch, sessions = probe.switch, probe.system.sessions(probe.shell)
    established = {
        session.peer: session.established for session in sessions if session.vrf == "default"
    }
    ports = filter(probe.is_due, switch.with_role("fabric", "border"))
    peers = {f"{port.name} to {port.far.device}": port.far_ip or port.name for port in ports}
    if switch.pair:
        unnumbered = f"peerlink.{PEER_VLAN}"
        peers["its pair"] = unnumbered if unnumbered in established else switch.pair.peer_address
    for subject, peer in peers.items():
        state = {True: "established", False: "down", None: "not configured"}[established.get(peer)]
        yield subject, "established", state


def _links(probe: Probe) -> Iterator[Comparison]:
    """Every planned link is up, at its planned speed."""
    for port in filter(probe.is_due, probe.switch.interfaces):
        state: str | Unknown = "no link" if port.name in probe.is_up else "no such port"
        if probe.is_up.get(port.name):
            speed = _ask(probe.inspector.speed, port)
            state = speed if isinstance(speed, Unknown) else f"{speed:g}G"
        yield f"{port.name} to {port.far.device}", f"{port.speed}G", state


def _fec(probe: Probe) -> Iterator[Comparison]:
    """Links of 100G and more use Reed-Solomon error correction."""
    for port in (port for port in probe.live if port.fec):
        yield port.name, port.fec, _ask(probe.inspector.fec, port)


def _pfc(probe: Probe) -> Iterator[Comparison]:
    """Each port pauses RoCE's priority, and no other."""
    assert probe.switch.qos
    for port in probe.live:
        priorities = _ask(probe.inspector.pfc, port)
        shown = (
            priorities
            if isinstance(priorities, Unknown)
            else ", ".join(map(str, priorities)) or None
        )
        yield f"{port.name} PFC priorities", str(probe.switch.qos.priority), shown


def _ecn(probe: Probe) -> Iterator[Comparison]:
    """RoCE's queue marks between the planned depths, give or take the ASIC's rounding."""
    qos = probe.switch.qos
    assert qos
    wanted = Ecn(qos.ecn_min_kb * 1000, qos.ecn_max_kb * 1000)

    def shown(ecn: Ecn) -> str:
        is_near = all(abs(a - b) <= max(b / 10, 8192) for a, b in zip(ecn, wanted, strict=True))
        low, high = wanted if is_near else ecn
        return f"marking from {low / 1000:.0f} to {high / 1000:.0f} kB"

    for port in probe.live:
        marking = _ask(probe.inspector.ecn, port, qos.priority)
        yield port.name, shown(wanted), shown(marking) if isinstance(marking, Ecn) else marking


def _optics(probe: Probe) -> Iterator[Comparison]:
    """Each module's light, temperature and voltage are within its own warning limits."""
    for port in probe.live:
        readings = _ask(probe.inspector.optics, port)
        if isinstance(readings, Unknown):
            yield port.name, "a module", readings
        else:
            yield from _within_limits(port.name, readings)


def _within_limits(port: str, readings: list[Reading]) -> Iterator[Comparison]:
    lit = [reading for reading in readings if reading.unit == "dBm" and reading.value > DARK]
    # Copper has no light, and zeroes where its other sensors would be.
    for name, value, unit, limits in [r for r in readings if r.unit != "dBm" and lit] + lit:
        reading = f"{value:.2f} {unit}"
        if limits is None:
            yield f"{port} {name}", "limits", Unknown(f"{reading}, and no limits to judge it by")
        else:
            wanted = f"{limits[0]:.2f} to {limits[1]:.2f} {unit}"
            yield f"{port} {name}", wanted, wanted if limits[0] <= value <= limits[1] else reading


def _units(noun: str, units: Units) -> Iterator[Comparison]:
    """Compare each fan or supply, and their number, since a pulled one may just be unlisted."""
    yield f"number of {noun}", LIKE_PEERS, len(units) or Unknown(f"no {noun} are reported")
    yield from ((name, OK, state) for name, state in units.items())


def _fans(probe: Probe) -> Iterator[Comparison]:
    """Every fan turns, and there are as many as in the fabric's other switches of that model."""
    yield from _units("fans", probe.inspector.fans())


def _supplies(probe: Probe) -> Iterator[Comparison]:
    """Every supply has power, and there are as many as in the other switches of that model."""
    yield from _units("supplies", probe.inspector.supplies())


CHECKS = (
    SwitchCheck("switch-version", _version),
    SwitchCheck("switch-sessions", _sessions),
    SwitchCheck("switch-links", _links),
    SwitchCheck("switch-fec", _fec),
    SwitchCheck("switch-pfc", _pfc, lossless=True),
    SwitchCheck("switch-ecn", _ecn, lossless=True),
    SwitchCheck("switch-optics", _optics),
    SwitchCheck("switch-fans", _fans),
    SwitchCheck("switch-supplies", _supplies),
)


def checks_for(switch: SwitchState) -> list[SwitchCheck]:
    """Return the checks that apply to a switch. Those of PFC and ECN need RoCE."""
    return [check for check in CHECKS if switch.qos or not check.lossless]


def compare(probe: Probe) -> dict[str, list[Comparison]]:
    """Run every check. What could not be read or understood is unknown, and so never passes."""
    checks = checks_for(probe.switch)
    try:
        probe.shell("", "exit\n")
    except StepFailedError as error:
        parts = str(error).removeprefix(f"{probe.switch.name} at ").partition(": ")
        unreachable = Unknown(f"unreachable: {parts[2] or parts[0]}")
        return {check.name: [("probe", "an answer", unreachable)] for check in checks}
    answers: dict[str, list[Comparison] | Unknown]
    answers = {check.name: _ask(list, check.compare(probe)) for check in checks}
    return {
        name: [("probe", "an answer", answer)] if isinstance(answer, Unknown) else answer
        for name, answer in answers.items()
    }
