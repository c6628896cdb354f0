"""A JuiceFS file system of one cluster. It shares its keys with the central store."""

from collections.abc import Iterator
from typing import Literal

from rackwright.core.errors import SpecError
from rackwright.spec.file_systems import JuiceFs
from rackwright.spec.storage import StoragePool


class JuiceFsPool(JuiceFs, StoragePool):
    type: Literal["juicefs"]

    declared_by = "objects"
    needs = ("metadata",)

    def mistakes(self) -> Iterator[SpecError]:
        if not self.is_enterprise:  # whose vendor keeps the metadata
            yield from super().mistakes()


KIND = JuiceFsPool
