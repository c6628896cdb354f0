"""Power supplies, fans and leak detectors, from `ipmitool -c -v sdr list`."""

import re
from collections.abc import Iterator

from rackwright.health.findings import Finding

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


def alarms(text: str) -> Iterator[Finding]:
    """A server has supplies and fans to spare, so only a leak fences."""
    for name, *fields in (line.split(",") for line in text.splitlines() if line.count(",") > 2):
        at = next((n for n, field in enumerate(fields) if _STATUS.fullmatch(field)), None)
        if at is None:
            continue
        # A discrete sensor has its states after its entity. One with thresholds has its type there.
        status, states = fields[at], " ".join(fields[at + 2 :]) if at == 1 else ""
        about = " ".join([name, *fields[at + 2 : at + 4]]) if at > 1 else name
        kind = next((k for k, words in _KINDS.items() if re.search(words, about, re.I)), None)
        if kind and (status not in ("ok", "ns") or _ALARM.search(states)):
            said = f"{name}: {states.strip() or f'{fields[0]} {fields[1]} ({status})'}"
            yield Finding("fence" if kind == "coolant-leak" else "warn", kind, name, said)
