"""An EOS switch's health, from its `show` commands."""

import re
from functools import cached_property
from typing import Any

from rackwright.core.errors import StepFailedError
from rackwright.plan.network.switch_state import Interface, SwitchState
from rackwright.render.nos import Shell
from rackwright.render.nos.eos.settings import without_banners
from rackwright.render.nos.health import Ecn, Inspector, Reading, Units, may_lack_module, unit_state
from rackwright.render.nos.status import json_in

_FECS = {"reedSolomon": "rs", "reedSolomon544": "rs", "fireCode": "fc", "disabled": "none"}
_SENSORS = {
    "temperature": "temperature",
    "voltage": "voltage",
    "txPower": "transmit power",
    "rxPower": "receive power",
}
_BAD = ("failed", "powerLoss", "notInserted")
_BYTES = {"bytes": 1, "kbytes": 1000, "mbytes": 1000**2}
_PRIORITIES = r"[0-7]+(?:[, ][0-7])*(?![.\d])"


class EosInspector(Inspector):
    def __init__(self, switch: SwitchState, shell: Shell) -> None:
        super().__init__(switch, shell)
        self._outputs: dict[str, str | StepFailedError] = {}
        self._parsed: dict[str, Any] = {}

    def _text(self, command: str) -> str:
        if command not in self._outputs:
            try:
                self._outputs[command] = self.shell("", f"enable\nterminal length 0\n{command}\n")
            except StepFailedError as error:
                self._outputs[command] = error
        if isinstance(output := self._outputs[command], StepFailedError):
            raise output
        if refusal := re.search(r"^% .*", without_banners(output), re.MULTILINE):
            raise StepFailedError(f"{command} failed: {refusal[0]}")
        return output

    def _json(self, command: str) -> Any:
        if command not in self._parsed:
            self._parsed[command] = json_in(self._text(f"{command} | json"))
        return self._parsed[command]

    @cached_property
    def _sections(self) -> dict[str, str]:
        running = without_banners(self._text("show running-config"))
        return dict(re.findall(r"^(\S.*)\n((?: .*\n)*)", running, re.MULTILINE))

    def speed(self, port: Interface) -> float:
        status = self._json("show interfaces status")["interfaceStatuses"][port.name]
        return int(status["bandwidth"]) / 1e9

    def fec(self, port: Interface) -> str:
        statuses = self._json("show interfaces error-correction")["interfaceErrCorrStatuses"]
        return _FECS[statuses[port.name]["errCorrEncodingStatus"]]

    def pfc(self, port: Interface) -> list[int]:
        return paused(self._text("show priority-flow-control status"), port.name)

    def ecn(self, port: Interface, priority: int) -> Ecn | None:
        """Read the running configuration of the port's own queue, or else of its profile's."""
        interface = self._sections[f"interface {port.name}"]
        profiles = re.findall(r"service-profile (\S+)", interface)
        for section in (interface, *(self._sections.get(f"qos profile {p}", "") for p in profiles)):
            queue = rf"tx-queue {priority}\n(?: {{6}}.*\n)*? +random-detect ecn (.*)"
            if match := re.search(queue, section):
                sizes = re.findall(r"imum-threshold (\d+) (\w+)", match[1])
                return Ecn(*(int(number) * _BYTES[unit] for number, unit in sizes))
        return None

    def optics(self, port: Interface) -> list[Reading]:
        modules = self._json("show interfaces transceiver dom thresholds")["interfaces"]
        module = modules.get(port.name, {}) if may_lack_module(port) else modules[port.name]
        return [
            Reading(
                _SENSORS[key] + ("" if lane == "-" else f" of lane {lane}"),
                float(value),
                sensor["unit"],
                _limits(sensor.get("threshold", {})),
            )
            for key, sensor in module.get("parameters", {}).items()
            if key in _SENSORS
            for lane, value in sensor["channels"].items()
        ]

    def fans(self) -> Units:
        cooling, states = self._json("show system environment cooling"), {}
        for slot in cooling["fanTraySlots"] + cooling["powerSupplySlots"]:
            for fan in slot["fans"] or [slot]:  # an empty slot lists no fan
                states[f"fan {fan['label']}"] = unit_state(fan["status"], "ok", _BAD)
        return states

    def supplies(self) -> Units:
        units = self._json("show system environment power")["powerSupplies"]
        return {f"supply {n}": unit_state(unit["state"], "ok", _BAD) for n, unit in units.items()}


def _limits(threshold: dict[str, float]) -> tuple[float, float] | None:
    ends = threshold.get("lowWarn"), threshold.get("highWarn")
    return None if ends[0] is None or ends[1] is None else (ends[0], ends[1])


def paused(output: str, port: str) -> list[int]:
    """Return the priorities on which a port's PFC is active.

    A row has Yes or No for enabled and active, or in later releases the letters E and A.
    """
    short = re.escape(port.replace("Ethernet", "Et"))
    row = re.findall(rf"^{short} +(.*)", output, re.MULTILINE)[0]
    if words := re.match(rf"(Yes|No) +({_PRIORITIES})? *(Yes|No)\b", row):
        is_active, priorities = words[1] == words[3] == "Yes", words[2]
    elif letters := re.match(rf"([ED](?: +[AW-]\b)*)(?: +|$)({_PRIORITIES})?", row):
        is_active, priorities = {"E", "A"} <= set(letters[1]), letters[2]
    else:
        raise ValueError(row)
    return [int(digit) for digit in re.findall(r"\d", priorities or "") if is_active]
