"""The variables of the operator's environment that hold a cluster's secrets."""

from collections.abc import Iterator
from typing import Any

from rackwright.plan.cluster import ClusterPlan
from rackwright.plan.nodes.health import receivers
from rackwright.plan.nodes.power_off import bmc_login
from rackwright.plan.platform.components import COMPONENTS, Planned, installs, settings
from rackwright.plan.storage.file_systems import file_system, file_systems
from rackwright.plan.storage.stores import csi_stores, hosts_store
from rackwright.spec.components import Parent
from rackwright.spec.file_systems import Bucket, JuiceFs
from rackwright.spec.storage import CENTRAL


def secret_variables(cluster: ClusterPlan) -> set[str]:
    """Return the variables that both bring-up and the stack read."""
    names = {
        name for store in file_systems(cluster).values() for name in store.secret_variables.values()
    }
    if (site := cluster.fleet.authority) and site.password_env:
        names.add(site.password_env)
    if login := bmc_login(cluster):
        names.add(login.password_env)
    notified = receivers(cluster).values() if cluster.has_api else ()
    return names | {name for _, to in notified for name in (to.url_env, to.secret_env) if name}


def stack_variables(cluster: ClusterPlan) -> set[str]:
    """Return the variables that only the cluster's stack reads."""
    names = set[str]()
    for name, store in cluster.spec.storage.items():
        if name in csi_stores(cluster, store.type):
            names.update(store.driver_variables(Planned(cluster)))
        if isinstance(store, JuiceFs) and store.objects:
            names |= _keys(store.offsite)
    access = cluster.spec.central
    if access and access.mirror and CENTRAL in csi_stores(cluster, "juicefs"):
        names |= {access.mirror.token_env, *_keys(access.mirror.objects)}
    names |= _in_values(cluster, "platform") | _in_values(cluster, "storage")
    return names if cluster.has_api else set()


def central_variables(host: ClusterPlan) -> set[str]:
    """Return the variables that the stack `central` reads."""
    names = _in_values(host, "central")
    if hosts_store(host):
        store = file_system(host, CENTRAL)
        names |= {*store.secret_variables.values(), *_keys(store.settings.offsite)}
    return names


def _keys(bucket: Bucket | None) -> set[str]:
    return {bucket.access_key_env, bucket.secret_key_env} if bucket else set()


def _in_values(cluster: ClusterPlan, parent: Parent) -> set[str]:
    """Return the variables that the `values` of the components under `parent` name."""
    return {
        variable
        for name, component in COMPONENTS.items()
        if component.parent == parent and component.runs_pods and installs(cluster, name)
        for variable in _named_in(settings(cluster, name).values)
    }


def _named_in(values: Any) -> Iterator[str]:
    """Yield the name in each `{secret_env: NAME}` of a component's values."""
    if isinstance(values, dict) and list(values) == ["secret_env"]:
        yield str(values["secret_env"])
    elif isinstance(values, dict | list):
        for item in values.values() if isinstance(values, dict) else values:
            yield from _named_in(item)
