"""VAST, whose driver makes an NFS view with a quota for each claim."""

from rackwright.plan.platform.components import service_placement, settings
from rackwright.plan.storage.stores import stores_of
from rackwright.spec.storage_kinds.vast import Vast

from ...objects import EVERYWHERE, After, Declarer, Manifest, from_environment
from ..classes import secret_for, storage_class

_PARAMETERS = {
    "storagePath": "root_export",
    "vipPool": "vip_pool_name",
    "viewPolicy": "view_policy",
}
"""The chart's names for a class's parameters, with the driver's."""
_STEPS = "provisioner controller-publish controller-expand node-publish"


def declare(declarer: Declarer, names: list[str]) -> None:
    """Declare the driver's release, and each store's login and StorageClass."""
    namespace = declarer.namespace("vast-csi")
    stores = {name: stores_of(declarer.plan, Vast)[name] for name in names}
    secrets = {name: _login(declarer, name, namespace, store) for name, store in stores.items()}
    classes = {name: _class_values(name, namespace, store) for name, store in stores.items()}
    charted = _made_by_chart(declarer, names)
    values = {
        "verifySsl": True,
        "controller": service_placement(declarer.plan),
        "node": {"tolerations": EVERYWHERE},
        "storageClassDefaults": {"reclaimPolicy": "Retain"},
        "storageClasses": {name: classes[name] for name in charted},
    }
    driver = declarer.release(
        "vast-csi",
        values,
        *secrets.values(),
        # A class's parameters cannot change, and Helm replaces nothing. Its volumes outlast it.
        replace_on_changes=[
            "values.storageClassDefaults",
            *(f"values.storageClasses.*.{key}" for key in (*_PARAMETERS, "reclaimPolicy")),
        ],
        delete_before_replace=True,
    )
    for name in (name for name in names if name not in charted):
        parameters = {parameter: classes[name][key] for key, parameter in _PARAMETERS.items()}
        parameters |= secret_for(_STEPS, name, namespace)
        storage_class(
            declarer,
            name,
            "csi.vastdata.com",
            parameters,
            driver,
            secrets[name],
            options=classes[name]["mountOptions"],
        )


def _made_by_chart(declarer: Declarer, names: list[str]) -> list[str]:
    """Return the pools whose classes the chart makes.

    The chart refuses to install without a class. Where the site's values give it some, a pool that
    they do not name has a class of ours.
    """
    if not declarer.installs("vast-csi"):
        return []
    theirs = settings(declarer.plan, "vast-csi").values.get("storageClasses")
    return [name for name in names if not (isinstance(theirs, dict) and theirs) or name in theirs]


def _login(declarer: Declarer, name: str, namespace: str, store: Vast) -> After:
    login = {
        "username": store.user,
        "password": from_environment(store.password_env),
        "endpoint": str(store.api),
    } | ({"ssl_cert": declarer.read(store.ca)} if store.ca else {})
    return declarer.secret(name, namespace, login)


def _class_values(name: str, namespace: str, store: Vast) -> Manifest:
    export = str(store.address).partition(":")[2].rstrip("/")
    return {
        "storagePath": f"{export}/{store.driver_folder}",
        "vipPool": str(store.vip_pool),
        "viewPolicy": store.view_policy,
        "secretName": name,
        "secretNamespace": namespace,
        "mountOptions": list(store.mount_options),
    }
