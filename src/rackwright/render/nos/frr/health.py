"""A Linux switch's PFC and ECN from dcb and tc, and its fans and supplies from lm-sensors."""

import json
import re
from collections.abc import Iterator

from rackwright.agent.unknown import Unknown
from rackwright.plan.network.switch_state import Interface
from rackwright.render.nos.ethtool import EthtoolInspector
from rackwright.render.nos.frr.root import AS_ROOT
from rackwright.render.nos.health import OK, Ecn, Units

_ROCE_BAND = "1:2"


class FrrInspector(EthtoolInspector):
    as_root = AS_ROOT

    def commands(self) -> dict[str, str]:
        commands = {"sensors": "sensors"}
        for name in (port.name for port in self.switch.interfaces if self.switch.qos):
            commands[f"dcb {name}"] = f"dcb --json pfc show dev {name}"
            commands[f"tc {name}"] = f"tc -json qdisc show dev {name}"
            commands[f"asic {name}"] = f"cat /sys/class/net/{name}/phys_switch_id"
        return commands

    def pfc(self, port: Interface) -> list[int]:
        flags = json.loads(self.answers[f"dcb {port.name}"])["prio_pfc"]
        return [priority for priority, is_on in enumerate(flags) if is_on]

    def ecn(self, port: Interface, priority: int) -> Ecn | None:
        has_asic, _ = self.answers.outcome(f"asic {port.name}")
        return marking(self.answers[f"tc {port.name}"], has_asic=has_asic)

    def fans(self) -> Units:
        return fans(self.answers["sensors"])

    def supplies(self) -> Units:
        return supplies(self.answers["sensors"])


def marking(output: str, *, has_asic: bool) -> Ecn | None:
    """Return a port's ECN thresholds from tc's output, or None if it does not mark.

    A qdisc that the ASIC has not taken over marks none of the packets that it forwards.
    """
    for qdisc in json.loads(output):
        is_ours = qdisc["kind"] == "red" and qdisc.get("parent") == _ROCE_BAND
        if is_ours and qdisc["options"].get("ecn") and (qdisc.get("offloaded") or not has_asic):
            return Ecn(qdisc["options"]["min"], qdisc["options"]["max"])
    return None


def _chips(output: str) -> Iterator[tuple[str, dict[str, str]]]:
    for name, body in re.findall(r"^(\S+)\nAdapter: .*\n((?:.+\n?)*)", output, re.MULTILINE):
        # A sensor's limits and its alarm may run on to a second line.
        yield name, dict(re.findall(r"^(\S[^:\n]*): +(.*(?:\n .*)*)", body, re.MULTILINE))


def _is_fan(name: str, text: str) -> bool:
    return " RPM" in text or bool(re.search(r"fan ?\d", name, re.IGNORECASE))


def _state(text: str, unit: str, idle: str) -> str | Unknown:
    if flag := re.search(r"ALARM|FAULT", text):
        return flag[0].lower()
    value = re.match(rf"\+?([\d.]+) {unit}", text)
    return Unknown(text) if not value else OK if float(value[1]) else idle


def fans(output: str) -> Units:
    """Return each fan's state from the output of lm-sensors.

    A supply's chip may list fans that the supply lacks, so only its first counts.
    """
    states: Units = {}
    for chip, sensors in _chips(output):
        listed = [(name, text) for name, text in sensors.items() if _is_fan(name, text)]
        for name, text in listed[:1] if _input_of(sensors) else listed:
            states[f"{chip} {name}"] = _state(text, "RPM", "stopped")
    return states


def _input_of(sensors: dict[str, str]) -> str | None:
    """Return the input voltage of a PMBus chip that has a fan. A voltage regulator has no fan."""
    has_fan = any(_is_fan(name, text) for name, text in sensors.items())
    names = (name for name in sensors if re.search(r"^vin$|Rail \(in\)$", name))
    return next((sensors[name] for name in names if has_fan), None)


def supplies(output: str) -> Units:
    """Return each power supply's state, judged by its input voltage in lm-sensors' output."""
    inputs = {chip: _input_of(sensors) for chip, sensors in _chips(output)}
    return {chip: _state(text, "V", "no input") for chip, text in inputs.items() if text}
