"""The stores that a cluster can use, and how its pods reach each."""

from typing import TypeVar

from rackwright.plan.cluster import ClusterPlan
from rackwright.spec.file_systems import JuiceFs
from rackwright.spec.storage import CENTRAL, AccessMode, StoragePool, Store

AnyStore = StoragePool | Store
Kind = TypeVar("Kind", bound=StoragePool)
ROOT = "/storage"


def stores(cluster: ClusterPlan) -> dict[str, AnyStore]:
    """Return the cluster's storage pools by name, and the central store if it has lines to it."""
    central = cluster.fleet.central
    shared = {CENTRAL: central.store} if central and cluster.spec.central else {}
    return {**cluster.spec.storage, **shared}


def stores_of(cluster: ClusterPlan, kind: type[Kind]) -> dict[str, Kind]:
    """Return the cluster's storage pools of one kind, by name."""
    return {name: store for name, store in cluster.spec.storage.items() if isinstance(store, kind)}


def juicefs_stores(cluster: ClusterPlan) -> dict[str, JuiceFs]:
    """Return the JuiceFS stores that have a bucket, and so are more than part of the design."""
    usable = stores(cluster).items()
    return {name: store for name, store in usable if isinstance(store, JuiceFs) and store.objects}


def type_of(store: AnyStore) -> str:
    """Return a store's `type`. The central store's is `juicefs`."""
    return store.type if isinstance(store, StoragePool) else "juicefs"


def is_enterprise(store: AnyStore) -> bool:
    """Return whether a store is a JuiceFS of the Enterprise edition."""
    return isinstance(store, JuiceFs) and store.is_enterprise


def site_class(store: AnyStore) -> str | None:
    """Return the site's own StorageClass, if the store names one."""
    return store.storage_class if isinstance(store, StoragePool) else None


def access_mode(cluster: ClusterPlan, store: AnyStore) -> AccessMode:
    """Return how the cluster's pods reach a store. With a class of the site's, that is `class`."""
    mode = store.access_mode(adopted=bool(cluster.spec.adopt))
    return "class" if site_class(store) and mode != "local" else mode


def csi_stores(cluster: ClusterPlan, kind: str) -> dict[str, AnyStore]:
    """Return the stores of a type for which the stack needs that type's driver."""
    return {
        name: store
        for name, store in stores(cluster).items()
        if type_of(store) == kind
        and access_mode(cluster, store) in ("static", "class")
        and not site_class(store)
    }


def declared_stores(cluster: ClusterPlan) -> dict[str, list[str]]:
    """Map each type to the stores for which its stack module has a driver or volumes to declare."""
    by_type: dict[str, list[str]] = {}
    for name, store in stores(cluster).items():
        if access_mode(cluster, store) == "local" or name in csi_stores(cluster, type_of(store)):
            by_type.setdefault(type_of(store), []).append(name)
    return dict(sorted(by_type.items()))


def mount_point(cluster: ClusterPlan, name: str) -> str | None:
    """Return where the workers that Rackwright builds have the whole store mounted, if they do."""
    store = stores(cluster)[name]
    if cluster.spec.adopt:
        return None
    if isinstance(store, JuiceFs):
        return f"{ROOT}/{name}" if store.objects and not store.is_enterprise else None
    mount = store.worker_client().mount
    return (mount.path or f"{ROOT}/{name}") if mount else None


def hosts_store(cluster: ClusterPlan) -> bool:
    """Return whether the cluster runs the central store's services."""
    central = cluster.fleet.central
    return bool(central and central.cluster == cluster.name and central.store.objects)
