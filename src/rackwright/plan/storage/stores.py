"""The stores that a cluster can use, and the way in which its pods reach each."""

from typing import Literal

from rackwright.plan.cluster import ClusterPlan
from rackwright.spec.storage import CENTRAL, StoragePool, Store

AccessMode = Literal["design", "local", "host", "static", "class", "device"]
"""
design  it counts in the design rules, and nothing is declared
local   a folder on each node's own cache disk
host    folders of a file system that every worker has mounted
static  folders of a file system that a driver mounts for each pod
class   volumes that a driver makes on request
device  disks that every worker is connected to
"""
AnyStore = StoragePool | Store
ROOT = "/storage"
GATEWAY_PORT = 7480
"""Of a Ceph pool's S3 gateways, on their nodes and their Service."""


def stores(cluster: ClusterPlan) -> dict[str, AnyStore]:
    central = cluster.fleet.central
    shared = {CENTRAL: central.store} if central and cluster.spec.central else {}
    return {**cluster.spec.storage, **shared}


def type_of(store: AnyStore) -> str:
    return store.type if isinstance(store, StoragePool) else "juicefs"


def access_mode(cluster: ClusterPlan, store: AnyStore) -> AccessMode:
    if isinstance(store, StoragePool):
        if store.type == "local-nvme":
            return "local"
        if store.storage_class or store.disks or store.api:
            return "class"
        if store.targets:
            return "device"
        if store.address and store.type in ("nfs", "lustre"):
            return "static"
        if store.address and not cluster.spec.adopt:
            return "host"
    if store.objects:
        return "static" if cluster.spec.adopt or store.is_enterprise else "host"
    return "design"


def csi_stores(cluster: ClusterPlan, kind: str) -> dict[str, AnyStore]:
    """The stores of a type for which the stack needs that type's driver."""
    return {
        name: store
        for name, store in stores(cluster).items()
        if type_of(store) == kind
        and access_mode(cluster, store) in ("static", "class")
        and not getattr(store, "storage_class", None)
    }


def gateways_on(cluster: ClusterPlan, pool: str) -> list[str]:
    """The Ceph pools whose S3 gateways run on this pool of nodes."""
    return [
        name
        for name, store in cluster.spec.storage.items()
        if store.disks and store.pool == pool and "object" in store.serves
    ]


def mount_point(cluster: ClusterPlan, name: str) -> str | None:
    """Where the workers that Rackwright builds have the whole store."""
    store = stores(cluster)[name]
    if cluster.spec.adopt or store.is_enterprise:
        return None
    if isinstance(store, StoragePool) and store.type == "gpfs" and store.address:
        return store.mount or f"/gpfs/{store.address}"
    return f"{ROOT}/{name}" if store.objects or getattr(store, "address", None) else None


def hosts_store(cluster: ClusterPlan) -> bool:
    central = cluster.fleet.central
    return bool(central and central.cluster == cluster.name and central.store.objects)
