"""IBM Storage Scale. Its operator has no chart, so the site installs that and we configure it."""

from rackwright.plan.nodes.kubernetes import GPFS_CLIENT
from rackwright.plan.storage.stores import stores_of
from rackwright.spec.storage_kinds.gpfs import Gpfs

from ...objects import EVERYWHERE, Declarer, from_environment, manifest
from ..classes import storage_class

_NAME = "ibm-spectrum-scale-csi"
_PARTS = ("attacher", "provisioner", "plugin", "snapshotter", "resizer")


def declare(declarer: Declarer, names: list[str]) -> None:
    """Declare each store's class, and the driver's configuration unless the site has its own."""
    pools = {name: stores_of(declarer.plan, Gpfs)[name] for name in names}
    for name, store in pools.items():
        parameters = {"volBackendFs": str(store.address), "clusterId": str(store.cluster_id)}
        storage_class(declarer, name, "spectrumscale.csi.ibm.com", parameters)
    if not declarer.installs("gpfs-csi"):
        return
    namespace, clusters, needed = declarer.namespace("gpfs-csi", keep=True), [], []
    for identity, store in {store.cluster_id: store for store in pools.values()}.items():
        object_name = f"scale-{identity}"
        login = {"username": store.user, "password": from_environment(store.password_env)}
        authority = {object_name: declarer.read(str(store.ca))}
        needed += [
            declarer.secret(object_name, namespace, login, labels={"product": _NAME}),
            declarer.add(manifest("v1", "ConfigMap", object_name, namespace, data=authority)),
        ]
        access = {"secrets": object_name, "secureSslMode": True, "cacert": object_name}
        clusters.append({"id": identity, "restApi": [{"guiHost": store.api}], **access})
    spec = {f"{part}NodeSelector": [{"key": GPFS_CLIENT, "value": "true"}] for part in _PARTS}
    rest = {"localScaleCluster": clusters[0]["id"], "clusters": clusters, "tolerations": EVERYWHERE}
    wanted = manifest("csi.ibm.com/v1", "CSIScaleOperator", _NAME, namespace, spec={**spec, **rest})
    declarer.add(wanted, *needed)
