"""What an edit of the spec leaves on machines and in stacks that Rackwright no longer reaches."""

from collections.abc import Iterator, Sequence

from rackwright.plan.cluster import ClusterPlan
from rackwright.plan.lock.model import ClusterLock, Configured
from rackwright.plan.lock.runs import unpack_names
from rackwright.plan.platform.data_places import DATA, describe, places_in_use
from rackwright.spec.storage import CENTRAL


def configured(cluster: ClusterPlan) -> Configured:
    """Return what the lock records of the settings that no role or stack can take back."""
    central = cluster.fleet.central
    return Configured(
        boot_server=cluster.boot_server,
        capped_pools=tuple(sorted(n for n, pool in cluster.spec.pools.items() if pool.power_cap)),
        hosts_central=bool(central and central.cluster == cluster.name),
    )


def left_by_edit(
    cluster: ClusterPlan, locked: ClusterLock, removed: Sequence[str]
) -> Iterator[str]:
    """Yield a phrase for each thing that an edit of the spec leaves as it is.

    `removed` names the devices that have left the plan.
    """
    before, now = locked.configured, cluster.lock.configured
    if removed:
        nodes = {name for pool in locked.pools.values() for name in unpack_names(pool.seats)}
        if nodes & set(removed):
            yield "the removed nodes as they are, with their software, credentials and data" + (
                "; 'rackwright kubernetes remove' takes each out of Kubernetes"
                if cluster.spec.has_kubernetes
                else ""
            )
        if set(removed) - nodes:
            yield "the removed switches with their configuration"
    if "services" in locked.blocks and not cluster.spec.has_kubernetes:
        yield _stack(cluster.name)
    if before.hosts_central and not cluster.fleet.central:
        yield _stack(CENTRAL)
    for pool in sorted(set(before.capped_pools) - set(now.capped_pools)):
        yield f"the power cap of the pool {pool} on its BMCs; lift it there"
    if before.boot_server not in (None, now.boot_server) and not _is_node(cluster, before):
        yield (
            f"the boot server at {before.boot_server} running; there, delete "
            f"/etc/rackwright/dhcp.d/{cluster.name}.conf and /srv/rackwright-boot/{cluster.name}, "
            "and restart or disable rackwright-dhcp and rackwright-boot@*"
        )


def _stack(name: str) -> str:
    return f"the stack {name} running; 'pulumi destroy -s {name}' removes it and keeps its data"


def _is_node(cluster: ClusterPlan, before: Configured) -> bool:
    """Return whether the former boot server is a managed node, from which bring-up removes it."""
    managed = (cluster.sibling(n) for n, spec in cluster.fleet.clusters.items() if spec.managed)
    return any(node.ip == before.boot_server for one in managed for node in one.nodes)


def left_data(cluster: ClusterPlan) -> Iterator[str]:
    """Yield where the data of each component that has been switched off still is."""
    in_use = places_in_use(cluster)
    for name, place in (cluster.lock.data or {}).items():
        if place.used and place.medium != "pod" and name in DATA and name not in in_use:
            yield f"{name}: {describe(name, place)}"
