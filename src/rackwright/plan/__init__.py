"""The plan: a pure function of spec, catalogue and lock, and the only place that decides.

`allocation` makes the new lock. `cluster` expands it into nodes, switches, cables and racks.
`node_state` and `switch_state` say what each device should look like.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from rackwright.document.schema import locate
from rackwright.errors import BadInputError, MistakeError, MistakesError, raise_all
from rackwright.plan.allocation import allocate
from rackwright.plan.changes import Changes, Move, compare, dropped
from rackwright.plan.cluster import ClusterPlan, Node
from rackwright.plan.lock import Lock
from rackwright.plan.platform_mistakes import platform_mistakes
from rackwright.plan.storage_mistakes import storage_mistakes
from rackwright.spec import Spec
from rackwright.spec.storage import CENTRAL

__all__ = ["ClusterPlan", "Lock", "Node", "Plan", "make_plan"]


@dataclass(frozen=True)
class Plan:
    spec: Spec
    lock: Lock
    """What the spec needs."""
    previous: Lock
    """What was locked before."""
    clusters: Mapping[str, ClusterPlan]

    def home_of(self, stack: str) -> ClusterPlan:
        """The cluster in which a stack declares its objects."""
        central = self.spec.fleet.central
        return self.clusters[central.cluster if central and stack == CENTRAL else stack]

    @property
    def is_locked(self) -> bool:
        return self.lock == self.previous

    @cached_property
    def changes(self) -> tuple[Changes, ...]:
        """For each cluster that differs from the lock."""
        before = self.previous.clusters
        differing = [plan for name, plan in self.clusters.items() if plan.lock != before.get(name)]
        gone = [dropped(name) for name in before if name not in self.clusters]
        return (*(compare(plan, before.get(plan.name)) for plan in differing), *gone)

    @property
    def moves(self) -> tuple[Move, ...]:
        return tuple(move for changes in self.changes for move in changes.moves)


def make_plan(spec: Spec, previous: Lock | None = None) -> Plan:
    fleet, previous = spec.fleet, previous or Lock()
    try:
        lock = allocate(fleet, previous)
        clusters: dict[str, ClusterPlan] = {}
        clusters |= {n: ClusterPlan(n, fleet, held, clusters) for n, held in lock.clusters.items()}
        raise_all([found for cluster in clusters.values() for found in _mistakes(cluster)])
    except (MistakeError, MistakesError) as error:
        raise BadInputError(locate(spec.document, error)) from None
    return Plan(spec, lock, previous, clusters)


def _mistakes(cluster: ClusterPlan) -> list[MistakeError]:
    return [*storage_mistakes(cluster), *platform_mistakes(cluster)]
