"""`nvidia-smi -q -x`."""

import re
from dataclasses import dataclass
from xml.etree import ElementTree

from rackwright.conformance.facts import UnreadableError

COMMAND = ("nvidia-smi", "-q", "-x")
_VERSION = re.compile(r"\d+\.\d+(\.\d+)?")


@dataclass(frozen=True)
class Gpu:
    bus: str
    name: str
    memory_mib: int | None
    persistence: bool


@dataclass(frozen=True)
class Report:
    driver: str | None
    gpus: tuple[Gpu, ...]


def parse_report(text: str) -> Report:
    try:
        root = ElementTree.fromstring(text.strip())
    except ElementTree.ParseError as error:
        raise UnreadableError(f"nvidia-smi: its output is not XML ({error})") from None
    # From driver 610 the old field carries a deprecation note, and kmd_version replaces it.
    version = _VERSION.search(root.findtext("kmd_version") or root.findtext("driver_version") or "")
    return Report(version[0] if version else None, tuple(map(_gpu, root.findall("gpu"))))


def _gpu(element: ElementTree.Element) -> Gpu:
    # A direct child only: MIG devices nest their own fb_memory_usage ahead of the GPU's.
    memory = re.match(r"\d+", element.findtext("fb_memory_usage/total") or "")
    return Gpu(
        bus=element.get("id", ""),
        name=element.findtext("product_name") or "",
        memory_mib=int(memory[0]) if memory else None,
        persistence=element.findtext("persistence_mode") == "Enabled",
    )
