"""Times what the nodes report on the controller's own steady clock.

A node's clock may be ahead, behind or stepping, so a timestamp on a Node proves nothing by its
value. It proves that a new report has come when it changes.
"""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from rackwright.agent.fencing.cluster_state import AGENT_SECONDS, Node, NodeWarning, Snapshot
from rackwright.agent.fencing.fence_record import FenceReason

STALE_SECONDS = 120
"""An agent repeats a fault every 10 s. An older one is not acted on."""
_REPEAT_SECONDS = 25
"""How long to wait for an agent to repeat a fault of unknown age."""
_BETWEEN_PASSES = 5
"""A silence is timed from the pass before it showed, but from no more seconds before than this."""

Key = TypeVar("Key", bound=Hashable)


class Stopwatch(Generic[Key]):
    """Measures for how long each key has been present without a break."""

    def __init__(self) -> None:
        self._since: dict[Key, float] = {}
        self._now = 0.0

    def update(self, present: Iterable[Key], now: float, head_start: float = 0) -> None:
        """Note the keys that are present. A new one has been so for `head_start` seconds."""
        self._since = {key: self._since.get(key, now - head_start) for key in present}
        self._now = now

    def __getitem__(self, key: Key) -> float:
        """Return the seconds that the key has been present, or minus infinity if it is not."""
        return self._now - self._since.get(key, math.inf)

    def longer_than(self, seconds: float) -> list[Key]:
        """Return the keys that have been present for more than these seconds."""
        return [key for key in self._since if self[key] > seconds]


@dataclass(frozen=True)
class _Report:
    """An agent's latest report, which arrived between two readings of its Node."""

    fingerprint: tuple[str | None, str | None]
    earliest: float
    latest: float
    likely: float
    """The report's own timestamp, kept between `earliest` and `latest`."""


class Observer:
    """Tells how old each node's report and silence are, by the controller's own clock."""

    def __init__(self, silent_after: float) -> None:
        self._silent_after, self._now = silent_after, -math.inf
        self._reports: dict[str, _Report] = {}
        self._silences = Stopwatch[tuple[str, str | None]]()
        self._found_silent: set[tuple[str, str | None]] = set()
        self._outdated: dict[str, _Report] = {}
        """By node, the last report from before it was fenced or while it was not ready."""

    def observe(self, snapshot: Snapshot) -> None:
        """Note what has changed since the last pass."""
        before, self._reports = self._reports, {}
        outdated, self._outdated = self._outdated, {}
        for name, node in snapshot.nodes.items():
            fingerprint = node.fault.heartbeat_time, node.fault.status
            report = before.get(name)
            if report is None or report.fingerprint != fingerprint:
                earliest = self._now if report else -math.inf
                likely = min(max(node.reported_at - snapshot.epoch, earliest), snapshot.now)
                report = _Report(fingerprint, earliest, snapshot.now, likely)
            self._reports[name] = report
            current = name in outdated and node.fence and node.is_ready
            self._outdated[name] = outdated[name] if current else report
        silent = [_silence(node) for node in snapshot.nodes.values() if node.is_silent]
        self._silences.update(silent, snapshot.now, min(snapshot.now - self._now, _BETWEEN_PASSES))
        self._found_silent = {s for s in silent if s in self._found_silent or s[0] not in before}
        self._now = snapshot.now

    def fence_reason(self, node: Node) -> FenceReason | None:
        """Return the reason to fence the node, with how well it is proven."""
        report, silence = self._reports[node.name], _silence(node)
        fault = node.reported_fault()
        if fault and self._now - report.earliest < STALE_SECONDS:
            return fault
        if self._silences[silence] >= self._silent_after:
            return node.reported_silence()
        if silence in self._found_silent and (silent := node.reported_silence()):
            return replace(silent, proof="pending")
        if fault and self._now - report.latest < _REPEAT_SECONDS:
            return replace(fault, proof="pending")
        return node.failed_screening() or (fault and replace(fault, proof="stale"))

    def is_sound(self, node: Node) -> bool:
        """Return whether the node is ready and its agent, if any, has lately seen no fault."""
        return node.is_clear and self.is_reporting(node)

    def is_reporting(self, node: Node) -> bool:
        """Return whether the node's agent has reported lately, or the node has no agent."""
        return not node.has_agent or self._now - self._reports[node.name].likely < AGENT_SECONDS

    def is_cured(self, node: Node) -> bool:
        """Return whether a fenced node is sound by a report made since it was fenced and ready."""
        report = self._reports[node.name]
        is_new = report is not self._outdated[node.name]
        is_fresh = self._now - report.earliest < STALE_SECONDS
        return node.is_clear and (not node.has_agent or (is_new and is_fresh))

    def warning(self, node: Node) -> NodeWarning | None:
        """Return the node's warning, which may be that its agent has stopped reporting."""
        return node.warning_after(self._now - self._reports[node.name].latest)


def _silence(node: Node) -> tuple[str, str | None]:
    return node.name, node.ready.transition_time
