"""The GPU drivers' reports in the kernel log, and which of them mean broken hardware."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from rackwright.agent.health import amdgpu_log
from rackwright.agent.health.findings import Finding, Level

_XID = re.compile(r"NVRM: Xid \((?:PCI:)?([0-9a-fA-F:.]+)[^)]*\): (\d+),?\s*(.*)")
_SXID = re.compile(r"SXid \((?:PCI:)?([0-9a-fA-F:.]+)\): (\d+),?\s*(.*)")
_ANY_XID = re.compile(r"NVRM: Xid\b|\bSXid \(")
_LOST = re.compile(r"NVRM:.*fallen off the bus", re.DOTALL)
_BUS = re.compile(r"[0-9a-fA-F]{4}:[0-9a-fA-F]{2}:[0-9a-fA-F]{2}")
_PROCESS = re.compile(r"pid=[^,]*, (name=[^,]*, )?")

_FENCE = {46, 48, 54, 61, 62, 64, 74, 79, 95, 110, 119, 120, 136, 140, 143, 155, 156, 158, 171, 172}
_APPLICATION = {8, 11, 13, 31, 32, 43, 45, 68, 69}
_HARMLESS = {38, 44, 93, 121, 137, 157, 160}
_NVLINK, _RECOVERY, _ON_REPEAT = range(144, 151), 154, 109
NO_ALERT = sorted({*_APPLICATION, *_HARMLESS, _ON_REPEAT})
"""For Prometheus, which sees only a GPU's latest code and so cannot tell a repeat."""
ALWAYS_FENCE = frozenset(_FENCE)
"""For NVIDIA's device plugin, which is told a code and not the rest of its line."""
_FATAL_SXIDS = {10003, 12020, 22003, 22011, *range(23001, 23018)}
"""These always stop the whole fabric. Of any other, the driver's own lines say if it is fatal."""
_FATAL_SXID_LINES = ("Fatal", "Severity 1 ")
_REPEAT_SECONDS = 60
"""One fault logs many lines. A line that comes this much later is another."""


def _xid_level(code: int, text: str) -> Level:
    if code in _APPLICATION or code in _HARMLESS:
        return "ignore"
    if code in _NVLINK:
        return "fence" if re.search(r"(?<![\w-])Fatal", text) else "warn"
    if code == _RECOVERY:
        return "ignore" if re.search(r"to 0x0\b", text) else "fence"
    return "fence" if code in _FENCE else "warn"


class Classifier:
    def __init__(self, overrides: Mapping[str, Level]) -> None:
        """Take the levels that the spec gives to Xids, by code, in place of the usual ones."""
        self._overrides, self._first = overrides, dict[str, float]()

    def classify(self, line: str, when: float = 0) -> Finding | None:
        """Return the finding in a line of the kernel log, if there is one."""
        if match := _XID.search(line):
            bus, code, text = match[1].lower(), int(match[2]), _PROCESS.sub("", match[3])
            level = _xid_level(code, text)
            if code == _ON_REPEAT and when - self._first.setdefault(bus, when) > _REPEAT_SECONDS:
                level = "fence"
            level = self._overrides.get(str(code), level)
            return Finding(level, "xid", f"{code} {bus}", f"Xid {code} on {bus}: {text[:160]}")
        if match := _SXID.search(line):
            bus, code, text = match[1].lower(), int(match[2]), match[3]
            fatal = code in _FATAL_SXIDS or text.startswith(_FATAL_SXID_LINES)
            message = f"SXid {code} on {bus}: {text[:160]}"
            return Finding("fence" if fatal else "warn", "sxid", f"{code} {bus}", message)
        if _LOST.search(line):
            bus = match[0].lower() if (match := _BUS.search(line)) else "a GPU"
            return Finding("fence", "gpu-lost", bus, f"{bus} has fallen off the bus")
        if _ANY_XID.search(line):
            return Finding("warn", "xid", "unknown form", f"not understood: {line[:160]}")
        return amdgpu_log.classify(line)


class Reader:
    """Reads /dev/kmsg without blocking, from its oldest record on."""

    def __init__(self, path: str) -> None:
        self._handle = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        self._rest = b""

    def records(self) -> Iterator[tuple[int, float, str]]:
        """Yield each new record's number, its seconds since boot, and its text."""
        while block := self._read():
            *lines, self._rest = (self._rest + block).split(b"\n")
            for line in lines:
                if match := re.match(rb"\d+,(\d+),(\d+),[^;]*;(.*)", line):
                    text = match[3].decode(errors="replace").replace("\\x0a", " ")
                    yield int(match[1]), int(match[2]) / 1e6, text

    def _read(self) -> bytes:
        while True:
            with suppress(BrokenPipeError):  # records were overwritten; it goes on from the oldest
                try:
                    return os.read(self._handle, 8192)
                except BlockingIOError:
                    return b""
