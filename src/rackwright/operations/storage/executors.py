"""Where a store can be worked on: on nodes that have it mounted, or in pods that claim it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from rackwright.core.errors import StepFailedError
from rackwright.core.progress import Progress
from rackwright.operations.storage.remote_tasks import Executor, OnNodes, in_pods
from rackwright.plan import ClusterPlan, Node
from rackwright.plan.platform.components import SYSTEM_NAMESPACE
from rackwright.plan.storage.stores import access_mode, mount_point, stores
from rackwright.plan.storage.volumes import operators_claim
from rackwright.project import Project, Selection
from rackwright.runners.cluster_api import connect


@dataclass(frozen=True)
class Site:
    project: Project
    cluster: ClusterPlan
    progress: Progress
    selection: Selection = field(default_factory=Selection)
    lost: Mapping[str, int] = field(default_factory=dict)
    """In an adopted cluster, how many of each pool's nodes the selection goes without."""

    @property
    def workers(self) -> list[str]:
        """The names of the worker pools."""
        return [name for name, pool in self.cluster.spec.pools.items() if pool.role == "worker"]

    def nodes(self, pools: Sequence[str]) -> list[Node]:
        """Return the selected nodes of these pools, other than those in maintenance."""
        return [
            node
            for node in self.cluster.nodes
            if node.pool in pools
            and node.state != "maintenance"
            and self.selection.takes(node.name, node.rack)
        ]

    def size(self, pools: Sequence[str]) -> int:
        """Return how many nodes of these pools can work, in an adopted cluster too."""
        adopted = sum(self.cluster.sizes[pool] - self.lost.get(pool, 0) for pool in pools)
        return adopted if self.cluster.spec.adopt else len(self.nodes(pools))

    def host_path(self, storage: str) -> str | None:
        """Return where the nodes have a store mounted, or None if only pods can reach it."""
        store = stores(self.cluster)[storage]
        if access_mode(self.cluster, store) != "local":
            return mount_point(self.cluster, storage)
        cache = self.cluster.spec.pools[str(self.cluster.spec.storage[storage].pool)].cache
        return f"{cache.mount}/0" if cache else None

    def executor_for(
        self, storage: str, pools: Sequence[str], *, one: bool = False, claim: str = ""
    ) -> tuple[Executor, str]:
        """Return an executor on the pools' nodes, or on just one, and the store's path there."""
        if not self.size(pools):
            raise StepFailedError(f"{self.cluster.name} has no node in service to do this on.")
        if path := self.host_path(storage):
            return OnNodes(
                self.project, self.cluster, self.nodes(pools)[: 1 if one else None]
            ), path
        api = connect(self.project, self.cluster, SYSTEM_NAMESPACE)
        claims = {"/store": claim or operators_claim(storage)}
        count, avoid = 1 if one else self.size(pools), self.selection.without
        return in_pods(api, self.cluster, claims, pools, count, avoid), "/store"
