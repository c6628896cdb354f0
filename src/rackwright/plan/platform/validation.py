"""Mistakes in a cluster's platform and tenants that take the plan to find."""

from collections.abc import Iterator

from rackwright.core.errors import Key, MultipleError, SpecError, suggest
from rackwright.plan.cluster import ClusterPlan
from rackwright.plan.nodes.pod_rdma import rdma_errors
from rackwright.plan.platform import components
from rackwright.plan.platform.amd_driver import amd_driver_errors
from rackwright.plan.platform.data_places import places_in_use
from rackwright.plan.platform.fitting import fit
from rackwright.plan.platform.profile import profiles


def platform_errors(cluster: ClusterPlan) -> Iterator[SpecError]:
    """Yield the mistakes in a cluster's components, tenants and their standing workloads."""
    for mistake in (*_components(cluster), *_tenants(cluster), *_standing(cluster)):
        yield SpecError(mistake.message, mistake.fix, ("clusters", cluster.name, *mistake.key))


def _components(cluster: ClusterPlan) -> Iterator[SpecError]:
    for name, settings in cluster.spec.platform.components.items():
        # Rackwright 0.1 required a chart for Lustre, so that one only gets `key-unused`.
        if components.COMPONENTS[name].chart or name == "lustre-csi":
            continue
        for key, stated in (("chart", settings.chart), ("version", settings.version)):
            if stated:
                fix = "name its images under 'platform.images.tools'"
                yield SpecError("it has no chart", fix, ("platform", "components", name, key))
    for pool_name, pool in cluster.spec.pools.items():
        if pool.gpu_shares and pool_name not in components.pools_of(cluster, "nvidia"):
            yield SpecError(
                "only NVIDIA's are shared", "remove it", ("pools", pool_name, "gpu_shares")
            )
    yield from rdma_errors(cluster)
    yield from amd_driver_errors(cluster)
    places = places_in_use(cluster).values()
    if any(p.medium == "local" and not p.nodes for p in places) and cluster.has_api:
        fix = "name a pool that has nodes, or set 'storage_class'"
        yield SpecError("it has no node for the platform's data", fix, ("platform", "pool"))
    central = cluster.fleet.central
    if central and central.queue and cluster.name in (central.cluster, *central.queue):
        for part in ("kueue", "jobset"):
            if not components.has(cluster, part):
                fix = "switch it on, or take the cluster out of 'central.queue'"
                yield SpecError(f"the fleet's queue needs {part}", fix, ("platform",))


def _tenants(cluster: ClusterPlan) -> Iterator[SpecError]:
    models = {str(m) for pool in cluster.spec.pools if (m := cluster.server(pool).accelerator)}
    # Under `defaults`, a guarantee may well name what only other clusters have.
    known = cluster.catalog.accelerators
    for name, tenant in cluster.spec.tenants.items():
        for model in set(tenant.quota.guaranteed or ()) - set(known):
            key: Key = ("tenants", name, "quota", "guaranteed", model)
            yield SpecError("there is no such accelerator", suggest(model, sorted(models)), key)
        for twice in tenant.dev.keys() & tenant.inference.keys():
            key = ("tenants", name, "inference", twice)
            yield SpecError("a dev machine has this name", "rename one", key)


def _standing(cluster: ClusterPlan) -> Iterator[SpecError]:
    if not any(tenant.dev or tenant.inference for tenant in cluster.spec.tenants.values()):
        return
    for name, profile in profiles(cluster).items():
        for key, workload in cluster.spec.tenants[name].workloads.items():
            try:
                fit(workload, profile)
            except MultipleError as error:
                at = ("tenants", name, *key)
                yield from (SpecError(m.message, m.fix, at + m.key) for m in error.mistakes)
