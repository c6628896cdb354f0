"""Tells the last nodes of a recovering outage from nodes that are broken.

Nodes whose trouble began together share an outage. For as long as they keep coming back, the
rest are given time to follow.
"""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import islice

from rackwright.agent.fencing.cluster_state import Node, Snapshot
from rackwright.agent.vendor import node_vendors

SETTLE_SECONDS = 300
"""An outage is over when none of its nodes has come back for this long."""
TOGETHER_SECONDS = 90
"""One event reaches different nodes' checks, and Kubernetes, within this."""
_SMALLEST_OUTAGE = 3
_BLIND_SECONDS = 30
"""After a longer pause between two looks, nodes may have gone and come back unseen."""
_SHARED = "shared"
_ACCELERATOR_FAULTS = "|".join(vendor.hardware_faults for vendor in node_vendors().values())
_OWN_HARDWARE = re.compile(rf"(?:^|; )({_ACCELERATOR_FAULTS}|coolant-leak)\b", re.IGNORECASE)
"""No switch, store or power feed causes these, so only the same fault elsewhere explains them."""


def _cause(node: Node) -> tuple[str, str] | None:
    """Return the family of causes that may be one event, and the node's own cause."""
    if node.is_silent:
        return _SHARED, "silent"
    if not (fault := node.reported_fault()):
        return None
    own = _OWN_HARDWARE.search(fault.reason)
    return own[1].lower() if own else _SHARED, fault.reason.partition(":")[0]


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
        self._causes: dict[str, tuple[str, str]] = {}
        self._episodes: dict[tuple[str, str], _Episode] = {}
        self._recoveries: list[_Episode] = []
        """Each episode as it was when its node came back."""
        self._transitions: dict[str, object] = {}

    def look(self, view: Snapshot) -> None:
        """Note which nodes have fallen into trouble or come back since the last look."""
        now, nodes = view.now, view.nodes
        causes = {n: c for n, node in nodes.items() if not node.is_attended and (c := _cause(node))}
        for name, (family, cause) in self._causes.items():
            if causes.get(name) == (family, cause) or name not in nodes:
                continue
            episode, node = self._episodes[name, family], nodes[name]
            repaired = family != _SHARED and node.record
            if not (cause in episode.cured or repaired or node.is_silent or node.is_attended):
                episode.cured.add(cause)
                self._recoveries.append(replace(episode, seen=now))
        missed = self._missed_a_recovery(view, causes.keys())
        began = now if self._now is None else self._now
        for name, (family, _) in causes.items():
            episode = self._episodes.setdefault((name, family), _Episode(name, family, began, now))
            episode.seen = now
            if self._causes.get(name) != causes[name]:
                episode.last = now
            if missed and family == _SHARED:
                episode.is_outage, episode.missed_recovery = True, now
        for name, (family, _) in causes.items():
            episode = self._episodes[name, family]
            if not (episode.is_outage or nodes[name].record):
                peers = islice(
                    filter(episode.began_with, self._episodes.values()), _SMALLEST_OUTAGE
                )
                episode.is_outage = len([episode, *peers]) >= _SMALLEST_OUTAGE
        self._episodes = {k: e for k, e in self._episodes.items() if now - e.seen < SETTLE_SECONDS}
        self._recoveries = [e for e in self._recoveries if now - e.seen < SETTLE_SECONDS]
        self._now, self._causes = now, causes
        self._transitions = {name: node.transitions for name, node in nodes.items()}

    def _missed_a_recovery(self, view: Snapshot, troubled: Iterable[str]) -> bool:
        if self._now is not None and view.now - self._now <= _BLIND_SECONDS:
            return False
        return any(
            view.nodes[name].transitions != self._transitions.get(name)
            and view.nodes[name].steady_for < SETTLE_SECONDS
            for name in view.nodes.keys() - troubled
        )

    def over_the_limit(self, names: Iterable[str]) -> None:
        """Count the nodes that the limit holds back as one outage, however slowly it has spread."""
        for episode in filter(None, map(self._episode, names)):
            episode.is_outage, episode.last = True, episode.seen

    def may_be_shared(self, name: str) -> bool:
        """Return whether something outside the node can have caused its trouble."""
        return name in self._causes and self._causes[name][0] == _SHARED

    def is_recovering(self, name: str) -> bool:
        """Return whether the node is part of an outage from which others are still coming back."""
        episode = self._episode(name)
        if not (episode and episode.is_outage):
            return False
        unwatched = episode.seen - episode.missed_recovery < SETTLE_SECONDS
        return unwatched or any(map(episode.began_with, self._recoveries))

    def _episode(self, name: str) -> _Episode | None:
        return self._episodes[name, self._causes[name][0]] if name in self._causes else None
