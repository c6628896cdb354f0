"""A difference between a node and its desired state."""

from dataclasses import dataclass


@dataclass(frozen=True, order=True)
class Fault:
    node: str
    check: str
    subject: str
    expected: str
    found: str
    unknown: bool = False
    """The answer was missing or not understood, so the node may be as it should be."""
    port: str = ""
    """If the subject is a rail, what the chassis calls its port."""

    @property
    def detail(self) -> str:
        """Return the subject with what was expected and found, without the node or the check."""
        where = f" (port {self.port})" if self.port else ""
        return f"{self.subject}{where}: expected {self.expected}, found {self.found}"

    def __str__(self) -> str:
        return f"{self.node}: {self.check}: {self.detail}"
