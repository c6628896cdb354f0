"""The plan: a pure function of spec, catalogue and lock, and the only place that decides.

`lock.allocation` and `lock.versions` make the new lock. `cluster` expands it into nodes, switches,
cables and racks. `nodes.state` and `network.switch_state` say what each device should be.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from rackwright.core.errors import BadInputError, MultipleError, SpecError, raise_all
from rackwright.document.schema import locate
from rackwright.plan.cluster import ClusterPlan, Node
from rackwright.plan.lock.allocation import allocate
from rackwright.plan.lock.changes import Changes, Move, compare, dropped
from rackwright.plan.lock.handovers import claim_changes, find_handovers
from rackwright.plan.lock.leftovers import configured, left_by_edit
from rackwright.plan.lock.migration import migrated
from rackwright.plan.lock.model import Lock, SiteLock
from rackwright.plan.lock.platform import PlatformChanges, lock_platforms
from rackwright.plan.lock.site_collisions import newly_taken
from rackwright.plan.lock.upgrades import Kept, Upgrade, upgraded
from rackwright.plan.lock.versions import Offer, Version, choose, in_use, offers, with_versions
from rackwright.plan.platform.validation import platform_errors
from rackwright.plan.schedulers import validate_schedulers
from rackwright.plan.storage.validation import storage_errors
from rackwright.spec import Spec
from rackwright.spec.storage import CENTRAL

__all__ = ["ClusterPlan", "Lock", "Node", "Plan", "foreign_lock", "make_plan"]


@dataclass(frozen=True)
class Plan:
    spec: Spec
    """With the locked versions in place of the defaults."""
    lock: Lock
    """What the spec needs."""
    previous: Lock
    """What was locked before."""
    clusters: Mapping[str, ClusterPlan]
    offered: Mapping[str, Mapping[str, Offer]]
    """By cluster, the versions that the spec and this Rackwright's defaults give."""
    kept: tuple[Kept, ...] = ()
    handovers: Mapping[str, tuple[Move, ...]] = field(default_factory=dict)
    """By cluster, the moves that only a comparison of the whole fleet finds."""
    platforms: Mapping[str, PlatformChanges] = field(default_factory=dict)

    def home_of(self, stack: str) -> ClusterPlan:
        """Return the cluster in which a stack declares its objects."""
        central = self.spec.fleet.central
        return self.clusters[central.cluster if central and stack == CENTRAL else stack]

    @cached_property
    def versions(self) -> dict[str, tuple[Version, ...]]:
        """The versions that each cluster uses."""
        return {
            name: tuple(in_use(cluster, self.offered[name], _locked_versions(self.previous, name)))
            for name, cluster in self.clusters.items()
        }

    @property
    def is_locked(self) -> bool:
        """Whether nothing that reaches a machine is left to chance.

        The lock then holds every allocation and every place of data, and the spec or the lock holds
        every version.
        """
        now, before = (
            {name: cluster.allocations for name, cluster in lock.clusters.items()}
            for lock in (self.lock, self.previous)
        )
        sources = (version.source for used in self.versions.values() for version in used)
        placed = any(platform.placed for platform in self.platforms.values())
        return now == before and "default" not in sources and not (placed or self.moves)

    @cached_property
    def changes(self) -> tuple[Changes, ...]:
        """What differs from the lock, for each cluster in which something does."""
        before = self.previous.clusters
        gone = [dropped(name) for name in before if name not in self.clusters]
        return (*filter(None, map(self._changes_of, self.clusters)), *gone)

    def _changes_of(self, name: str) -> Changes | None:
        plan, locked = self.clusters[name], self.previous.clusters.get(name)
        used = {version.name for version in self.versions[name]}
        changes = compare(plan, locked, used, self.handovers.get(name, ()))
        changes = self.platforms[name].added_to(name, changes)
        if locked and (
            left := tuple(left_by_edit(plan, locked, changes.removed if changes else ()))
        ):
            return replace(changes or Changes(name), left=left)
        return changes

    @property
    def moves(self) -> tuple[Move, ...]:
        return tuple(move for changes in self.changes for move in changes.moves)


def make_plan(
    spec: Spec,
    previous: Lock | None = None,
    upgrade: Upgrade | None = None,
    sites: Mapping[str, SiteLock] | None = None,
) -> Plan:
    """Return the plan of a spec, keeping what the `previous` lock holds.

    `sites` has what a survey has just found in adopted clusters, to replace the lock's.
    """
    fleet = spec.fleet
    if previous and previous.fleet not in (None, fleet.name):
        raise foreign_lock(spec, f"belongs to the fleet '{previous.fleet}'")
    offered = {name: offers(cluster, fleet.catalog) for name, cluster in fleet.clusters.items()}
    previous = migrated(previous or Lock(), offered)
    chosen = {
        name: choose(offer, _locked_versions(previous, name)) for name, offer in offered.items()
    }
    chosen, kept = upgraded(upgrade, fleet, offered, chosen) if upgrade else (chosen, ())
    try:
        raise_all(list(validate_schedulers(fleet)))
        fleet = with_versions(fleet, chosen)
        surveyed = {name: cluster.site for name, cluster in previous.clusters.items()}
        surveyed = {n: s for n, s in (surveyed | dict(sites or {})).items() if _is_adopted(spec, n)}
        locks = {
            name: cluster.model_copy(update={"versions": chosen[name], "site": surveyed.get(name)})
            for name, cluster in allocate(fleet, previous).clusters.items()
        }
        clusters: dict[str, ClusterPlan] = {}
        clusters |= {name: ClusterPlan(name, fleet, lock, clusters) for name, lock in locks.items()}
        platforms = lock_platforms(clusters, previous, upgrade)
        for cluster in clusters.values():
            cluster.lock = cluster.lock.model_copy(update={"configured": configured(cluster)})
        locks = {name: cluster.lock for name, cluster in clusters.items()}
        raise_all([one for cluster in clusters.values() for one in _errors(cluster)])
        changes = claim_changes(clusters, previous)
        raise_all(list(newly_taken(fleet, changes.gained)))
    except (SpecError, MultipleError) as error:
        raise BadInputError(locate(spec.document, error)) from None
    handovers = find_handovers(clusters, previous, changes)
    for name, vacated in handovers.vacated.items():
        locks[name] = locks[name].model_copy(update={"vacated": vacated})
    lock = Lock(fleet=fleet.name, clusters=locks)
    spec = replace(spec, fleet=fleet)
    return Plan(spec, lock, previous, clusters, offered, kept, handovers.moves, platforms)


def foreign_lock(spec: Spec, cause: str) -> BadInputError:
    """Return the refusal of a spec that lies beside another fleet's lock."""
    fix = (
        "keep each fleet in a folder of its own; "
        "if this is that same fleet, run 'rackwright lock' with --rename-fleet"
    )
    return BadInputError([spec.document.problem(("name",), f"the lock beside it {cause}", fix)])


def _is_adopted(spec: Spec, cluster: str) -> bool:
    return cluster in spec.fleet.clusters and bool(spec.fleet.clusters[cluster].adopt)


def _locked_versions(lock: Lock, cluster: str) -> Mapping[str, str]:
    return lock.clusters[cluster].versions if cluster in lock.clusters else {}


def _errors(cluster: ClusterPlan) -> list[SpecError]:
    return [*storage_errors(cluster), *platform_errors(cluster)]
