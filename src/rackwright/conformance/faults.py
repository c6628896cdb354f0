"""A difference between a node and its desired state."""

from dataclasses import dataclass


@dataclass(frozen=True, order=True)
class Fault:
    node: str
    check: str
    subject: str
    expected: str
    found: str

    def __str__(self) -> str:
        return (
            f"{self.node}: {self.check}: {self.subject}: "
            f"expected {self.expected}, found {self.found}"
        )
