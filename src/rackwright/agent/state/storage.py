"""The desired state of a node's cache disks and storage clients."""

from dataclasses import dataclass, field

PROXY_PORT, MEMBER_PORT = 9410, 9411


@dataclass(frozen=True, slots=True)
class Cache:
    disks: tuple[str, ...]
    """Patterns under /dev/disk. With none, the attributes alone choose."""
    mount: str
    directories: tuple[str, ...]
    """Volumes' folders on the first file system."""
    size: int | None = None
    kind: str | None = None
    model: str | None = None
    count: int | None = None
    raid: bool = False


@dataclass(frozen=True, slots=True)
class KernelMount:
    name: str
    path: str
    type: str
    source: str
    options: tuple[str, ...]
    folders: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class LineEnd:
    host: str
    address: str
    port: int


@dataclass(frozen=True, slots=True)
class JuiceMount:
    name: str
    path: str
    metadata: str
    variables: dict[str, str]
    secret_variables: dict[str, str]
    authority: str | None
    """A file beside the spec."""
    read_ahead: int
    cache_mount: str | None
    cache_size: int | None
    lines: tuple[tuple[LineEnd, ...], ...]


@dataclass(frozen=True, slots=True)
class Target:
    transport: str
    address: str


@dataclass(frozen=True, slots=True)
class DatabaseAuthority:
    file: str | None
    """Beside the spec. None is the fleet's authority."""


@dataclass(frozen=True, slots=True)
class PrivateFolder:
    """A folder of a store that holds tenants' files, so that only root may enter it."""

    mount: str
    path: str


@dataclass(frozen=True, slots=True)
class BindMount:
    name: str
    mount: str
    folder: str
    read_only: bool


@dataclass(frozen=True, slots=True)
class LoginFolder:
    """A folder under /volumes, in which accounts on the node find the volumes that are theirs."""

    name: str
    accounts: tuple[str, ...]
    binds: tuple[BindMount, ...]


@dataclass(frozen=True, slots=True)
class RemoteDisk:
    volume: str
    path: str


@dataclass(frozen=True, slots=True)
class GroupClient:
    """What a JuiceFS client needs in order to read through the group."""

    bucket: str
    """The bucket's URL with `http`. The client then shows each request to its proxy, where `https`
    would open a tunnel. An S3 signature covers the host and the path, and not the scheme."""
    own_share: float
    proxy_port: int = PROXY_PORT


@dataclass(frozen=True, slots=True)
class StorageClients:
    purposes: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()
    modules: tuple[str, ...] = ()
    mounts: tuple[KernelMount, ...] = ()
    file_systems: tuple[JuiceMount, ...] = ()
    client: dict[str, str | None] | None = None
    """The `url` and `sha256` of JuiceFS's archive."""
    targets: tuple[Target, ...] = ()
    database_authorities: dict[str, DatabaseAuthority] = field(default_factory=dict)
    """By file system. A client reads it for each connection, so a change restarts none."""
    private: tuple[PrivateFolder, ...] = ()
    login_folders: tuple[LoginFolder, ...] = ()
    disks: tuple[RemoteDisk, ...] = ()
    """The disks of the NVMe-oF volumes."""
    cache_groups: dict[str, GroupClient] = field(default_factory=dict)
    """By file system."""


@dataclass(frozen=True, slots=True)
class Origin:
    """The store's bucket."""

    scheme: str
    host: str
    port: int
    authority: str | None
    """A file beside the spec."""
    blocks: str
    """The path under which the file system's blocks are."""


@dataclass(frozen=True, slots=True)
class Share:
    """What a member gives to the group."""

    mount: str
    size: int | None
    fraction: float
    """The part of the disks that is given, where their size is not known."""


@dataclass(frozen=True, slots=True)
class CacheGroup:
    storage: str
    name: str
    """The name in every member's certificate."""
    members: str
    """The members' addresses, as ranges with spaces between them."""
    origin: Origin
    secret_variable: str
    """The variable with the bucket's secret key, from which the group's key is derived."""
    share: Share | None
    """None on a worker that only reads from the group."""
    proxy_port: int = PROXY_PORT
    member_port: int = MEMBER_PORT
