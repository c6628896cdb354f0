"""A StorageClass that the cluster already has."""

from collections.abc import Iterator
from typing import Literal

from rackwright.core.errors import SpecError
from rackwright.spec.storage import StoragePool


class ExistingClass(StoragePool):
    type: Literal["existing"]
    shared: bool = True
    """Whether several nodes can mount one of its volumes at once."""

    def mistakes(self) -> Iterator[SpecError]:
        if not self.storage_class:
            yield SpecError("it names no class", "add 'storage_class:'")

    @property
    def many_nodes(self) -> bool:
        return self.shared


KIND = ExistingClass
