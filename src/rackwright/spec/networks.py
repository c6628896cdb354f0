"""A cluster's networks, and the fleet's address space."""

from fractions import Fraction
from typing import Annotated, Any, Literal, Self

from netaddr import IPAddress, IPNetwork
from pydantic import Field, field_validator, model_validator

from rackwright.core.errors import SpecError, raise_all
from rackwright.document.letter_case import LowerCase
from rackwright.document.schema import Section
from rackwright.document.types import (
    Address,
    HostName,
    Label,
    LocalPath,
    Mac,
    OneOrMore,
    Prefix,
    PublicKey,
    Url,
    Version,
    matching,
)
from rackwright.document.units import Gbps, Ratio
from rackwright.spec.catalog.references import NosId, SwitchId
from rackwright.spec.switches import PasswordHash

Asn = Annotated[int, Field(ge=1, le=4_294_967_294)]
Dscp = Annotated[int, Field(ge=0, le=63)]
Priority = Annotated[int, Field(ge=1, le=7)]
DEFAULT_TOPOLOGY = "clos"
TopologyName = Annotated[
    str, LowerCase, matching(r"[a-z][a-z0-9+-]*", "a topology's name", "write it like clos")
]
Prefixes = Annotated[tuple[Prefix, ...], OneOrMore]


class Addressing(Section):
    prefixes: Prefixes = Field(("10.0.0.0/8",), min_length=1)
    exclude: Prefixes = ()
    first_asn: Asn = 4_200_000_000
    last_asn: Asn = 4_294_967_294


class Oversubscription(Section):
    leaf: Ratio = Fraction(1)
    spine: Ratio = Fraction(1)
    """Applies once the fabric has three tiers."""

    shorthand = "leaf"


class Qos(Section):
    """Lossless RoCE. Hosts and switches both take their values from here."""

    dscp: Dscp = 26
    priority: Priority = 3
    cnp_dscp: Dscp = 48
    cnp_priority: Priority = 6
    ecn_min_kb: int = Field(150, ge=1)
    ecn_max_kb: int = Field(1500, ge=1)
    ecn_probability: int = Field(100, ge=1, le=100)
    watchdog_ms: int = Field(200, ge=100, le=5000, multiple_of=100)

    @model_validator(mode="after")
    def _classes_differ(self) -> Self:
        if self.dscp == self.cnp_dscp or self.priority == self.cnp_priority:
            raise SpecError(
                "congestion notices would be paused along with the data",
                "give them a DSCP and a priority of their own",
            )
        if self.ecn_min_kb >= self.ecn_max_kb:
            raise SpecError("ecn_min_kb is not below ecn_max_kb", "swap or change them")
        return self

    @property
    def traffic_class(self) -> int:
        """The whole ToS byte: the DSCP, then the ECN-capable mark."""
        return self.dscp * 4 + 2


class Switched(Section):
    nos: NosId | None = None
    nos_version: Version | None = None
    prefixes: Prefixes = ()
    """Where this network's blocks come from, instead of the fleet's prefixes."""


class RdmaFabric(Switched):
    type: Literal["infiniband", "roce"]
    switch: SwitchId
    topology: TopologyName = DEFAULT_TOPOLOGY
    """How the switches are cabled to each other. Rackwright has `clos`, a fat tree."""
    layout: Literal["rail", "tor"] = "rail"
    tiers: int | None = Field(None, ge=1, le=3)
    """By default, the fewest that hold the cluster."""
    oversubscription: Oversubscription = Field(default_factory=Oversubscription)
    planes: int = Field(1, ge=1, le=2)
    speed: Gbps | None = None
    """Of a node's link. By default, its NIC's speed, shared among the planes."""
    uplink_speed: Gbps | None = None
    breakout: bool = True
    mtu: int | None = Field(None, ge=1280, le=9150)
    adaptive_routing: bool = True
    """Where the switches have it: InfiniBand, Cumulus Linux on Spectrum-4, EOS from Tomahawk 3."""
    ufm: bool = False
    sharp: bool = False
    ipoib: bool = True
    host_links: Literal["p2p", "subnet"] = "p2p"
    switch_links: Literal["unnumbered", "numbered"] = "unnumbered"
    pods_per_rail: int = Field(16, ge=0, le=256)
    qos: Qos = Field(default_factory=Qos)
    vfs: int = Field(0, ge=0, le=127)
    """SR-IOV functions on each NIC."""
    subnet_managers: Annotated[tuple[HostName, ...], OneOrMore] = ()
    """Nodes that run OpenSM. By default a switch or UFM does."""
    discovery: LocalPath | None = None
    """Saved ibnetdiscover output, from which those nodes learn root GUIDs and partitions."""

    @model_validator(mode="after")
    def _keys_suit_the_type(self) -> Self:
        foreign = {
            "infiniband": (
                "nos",
                "nos_version",
                "host_links",
                "switch_links",
                "pods_per_rail",
                "qos",
            ),
            "roce": ("ufm", "sharp", "ipoib", "subnet_managers", "discovery"),
        }[self.type]
        raise_all(
            [
                SpecError(f"does not apply to {self.type}", "remove it", (key,))
                for key in foreign
                if key in self.model_fields_set and getattr(self, key) not in (False, None)
            ]
        )
        if self.type == "infiniband" and (self.mtu or 0) > 4092:
            raise SpecError("IPoIB carries at most 4092 bytes", "lower it", ("mtu",))
        return self


class ExistingNetwork(Section):
    """One subnet that the site already runs. Its switches and cables are not planned."""

    prefix: Prefix
    gateway: Address | None = None
    exclude: Prefixes = ()
    fixed: dict[Label, Address] = {}
    """Addresses that switches already have, by switch name."""
    carried_by: Literal["compute", "storage"] | None = None
    """The fabric whose switches it runs over, if it has none of its own."""

    @model_validator(mode="after")
    def _gateway_is_inside(self) -> Self:
        if self.gateway and IPAddress(self.gateway) not in IPNetwork(self.prefix):
            raise SpecError(
                f"{self.gateway} is outside {self.prefix}", "correct one of them", ("gateway",)
            )
        return self


class AccessNetwork(Switched):
    switch: SwitchId | None = None
    """By default, the catalogue's 1G, 25G or 100G switch, as the servers need."""
    core_switch: SwitchId = "sn4600c"
    border_asn: Asn | None = None
    """Of the site's border routers. By default any other AS is accepted."""
    existing: ExistingNetwork | None = None

    @model_validator(mode="after")
    def _planned_or_existing(self) -> Self:
        if self.existing and (others := sorted(self.model_fields_set - {"existing", "bond"})):
            raise SpecError("does not apply to an existing network", "remove it", (others[0],))
        return self


class ManagementNetwork(AccessNetwork):
    bond: bool = True

    @property
    def bonded(self) -> bool:
        """On an existing network, only if the spec says so."""
        return self.bond and (not self.existing or "bond" in self.model_fields_set)


class Fabrics(Section):
    compute: RdmaFabric | None = None
    storage: RdmaFabric | None = None
    management: ManagementNetwork = Field(default_factory=ManagementNetwork)
    oob: AccessNetwork | None = Field(default_factory=AccessNetwork)

    @field_validator("oob", mode="before")
    @classmethod
    def _switched_off(cls, value: Any) -> Any:
        word = value.lower() if isinstance(value, str) else None
        if word in ("true", "yes", "on"):
            return {}
        return None if word in ("false", "no", "off", "none") else value

    def rdma(self) -> dict[str, RdmaFabric]:
        """Return those of the compute and storage fabrics that the cluster has, by name."""
        named = {"compute": self.compute, "storage": self.storage}
        return {name: fabric for name, fabric in named.items() if fabric}

    def access(self) -> dict[str, AccessNetwork]:
        """Return the management network, and the out-of-band one unless it is off, by name."""
        named = {"management": self.management, "oob": self.oob}
        return {name: network for name, network in named.items() if network}


class ZeroTouch(Section):
    url: Url | None = None
    """Where the rendered `ztp` folder is served."""
    public_key: PublicKey | None = None
    """Lets `rackwright switches` in afterwards."""
    password_hash: PasswordHash | None = None
    """The administrator's first, in files that anyone may fetch. Without one it is locked."""
    macs: dict[Label, Mac] = {}
    """Of each switch's management port, by switch name."""
