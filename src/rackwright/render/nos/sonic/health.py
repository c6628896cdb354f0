"""A SONiC switch's health from its state database, and its PFC and ECN from the ASIC's."""

import re
from functools import cached_property

from rackwright.agent.unknown import Unknown
from rackwright.plan.network.switch_state import Interface, SwitchState
from rackwright.render.nos import Shell
from rackwright.render.nos.health import (
    OK,
    Answers,
    Ecn,
    Inspector,
    Reading,
    Units,
    may_lack_module,
)
from rackwright.render.nos.status import json_in

Row = dict[str, str]

_ASIC = "ASIC_STATE:SAI_OBJECT_TYPE_"
_DUMPS = {
    "ports": ("STATE_DB", "PORT_TABLE|*"),
    "modules": ("STATE_DB", "TRANSCEIVER_INFO|*"),
    "sensors": ("STATE_DB", "TRANSCEIVER_DOM_*"),
    "fans": ("STATE_DB", "FAN_INFO|*"),
    "supplies": ("STATE_DB", "PSU_INFO|*"),
    "names": ("COUNTERS_DB", "COUNTERS_*_NAME_MAP"),
    **{kind: ("ASIC_DB", f"{_ASIC}{kind}:*") for kind in ("PORT", "QUEUE", "WRED")},
}
_SENSORS = (
    ("temperature", r"temperature()", "temp", "C"),
    ("voltage", r"voltage()", "vcc", "V"),
    ("transmit power", r"tx(\d+)power", "txpower", "dBm"),
    ("receive power", r"rx(\d+)power", "rxpower", "dBm"),
)
_UNREAD = ("N/A", "None", "")
_FECS = {name: name for name in ("rs", "fc", "none")}


class SonicInspector(Inspector):
    def __init__(self, switch: SwitchState, shell: Shell) -> None:
        super().__init__(switch, shell)
        self._read: dict[str, dict[str, Row]] = {}

    @cached_property
    def _answers(self) -> Answers:
        dumps = {
            name: f"sonic-db-dump -n {db} -y -k '{keys}'" for name, (db, keys) in _DUMPS.items()
        }
        return Answers(self.shell, dumps)

    def _rows(self, name: str) -> dict[str, Row]:
        if name not in self._read:
            self._read[name] = rows(self._answers[name])
        return self._read[name]

    def _object(self, kind: str, name: str) -> Row:
        """Return the attributes that the ASIC has been given for a port or a queue."""
        oid = self._rows("names")[f"COUNTERS_{kind}_NAME_MAP"][name]
        return self._rows(kind)[f"{_ASIC}{kind}:{oid}"]

    def _in_use(self, port: Interface, field: str, attribute: str) -> str:
        """Return a port's reported `field`, or else the `attribute` that the ASIC was given.

        Not every ASIC reports the field. A link that is up then runs as the ASIC was told.
        """
        reported = self._rows("ports")[f"PORT_TABLE|{port.name}"].get(field, "")
        return self._object("PORT", port.name)[attribute] if reported in _UNREAD else reported

    def speed(self, port: Interface) -> float:
        return int(self._in_use(port, "speed", "SAI_PORT_ATTR_SPEED")) / 1000

    def fec(self, port: Interface) -> str:
        reported = self._in_use(port, "fec", "SAI_PORT_ATTR_FEC_MODE")
        return _FECS[reported.removeprefix("SAI_PORT_FEC_MODE_").lower()]

    def pfc(self, port: Interface) -> list[int]:
        attributes, name = self._object("PORT", port.name), "SAI_PORT_ATTR_PRIORITY_FLOW_CONTROL"
        mask = int(attributes.get(name) or attributes.get(f"{name}_TX") or 0)
        return [priority for priority in range(8) if mask >> priority & 1]

    def ecn(self, port: Interface, priority: int) -> Ecn | None:
        queue = self._object("QUEUE", f"{port.name}:{priority}")
        oid = queue.get("SAI_QUEUE_ATTR_WRED_PROFILE_ID", "oid:0x0")
        wred = {} if oid == "oid:0x0" else self._rows("WRED")[f"{_ASIC}WRED:{oid}"]
        if not re.search("ALL|GREEN", wred.get("SAI_WRED_ATTR_ECN_MARK_MODE", "")):
            return None
        return Ecn(*(int(wred[f"SAI_WRED_ATTR_GREEN_{end}_THRESHOLD"]) for end in ("MIN", "MAX")))

    def optics(self, port: Interface) -> list[Reading]:
        sensors = self._rows("sensors")
        values = sensors.get(f"TRANSCEIVER_DOM_SENSOR|{port.name}", {})
        is_known = values or f"TRANSCEIVER_INFO|{port.name}" in self._rows("modules")
        if not (is_known or may_lack_module(port)):
            raise LookupError(f"TRANSCEIVER_INFO|{port.name}")
        return readings(values, sensors.get(f"TRANSCEIVER_DOM_THRESHOLD|{port.name}", {}))

    def fans(self) -> Units:
        return units(self._rows("fans"))

    def supplies(self) -> Units:
        return units(self._rows("supplies"))


def rows(output: str) -> dict[str, Row]:
    """Return the rows in the output of sonic-db-dump, by key."""
    return {key: entry["value"] for key, entry in json_in(output).items()}


def readings(values: Row, thresholds: Row) -> list[Reading]:
    """Return a module's readings with their warning limits, from its two rows in STATE_DB."""
    result = []
    for name, sensor, limited, unit in _SENSORS:
        low, high = (thresholds.get(f"{limited}{end}warning", "") for end in ("low", "high"))
        limits = None if low in _UNREAD or high in _UNREAD else (float(low), float(high))
        for field, value in values.items():
            if (match := re.fullmatch(sensor, field)) and value not in _UNREAD:
                lane = f" of lane {match[1]}" if match[1] else ""
                result.append(Reading(name + lane, float(value), unit, limits))
    return result


def units(table: dict[str, Row]) -> Units:
    """Return the state of each fan or supply in a STATE_DB table, by name."""
    return {key.partition("|")[2]: _state(row) for key, row in table.items()}


def _state(row: Row) -> str | Unknown:
    presence, status = (row.get(field, "").lower() for field in ("presence", "status"))
    if presence == "false":
        return "absent"
    if presence == "true" and status in ("true", "false"):
        return OK if status == "true" else "failed"
    return Unknown(f"presence {presence or 'unknown'}, status {status or 'unknown'}")
