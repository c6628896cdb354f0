"""Where the platform keeps its own data: on a StorageClass, or on the disks of named nodes.

The lock records each place. It stays for as long as the spec allows, whatever the default would be
now, and leaving it is a move, since the new place starts empty.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from rackwright.core.labels import HOSTNAME
from rackwright.plan.cluster import ClusterPlan
from rackwright.plan.lock.changes import Move
from rackwright.plan.lock.model import ClusterLock, DataPlace
from rackwright.plan.lock.node_records import records
from rackwright.plan.lock.runs import unpack_names
from rackwright.plan.platform import components
from rackwright.plan.storage.metadata import POSTGRES, REDIS, members, runs_postgres, runs_redis

ROOT = "/var/lib/rackwright"
VOLUMES = f"{ROOT}/volumes"


@dataclass(frozen=True)
class Data:
    title: str
    folder: str
    """On each of its nodes."""
    component: str | None = None
    """The component that keeps it. Its place is locked before the component is switched on."""
    shared: Callable[[ClusterPlan], object] = lambda _: False
    """For data of the whole fleet, which has no component: whether this cluster holds it."""
    replicas: Callable[[ClusterPlan], int] = lambda _: 1
    """Each is on a node of its own, so a cluster with fewer nodes gets fewer."""
    site_volume: Callable[[ClusterPlan], object] = lambda _: False
    """Whether the component's `values` give it a volume of the site's choice."""

    def used(self, cluster: ClusterPlan) -> bool:
        """Return whether the cluster has this data now, in a place that Rackwright chooses."""
        if self.component:
            return components.installs(cluster, self.component) and not self.site_volume(cluster)
        return bool(self.shared(cluster))

    def namespace(self, cluster: ClusterPlan) -> str:
        """Return the namespace of the pods that keep this data."""
        if self.component:
            return components.namespace_of(cluster, self.component)
        return components.CENTRAL_NAMESPACE


def _value(cluster: ClusterPlan, component: str, path: str) -> Any:
    value: Any = components.settings(cluster, component).values
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _replicas(part: str) -> Callable[[ClusterPlan], int]:
    def count(cluster: ClusterPlan) -> int:
        stated = _value(cluster, "monitoring", f"{part}.replicas")
        return stated if isinstance(stated, int) and stated > 1 else 1

    return count


def _without_class(component: str, path: str) -> Callable[[ClusterPlan], object]:
    """Return a test of whether the site's values at `path` give the component its volume.

    With a StorageClass, such values only amend the claim that the chart makes on it.
    """
    return lambda c: not c.spec.platform.storage_class and _value(c, component, path)


_PROMETHEUS, _ALERTMANAGER = "prometheus.prometheusSpec", "alertmanager.alertmanagerSpec"
DATA = {
    REDIS: Data("the central store's metadata", f"{ROOT}/{REDIS}", shared=runs_redis),
    POSTGRES: Data(
        "the central store's metadata",
        f"{VOLUMES}/{POSTGRES}",
        shared=runs_postgres,
        replicas=members,
    ),
    "saved-images": Data("the saved images", f"{ROOT}/saved-images", "registry"),
    "metrics": Data(
        "the metrics",
        f"{VOLUMES}/metrics",
        "monitoring",
        replicas=_replicas(_PROMETHEUS),
        site_volume=_without_class("monitoring", f"{_PROMETHEUS}.storageSpec"),
    ),
    "logs": Data(
        "the logs",
        f"{VOLUMES}/logs",
        "loki",
        site_volume=_without_class("loki", "singleBinary.persistence"),
    ),
    "silences": Data(
        "Alertmanager's silences",
        f"{VOLUMES}/silences",
        "monitoring",
        replicas=_replicas(_ALERTMANAGER),
        site_volume=lambda c: _value(c, "monitoring", f"{_ALERTMANAGER}.storage"),
    ),
    "dashboards": Data(
        "Grafana's accounts and saved dashboards",
        f"{VOLUMES}/dashboards",
        "monitoring",
        # Several replicas need a database of the site's.
        site_volume=lambda c: (
            _value(c, "monitoring", "grafana.persistence") or _replicas("grafana")(c) > 1
        ),
    ),
}


def place_of(cluster: ClusterPlan, name: str) -> DataPlace:
    """Return the locked place of one kind of data. Raise `KeyError` if it has none."""
    return (cluster.lock.data or {})[name]


def places_in_use(cluster: ClusterPlan) -> dict[str, DataPlace]:
    """Return the locked place of each kind of data that the cluster has now, by its name."""
    places = cluster.lock.data or {}
    return {n: places[n] for n, data in DATA.items() if n in places and data.used(cluster)}


def pod_placement(cluster: ClusterPlan, name: str, node: str | None = None) -> dict[str, Any]:
    """Return the scheduling fields of a pod that uses this data, or one node's replica of it."""
    if (place := places_in_use(cluster).get(name)) is None:
        return components.service_placement(cluster)
    nodes = (node,) if node else place.nodes
    if place.medium == "pod":
        return components.pool_placement(cluster, place.pool)
    if not nodes:
        return components.service_placement(cluster)
    pools = {pool for pool in cluster.lock.pools if set(nodes) & set(pool_nodes(cluster, pool))}
    tolerations = [t for pool in sorted(pools) for t in components.pool_tolerations(cluster, pool)]
    placement: dict[str, Any] = {"tolerations": tolerations} if tolerations else {}
    if len(nodes) == 1:
        return placement | {"nodeSelector": {HOSTNAME: nodes[0]}}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": node_selector(nodes)}
    return placement | {"affinity": {"nodeAffinity": required}}


def node_selector(nodes: Iterable[str]) -> dict[str, Any]:
    """Return the node selector terms that match these nodes by host name."""
    named = {"key": HOSTNAME, "operator": "In", "values": list(nodes)}
    return {"nodeSelectorTerms": [{"matchExpressions": [named]}]}


def describe(name: str, place: DataPlace) -> str:
    """Return where one kind of data is, in words for a message."""
    if place.medium == "pod":
        return "the pod's temporary folder"
    if place.medium == "local":
        return f"{DATA[name].folder} on {', '.join(place.nodes) or 'no node yet'}"
    kind = f"the class {place.storage_class}" if place.storage_class else "the default class"
    return f"a volume of {kind} in the namespace {place.namespace}"


def pool_nodes(cluster: ClusterPlan, pool: str, lock: ClusterLock | None = None) -> list[str]:
    """Return the names of a pool's nodes by index, without the retired ones."""
    retired = {node.name for node in cluster.spec.pools[pool].nodes if node.state == "retired"}
    seats = unpack_names((lock or cluster.lock).pools[pool].seats)
    return [name for name in seats if name and name not in retired]


def choose_places(
    cluster: ClusterPlan, locked: Mapping[str, DataPlace], lasting: Callable[[str], bool]
) -> dict[str, DataPlace]:
    """Return the place of each kind of data, keeping the locked one where the spec allows.

    `lasting` says of data in a pod's temporary folder whether it is to get a volume now.
    """
    places, spec = dict(locked), cluster.spec
    if not (spec.adopt or (spec.has_kubernetes and components.service_pool(cluster))):
        return places
    for name, data in DATA.items():
        before, used = locked.get(name), data.used(cluster)
        if not (used or (data.component and not (before and before.used))):
            continue  # nothing is kept there, or it is what a removed component left
        if before and _pod_stays(cluster, data, before) and not lasting(name):
            continue
        load = Counter(n for key, place in places.items() if key != name for n in place.nodes)
        place = _choose(cluster, data, before, load)
        inferred = bool(before and before.inferred and not _differ(before, place))
        places[name] = place.model_copy(update={"used": used, "inferred": inferred})
    return places


def _pod_stays(cluster: ClusterPlan, data: Data, place: DataPlace) -> bool:
    platform = cluster.spec.platform
    return (
        place.medium == "pod"
        and place.storage_class == platform.storage_class
        and platform.pool in (None, place.pool)
        and (place.pool is None or place.pool in cluster.spec.pools)
        and place.namespace == data.namespace(cluster)
    )


def _choose(
    cluster: ClusterPlan, data: Data, before: DataPlace | None, load: Counter[str]
) -> DataPlace:
    storage_class, namespace = cluster.spec.platform.storage_class, data.namespace(cluster)
    first = before.first_class if before and before.used else storage_class
    if storage_class or cluster.spec.adopt:
        return DataPlace(
            medium="class", storage_class=storage_class, namespace=namespace, first_class=first
        )
    nodes = _choose_nodes(cluster, data.replicas(cluster), before.nodes if before else (), load)
    return DataPlace(medium="local", nodes=nodes, first_class=first)


def _choose_nodes(
    cluster: ClusterPlan, count: int, before: tuple[str, ...], load: Counter[str]
) -> tuple[str, ...]:
    """Keep each replica's node where the spec allows. A new one goes where the least data is."""
    spec, service = cluster.spec, components.service_pool(cluster)
    pools = [spec.platform.pool] if spec.platform.pool else list(spec.pools)
    allowed = {node: pool for pool in pools for node in pool_nodes(cluster, pool)}
    kept = [node if node in allowed else None for node in before[:count]]
    kept += [None] * (count - len(kept))
    if all(kept):
        return before[:count]
    states = {name: r.state for pool in pools for name, r in records(spec.pools[pool]).items()}

    def preference(node: str) -> tuple[bool, bool, bool, int]:
        pool = allowed[node]
        idle = states.get(node, "active") != "active"
        return (
            bool(pool != service and cluster.server(pool).gpus),
            idle,
            pool != service,
            load[node],
        )

    free = iter(sorted((node for node in allowed if node not in kept), key=preference))
    return tuple(filter(None, [node or next(free, None) for node in kept]))


def data_moves(cluster: ClusterPlan, locked: Mapping[str, DataPlace]) -> Iterator[Move]:
    """Yield a move for each kind of data in use that leaves its locked place."""
    for name, place in places_in_use(cluster).items():
        if name in locked and _differ(locked[name], place):
            yield _move(name, locked[name], place, cluster.name, cluster.name)


def change_of_host(name: str, locked: DataPlace, former_host: str, host: ClusterPlan) -> Move:
    """Return the move of the fleet's data from the cluster that hosted it to `host`."""
    return _move(name, locked, place_of(host, name), former_host, host.name)


def temporary(cluster: ClusterPlan) -> list[str]:
    """Return the data in use that is still in a pod's temporary folder."""
    return [name for name, place in places_in_use(cluster).items() if place.medium == "pod"]


def _differ(before: DataPlace, after: DataPlace) -> bool:
    """Return whether data moves between the two places. Adding a replica is no move."""
    if before.medium == after.medium == "local":
        return not set(before.nodes) <= set(after.nodes)
    was, now = ((p.medium, p.storage_class, p.namespace) for p in (before, after))
    return was != now


def _move(name: str, before: DataPlace, after: DataPlace, source: str, target: str) -> Move:
    was, now = describe(name, before), describe(name, after)
    where = f"of {source} from {was} to {now}"
    if source != target:
        where = f"from {was} in {source} to {now} in {target}"
    if before.medium == "pod":
        outcome = "what is there now is lost"
    elif set(before.nodes) & set(after.nodes):
        outcome = "a new replica is filled from those that stay"
    else:
        outcome = "the new place starts empty, and the old one is left as it is"
    return Move("data", name, was, now, f"move {DATA[name].title} {where}: {outcome}")
