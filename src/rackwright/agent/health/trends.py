"""Counters, judged by how much they have grown lately. A finding ends when the growth is past."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from rackwright.agent.health.findings import Finding

SavedTrends = dict[str, list[list[float]]]
"""By kind and subject, each time at which a counter grew, with by how much."""


@dataclass(frozen=True)
class Limit:
    noun: str
    seconds: int
    warn: int
    fence: int | None = None


LIMITS = {
    "link-flaps": Limit("times down", 600, 1, 3),
    "link-errors": Limit("errors", 3600, 120, 100_000),
    "ecc-trend": Limit("corrected errors", 3600, 1000),
    "pcie-trend": Limit("PCIe replays", 3600, 480),
}


class Trends:
    def __init__(self, saved: SavedTrends | None = None) -> None:
        self.last: dict[tuple[str, str], int] = {}
        self._growth = {
            (key.partition(" ")[0], key.partition(" ")[2]): deque((t, n) for t, n in steps)
            for key, steps in (saved or {}).items()
        }

    def saved(self) -> SavedTrends:
        """Return the counters' recent growth, in the form that the constructor takes."""
        return {
            " ".join(key): list(map(list, steps)) for key, steps in self._growth.items() if steps
        }

    def note(self, kind: str, subject: str, value: int, now: float) -> None:
        """Record a reading of a counter, and by how much it has grown since the last one."""
        grown = value - self.last.get((kind, subject), value)  # negative when it was reset
        self.last[kind, subject] = value
        if grown > 0:
            self._growth.setdefault((kind, subject), deque()).append((now, grown))

    def findings(self, now: float, port_of: Callable[[str], str]) -> Iterator[Finding]:
        """Yield the counters that have grown too fast. `port_of` gives a rail's chassis label."""
        for (kind, subject), steps in self._growth.items():
            limit = LIMITS[kind]
            while steps and steps[0][0] < now - limit.seconds:
                steps.popleft()
            if (grown := sum(step for _, step in steps)) >= limit.warn:
                severe = limit.fence is not None and grown >= limit.fence
                where = f" (port {port})" if (port := port_of(subject)) else ""
                text = f"{subject}{where}: {grown:,.0f} {limit.noun} in {limit.seconds // 60} min"
                yield Finding("fence" if severe else "warn", kind, subject, text)
