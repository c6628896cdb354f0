"""The platform's part of the lock: which components a cluster may get, and where their data is."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from rackwright.plan.cluster import ClusterPlan
from rackwright.plan.lock.changes import Changes, Move
from rackwright.plan.lock.migration import FORMAT_1_COMPONENTS, format_1_places
from rackwright.plan.lock.model import ClusterLock, DataPlace, Lock
from rackwright.plan.lock.upgrades import Upgrade
from rackwright.plan.platform import components
from rackwright.plan.platform.data_places import (
    DATA,
    change_of_host,
    choose_places,
    data_moves,
    place_of,
    places_in_use,
)
from rackwright.plan.storage.metadata import database_of, formatted_stores


@dataclass(frozen=True)
class PlatformChanges:
    moves: tuple[Move, ...]
    placed: tuple[str, ...]
    """Data in use for which the lock had no place."""
    admitted: tuple[str, ...]
    """Components that were held back, or would have been, until `lock --upgrade` asked for them."""

    def added_to(self, cluster: str, others: Changes | None) -> Changes | None:
        """Return a cluster's other changes with these added, or None if there are none at all."""
        if not (self.moves or self.placed or self.admitted):
            return others
        others = others or Changes(cluster)
        moves = (*self.moves, *others.moves)
        return replace(others, moves=moves, placed=self.placed, components=self.admitted)


def lock_platforms(
    clusters: Mapping[str, ClusterPlan], previous: Lock, upgrade: Upgrade | None
) -> dict[str, PlatformChanges]:
    """Complete each cluster's lock, and return what differs from the previous one."""
    before: dict[str, Mapping[str, DataPlace]] = {}
    admitted, switched = {}, {}
    for name, cluster in clusters.items():
        locked = previous.clusters.get(name)
        locked = locked if locked and _has_platform(locked) else None
        admitted[name] = _admit_components(cluster, locked, upgrade)
        before[name] = _recall_data(cluster, locked)
        switched[name] = _record_databases(cluster, locked)
    # A second pass, since whether data is in use can depend on any cluster's lock.
    for name, cluster in clusters.items():
        _place_data(cluster, before[name], upgrade)
    return {
        name: PlatformChanges(
            (
                *data_moves(cluster, before[name]),
                *_take_over_shared(cluster, clusters),
                *switched[name],
            ),
            tuple(data for data in places_in_use(cluster) if data not in before[name]),
            admitted[name],
        )
        for name, cluster in clusters.items()
    }


def _has_platform(locked: ClusterLock) -> bool:
    """Return whether the locked cluster had Kubernetes. An adopted one has no pools in the lock."""
    return bool(locked.components) or "services" in locked.blocks or not locked.pools


def _record(cluster: ClusterPlan, **fields: object) -> None:
    cluster.lock = cluster.lock.model_copy(update=fields)


def _admit_components(
    cluster: ClusterPlan, locked: ClusterLock | None, upgrade: Upgrade | None
) -> tuple[str, ...]:
    """Record the components that the cluster may get, and return those that `upgrade` adds.

    A component that the lock does not know is admitted unless it would be installed unasked. So one
    that the cluster has no use for now comes with the edit that gives it a use.
    """
    if locked is None:
        everything = sorted(components.COMPONENTS) if cluster.spec.has_kubernetes else []
        _record(cluster, components=tuple(everything))
        return ()
    known = set(FORMAT_1_COMPONENTS if locked.components is None else locked.components)
    _record(cluster, components=tuple(known))
    held_back = components.held_back(cluster)
    asked = [
        name for name in held_back if upgrade and upgrade.takes(cluster.name, f"component/{name}")
    ]
    known |= components.COMPONENTS.keys() - held_back | set(asked)
    _record(cluster, components=tuple(sorted(known)))
    return tuple(asked)


def _record_databases(cluster: ClusterPlan, locked: ClusterLock | None) -> list[Move]:
    """Record each store's metadata database, and return a move for each that has changed.

    Clients would find none of their files in another database.
    """
    before = locked.databases if locked else {}
    now = {name: database_of(store) for name, store in formatted_stores(cluster).items()}
    _record(cluster, databases=before | now)
    outcome = "nothing is copied, so restore a backup there"
    return [
        Move(
            "data",
            name,
            was,
            now[name],
            f"move {name}'s metadata from {was} to {now[name]}: {outcome}",
        )
        for name, was in before.items()
        if now.get(name, was) != was
    ]


def _recall_data(cluster: ClusterPlan, locked: ClusterLock | None) -> Mapping[str, DataPlace]:
    """Return the places as they were."""
    before: Mapping[str, DataPlace] = {}
    if locked:
        before = format_1_places(cluster, locked) if locked.data is None else locked.data
    _record(cluster, data=dict(before))
    return before


def _place_data(
    cluster: ClusterPlan, before: Mapping[str, DataPlace], upgrade: Upgrade | None
) -> None:
    def asked(name: str) -> bool:
        return bool(upgrade and upgrade.names and upgrade.takes(cluster.name, f"data/{name}"))

    _record(cluster, data=choose_places(cluster, before, asked))


def _take_over_shared(host: ClusterPlan, clusters: Mapping[str, ClusterPlan]) -> Iterator[Move]:
    """Take the fleet's data out of its former host's lock, and yield each such move.

    The fleet's data has only one place.
    """
    for name in places_in_use(host):
        for former in () if DATA[name].component else clusters.values():
            if former is not host and name in (places := former.lock.data or {}):
                yield change_of_host(name, place_of(former, name), former.name, host)
                _record(former, data={key: place for key, place in places.items() if key != name})
