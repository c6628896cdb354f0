"""A folder on the first cache disk of each node of a pool, with one claim for each tenant."""

from collections.abc import Iterator
from typing import Literal

from rackwright.core.errors import SpecError
from rackwright.spec.storage import AccessMode, StoragePool


class LocalNvme(StoragePool):
    type: Literal["local-nvme"]

    def mistakes(self) -> Iterator[SpecError]:
        if not self.pool:
            yield SpecError("local disks belong to a node pool", "add 'pool:'")

    def unused_keys(self) -> Iterator[tuple[str, str]]:
        yield "storage_class", "local disks have a class of their own"

    def access_mode(self, *, adopted: bool) -> AccessMode:
        return "local"

    def why_unlimited(self) -> str:
        return "a folder on a local disk has no limit"


KIND = LocalNvme
