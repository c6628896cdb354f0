"""Lustre through HPE's driver, which mounts a folder and makes none.

Its chart is in no repository, takes no tolerations and fixes its namespace, so it is not used.
"""

from rackwright.plan import ClusterPlan
from rackwright.plan.storage.stores import stores_of
from rackwright.spec.storage_kinds.lustre import Lustre

from ...objects import Declarer, Manifest, from_field, host_path, manifest, mount

_DRIVER = "lustre-csi.hpe.com"
_KUBELET = "/var/lib/kubelet"
_SOCKETS = f"{_KUBELET}/plugins/{_DRIVER}"
_SMALL = {"requests": {"cpu": "10m", "memory": "20M"}}


def declare(declarer: Declarer, names: list[str]) -> None:
    """Declare the CSIDriver and its DaemonSet, unless the site runs the driver."""
    if not declarer.installs("lustre-csi"):
        return
    spec = {"attachRequired": False, "podInfoOnMount": True, "fsGroupPolicy": "None"}
    known = declarer.add(manifest("storage.k8s.io/v1", "CSIDriver", _DRIVER, spec=spec))
    driver = {
        "name": "driver",
        "image": declarer.tool("lustre-csi"),
        "args": ["--endpoint=unix:///csi/csi.sock", "--nodeid=$(NODE)"],
        "env": [from_field("NODE", "spec.nodeName")],
        "securityContext": {"privileged": True},
        "resources": _SMALL,
        "volumeMounts": [
            mount("sockets", "/csi"),
            mount("kubelet", _KUBELET, mountPropagation="Bidirectional"),
            mount("devices", "/dev"),
        ],
    }
    registrar = {
        "name": "registrar",
        "image": declarer.tool("csi-registrar"),
        "args": ["--csi-address=/csi/csi.sock", f"--kubelet-registration-path={_SOCKETS}/csi.sock"],
        "resources": _SMALL,
        "volumeMounts": [mount("sockets", "/csi"), mount("registry", "/registration")],
    }
    pod = {
        "priorityClassName": "system-node-critical",
        "containers": [driver, registrar],
        "volumes": [
            host_path("sockets", _SOCKETS, "DirectoryOrCreate"),
            host_path("registry", f"{_KUBELET}/plugins_registry", "Directory"),
            host_path("kubelet", _KUBELET, "Directory"),
            host_path("devices", "/dev", "Directory"),
        ],
    }
    declarer.pods("lustre-csi", "DaemonSet", "lustre-csi", pod, known)


def source(plan: ClusterPlan, storage: str, folder: str, volume: str, read_only: bool) -> Manifest:
    """Return the CSI source and the mount options of a volume for one folder of a store."""
    store = stores_of(plan, Lustre)[storage]
    driver = {
        "driver": _DRIVER,
        "fsType": "lustre",
        "volumeHandle": f"{store.address}/{folder}".rstrip("/"),
        "readOnly": read_only,
    }
    return {"csi": driver, "mountOptions": [*store.mount_options, *(["ro"] if read_only else [])]}
