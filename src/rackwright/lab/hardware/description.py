"""A server as its maker ships it, before any role has run.

The files under `data/` are written from the makers' documents and from captures of real machines,
never from Rackwright's catalogue or plan, so that they can judge both.
"""

from functools import cache
from pathlib import Path
from typing import Literal

import yaml
from pydantic import BaseModel, ConfigDict

_DATA = Path(__file__).parent / "data"


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Function(Part):
    """A PCI function."""

    address: str
    """Such as 0000:18:00.0."""
    bridges: list[str]
    """The addresses above it, from the root port down."""
    id: str
    """Vendor and device, such as 15b3:1021."""
    numa: int = 0
    width: int = 16


class Port(Function):
    """A network port."""

    use: Literal["compute", "storage", "management", "nvswitch", "spare"]
    """Ports of one use are listed in the order in which the maker numbers them."""
    mode: Literal["infiniband", "ethernet"]
    """The mode in which the port leaves the factory."""
    modes_switch: bool = False
    """Its firmware can be set to the other mode."""
    speed: int
    """In Gb/s."""
    ethernet_name: str | None = None
    ipoib_name: str | None = None
    """The names that systemd gives its interface in each mode."""
    rdma_name: str | None = None
    """The kernel's name. None for a port without RDMA."""
    firmware: str | None = None
    vpd: dict[str, str] = {}
    """Vital product data, by keyword."""


class GpuModel(Part):
    """A GPU as the vendor's tool describes it."""

    name: str
    memory_mib: int
    vbios: str
    nvlinks: int = 0
    nvlink_speed: str = ""


class Disk(Part):
    name: str
    model: str
    serial: str
    bytes: int
    use: Literal["system", "data"]
    pci: Function | None = None


class Array(Part):
    """A software RAID that the factory's system made."""

    name: str
    level: int
    members: list[str]
    filesystem: str
    mount: str


class Bmc(Part):
    recording: str | None = None
    """The name of a recorded Redfish tree of this model."""
    power_cap: Literal["node-manager", "power-control", "environment-metrics", "none"]
    limit_exception: str | None = None
    """What the chassis does when its PowerControl limit is exceeded."""
    needs_boot_mode: bool = False
    """A boot override must name UEFI."""
    needs_etag: bool = False


class Description(Part):
    sources: list[str]
    unconfirmed: list[str] = []
    """What no source gave, and was inferred."""
    dmi: dict[str, str]
    """Files of /sys/class/dmi/id."""
    kernel_arguments: list[str] = []
    """The arguments that the factory's system boots with."""
    renames_rdma_devices: bool = False
    """The factory's system lets rdma-core's udev rule rename mlx5_N."""
    memory: int = 0
    """In bytes. A machine reports the host's where that is more."""
    gpu_model: GpuModel | None = None
    gpus: list[Function] = []
    nvswitches: list[Function] = []
    ports: list[Port]
    disks: list[Disk] = []
    arrays: list[Array] = []
    apt_sources: dict[str, str] = {}
    """The factory's files under /etc/apt, by path."""
    bmc: Bmc | None = None

    def ports_for(self, use: str) -> list[Port]:
        """Return the ports that have this use, in the order in which the maker numbers them."""
        return [port for port in self.ports if port.use == use]


def described() -> list[str]:
    """Return the ids of the servers that have a file under `data/`."""
    return sorted(path.stem for path in _DATA.glob("*.yaml"))


@cache
def description(name: str) -> Description:
    """Load and return the description of the server with this id."""
    return Description.model_validate(yaml.safe_load((_DATA / f"{name}.yaml").read_text()))
