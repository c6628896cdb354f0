"""The lock: every allocation that is physical or live, the software, and where its data is.

docs/lock.md describes the format.

A *set* is a list of like devices: a pool (`gpu`) or a tier of switches (`compute.leaf`). Ports,
rack slots and addresses belong to a device's *index* in its set, so it keeps them whatever happens
to its neighbours. `grow_to` reserves them by adding indexes that no device has yet.
"""

from typing import Annotated, Any, Literal

from pydantic import (
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    NonNegativeInt,
    PlainSerializer,
    PositiveInt,
    SerializerFunctionWrapHandler,
    model_serializer,
)

from rackwright.spec.access import Distribution

LOCK_VERSION = 2
API_VIP = "kubernetes.api"
"""A set with one member, on an existing management network."""
CLOS = "clos"
"""The topology of a network whose record names none."""


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Blocks(Record):
    """Address ranges of `size` each, cut from these prefixes in turn."""

    size: PositiveInt
    prefixes: tuple[str, ...]


class Leaf(Record):
    """How a bottom-tier switch's ports are used. Counts are of links, after breakout."""

    down: PositiveInt
    host_split: PositiveInt
    stride: PositiveInt
    """Links to a slot. A node takes whole slots."""
    up: NonNegativeInt = 0
    link_split: PositiveInt = 1
    first_uplink: NonNegativeInt = 0
    """The front-panel port, from 0, where uplinks start."""
    peers: NonNegativeInt = 0
    """Links to the other switch of a pair, after the uplinks."""

    @property
    def slots(self) -> int:
        return self.down // self.stride


class Members(Record):
    nics: PositiveInt
    slots: str
    """Each index's slot, counted across the groups."""


class NetworkLock(Record):
    type: Literal["infiniband", "roce", "ethernet"]
    switch: str
    upper_switch: str
    spread: bool
    """A node's NICs go to a leaf each (rails, or a bond's pair) and not all to one."""
    planes: PositiveInt
    speed: PositiveInt
    link_speed: PositiveInt
    host_links: Literal["p2p", "subnet", "ipoib", "none"]
    leaf: Leaf
    topology: str = CLOS
    shape: dict[str, JsonValue] = Field(validation_alias=AliasChoices("shape", "tree"))
    """The topology's own record of the design, which only the topology reads."""
    groups: str
    """How many leaves each group has. A group serves one set of nodes: a scalable unit."""
    members: dict[str, Members]
    blocks: dict[str, Blocks] = {}
    asns: dict[str, str] = {}
    partitions: dict[str, int] = {}
    """Isolated pools, with the number behind each one's P_Key or VRF."""

    @model_serializer(mode="wrap")
    def _clos_as_in_format_1(self, whole: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Store a Clos under the keys of format 1, so that no lock changes without a reason."""
        stored: dict[str, Any] = whole(self)
        if self.topology == CLOS:
            del stored["topology"]
            stored["tree"] = stored.pop("shape")
        return stored


class ExistingLock(Record):
    prefix: str
    members: dict[str, str]
    """Each index's offset in the prefix."""


class PoolLock(Record):
    seats: tuple[str, ...]
    """The nodes' names by index, packed into runs."""
    reserved: NonNegativeInt


class RacksLock(Record):
    order: tuple[str, ...]
    row_length: PositiveInt
    places: dict[str, tuple[str, ...]]


class Installed(Record):
    """What the spec and the catalogue said of the hardware when it was locked."""

    api_address: str | None
    heights: dict[str, PositiveInt]
    """Rack units, by set."""
    ports: dict[str, dict[str, tuple[str, ...]]]
    """By pool and network, in rail order: each port's name, and its PCI address if known."""


ClaimKind = Literal["address", "asn", "partition", "port", "rack", "seat"]
"""`seat` is the stored word for a node's index in its pool."""


class Vacated(Record):
    """What devices held for one use before they left the spec. See `plan.lock.claims`."""

    use: str
    kind: ClaimKind
    size: PositiveInt
    holders: str
    at: str


class DataPlace(Record):
    """Where one kind of the platform's data is. See `plan.platform.data_places`."""

    medium: Literal["local", "class", "pod"]
    """`pod` is the temporary folder in which Rackwright 0.1 kept metrics and logs."""
    nodes: tuple[str, ...] = ()
    """For `local`, each replica's node."""
    storage_class: str | None = None
    """For `class`. None is the cluster's default class."""
    namespace: str | None = None
    """For `class` and `pod`, whose volumes belong to one."""
    pool: str | None = None
    """For `pod`."""
    first_class: str | None = None
    """The class on which it started, where its claim has a name without a suffix."""
    used: bool = True
    """False while its component has never been switched on."""
    inferred: bool = False
    """Worked out from the spec for a lock of format 1, so `up` compares it with the stack."""

    @model_serializer(mode="wrap")
    def _without_defaults(self, whole: SerializerFunctionWrapHandler) -> dict[str, Any]:
        fields = type(self).model_fields
        return {k: v for k, v in whole(self).items() if getattr(self, k) != fields[k].default}


Words = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda value: value.split() if isinstance(value, str) else value),
    PlainSerializer(" ".join, return_type=str),
]
"""Stored on one line."""


class Configured(Record):
    """What the spec sets up where no role or stack can take it back. See `plan.lock.leftovers`."""

    boot_server: str | None = None
    capped_pools: Words = ()
    hosts_central: bool = False


class SiteLock(Record):
    """What was found in an adopted cluster."""

    distribution: Distribution = "kubernetes"
    components: dict[str, str] = {}
    """Those that the site runs, each with its namespace if that is known."""
    crds: tuple[str, ...] = ()
    """The components whose CRDs are the site's, whoever runs their operator."""
    monitor_labels: dict[str, str] = {}
    """What the site's Prometheus requires of the rules and monitors that it reads."""
    operator_driver: bool = False
    """Rackwright's GPU operator has been installed with NVIDIA's driver."""
    user_alertmanager: bool = False
    """OpenShift sends the alerts of user projects to an Alertmanager of their own."""


class ClusterLock(Record):
    pools: dict[str, PoolLock]
    networks: dict[str, NetworkLock]
    existing: dict[str, ExistingLock]
    racks: RacksLock
    blocks: dict[str, Blocks]
    """Kubernetes' ranges: services, VIPs, and pods by pool."""
    versions: dict[str, Annotated[str, Field(pattern=r"^\w[\w./:@+~-]*$")]] = {}
    """By the names of `plan.lock.versions`."""
    installed: Installed | None = None
    """None in a lock of format 1."""
    vacated: tuple[Vacated, ...] = ()
    configured: Configured = Configured()
    components: Words | None = None
    """The platform components that the cluster may get. None in a lock of format 1."""
    data: dict[str, DataPlace] | None = None
    """By the names of `plan.platform.data_places`. None in a lock of format 1."""
    databases: dict[str, str] = {}
    """By JuiceFS store that the cluster formats, where its metadata is."""
    site: SiteLock | None = None
    """None until an adopted cluster has been surveyed."""

    @model_serializer(mode="wrap")
    def _without_unused_keys(self, whole: SerializerFunctionWrapHandler) -> dict[str, object]:
        unused = {"databases": not self.databases, "configured": self.configured == Configured()}
        unused["site"] = self.site is None
        return {key: value for key, value in whole(self).items() if not unused.get(key)}

    @property
    def allocations(self) -> "ClusterLock":
        rest = dict.fromkeys(("installed", "components", "data", "configured", "site"))
        return self.model_copy(update={"versions": {}, "vacated": (), "databases": {}, **rest})


class Lock(Record):
    version: int = LOCK_VERSION
    fleet: str | None = None
    """The name in the spec that it belongs to. None in a lock of format 1."""
    clusters: dict[str, ClusterLock] = {}
