"""Storage pools, the load that they must bear, and the store that clusters share."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from rackwright.document.schema import Section
from rackwright.document.units import Amount, Bytes, BytesPerSecond, Gbps
from rackwright.document.words import HostName, Name, OneOrMore
from rackwright.errors import MistakeError

CENTRAL = "central"
"""The central store's name wherever a storage pool can be named."""

StorageType = Literal[
    "local-nvme", "juicefs", "ceph", "lustre", "gpfs", "weka", "vast", "nfs", "nvme-of"
]


class Limits(Section):
    """What a store is declared to serve. A limit that is left out is not checked."""

    throughput: BytesPerSecond | None = None
    """Sustained writes."""
    iops: Amount | None = None
    files: Amount | None = None


class StoragePool(Limits):
    type: StorageType
    description: str = ""
    pool: Name | None = None
    """The node pool whose disks hold it, if it is inside the cluster."""
    storage_class: HostName | None = None
    """The class, already in the cluster, from which tenants' volumes are claimed."""
    size: Bytes = 10**12
    """For local-nvme, the size of each tenant's claim. A local disk does not enforce it."""
    replicas: int = Field(3, ge=1, le=10)
    heads: int = Field(1, ge=1)
    """For nfs, how many servers export it."""
    quotas: bool | None = None
    """Whether it enforces a volume's size. By default, what is usual for its type."""

    @model_validator(mode="after")
    def _local_disks_have_a_pool(self) -> Self:
        if self.type == "local-nvme" and not self.pool:
            raise MistakeError("local disks belong to a node pool", "add 'pool:'")
        return self

    @property
    def enforces_quotas(self) -> bool:
        return (
            self.type not in ("local-nvme", "nfs", "lustre") if self.quotas is None else self.quotas
        )


class Volume(Section):
    storage: Name
    size: Bytes


class Checkpoint(Section):
    size: Bytes
    to: Name


class Dataset(Section):
    storage: Name
    files: Amount | None = None
    iops: Amount | None = None


class Workload(Section):
    checkpoint: Checkpoint | None = None
    datasets: dict[Name, Dataset] = {}


class CentralAccess(Section):
    """A cluster's way to the central store."""

    lines: Annotated[tuple[Gbps, ...], OneOrMore] = Field(min_length=1)
    """The primary line's speed, then those of the standbys."""
    read_ahead: Bytes = 32 * 2**20
    """For each open file."""
    readers_per_gpu: int = Field(16, ge=1)


class Central(Section):
    cluster: Name
    """The cluster that hosts it."""
    store: Limits = Field(default_factory=Limits)
    queue: Annotated[tuple[Name, ...], OneOrMore, Field(max_length=20)] = ()
    """The clusters that take work from one queue on the host."""
