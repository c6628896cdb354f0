"""Pools of like servers, and the record of each node."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from rackwright.core.errors import SpecError, spelled
from rackwright.document.schema import Section
from rackwright.document.types import (
    Address,
    HostName,
    Label,
    LocalPath,
    Mac,
    NodePath,
    OneLine,
    OneOrMore,
    Sha256,
    matching,
)
from rackwright.document.units import Bytes, Watts
from rackwright.spec.catalog.references import ServerId
from rackwright.spec.hosts.limits import MAX_HOSTS
from rackwright.spec.hosts.records import Column
from rackwright.spec.rdma import PoolRdma

MAX_NODES = MAX_HOSTS

State = Literal["active", "spare", "maintenance", "retired"]
Role = Literal["worker", "control-plane", "storage"]

StableDisk = Annotated[
    str,
    matching(
        r"/dev/disk/by-(id|path)/[\w.:*?@+-]+",
        "a stable disk name",
        "use /dev/disk/by-id/ or /dev/disk/by-path/ ('*' is allowed); "
        "kernel names such as nvme0n1 change between boots",
    ),
]
_WORD = r"[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?"
_KEY = rf"([a-z0-9][a-z0-9.-]*/)?{_WORD}"
LabelKey = Annotated[str, matching(_KEY, "a label's key", "write it like example.com/team")]
LabelValue = Annotated[
    str, matching(f"({_WORD})?", "a label's value", "use up to 63 letters, digits, '.', '_' or '-'")
]
_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")


def _respell_effect(taint: str) -> str:
    key, colon, effect = taint.rpartition(":")
    return key + colon + spelled(effect, _EFFECTS)


Taint = Annotated[
    str,
    AfterValidator(_respell_effect),
    matching(
        rf"{_KEY}(={_WORD})?:({'|'.join(_EFFECTS)})",
        "a taint",
        "write it like team=vision:NoSchedule",
    ),
]


class NodeRecord(Section):
    name: HostName
    state: State = "active"
    rack: Label | None = None
    unit: int | None = Field(None, ge=1, le=60)
    address: Address | None = None
    """A fixed address on an existing management network."""
    bmc: Address | None = None
    """A fixed address on an existing out-of-band network."""
    macs: Annotated[tuple[Mac, ...], OneOrMore] = ()
    """Of the management ports, in order."""
    bmc_fingerprint: Sha256 | None = None
    """Of a BMC's self-signed certificate."""
    serial: str | None = None
    description: str = ""

    shorthand = "name"

    @model_validator(mode="after")
    def _unit_is_in_a_rack(self) -> Self:
        if self.unit and not self.rack:
            raise SpecError("a unit needs a rack", "add 'rack:'", ("unit",))
        return self


class HostList(Section):
    file: LocalPath
    """CSV, xlsx, or an Ansible inventory's file or folder, from the spec's folder."""
    group: Annotated[tuple[str, ...], OneOrMore] = ()
    """Ansible's groups, or values of the `pool` column; or `all`. By default, the pool's name."""
    sheet: str | None = None
    columns: dict[Column, str] = {}
    """The heading or variable of each field that is not found by itself, or `none`."""
    encoding: Label | None = None
    """Such as `cp1251`. Unicode, Windows-1252, GBK and Shift-JIS are recognised without it."""

    shorthand = "file"


class Cache(Section):
    """With no name or attribute given, the server's data disks as the catalogue lists them."""

    disks: Annotated[tuple[StableDisk, ...], OneOrMore] = ()
    size: Bytes | None = None
    kind: Literal["nvme", "ssd", "hdd"] | None = None
    model: OneLine | None = None
    count: int | None = Field(None, ge=1, le=1024)
    raid: bool = False
    """One RAID 0 array, in place of a file system on each disk."""
    mount: NodePath = "/cache"
    """Each file system is mounted below this, at 0, 1, ..."""

    @property
    def chooses(self) -> bool:
        return bool(self.disks or self.size or self.kind or self.model)


class Pool(Section):
    server: ServerId
    description: str = ""
    role: Role = "worker"
    count: int | None = Field(None, ge=0, le=MAX_NODES)
    grow_to: int | None = Field(None, ge=0, le=MAX_NODES)
    nodes: tuple[NodeRecord, ...] = ()
    """Without `count`, the pool's nodes. With it, details for some of the generated names."""
    hosts: HostList | None = None
    """A file that lists the nodes. `nodes` may add details."""
    fabrics: tuple[Literal["compute", "storage"], ...] | None = None
    """By default, each fabric for which the server has NICs."""
    isolate: bool = False
    per_rack: int | None = Field(None, ge=1)
    cache: Cache | None = None
    os_disk: StableDisk | None = None
    """Where a network install goes. By default, the smallest disk."""
    power_cap: Watts | None = None
    gpu_shares: int | None = Field(None, ge=2, le=64)
    """Each GPU is offered this many times over, to dev machines, and not to training."""
    labels: dict[LabelKey, LabelValue] = {}
    taints: Annotated[tuple[Taint, ...], OneOrMore] = ()
    selector: dict[LabelKey, LabelValue] = {}
    """In an adopted cluster, the labels by which the pool's nodes are known."""
    rdma: PoolRdma | None = None
    """In an adopted cluster, how the pool's pods reach its RDMA fabric."""

    @model_validator(mode="after")
    def _has_a_size(self) -> Self:
        if self.count is None and not (self.nodes or self.hosts):
            raise SpecError("the pool has no size", "add 'count:' or list its 'nodes:'")
        if self.grow_to is not None and self.grow_to < self.size:
            raise SpecError(
                f"{self.grow_to} is less than the pool's {self.size} nodes",
                f"raise it to {self.size} or more, or remove it",
                ("grow_to",),
            )
        return self

    @property
    def size(self) -> int:
        return len(self.nodes) if self.count is None else self.count

    @property
    def reserved(self) -> int:
        return self.grow_to or self.size
