"""amdgpu's reports in the kernel log.

The phrases are those of the driver's amdgpu_ras.c, amdgpu_ras_eeprom.c and amdgpu_device.c.
"""

import re

from rackwright.agent.health.findings import Finding, Level

_LINE = re.compile(r"amdgpu:? (?:([0-9a-f]{4,}:[0-9a-f]{2}:[0-9a-f]{2})\.\d: )?(?:amdgpu: )?(.*)")
_SOME = r"\b[1-9]\d* (new )?"
"""The driver also prints a count of 0, for each die that has had no error."""
_REPORTS: tuple[tuple[Level, str, str], ...] = (
    ("fence", "uncorrectable", rf"uncorrectable hardware error ?\(|{_SOME}uncorrectable hardware"),
    ("fence", "poison-consumed", r"[Pp]oison (consumption|is consumed)"),
    ("fence", "bad-pages", r"RAS records:\d+ exceed threshold|bad pages \d+ reaches threshold"),
    ("fence", "reset-failed", r"GPU reset(\(\d+\))? failed|ASIC reset failed|Recovery Failed"),
    ("fence", "lost", r"device lost from bus"),
    ("warn", "deferred", rf"{_SOME}deferred hardware"),
    ("warn", "bad-pages-near", r"exceeds 90% of threshold"),
    # The distribution's older module may fail at boot, before bring-up loads AMD's own. A GPU
    # that stays down is a fault of `amd-inventory`.
    ("warn", "init-failed", r"Fatal error during GPU init"),
    # A job's own endless kernel brings these about too.
    ("warn", "reset", r"GPU reset begin"),
    ("warn", "timeout", r"ring \S+ timeout"),
)


def classify(line: str) -> Finding | None:
    """Return the finding in a line. A corrected error or a job's page fault is none."""
    if not (match := _LINE.search(line)):
        return None
    bus, text = match[1] or "a GPU", match[2]
    for level, name, phrase in _REPORTS:
        if re.search(phrase, text):
            return Finding(level, "amdgpu", f"{name} {bus}", f"{bus}: {text[:160]}")
    return None
