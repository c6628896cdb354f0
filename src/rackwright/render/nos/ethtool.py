"""Speed, FEC and optics from ethtool, on Cumulus Linux and plain Linux."""

import re
from abc import abstractmethod
from functools import cached_property

from rackwright.core.errors import StepFailedError
from rackwright.plan.network.switch_state import Interface
from rackwright.render.nos.health import Answers, Inspector, Reading, may_lack_module

_FECS = {"rs": "rs", "llrs": "rs", "baser": "fc", "none": "none", "off": "none"}
_SENSORS = (
    ("temperature", r"Module temperature", "Module temperature", "C"),
    ("voltage", r"Module voltage", "Module voltage", "V"),
    (
        "transmit power",
        r"Transmit avg optical power|Laser output power",
        "Laser output power",
        "dBm",
    ),
    (
        "receive power",
        r"R\w+ signal av\w+ (?:optical power|OMA)|Receiver signal OMA",
        "Laser rx power",
        "dBm",
    ),
)
"""Our name, ethtool's names for the value and for its limits, and the unit."""


def speed(output: str) -> float:
    """Return a port's speed in Gb/s from ethtool's output."""
    return int(re.findall(r"^\s*Speed: (\d+)Mb/s", output, re.MULTILINE)[0]) / 1000


def fec(output: str) -> str:
    """Return the active FEC from the output of `ethtool --show-fec`: rs, fc or none."""
    return _FECS[re.findall(r"^Active FEC encodings? *: *(\w+)", output, re.MULTILINE)[0].lower()]


def module(output: str) -> list[Reading]:
    """Return a module's readings from ethtool's output."""
    pairs = re.findall(r"^[ \t]*(\S.*?)[ \t]*: (.*)", output, re.MULTILINE)
    fields = {" ".join(name.split()): value for name, value in pairs}
    if "Identifier" not in fields:
        raise ValueError("no module is described")
    readings = []
    for name, sensor, limited, unit in _SENSORS:
        ends = [fields.get(f"{limited} {end} warning threshold") for end in ("low", "high")]
        limits = (_number(ends[0], unit), _number(ends[1], unit)) if ends[0] and ends[1] else None
        for field, value in fields.items():
            if match := re.fullmatch(rf"(?:{sensor}) ?(?:\(Channel (\d+)\))?", field):
                lane = f" of lane {match[1]}" if match[1] else ""
                readings.append(Reading(name + lane, _number(value, unit), unit, limits))
    if "dBm" in output and not any(reading.unit == "dBm" for reading in readings):
        raise ValueError("the module's light levels have unknown names")
    return readings


def _number(text: str, unit: str) -> float:
    return float(re.findall(rf"(-?[\d.]+|-inf) (?:degrees )?{unit}\b", text)[0])


class EthtoolInspector(Inspector):
    as_root = "sudo -n "

    @abstractmethod
    def commands(self) -> dict[str, str]:
        """Return the commands that are particular to the system, by name."""

    @cached_property
    def answers(self) -> Answers:
        """The output of ethtool for every port, and of the system's own commands."""
        commands = {}
        for port in self.switch.interfaces:
            commands[f"ethtool {port.name}"] = f"ethtool {port.name}"
            if port.fec:
                commands[f"ethtool --show-fec {port.name}"] = f"ethtool --show-fec {port.name}"
        return Answers(self.shell, commands | self.commands())

    @cached_property
    def _modules(self) -> Answers:
        """The output of `ethtool -m`, apart from the rest since a module is slow to read."""
        commands = [f"ethtool -m {port.name}" for port in self.switch.interfaces]
        return Answers(self.shell, {command: self.as_root + command for command in commands})

    def speed(self, port: Interface) -> float:
        return speed(self.answers[f"ethtool {port.name}"])

    def fec(self, port: Interface) -> str:
        return fec(self.answers[f"ethtool --show-fec {port.name}"])

    def optics(self, port: Interface) -> list[Reading]:
        succeeded, output = self._modules.outcome(f"ethtool -m {port.name}")
        if succeeded:
            return module(output)
        if may_lack_module(port) and re.search(
            "not supported|Invalid argument|No such dev", output
        ):
            return []
        raise StepFailedError(f"ethtool -m failed: {output.strip()}")
