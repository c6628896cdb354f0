"""`lspci -D -nn`, with or without `-vvv`."""

import re
from dataclasses import dataclass

from rackwright.agent.facts import UnreadableError
from rackwright.agent.unknown import Unknown

BRIDGES = ("lspci", "-D", "-nn", "-vvv", "-d", "::0604")
_HEADER = re.compile(r"(\S+) .*?\[([0-9a-f]{4})\]: .*\[([0-9a-f]{4}:[0-9a-f]{4})\]")


@dataclass(frozen=True)
class Device:
    address: str
    kind: str
    ids: str
    acs: bool | None
    """None for a device without the capability."""
    hidden: bool
    """Its capabilities could not be read, as happens without root."""


def parse_devices(text: str) -> list[Device]:
    """Return the devices in lspci's output, or raise `UnreadableError` for an unknown form."""
    devices = []
    for block in re.split(r"\n(?=\S)", text.strip()):
        if not (header := _HEADER.match(block)):
            raise UnreadableError(f"lspci: a device is not understood: {Unknown(block)}")
        control = re.search(r"ACSCtl:\s+SrcValid([+-])", block)
        if not control and re.search("ACSC|Access Control Services", block):
            raise UnreadableError(f"lspci: the ACS settings of {header[1]} are not understood")
        acs = control[1] == "+" if control else None
        devices.append(Device(header[1], header[2], header[3], acs, "<access denied>" in block))
    return devices
