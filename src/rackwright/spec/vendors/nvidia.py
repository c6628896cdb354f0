"""The keys under `software.nvidia`."""

from typing import Literal, Self, cast

from pydantic import Field, ValidationInfo, field_validator, model_validator

from rackwright.core.errors import SpecError
from rackwright.document.schema import Section
from rackwright.document.types import Version
from rackwright.spec.software import BaseSoftware, with_defaults


class Nvidia(Section):
    driver: Version = "580.178.04"
    """On Debian 13, for which NVIDIA publishes no 580, the default is 595.91.07."""
    source: Literal["nvidia", "debian"] = "nvidia"
    """Whose packages of the driver to install. Debian's come without Fabric Manager."""
    modules: Literal["open", "proprietary"] | None = None
    """By default open, where the GPU supports it."""
    gpudirect: Literal["dma-buf", "peermem"] | None = None
    """How NICs reach GPU memory. By default dma-buf with the open modules, else peermem on DOCA."""
    storage: bool = False
    """GPUDirect Storage."""
    fabric_manager: Version | None = None
    """What a site's image or mirror pins, for `check`. The roles install the driver's version."""
    cuda: Version | None = None
    """What the workloads are built with, for `check`."""


class NvidiaSoftware(BaseSoftware):
    nvidia: Nvidia = Field(default_factory=Nvidia, validate_default=True)

    @field_validator("nvidia")
    @classmethod
    def _nvidia_defaults(cls, section: Nvidia, info: ValidationInfo) -> Nvidia:
        is_debian_13 = info.data.get("os") == "debian-13"
        return with_defaults(section, driver="595.91.07") if is_debian_13 else section

    @model_validator(mode="after")
    def _nvidia_keys_agree(self) -> Self:
        nvidia, key = self.nvidia, ("nvidia", "gpudirect")
        if nvidia.gpudirect == "dma-buf" and nvidia.modules == "proprietary":
            raise SpecError("dma-buf needs the open modules", "use peermem", key)
        if nvidia.gpudirect == "peermem" and self.rdma.stack != "doca":
            fix = "add 'rdma: {stack: doca}', or use dma-buf"
            raise SpecError("peermem needs NVIDIA's RDMA stack", fix, key)
        key = ("nvidia", "source")
        if nvidia.source == "debian" and not (self.os or "").startswith("debian"):
            fix = "set 'os' to debian-12 or debian-13"
            raise SpecError("Debian's driver packages need Debian", fix, key)
        if nvidia.source == "debian" and "driver" not in nvidia.model_fields_set:
            fix = "set 'driver' to a version that 'apt-cache madison libcuda1' lists"
            raise SpecError("Debian's driver has no default version", fix, key)
        return self


SOFTWARE = NvidiaSoftware


def settings(software: BaseSoftware) -> Nvidia:
    """Return the section `software.nvidia`."""
    return cast(NvidiaSoftware, software).nvidia
