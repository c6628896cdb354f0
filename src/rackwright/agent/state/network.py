"""The desired state of a node's links."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Management:
    address: str
    gateway: str | None
    name_servers: tuple[str, ...]
    bond: str | None
    ports: tuple[str, ...]
    macs: tuple[str, ...]
    """The MAC addresses of the first ports, as far as the spec knows them."""


@dataclass(frozen=True, slots=True)
class SubnetManager:
    subnet: str
    device: str


@dataclass(frozen=True, slots=True)
class Rdma:
    stack: str
    version: str | None
    acs_off: bool
    subnet_managers: tuple[SubnetManager, ...]


@dataclass(frozen=True, slots=True)
class RdmaOffer:
    """The RDMA that a node of an adopted pool must be able to give to a pod."""

    resources: dict[str, int]
    devices: tuple[str, ...]
    unlimited_memlock: bool
    """Some tenant's pods cannot have IPC_LOCK, so the runtime has to lift their limit."""


@dataclass(frozen=True, slots=True)
class Route:
    to: str
    via: str | None
    """None for a destination on the link itself."""
    table: int


@dataclass(frozen=True, slots=True)
class Rail:
    fabric: str
    type: str
    rail: int
    plane: int
    device: str
    interface: str
    speed: int
    mtu: int
    address: str | None
    table: int
    priority: int
    routes: tuple[Route, ...]
    pods: str | None
    switch: str
    switch_port: str
    pci: str | None = None
    vfs: int = 0
    listed: bool = False
    """The catalogue gives the device's name, so it says which port this is."""
    switch_port_aliases: tuple[str, ...] = ()
    label: str | None = None
    """What the chassis calls the port, if the catalogue says."""
    switch_port_label: str | None = None


@dataclass(frozen=True, slots=True)
class RoceQos:
    interfaces: tuple[str, ...]
    devices: tuple[str, ...]
    dscp: int
    priority: int
    cnp_dscp: int
    cnp_priority: int
    traffic_class: int
