"""Storage pools: local NVMe with a claim for every tenant, and volumes on the site's classes."""

from collections.abc import Mapping

import pulumi
from pulumi_kubernetes.core import v1 as core
from pulumi_kubernetes.storage.v1 import StorageClass

from rackwright.plan import ClusterPlan
from rackwright.plan.kubernetes import LABEL
from rackwright.plan.node_state import volume_folder
from rackwright.spec.storage import Volume

from .metadata import KEEP, metadata
from .quantities import canonical


class Storage(pulumi.ComponentResource):
    def __init__(
        self,
        name: str,
        plan: ClusterPlan,
        namespaces: Mapping[str, core.Namespace],
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__("rackwright:index:Storage", name, None, opts)
        self._plan = plan
        self.pools: dict[str, object] = {}
        for pool, store in plan.spec.storage.items():
            if store.type == "local-nvme":
                self._local_pool(pool, namespaces)
            own = pool if store.type == "local-nvme" else None
            self.pools[pool] = {
                "type": store.type,
                "storage_class": own or store.storage_class or "",
            }
        for name, tenant in plan.spec.tenants.items():
            for volume_name, volume in tenant.volumes.items():
                self._claim(name, volume_name, volume, namespaces[name])
        self.register_outputs({"pools": self.pools})

    def _claim(self, tenant: str, name: str, volume: Volume, namespace: core.Namespace) -> None:
        store = self._plan.spec.storage.get(volume.storage)
        if store is None or store.storage_class is None:
            pulumi.log.warn(
                f"{tenant}'s volume {name} is not declared: '{volume.storage}' has no storage_class"
            )
            return
        core.PersistentVolumeClaim(
            f"{tenant}/{name}",
            # A class may bind only once a pod asks for the volume.
            metadata=metadata(name, namespace, annotations=KEEP | {"pulumi.com/skipAwait": "true"}),
            spec=core.PersistentVolumeClaimSpecArgs(
                storage_class_name=store.storage_class,
                access_modes=["ReadWriteOnce" if store.type == "nvme-of" else "ReadWriteMany"],
                resources=core.VolumeResourceRequirementsArgs(
                    requests={"storage": canonical(volume.size)}
                ),
            ),
            opts=pulumi.ResourceOptions(parent=self, retain_on_delete=True),
        )

    def _local_pool(self, pool: str, namespaces: Mapping[str, core.Namespace]) -> None:
        storage_class = StorageClass(
            pool,
            metadata=metadata(pool),
            provisioner="kubernetes.io/no-provisioner",
            reclaim_policy="Retain",
            opts=pulumi.ResourceOptions(parent=self),
        )
        for tenant in self._plan.spec.tenants:
            self._local_volume(pool, tenant, namespaces[tenant], storage_class)

    def _local_volume(
        self, pool: str, tenant: str, namespace: core.Namespace, storage_class: StorageClass
    ) -> None:
        """One volume that is the same folder on each node's first cache disk.

        The folder exists only on the disk, so with the disk unmounted a pod fails to start and
        cannot fill the root file system.
        """
        store = self._plan.spec.storage[pool]
        assert store.pool
        cache = self._plan.spec.pools[store.pool].cache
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
                local=core.LocalVolumeSourceArgs(
                    path=f"{cache.mount}/0/{volume_folder(pool, tenant)}"
                ),
                node_affinity=core.VolumeNodeAffinityArgs(
                    required=core.NodeSelectorArgs(
                        node_selector_terms=[core.NodeSelectorTermArgs(match_expressions=[in_pool])]
                    )
                ),
            ),
            opts=pulumi.ResourceOptions(
                parent=self, retain_on_delete=True, depends_on=[storage_class]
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
                parent=self,
                retain_on_delete=True,
                depends_on=[volume],
                ignore_changes=["spec.resources"],  # a bound claim's size is immutable
            ),
        )
