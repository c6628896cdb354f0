"""A cluster's stores: each one's driver and classes, and the tenants' claims on them."""

from collections.abc import Mapping
from pathlib import Path

import pulumi
from pulumi_kubernetes.core import v1 as core

from rackwright.plan import ClusterPlan
from rackwright.plan.storage.file_systems import file_systems
from rackwright.plan.storage.stores import access_mode, declared_stores
from rackwright.plan.storage.volumes import class_of
from rackwright.spec.storage import CENTRAL

from ..objects import Declarer
from .ageing import declare_ageing
from .claims import declare_claims
from .juicefs import declare_file_system
from .kinds import stack_module
from .new_volumes import declare_opening


class Storage(pulumi.ComponentResource):
    def __init__(
        self,
        name: str,
        plan: ClusterPlan,
        namespaces: Mapping[str, core.Namespace],
        opts: pulumi.ResourceOptions | None = None,
        *,
        folder: Path = Path(),
    ) -> None:
        """Paths in the spec start from `folder`."""
        super().__init__("rackwright:index:Storage", name, None, opts)
        declarer = Declarer(self, plan, namespaces, folder)
        self.pools: dict[str, object] = {}
        for pool, store in plan.spec.storage.items():
            class_name = "" if access_mode(plan, store) == "design" else class_of(plan, pool)
            self.pools[pool] = {"type": store.type, "storage_class": class_name}
        for kind, names in declared_stores(plan).items():
            stack_module(kind).declare(declarer, names)
        for pool, file_system in file_systems(plan).items():
            if pool != CENTRAL:
                declare_file_system(declarer, file_system)
        claims = declare_claims(declarer)
        declare_opening(declarer, claims)
        declare_ageing(declarer, claims)
        self.register_outputs({"pools": self.pools})
