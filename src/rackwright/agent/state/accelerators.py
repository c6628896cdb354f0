"""The desired state of a node's accelerators."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Gpus:
    vendor: str
    names: tuple[str, ...]
    count: int
    driver: str | None
    """None where the spec pins none, as in an adopted cluster."""
    open_modules: bool
    fabric_manager: bool
    memory_mib: int | None = None
    nvlinks: int | None = None
    pcie_width: int | None = None
    nvlsm: bool = False
    gpudirect: str | None = None
    storage: bool = False
    installer: dict[str, str] | None = None
    first_kernel: str | None = None
    source: str = "nvidia"
    """Whose packages hold an NVIDIA driver."""
    nvlink_speed: int | None = None
    """In bytes a second."""
    ecc: bool | None = None
    memory_repair: str = "none"
    fabric_registration: bool = False


@dataclass(frozen=True, slots=True)
class NpuPort:
    """An accelerator's own RoCE port, as an Ascend has. Linux has no interface for it."""

    device: int
    address: str
    netmask: str
    gateway: str | None
