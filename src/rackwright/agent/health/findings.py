"""What the agent finds, and what each kind of finding leads to."""

from dataclasses import dataclass
from typing import Literal

Level = Literal["fence", "warn", "ignore"]

OWN_KINDS = (
    "xid",
    "sxid",
    "gpu-lost",
    "throttling",
    "power-supply",
    "fan",
    "coolant-leak",
    "link-flaps",
    "link-errors",
    "ecc-trend",
    "pcie-trend",
    "temperature",
    "checks-hang",
    "amdgpu",
    "unreadable",
    "sensors",
)
UNREADABLE, SENSORS = "unreadable", "sensors"
"""Warnings that a check which can fence, or the BMC, gave no usable answer.

The first word of such a finding's subject is the kind of finding that cannot be ruled out.
"""


@dataclass(frozen=True, order=True)
class Finding:
    level: Level
    kind: str
    subject: str
    text: str

    @property
    def key(self) -> str:
        """Return what identifies the finding while its text or its level changes."""
        return f"{self.kind} {self.subject}"

    def __str__(self) -> str:
        return f"{self.kind}: {self.text}"
