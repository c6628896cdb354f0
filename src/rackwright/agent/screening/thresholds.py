"""The bandwidths that the nodes of a pool must reach in a screening."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Thresholds:
    """Bandwidths are bus bandwidths in GB/s, and None where the plan does not know them."""

    tolerance: float = 0.1
    expected: float | None = None
    """What a healthy pair reaches."""
    leaves: Mapping[str, str] = field(default_factory=dict)
    """By node, the group of nodes that share its leaves."""
    rails: Sequence[str] = ()
    whole: bool = False
    inside: float | None = None
    """What a healthy node reaches among its own GPUs."""
    loopback: float | None = None
    """The least that a healthy node reaches when its GPUs talk through its NICs."""
    oversubscription: float = 1
    """The leaves' uplinks carry one node in this many at full speed."""

    @classmethod
    def of_pool(
        cls, pool: Mapping[str, Any], tolerance: float, leaves: Mapping[str, str]
    ) -> "Thresholds":
        """Return the thresholds in a pool's figures, as `screening_standard` gives them."""
        return cls(
            tolerance,
            pool.get("expected"),
            leaves,
            pool.get("rails", ()),
            inside=pool.get("inside"),
            loopback=pool.get("loopback"),
            oversubscription=pool.get("oversubscription", 1),
        )

    @property
    def floor(self) -> float:
        """Return the least with which a pair passes, however slow its peers are."""
        return round((self.expected or 0) * (1 - self.tolerance), 6)
