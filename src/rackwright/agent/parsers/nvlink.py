"""`nvidia-smi nvlink --status`."""

import re
from dataclasses import dataclass

_GPU = re.compile(r"^[ \t]*GPU +(\d+):.*", re.MULTILINE)
_LINK = re.compile(r"Link \d+: (?:(\d+(?:\.\d+)?) GB/s|<?[Ii]nactive>?)")
_ASLEEP = re.compile(r"Link \d+: <?[Ss]leep>?")


@dataclass(frozen=True)
class Links:
    """What the driver says of one GPU's links."""

    speeds: tuple[float, ...]
    """In GB/s, of those that are up."""
    asleep: int
    """Idle links that save power, which NVML tells from inactive ones. They show no speed."""
    any_inactive: bool
    unsupported: bool
    """The driver says that this GPU has no NVLink."""
    in_mig_mode: bool
    """The driver has declined to say, because the GPU is in MIG mode."""
    unread: tuple[str, ...]
    """The lines that were not understood."""


def parse_status(text: str) -> dict[int, Links]:
    """Map each GPU's index to its links."""
    blocks = _GPU.split(text)[1:]
    return {int(n): _links(block) for n, block in zip(blocks[::2], blocks[1::2], strict=True)}


def _links(block: str) -> Links:
    speeds, unread, asleep = [], [], 0
    inactive = unsupported = mig = False
    for line in filter(None, (" ".join(line.split()) for line in block.splitlines())):
        link = _LINK.fullmatch(line)
        if link and link[1]:
            speeds.append(float(link[1]))
        elif _ASLEEP.fullmatch(line):
            asleep += 1
        elif link or "all links are inactive" in line.lower():
            inactive = True
        elif "does not have or support" in line:
            unsupported = True
        elif "in MIG mode" in line:
            mig = True
        else:
            unread.append(line)
    return Links(tuple(speeds), asleep, inactive, unsupported, mig, tuple(unread))
