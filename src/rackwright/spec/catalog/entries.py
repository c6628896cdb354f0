"""What the catalogue knows of each kind of hardware."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from rackwright.core.errors import SpecError
from rackwright.document.letter_case import LowerCase
from rackwright.document.schema import Section
from rackwright.document.types import Interface, KernelArgument, Label, OneOrMore, Version, matching
from rackwright.document.units import Bytes, BytesPerSecond, Gbps, Kilograms, Metres, Watts
from rackwright.spec.catalog.references import AcceleratorId, NosId, ServerId, SwitchId
from rackwright.spec.vendors import VendorName

Count = Annotated[int, Field(ge=1, le=1024)]
Units = Annotated[int, Field(ge=1, le=60)]
PciAddress = Annotated[
    str,
    LowerCase,
    matching(
        r"[0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]", "a PCI address", "write it like 0000:18:00.0"
    ),
]

PortPattern = Annotated[
    str,
    matching(
        r"([A-Za-z0-9/-]|\{(port|part|letter|lane|sublane|number)\})+",
        "a port pattern",
        "use letters, digits, '/', '-' and {port}, {part}, {letter}, {lane}, {sublane}, {number}",
    ),
]
BreakoutMode = Annotated[
    str,
    matching(r"\d+x\d+G?(\[\d+G?(,\d+G?)*\])?", "a breakout mode", "write it like 2x50G[25G,10G]"),
]
Cage = Literal["rj45", "sfp28", "qsfp28", "qsfp56", "qsfp112", "qsfp-dd", "osfp"]
PortLabel = Annotated[
    str,
    matching(r"[A-Za-z0-9][\w ./-]{0,23}", "a port's label", "write it like OSFP1P2 or Slot1 P2"),
]
PartId = Annotated[
    str, matching(r"[a-z0-9][\w.-]{0,119}", "a part's id", "copy it from the id in materials.csv")
]
Inlet = Literal["c14", "c20"]
Price = Annotated[float, Field(ge=0)]
Asic = Literal[
    "quantum",
    "quantum-2",
    "quantum-3",
    "spectrum",
    "spectrum-2",
    "spectrum-3",
    "spectrum-4",
    "trident-3",
    "tomahawk-2",
    "tomahawk-3",
    "tomahawk-4",
    "tomahawk-5",
]


class Entry(Section):
    source: str = ""
    price: float | None = Field(None, ge=0)


class Accelerator(Entry):
    like: AcceleratorId | None = None
    vendor: VendorName
    names: Annotated[tuple[str, ...], OneOrMore] = Field(min_length=1)
    """As the vendor's tool prints it."""
    memory: Bytes
    tflops: dict[Literal["fp16", "fp32", "fp64"], Annotated[float, Field(gt=0)]] = {}
    """Dense figures."""
    first_driver: int | None = None
    last_driver: int | None = None
    open_modules: bool = True
    proprietary_modules: bool = True
    """Whether NVIDIA's proprietary kernel modules can drive it. From Blackwell on they cannot."""
    first_kernel: Version | None = None
    """The oldest Linux that can drive it."""
    memory_mib: int | None = Field(None, ge=1)
    """As the vendor's tool prints it. Without it, `verify` compares nodes with each other."""
    nvlinks: int | None = Field(None, ge=0)
    nvlink_speed: BytesPerSecond | None = None
    """The least speed of a link, each way. Without it, `verify` compares nodes with each other."""
    ecc: bool | None = None
    """Whether it must report ECC. Without it, `verify` compares nodes with each other."""
    memory_repair: Literal["row-remapping", "page-retirement", "none"] = "none"
    """How an NVIDIA GPU sets bad memory aside, and so which of the two it must report."""
    fabric_registration: bool = False
    """It must report its registration with Fabric Manager, as GPUs from Hopper on do."""
    pcie_width: int | None = Field(None, ge=1)
    busbw: BytesPerSecond | None = None
    """The pass mark for an all-reduce among eight of them in one node."""
    nvlsm: bool = False
    """Its NVSwitches need the NVLink subnet manager."""


def _require_distinct(labels: tuple[str, ...]) -> None:
    if len(set(labels)) != len(labels):
        raise SpecError("two ports have one label", "give each its own", ("labels",))


class Nics(Section):
    """A server's ports on one fabric, in rail order."""

    count: int = Field(ge=0, le=32)
    speed: Gbps
    ports: int | None = Field(None, ge=1, le=2)
    """Of each NIC. With 1, and no names for a second, a dual-plane fabric is refused."""
    devices: tuple[Interface, ...] = ()
    interfaces: tuple[Interface, ...] = ()
    """Linux's names for the ports in Ethernet mode."""
    ipoib: tuple[Interface, ...] = ()
    """Linux's names for the ports in InfiniBand mode."""
    second_devices: tuple[Interface, ...] = ()
    second_interfaces: tuple[Interface, ...] = ()
    second_pci: tuple[PciAddress, ...] = ()
    """Each NIC's other port, on a dual-plane fabric."""
    pci: tuple[PciAddress, ...] = ()
    """Given these, the roles give each port its names, whatever order the kernel found them in."""
    labels: tuple[PortLabel, ...] = ()
    """What the chassis calls the ports. Sheets, labels and fault messages use these."""
    cage: Cage | None = None
    """By default, the one that suits the switch."""
    ports_per_cage: int = Field(1, ge=1, le=2)
    """With 2, ports whose labels differ only in a last 1 or 2 share a twin-port OSFP cage."""

    @model_validator(mode="after")
    def _one_label_a_port(self) -> Self:
        _require_distinct(self.labels)
        if self.ports_per_cage == 2 and not all(label[-1] in "12" for label in self.labels):
            fix = "end each in 1 or 2, like OSFP1P2, or set 'ports_per_cage: 1'"
            raise SpecError("these do not name the halves of twin-port cages", fix, ("labels",))
        return self

    @model_validator(mode="after")
    def _one_name_a_port(self) -> Self:
        first = ("devices", "interfaces", "pci")
        for key in (*first, "ipoib", *(f"second_{key}" for key in first)):
            names = getattr(self, key)
            if names and (len(names) < self.count or len(set(names)) != len(names)):
                raise SpecError(
                    f"{len(set(names))} different names for {self.count} NICs",
                    "give each NIC a name of its own",
                    (key,),
                )
        return self

    @property
    def has_one_port(self) -> bool:
        named = self.second_devices or self.second_interfaces or self.second_pci
        return self.ports == 1 and not named


class ManagementNics(Section):
    speed: Gbps = 25
    interfaces: tuple[Interface, Interface] = ("mgmt0", "mgmt1")
    labels: tuple[PortLabel, PortLabel] | None = None
    """What the chassis calls the ports."""
    cage: Cage | None = None
    """By default, the usual one at the link's speed."""

    @model_validator(mode="after")
    def _one_label_a_port(self) -> Self:
        _require_distinct(self.labels or ())
        return self


class Disks(Section):
    count: Count
    size: Bytes
    kind: Literal["nvme", "ssd", "hdd"] = "nvme"


class Server(Entry):
    like: ServerId | None = None
    units: Units
    power: Watts
    weight: Kilograms
    cords: int = Field(2, ge=1, le=24)
    """Power cords. Six, on two feeds, load all three phases alike."""
    inlet: Inlet | None = None
    """By default `c20` if a cord carries 2 kW or more with half the cords dead, or else `c14`."""
    cooling: Annotated[tuple[Literal["air", "cold-plate", "immersion"], ...], OneOrMore] = Field(
        ("air",), min_length=1
    )
    """What it is built for. A rear door cools an `air` server."""
    vcpus: int = Field(ge=1)
    memory: Bytes | None = None
    """Jobs reserve shares of it. By default as much as its GPUs have, or 2 GB for each vCPU."""
    system_disk: Bytes = 480 * 10**9
    """The disk that holds images and pods' scratch space."""
    accelerator: AcceleratorId | None = None
    gpus: int = Field(0, ge=0, le=64)
    nvswitch: bool = False
    compute: Nics | None = None
    storage: Nics | None = None
    management: ManagementNics = Field(default_factory=ManagementNics)
    disks: Disks | None = None
    """Data disks: a GPU server's cache, a storage server's capacity."""
    kernel_arguments: Annotated[tuple[KernelArgument, ...], OneOrMore] = ()
    """What its maker asks for, besides those that its accelerators need."""

    @model_validator(mode="after")
    def _gpus_have_a_model(self) -> Self:
        if bool(self.gpus) != bool(self.accelerator):
            raise SpecError("'gpus' and 'accelerator' go together", "give both or neither")
        return self

    def nics(self, fabric: str) -> Nics | None:
        """Return the server's NICs for `compute` or `storage`, or None if it has none."""
        nics = self.compute if fabric == "compute" else self.storage
        return nics if nics and nics.count else None


class Uplinks(Section):
    ports: Count
    speed: Gbps
    lanes: Count = 4
    cage: Cage | None = None


class SonicPlatform(Section):
    """How SONiC numbers a model's ports, from its port_config.ini and platform.json."""

    name_step: Count = 1
    """From one port's name to the next, where that is more than the port has lanes."""
    lane_step: Count = 1
    """From one port's first lane to the next one's, likewise."""
    first_lanes: tuple[Annotated[int, Field(ge=0)], ...] = ()
    """Each port's first lane, where they are not in order. It is used if it covers every port."""
    alias: PortPattern = "etp{port}"
    split_alias: PortPattern = "etp{port}{letter}"
    breakout_modes: tuple[BreakoutMode, ...] = ()
    """As platform.json spells them."""
    packet_buffer: Bytes | None = None
    """The size of its egress_lossless_pool, if SONiC's dynamic buffer model runs on it."""


class Switch(Entry):
    like: SwitchId | None = None
    type: Literal["infiniband", "ethernet"]
    ports: Count
    speed: Gbps
    splits: tuple[Count, ...] = (1,)
    """Into how many links a breakout cable can split a port."""
    slower: tuple[Gbps, ...] = ()
    """Other speeds at which a link can run."""
    lanes: Count = 4
    cage: Cage | None = None
    ports_per_cage: int = Field(1, ge=1, le=2)
    """With 2, ports 1 and 2 share the first cage and its twin-port module."""
    uplinks: Uplinks | None = None
    """An access switch's faster ports, numbered after the others."""
    asic: Asic | None = None
    nos: NosId | None = None
    """The system that it runs unless the fabric names another."""
    systems: Annotated[tuple[NosId, ...], OneOrMore] = ()
    """The systems that it can run, besides `nos`. By default any."""
    sonic: SonicPlatform | None = None
    sharp: bool = False
    cords: int = Field(2, ge=1, le=24)
    inlet: Inlet | None = None
    """By default, as for a server."""
    units: Units
    power: Watts
    weight: Kilograms

    def runs_at(self, speed: int) -> bool:
        """Return whether a link can run at this speed, on a whole port or a split one."""
        return speed in self.slower or any(speed * split == self.speed for split in self.splits)

    def can_run(self, nos: str) -> bool:
        """Return whether the model can run this system. A model that lists none can run any."""
        return not self.systems or nos in (self.nos, *self.systems)


class SwitchSystem(Entry):
    """How a switch's operating system names its ports."""

    single_lane: PortPattern
    whole: PortPattern
    split: PortPattern
    management: Interface


class Medium(Entry):
    """A kind of cable, and how far it carries each speed."""

    kind: Literal["twisted-pair", "direct-attach", "optical"] = "optical"
    """A direct-attach cable has its plugs on it. Fibre needs a transceiver in each cage."""
    reach: dict[Gbps, Metres]
    fastest_lane: Gbps | None = None
    """Above this speed of one lane, nobody makes it."""
    optics: Label | None = None
    """IEEE's letters for its transceivers, such as SR."""


class Product(Entry):
    """What is bought for one of the parts that `materials.csv` lists."""

    maker: str = ""
    number: str = ""
    """The maker's part number."""
    numbers: dict[Metres, str] = {}
    """A cable's part number at each length. The plan takes the next of these lengths."""
    prices: dict[Metres, Price] = {}
    """A cable's price at each length. `price` is for the other lengths."""


class Catalog(Section):
    accelerators: dict[Label, Accelerator]
    servers: dict[Label, Server]
    switches: dict[Label, Switch]
    switch_systems: dict[Label, SwitchSystem]
    media: dict[Label, Medium]
    parts: dict[PartId, Product]
