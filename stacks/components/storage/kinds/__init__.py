"""The stack modules of the kinds of storage, each with the name of its kind's module.

A kind needs one if its access mode can be `class`, `static` or `local`.
"""

from typing import Protocol, cast

from rackwright.plan import ClusterPlan
from rackwright.spec.storage_kinds import STORAGE_KINDS

from ...objects import Declarer, Manifest


class StackModule(Protocol):
    def declare(self, declarer: Declarer, names: list[str]) -> None:
        """Declare the driver and the classes of these stores, which are all of the kind."""

    def source(
        self, plan: ClusterPlan, storage: str, folder: str, volume: str, read_only: bool
    ) -> Manifest:
        """Return the fields with which the PersistentVolume `volume` mounts a folder of a store.

        Only the access mode `static` needs this.
        """


def stack_module(kind: str) -> StackModule:
    """Import and return the module here that has the name of a storage kind's own module."""
    return cast(StackModule, STORAGE_KINDS.counterpart(kind, __name__))
