"""Kinds of storage. Each module here has a `KIND`: the subclass of `StoragePool` for one `type`.

docs/contributing/storage-kind.md shows how to add one.
"""

from typing import Annotated, get_args

from rackwright.core.members import Members
from rackwright.document.unions import ByType
from rackwright.spec.storage import StoragePool

STORAGE_KINDS = Members[type[StoragePool]](
    __name__, "KIND", name=lambda kind: get_args(kind.model_fields["type"].annotation)[0]
)
AnyStoragePool = Annotated[StoragePool, ByType(StoragePool, STORAGE_KINDS)]
