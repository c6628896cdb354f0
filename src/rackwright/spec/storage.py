"""Storage pools, the load that they must bear, and the store that clusters share."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from rackwright.core.errors import SpecError, raise_all
from rackwright.document.letter_case import LowerCase
from rackwright.document.schema import Section
from rackwright.document.types import (
    Address,
    Host,
    HostName,
    Label,
    LocalPath,
    Name,
    NodePath,
    OneLine,
    OneOrMore,
    User,
    matching,
)
from rackwright.document.units import Amount, Bytes, BytesPerSecond, Gbps, Retention
from rackwright.spec.access import EnvironmentVariable
from rackwright.spec.file_systems import Bucket, JuiceFs, VolumeName
from rackwright.spec.pools import StableDisk

CENTRAL = "central"
"""The central store's name wherever a storage pool can be named."""

StorageType = Literal[
    "local-nvme", "juicefs", "ceph", "lustre", "gpfs", "weka", "vast", "nfs", "nvme-of", "existing"
]
Tier = Literal["hot", "warm", "cold"]
MountOption = Annotated[
    str, matching(r"\w[\w.:=/+-]*", "a mount option", "write it like nconnect=8")
]
Package = Annotated[str, matching(r"\w[\w.+-]*", "a package", "write it like lustre-client")]
Erasure = Annotated[
    str, matching(r"([2-9]|1\d)\+[1-9]", "an erasure code", "write data+parity, like 4+2")
]
Uuid = Annotated[
    str,
    LowerCase,
    matching(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "a UUID", "see 'nvme ns-descs'"),
]
NodeAccount = Annotated[
    str, matching(r"@?\w[\w.@-]{0,63}", "an account or a group", "write it like ann or '@vision'")
]
TopFolder = Annotated[
    str, matching(r"\w[\w.=+-]*", "a folder at the top of a volume", "write it like models")
]
VolumePath = Annotated[
    str,
    matching(
        r"[a-z0-9-]+/[a-z0-9-]+(/\w[\w.=+-]*)*",
        "a volume, or a folder in one",
        "write it like TENANT/VOLUME or TENANT/VOLUME/folder",
    ),
]

_EXPORT = r"\w[\w.-]*:/([\w-][\w.-]*(/[\w-][\w.-]*)*)?", "files.example.com:/export"
_ADDRESSES = {
    "nfs": _EXPORT,
    "vast": _EXPORT,
    "lustre": (r"\w[\w.-]*@\w+([,:]\w[\w.-]*@\w+)*:/\w[\w-]*", "10.0.0.1@o2ib:/scratch"),
    "weka": (r"\w[\w.-]*(,\w[\w.-]*)*/\w[\w-]*", "backend-1,backend-2/default"),
    "gpfs": (r"\w[\w-]*", "fs1"),
}
_LOGIN = ("api", "user", "password_env", "ca")
_KEYS = {
    "juicefs": tuple(JuiceFs.model_fields),
    "ceph": ("disks", "erasure", "serves", "device_class", "key_type", "plain_http"),
    "lustre": ("address", "options", "client"),
    "nfs": ("address", "options"),
    "gpfs": ("address", "client", "mount", "cluster_id", *_LOGIN),
    "weka": ("address", "options", "client", *_LOGIN),
    "vast": ("address", "options", "client", "vip_pool", "view_policy", *_LOGIN),
    "nvme-of": ("targets", "transport"),
    "existing": ("shared",),
}
_NEEDS = {
    "ceph": ("disks", "pool"),
    "juicefs": ("objects", "metadata"),
    "gpfs": ("api", "address", "cluster_id", "ca"),
    "weka": ("api", "address"),
    "vast": ("api", "address", "vip_pool"),
}
"""The key that has us declare a pool, and those that it then needs."""


class Limits(Section):
    """What a store is declared to serve. A limit that is left out is not checked."""

    throughput: BytesPerSecond | None = None
    """Sustained writes."""
    iops: Amount | None = None
    files: Amount | None = None


class Tiered(Section):
    tier: Tier | None = None
    retention: Retention | None = None
    """How long a file stays after it arrived here or was last changed."""
    ages_to: Name | None = None
    delete_expired: bool = False

    @model_validator(mode="after")
    def _old_files_have_a_fate(self) -> Self:
        if bool(self.retention) != bool(self.ages_to) + self.delete_expired:
            fix = "give 'retention', and either 'ages_to' or 'delete_expired: true'"
            raise SpecError("it is not clear what happens to old files", fix)
        return self


class StoragePool(Limits, Tiered, JuiceFs):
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
    """For a pool on which Rackwright cannot limit a volume's size: `true` if the site limits it,
    `false` to accept that nothing does.
    """
    shared: bool = True
    """Whether several nodes can mount a volume of an existing class at once."""

    disks: Annotated[tuple[StableDisk, ...], OneOrMore] = ()
    erasure: Erasure | None = None
    serves: Annotated[tuple[Literal["file", "block", "object"], ...], OneOrMore] = Field(
        ("file", "block"), min_length=1
    )
    device_class: Literal["nvme", "ssd", "hdd"] | None = None
    key_type: Literal["aes", "aes256k"] = "aes"
    """Of the CephX keys with which nodes mount it. `aes256k` needs Linux 7.0 on every node."""
    plain_http: bool = False
    """Whether its S3 gateways go without TLS, for clients that cannot use the fleet's authority."""

    address: OneLine | None = None
    """What a node mounts."""
    options: Annotated[tuple[MountOption, ...], OneOrMore] | None = None
    client: Annotated[tuple[Package, ...], OneOrMore] = ()
    """The vendor's packages, from `software.repositories`."""
    mount: NodePath | None = None
    """Where GPFS mounts it. By default /gpfs/ADDRESS."""
    api: Host | None = None
    """The appliance's management service, through which its driver makes volumes."""
    user: Label = "csi"
    ca: LocalPath | None = None
    cluster_id: Annotated[str, matching(r"\d+", "a cluster's id", "see 'mmlscluster'")] | None = (
        None
    )
    vip_pool: Label | None = None
    view_policy: Label = "default"

    targets: Annotated[tuple[Address, ...], OneOrMore] = ()
    transport: Literal["tcp", "rdma"] = "tcp"

    @model_validator(mode="after")
    def _suits_its_type(self) -> Self:
        raise_all(list(self._type_mistakes()))
        return self

    def _type_mistakes(self) -> Iterator[SpecError]:
        own = _KEYS.get(self.type, ())
        for key in dict.fromkeys(k for keys in _KEYS.values() for k in keys if k not in own):
            if key in self.model_fields_set:
                fix = f"remove it; {self.type} takes: {', '.join(own) or 'size'}"
                yield SpecError(f"this does not apply to {self.type}", fix, (key,))
        if self.type == "local-nvme" and not self.pool:
            yield SpecError("local disks belong to a node pool", "add 'pool:'")
        if self.type == "existing" and not self.storage_class:
            yield SpecError("it names no class", "add 'storage_class:'")
        given, *needed = _NEEDS.get(self.type, ("type",))
        for key in needed if getattr(self, given) and not self.is_enterprise else ():
            if not getattr(self, key):
                yield SpecError(f"with '{given}' it needs '{key}'", f"add '{key}:'")
        if self.address and self.type in _ADDRESSES:
            pattern, example = _ADDRESSES[self.type]
            if not re.fullmatch(pattern, self.address, re.ASCII):
                message = f"this is not what a client of {self.type} mounts"
                yield SpecError(message, f"write it like {example}", ("address",))

    @property
    def code(self) -> tuple[int, int] | None:
        """The erasure code's data and parity chunks."""
        data, _, parity = (self.erasure or "").partition("+")
        return (int(data), int(parity)) if self.erasure else None

    @property
    def width(self) -> int:
        """Over how many racks Ceph spreads each object."""
        return sum(self.code) if self.code else self.replicas

    @property
    def overhead(self) -> float:
        """The bytes that Ceph writes for each one that it is given."""
        return self.width / (self.code[0] if self.code else 1)


class PersonalFolder(Section):
    login: OneLine | None = None
    """Its owner's user name in Kubernetes. By default, the folder's name."""
    size: Bytes | None = None
    files: Amount | None = None


class Volume(Section):
    storage: Name
    size: Bytes
    files: Amount | None = None
    users: dict[User, PersonalFolder] = {}
    """Personal folders, at users/NAME. Only its owner can mount one."""
    common: Annotated[tuple[TopFolder, ...], OneOrMore] = ()
    """With `users`, the folders at the top of the volume that every member's jobs get."""
    shared_with: Annotated[tuple[Name, ...], OneOrMore] = ()
    """Tenants that may read it."""
    s3: bool = False
    block: bool = False
    """On Ceph, a disk for one node in place of a shared folder."""
    namespace: Uuid | None = None
    """On NVMe-oF, the one that the target offers for it."""


class Checkpoint(Section):
    size: Bytes
    to: Name


class Dataset(Section):
    storage: Name
    files: Amount | None = None
    iops: Amount | None = None
    size: Bytes | None = None
    warm: VolumePath | None = None
    """Where it is. Given this, `up` fills the nodes' caches with it."""
    pools: Annotated[tuple[Name, ...], OneOrMore] = ()
    """Whose caches. By default, those of every worker."""


class Workload(Section):
    checkpoint: Checkpoint | None = None
    datasets: dict[Name, Dataset] = {}


class LineEnds(Section):
    """The addresses at which the store answers over one line."""

    objects: Address | None = None
    metadata: Address | None = None


class Mirror(Section):
    name: VolumeName
    token_env: EnvironmentVariable = "RACKWRIGHT_MIRROR_TOKEN"
    objects: Bucket | None = None
    """A second bucket, near the cluster."""


class CentralAccess(Section):
    """A cluster's way to the central store."""

    lines: Annotated[tuple[Gbps, ...], OneOrMore] = Field(min_length=1)
    """The primary line's speed, then those of the standbys."""
    addresses: tuple[LineEnds, ...] = ()
    """One entry for each line. Without them, the site's routers choose the line."""
    read_ahead: Bytes = 32 * 2**20
    """For each open file."""
    readers_per_gpu: int = Field(16, ge=1)
    warm_limit: BytesPerSecond | None = None
    """For all nodes together. By default, half of the primary line."""
    mirror: Mirror | None = None
    cache_group: Name | None = None
    """The node pool whose disks are one cache for the whole cluster, so that each block crosses
    the line once."""

    @model_validator(mode="after")
    def _each_line_has_its_ends(self) -> Self:
        kinds = {(bool(ends.objects), bool(ends.metadata)) for ends in self.addresses}
        if self.addresses and (len(self.addresses) != len(self.lines) or len(kinds) > 1):
            fix = f"give {len(self.lines)} entries, each with the same keys"
            raise SpecError("these do not match the lines", fix, ("addresses",))
        return self


class Store(Limits, Tiered, JuiceFs):
    metadata_memory: Bytes = 16 * 10**9
    """For each member of the database that is declared when `metadata` names none."""
    metadata_size: Bytes = 500 * 10**9
    """Each member's volume."""


class Central(Section):
    cluster: Name
    """The cluster that hosts it."""
    store: Store = Field(default_factory=Store)
    queue: Annotated[tuple[Name, ...], OneOrMore, Field(max_length=20)] = ()
    """The clusters that take work from one queue on the host."""
