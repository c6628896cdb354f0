"""What a component or a kind of storage may ask about a cluster that has been planned.

The spec takes its choices from those modules, so they lie below the plan and cannot import it.
The plan hands them an object of this type.
"""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from rackwright.spec.fleet import Cluster, Fleet


class PlannedCluster(Protocol):
    name: str
    spec: "Cluster"
    fleet: "Fleet"

    def installs(self, component: str) -> bool:
        """Return whether Rackwright installs the component."""

    def has(self, component: str) -> bool:
        """Return whether Rackwright installs the component or the site runs it."""

    def pools_of(self, vendor: str) -> Collection[str]:
        """Return the node pools that have this vendor's accelerators."""

    def rdma_pools(self) -> Collection[str]:
        """Return the node pools whose pods need an RDMA device plugin."""

    def watched_pools(self) -> Collection[str]:
        """Return the adopted node pools that run the health agent in a pod."""

    def csi_stores(self, kind: str) -> Collection[str]:
        """Return the stores of this `type` that pods reach through the kind's driver."""

    def size(self, pool: str) -> int:
        """Return how many nodes the pool has."""

    def addresses(self, pool: str) -> Mapping[str, str]:
        """Map the name of each of the pool's nodes to its management address."""
