"""The keys under `software.amd`."""

from typing import cast

from pydantic import Field, ValidationInfo, field_validator

from rackwright.document.schema import Section
from rackwright.document.types import Version
from rackwright.spec.software import BaseSoftware, with_defaults


class Amd(Section):
    driver: Version = "6.4.4"
    """The release of AMD's amdgpu repository. On Debian 13 the default is 30.10.2."""
    rocm: Version = "6.4.4"
    """On Debian 13 the default is 7.0.2."""


class AmdSoftware(BaseSoftware):
    amd: Amd = Field(default_factory=Amd, validate_default=True)

    @field_validator("amd")
    @classmethod
    def _amd_defaults(cls, section: Amd, info: ValidationInfo) -> Amd:
        is_debian_13 = info.data.get("os") == "debian-13"
        return with_defaults(section, driver="30.10.2", rocm="7.0.2") if is_debian_13 else section


SOFTWARE = AmdSoftware


def settings(software: BaseSoftware) -> Amd:
    """Return the section `software.amd`."""
    return cast(AmdSoftware, software).amd
