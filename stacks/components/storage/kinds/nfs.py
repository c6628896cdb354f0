"""NFS, which the kubelet mounts itself."""

from rackwright.plan import ClusterPlan
from rackwright.plan.storage.stores import stores_of
from rackwright.spec.storage_kinds.nfs import Nfs

from ...objects import Declarer, Manifest


def declare(declarer: Declarer, names: list[str]) -> None:
    """Declare nothing, since NFS needs no driver."""


def source(plan: ClusterPlan, storage: str, folder: str, volume: str, read_only: bool) -> Manifest:
    """Return the NFS source and the mount options of a volume for one folder of a store."""
    store = stores_of(plan, Nfs)[storage]
    server, _, export = str(store.address).partition(":")
    nfs = {"server": server, "path": f"{export.rstrip('/')}/{folder}", "readOnly": read_only}
    return {"nfs": nfs, "mountOptions": list(store.mount_options)}
