"""What a check of the platform has to say."""

from dataclasses import dataclass
from typing import Literal

from rackwright.agent.check import MALFORMED
from rackwright.agent.faults import Fault

_LONGEST = 900


@dataclass(frozen=True)
class Finding:
    subject: str
    expected: str
    found: str
    level: Literal["fault", "warning", "untested"] = "fault"
    """With a warning, the part works, though not in full. `untested` says why no test was made."""
    node: str | None = None
    """The one node that is the cause, if the part would work without it."""
    unknown: bool = False

    def as_fault(self, cluster: str, check: str) -> Fault:
        """Return the finding as a check's fault, with its text shortened and safe to print."""
        # Pods and drivers write these messages, and they are shown on a terminal.
        printable = "".join(c if c.isprintable() else " " for c in self.found)
        found = " ".join(printable.split())[:_LONGEST]
        return Fault(self.node or cluster, check, self.subject, self.expected, found, self.unknown)


def unanswered(subject: str, error: Exception) -> Finding:
    """Return the finding for a subject whose reading has failed with this error."""
    is_garbled = isinstance(error, MALFORMED)
    answer = f"one in an unknown form ({type(error).__name__})" if is_garbled else str(error)
    return Finding(subject, "an answer", answer, unknown=True)
