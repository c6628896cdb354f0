"""Power supplies, fans and leak detectors, from `ipmitool -c -v sdr list`."""

import re
from collections.abc import Iterator

from rackwright.agent.facts import Facts, UnreadableError
from rackwright.agent.health.findings import SENSORS, Finding

COMMAND = ["ipmitool", "-c", "-v", "sdr", "list"]
DEVICE = "/dev/ipmi0"
_STATUS = re.compile(r"ok|ns|[lu]?(nc|cr|nr)")
_ALARM = re.compile(
    r"fail|lost|degraded|error|out-of-range|non-redundant|(?<!de)asserted|(?<!no )leak\w* detected"
    r"|limit exceeded|to (non-)?critical|non-recoverable",
    re.IGNORECASE,
)
_KINDS = {
    "coolant-leak": r"leak",
    "fan": r"fan",
    "power-supply": r"\bps(u|\d|\b|_)|power supply|pwr_?sup",
}


def _unread(name: str, text: str) -> Finding:
    """Return the warning of a silent sensor. Its subject keeps a known leak standing."""
    return Finding("warn", SENSORS, f"coolant-leak {name}", text)


def read(facts: Facts) -> list[Finding]:
    """Return the sensors' alarms, or a warning if the BMC cannot be read.

    ipmitool exits 1 if any one sensor fails to read, and lists the others all the same.
    """
    try:
        text = facts.output("ipmitool", statuses=(0, 1))
        if not any(_STATUS.fullmatch(field) for field in text.split(",")):
            facts.output("ipmitool")
            raise UnreadableError("ipmitool: it lists no sensor")
    except UnreadableError as error:
        return [_unread("ipmitool", str(error))]
    return list(alarms(text))


def alarms(text: str) -> Iterator[Finding]:
    """Yield a finding for each sensor in alarm, and for each leak detector with no reading."""
    for name, *fields in (line.split(",") for line in text.splitlines() if "," in line):
        at = next((n for n, field in enumerate(fields) if _STATUS.fullmatch(field)), None)
        if "leak" in name.lower() and (at is None or fields[at] == "ns" or len(fields) < 4):
            yield _unread(name, f"{name} gives no reading: {','.join(fields)[:80]}")
        elif at is not None and len(fields) >= 3 and (alarm := _alarm(name, fields, at)):
            yield alarm


def _alarm(name: str, fields: list[str], at: int) -> Finding | None:
    """Return the alarm of a sensor whose status is in the field `at`, if it has one.

    A server has supplies and fans to spare, so only a leak fences.
    """
    # A discrete sensor has its states after its entity. One with thresholds has its type there.
    status, states = fields[at], " ".join(fields[at + 2 :]) if at == 1 else ""
    description = " ".join([name, *fields[at + 2 : at + 4]]) if at > 1 else name
    kind = next((k for k, words in _KINDS.items() if re.search(words, description, re.I)), None)
    if not kind or (status in ("ok", "ns") and not _ALARM.search(states)):
        return None
    reading = states.strip() or f"{fields[0]} {fields[1]} ({status})"
    return Finding("fence" if kind == "coolant-leak" else "warn", kind, name, f"{name}: {reading}")
