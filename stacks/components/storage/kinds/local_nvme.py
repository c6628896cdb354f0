"""Local NVMe, with a claim for every tenant."""

import pulumi
from pulumi_kubernetes.core import v1 as core
from pulumi_kubernetes.storage.v1 import StorageClass

from rackwright.plan import ClusterPlan
from rackwright.plan.nodes.kubernetes import LABEL
from rackwright.plan.nodes.state import volume_folder

from ...metadata import KEEP, metadata
from ...objects import Declarer
from ...quantities import canonical


def declare(declarer: Declarer, names: list[str]) -> None:
    """Declare a StorageClass for each store, and a volume and a claim on it for each tenant."""
    for pool in names:
        storage_class = StorageClass(
            pool,
            metadata=metadata(pool),
            provisioner="kubernetes.io/no-provisioner",
            reclaim_policy="Retain",
            opts=pulumi.ResourceOptions(parent=declarer.parent),
        )
        for tenant in declarer.plan.spec.tenants:
            namespace = declarer.namespaces[tenant]
            assert isinstance(namespace, core.Namespace)
            _volume(declarer.parent, declarer.plan, pool, tenant, namespace, storage_class)


def _volume(
    parent: pulumi.Resource,
    plan: ClusterPlan,
    pool: str,
    tenant: str,
    namespace: core.Namespace,
    storage_class: StorageClass,
) -> None:
    """Declare a tenant's volume, which is the same folder on each node's first cache disk.

    The folder exists only on the disk, so with the disk unmounted a pod fails to start and cannot
    fill the root file system.
    """
    store = plan.spec.storage[pool]
    assert store.pool
    cache = plan.spec.pools[store.pool].cache
    assert cache
    name, size = f"{pool}.{tenant}", {"storage": canonical(store.size)}
    in_pool = core.NodeSelectorRequirementArgs(
        key=f"{LABEL}pool", operator="In", values=[store.pool]
    )
    volume = core.PersistentVolume(
        name,
        metadata=metadata(name, annotations=KEEP),
        spec=core.PersistentVolumeSpecArgs(
            storage_class_name=pool,
            capacity=size,
            access_modes=["ReadWriteMany"],
            persistent_volume_reclaim_policy="Retain",
            claim_ref=core.ObjectReferenceArgs(namespace=tenant, name=pool),
            local=core.LocalVolumeSourceArgs(path=f"{cache.mount}/0/{volume_folder(pool, tenant)}"),
            node_affinity=core.VolumeNodeAffinityArgs(
                required=core.NodeSelectorArgs(
                    node_selector_terms=[core.NodeSelectorTermArgs(match_expressions=[in_pool])]
                )
            ),
        ),
        opts=pulumi.ResourceOptions(
            parent=parent, retain_on_delete=True, depends_on=[storage_class]
        ),
    )
    core.PersistentVolumeClaim(
        name,
        metadata=metadata(pool, namespace, annotations=KEEP),
        spec=core.PersistentVolumeClaimSpecArgs(
            storage_class_name=pool,
            volume_name=name,
            access_modes=["ReadWriteMany"],
            resources=core.VolumeResourceRequirementsArgs(requests=size),
        ),
        opts=pulumi.ResourceOptions(
            parent=parent,
            retain_on_delete=True,
            depends_on=[volume],
            ignore_changes=["spec.resources"],  # a bound claim's size is immutable
        ),
    )
