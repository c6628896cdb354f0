"""Lustre through HPE's driver, which mounts a folder and makes none."""

from rackwright.plan import ClusterPlan
from rackwright.plan.storage_clients import mount_options

from ..objects import Declarer, Manifest


def declare(declarer: Declarer, names: list[str]) -> None:
    declarer.release("lustre-csi", {})


def source(plan: ClusterPlan, storage: str, folder: str, read_only: bool) -> Manifest:
    store = plan.spec.storage[storage]
    driver = {
        "driver": "lustre-csi.hpe.com",
        "fsType": "lustre",
        "volumeHandle": f"{store.address}/{folder}".rstrip("/"),
        "readOnly": read_only,
    }
    return {"csi": driver, "mountOptions": [*mount_options(store), *(["ro"] if read_only else [])]}
