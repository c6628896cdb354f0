"""`rocm-smi --json`, and the error counters that amdgpu keeps in sysfs."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass

from rackwright.agent.facts import Facts, UnreadableError
from rackwright.agent.unknown import Unknown

COMMAND = (
    "/opt/rocm/bin/rocm-smi",
    "--json",
    "--showproductname",
    "--showbus",
    "--showvbios",
    "--showdriverversion",
    "--showmeminfo",
    "vram",
)
# A read asks the GPU's firmware, so it is left to a command, which can be given up on.
COUNTERS = ("sh", "-c", "cd /sys/bus/pci/devices && grep -H '' */ras/*_err_count */ras/aca_*")
_DRIVER_DOWN = r"Driver not initialized|ROCm SMI returned \d+"
"""rocm-smi exits 0 after the first of these."""
_BUS = re.compile(r"([0-9A-F]{4,8}:[0-9A-F]{2}:[0-9A-F]{2})\.[0-7]", re.IGNORECASE)


@dataclass(frozen=True)
class Gpu:
    """A physical GPU. A value is None where none of its partitions gave one."""

    bus: str
    name: str | None
    memory_mib: int | None
    """Of one partition."""
    vbios: str | None
    partitions: int = 1


@dataclass(frozen=True)
class Report:
    driver: str | None
    gpus: tuple[Gpu, ...]
    unread: tuple[str, ...] = ()
    """The cards that have no PCI address, and so belong to no known GPU."""


def read_report(facts: Facts) -> Report:
    """Return the report that the probe has gathered, or raise if the driver is down."""
    return parse_report(facts.from_driver("rocm-smi", words=_DRIVER_DOWN))


def parse_report(text: str) -> Report:
    """Return the GPUs that rocm-smi reports, each once however it is partitioned.

    rocm-smi lists each partition as a card, at its GPU's address or at a function of it.
    """
    try:
        # Warnings come before the document, and releases differ in the case of its keys.
        document = json.JSONDecoder().raw_decode(text, text.index("{"))[0]
        parts = {
            name: {key.lower(): str(value).strip() for key, value in part.items()}
            for name, part in document.items()
        }
    except (ValueError, AttributeError):
        raise UnreadableError("rocm-smi: its output is not the expected JSON") from None
    devices, unread = defaultdict(list), []
    for name, card in parts.items():
        if bus := _BUS.fullmatch(card.get("pci bus", "")):
            devices[f"{bus[1]}.0"].append(card)
        elif name != "system":
            unread.append(name)
    if not devices:
        raise UnreadableError("rocm-smi: it lists no card with a PCI address")
    gpus = tuple(_gpu(bus, cards) for bus, cards in devices.items())
    return Report(parts.get("system", {}).get("driver version"), gpus, tuple(unread))


def _gpu(bus: str, cards: list[dict[str, str]]) -> Gpu:
    def first(key: str) -> str | None:
        """Return the first value that a partition gives. Only a GPU's first gives them all."""
        return next((card[key] for card in cards if card.get(key, "") not in ("", "N/A")), None)

    memory = first("vram total memory (b)") or ""
    return Gpu(
        bus=bus,
        name=first("card series"),
        memory_mib=int(memory) >> 20 if memory.isdigit() else None,
        # Some models have no VBIOS version to give, and say so.
        vbios=first("vbios version") or cards[0].get("vbios version") or None,
        partitions=len(cards),
    )


def parse_counters(text: str) -> dict[str, dict[str, int | Unknown]]:
    """Return the uncorrectable errors since the driver loaded, by PCI address and block."""
    files = defaultdict(list)
    for line in text.splitlines():
        if not (match := re.fullmatch(r"(\S+)/ras/(?:aca_)?(\w+?)(?:_err_count)?:(.*)", line)):
            raise UnreadableError(f"amdgpu's error counters: {Unknown(line)}")
        files[match[1], match[2]].append(match[3])
    counters: dict[str, dict[str, int | Unknown]] = defaultdict(dict)
    for (bus, block), lines in files.items():
        counts = [int(match[1]) for line in lines if (match := re.fullmatch(r"ue: (\d+)", line))]
        counters[bus][block] = max(counts) if counts else Unknown(" ".join(lines))
    return dict(counters)
