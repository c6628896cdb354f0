"""WEKA, whose driver makes a folder with a hard quota for each claim."""

from rackwright.plan.storage.stores import stores_of
from rackwright.spec.storage_kinds.weka import Weka

from ...objects import EVERYWHERE, Declarer, from_environment
from ..classes import secret_for, storage_class

_STEPS = "provisioner controller-publish controller-expand node-stage node-publish"


def declare(declarer: Declarer, names: list[str]) -> None:
    """Declare the driver's release, and each store's login and StorageClass."""
    namespace = declarer.namespace("weka-csi")
    values = {
        "nodePluginTolerations": EVERYWHERE,
        "pluginConfig": {"allowedOperations": {"autoCreateFilesystems": False}},
    }
    driver = declarer.release("weka-csi", values)
    for name in names:
        store = stores_of(declarer.plan, Weka)[name]
        login = {
            "username": store.user,
            "password": from_environment(store.password_env),
            "organization": "Root",
            "endpoints": f"{store.api}:14000",
            "scheme": "https",
        } | ({"caCertificate": declarer.read(store.ca)} if store.ca else {})
        parameters = {
            "volumeType": "dir/v1",
            "filesystemName": str(store.address).rpartition("/")[2],
            "capacityEnforcement": "HARD",
        } | secret_for(_STEPS, name, namespace)
        secret = declarer.secret(name, namespace, login)
        storage_class(declarer, name, "csi.weka.io", parameters, driver, secret)
