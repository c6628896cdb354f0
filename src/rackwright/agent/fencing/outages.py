"""Tells the last nodes of a recovering outage from nodes that are broken.

Nodes whose trouble began together share an outage. For as long as they keep coming back, the
rest are given time to follow.
"""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import NamedTuple

from rackwright.agent.fencing.cluster_state import Node, Snapshot
from rackwright.agent.vendor import node_vendors

SETTLE_SECONDS = 300
"""An outage is over when none of its nodes has come back for this long."""
TOGETHER_SECONDS = 90
"""One event reaches different nodes' checks, and Kubernetes, within this."""
_SMALLEST_OUTAGE = 3
_BLIND_SECONDS = 30
"""After a longer pause between two passes, nodes may have gone and come back unseen."""
_SHARED = "shared"
_ACCELERATOR_FAULTS = "|".join(vendor.hardware_faults for vendor in node_vendors().values())
_OWN_HARDWARE = re.compile(rf"(?:^|; )({_ACCELERATOR_FAULTS}|coolant-leak)\b", re.IGNORECASE)
"""No switch, store or power feed causes these, so only the same fault elsewhere explains them."""


class _Cause(NamedTuple):
    family: str
    """The causes of one family may be one event."""
    name: str


def _cause(node: Node) -> _Cause | None:
    if node.is_silent:
        return _Cause(_SHARED, "silent")
    if not (fault := node.reported_fault()):
        return None
    hardware = _OWN_HARDWARE.search(fault.reason)
    return _Cause(hardware[1].lower() if hardware else _SHARED, fault.reason.partition(":")[0])


@dataclass
class _Episode:
    """One node's trouble, including any relapse soon after it."""

    node: str
    family: str
    first: float
    last: float
    """The trouble began, or began again, between `first` and `last`."""
    seen: float = -math.inf
    is_outage: bool = False
    missed_recovery: float = -math.inf
    """When the controller found signs of a recovery that it had not watched."""
    cured: set[str] = field(default_factory=set)
    """A cause counts as cured once, or a flapping node would excuse the others for ever."""

    def began_with(self, other: "_Episode") -> bool:
        apart = max(self.first - other.last, other.first - self.last)
        return self.node != other.node and self.family == other.family and apart <= TOGETHER_SECONDS


class Outages:
    def __init__(self) -> None:
        self._now: float | None = None
        self._causes: dict[str, _Cause] = {}
        self._episodes: dict[tuple[str, str], _Episode] = {}
        self._recoveries: list[_Episode] = []
        """Each episode as it was when its node came back."""
        self._transitions: dict[str, object] = {}

    def observe(self, snapshot: Snapshot) -> None:
        """Note which nodes have fallen into trouble or come back since the last pass."""
        now, nodes = snapshot.now, snapshot.nodes
        in_service = (node for node in nodes.values() if not node.in_maintenance)
        causes = {node.name: cause for node in in_service if (cause := _cause(node))}
        self._note_recoveries(snapshot, causes)
        self._note_episodes(snapshot, causes)
        self._find_outages(snapshot, causes)
        self._episodes = {k: e for k, e in self._episodes.items() if now - e.seen < SETTLE_SECONDS}
        self._recoveries = [e for e in self._recoveries if now - e.seen < SETTLE_SECONDS]
        self._now, self._causes = now, causes
        self._transitions = {name: node.transitions for name, node in nodes.items()}

    def _note_recoveries(self, snapshot: Snapshot, causes: dict[str, _Cause]) -> None:
        for name, cause in self._causes.items():
            if causes.get(name) == cause or name not in snapshot.nodes:
                continue
            episode, node = self._episodes[name, cause.family], snapshot.nodes[name]
            repaired = cause.family != _SHARED and node.fence
            if not (
                cause.name in episode.cured or repaired or node.is_silent or node.in_maintenance
            ):
                episode.cured.add(cause.name)
                self._recoveries.append(replace(episode, seen=snapshot.now))

    def _note_episodes(self, snapshot: Snapshot, causes: dict[str, _Cause]) -> None:
        now, missed = snapshot.now, self._missed_a_recovery(snapshot, causes.keys())
        began = now if self._now is None else self._now
        for name, (family, _) in causes.items():
            episode = self._episodes.setdefault((name, family), _Episode(name, family, began, now))
            episode.seen = now
            if self._causes.get(name) != causes[name]:
                episode.last = now
            if missed and family == _SHARED:
                episode.is_outage, episode.missed_recovery = True, now

    def _find_outages(self, snapshot: Snapshot, causes: dict[str, _Cause]) -> None:
        """Mark the episodes that began together with enough others."""
        for name, (family, _) in causes.items():
            episode = self._episodes[name, family]
            if not (episode.is_outage or snapshot.nodes[name].fence):
                peers = filter(episode.began_with, self._episodes.values())
                together = [episode, *islice(peers, _SMALLEST_OUTAGE)]
                episode.is_outage = len(together) >= _SMALLEST_OUTAGE

    def _missed_a_recovery(self, snapshot: Snapshot, troubled: Iterable[str]) -> bool:
        if self._now is not None and snapshot.now - self._now <= _BLIND_SECONDS:
            return False
        return any(
            snapshot.nodes[name].transitions != self._transitions.get(name)
            and snapshot.nodes[name].steady_for < SETTLE_SECONDS
            for name in snapshot.nodes.keys() - troubled
        )

    def over_the_limit(self, names: Iterable[str]) -> None:
        """Count the nodes that the limit holds back as one outage, however slowly it has spread."""
        for episode in filter(None, map(self._episode, names)):
            episode.is_outage, episode.last = True, episode.seen

    def may_be_shared(self, name: str) -> bool:
        """Return whether something outside the node can have caused its trouble."""
        return name in self._causes and self._causes[name].family == _SHARED

    def is_recovering(self, name: str) -> bool:
        """Return whether the node is part of an outage from which others are still coming back."""
        episode = self._episode(name)
        if not (episode and episode.is_outage):
            return False
        unwatched = episode.seen - episode.missed_recovery < SETTLE_SECONDS
        return unwatched or any(map(episode.began_with, self._recoveries))

    def _episode(self, name: str) -> _Episode | None:
        return self._episodes[name, self._causes[name].family] if name in self._causes else None
