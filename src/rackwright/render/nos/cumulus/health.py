"""A Cumulus Linux switch's PFC and ECN from NVUE, and its fans and supplies from smond."""

import re
from functools import cached_property

from rackwright.plan.network.switch_state import Interface
from rackwright.render.nos.ethtool import EthtoolInspector
from rackwright.render.nos.health import Ecn, Units, unit_state

FANS, SUPPLIES = r"(PSU\d+)?Fan\d+", r"PSU\d+"
_ROCE = "nv show qos roce"
_ROCE_CLASS = "3"
"""The lossless profile's traffic class, whatever the priority."""
_BYTES = {"Bytes": 1, "B": 1, "KB": 2**10, "MB": 2**20}
_BAD = ("BAD", "ABSENT", "LOW", "HIGH", "CRITICAL", "LCRITICAL", "POWERED OFF", "NOT DETECTED")


class CumulusInspector(EthtoolInspector):
    """NVUE takes seconds to answer for a port, so PFC and ECN are read once for the switch."""

    def commands(self) -> dict[str, str]:
        return {"smonctl": "sudo -n smonctl"} | ({_ROCE: _ROCE} if self.switch.qos else {})

    @cached_property
    def _roce(self) -> dict[str, str]:
        return operational(self.answers[_ROCE])

    def pfc(self, port: Interface) -> list[int]:
        return paused(self._roce)

    def ecn(self, port: Interface, priority: int) -> Ecn | None:
        return marking(self._roce)

    def fans(self) -> Units:
        return units(self.answers["smonctl"], FANS)

    def supplies(self) -> Units:
        return units(self.answers["smonctl"], SUPPLIES)


def operational(output: str) -> dict[str, str]:
    """Read the column of NVUE's first table that says what is in force, not what was asked for."""
    lines = output.splitlines()
    rule = [line.startswith("--") for line in lines].index(True)
    name, *columns = (slice(*dashes.span()) for dashes in re.finditer("-+", lines[rule]))
    column = columns[[lines[rule - 1][c].strip() for c in columns].index("operational")]
    rows = [(line[name].strip(), line[column].strip()) for line in lines[rule + 1 :]]
    return dict(reversed(rows))


def paused(roce: dict[str, str]) -> list[int]:
    """Return the lossless priorities, from the rows of `nv show qos roce`."""
    if roce["mode"] == "lossy":
        return []
    states = {"enabled": True, "yes": True, "disabled": False, "no": False}
    is_on = all(states[roce[f"{side}-enabled"]] for side in ("rx", "tx"))
    return [int(priority) for priority in roce["pfc-priority"].split(",")] if is_on else []


def marking(roce: dict[str, str]) -> Ecn | None:
    """Return the ECN thresholds of RoCE's traffic class, or None if it does not mark."""
    classes = roce["enabled-tc"].split(",")
    if "ecn" not in roce["congestion-mode"].lower() or _ROCE_CLASS not in classes:
        return None
    sizes = (roce[f"{end}-threshold"].split() for end in ("min", "max"))
    return Ecn(*(float(number) * _BYTES[unit] for number, unit in sizes))


def units(output: str, names: str) -> Units:
    """Return the state of each unit in smonctl's output whose name matches the pattern `names`."""
    rows = re.findall(r"^(\S+) .*?: +(.*?) *$", output, re.MULTILINE)
    return {
        name: unit_state(state, "OK", _BAD) for name, state in rows if re.fullmatch(names, name)
    }
