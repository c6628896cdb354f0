"""The keys under `software.zenith`."""

from typing import cast

from pydantic import Field

from rackwright.document.schema import Section
from rackwright.document.types import Version
from rackwright.spec.software import BaseSoftware


class Zenith(Section):
    driver: Version = "2.1.0"


class ZenithSoftware(BaseSoftware):
    zenith: Zenith = Field(default_factory=Zenith)


SOFTWARE = ZenithSoftware


def settings(software):
    return cast(ZenithSoftware, software).zenith
