"""The keys under `software.ascend`."""

from typing import Annotated, cast

from rackwright.document.schema import Section
from rackwright.document.types import Sha256, Url, matching
from rackwright.spec.software import BaseSoftware


class Ascend(Section):
    """Huawei gives its driver to customers only, so the site says where its copy is."""

    driver: Annotated[str, matching(r"\d[\w.]*", "a version", "write it like 24.1.0 or 24.1.rc3")]
    url: Url
    sha256: Sha256


class AscendSoftware(BaseSoftware):
    ascend: Ascend | None = None


SOFTWARE = AscendSoftware


def settings(software: BaseSoftware) -> Ascend | None:
    """Return the section `software.ascend`, or None if the spec has none."""
    return cast(AscendSoftware, software).ascend
