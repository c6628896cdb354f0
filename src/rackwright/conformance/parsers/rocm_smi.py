"""`rocm-smi --json`."""

import json
from dataclasses import dataclass

COMMAND = (
    *("/opt/rocm/bin/rocm-smi", "--json", "--showproductname", "--showbus", "--showvbios"),
    *("--showdriverversion", "--showmeminfo", "vram"),
)


@dataclass(frozen=True)
class Gpu:
    bus: str
    name: str
    memory_mib: int
    vbios: str


@dataclass(frozen=True)
class Report:
    driver: str | None
    gpus: tuple[Gpu, ...]


def parse_report(text: str) -> Report:
    # Warnings come before the document, and releases differ in the case of its keys.
    document = json.loads(text[text.index("{") :])
    parts = {name: {k.lower(): v for k, v in part.items()} for name, part in document.items()}
    gpus = tuple(
        Gpu(
            bus=card["pci bus"],
            name=card["card series"],
            memory_mib=int(card["vram total memory (b)"]) >> 20,
            vbios=card["vbios version"],
        )
        for name, card in parts.items()
        if name.startswith("card")
    )
    return Report(parts.get("system", {}).get("driver version"), gpus)
