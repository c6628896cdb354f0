"""`npu-smi info -m` and `npu-smi info`. Their columns differ between generations of Ascend."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from rackwright.agent.facts import UnreadableError
from rackwright.agent.unknown import Unknown, matching

MAP, STATUS = ("npu-smi", "info", "-m"), ("npu-smi", "info")
DRIVER_DOWN = r"(?i)dcmi .*initiali[sz]\w* failed(?!.*device is used)"
"""A device that a container holds is busy, not broken."""
_MODEL = re.compile(r"Ascend(\d\S*)|(\d{3}[A-Z]\S*)")
_FEWEST_COLUMNS = 4


@dataclass(frozen=True)
class Chip:
    npu: str
    """The card's number. A card may have two chips."""
    model: str


@dataclass(frozen=True)
class ChipMap:
    chips: tuple[Chip, ...]
    unread: tuple[str, ...]
    """The lines that were not understood."""


def parse_map(text: str) -> ChipMap:
    """Return the chips that `npu-smi info -m` lists, and the rows that are not understood.

    A row has a chip's name, and numbers of which the card's comes first.
    """
    rows = [re.sub(r"Ascend +", "Ascend", line).split() for line in text.splitlines()]
    rows = [row for row in rows if row and not re.search("NPU ID.*Name", " ".join(row))]
    widths = Counter(len(row) for row in rows if row[0].isdigit() and len(row) >= _FEWEST_COLUMNS)
    if not widths:
        raise UnreadableError(f"npu-smi: it lists no chip: {Unknown(text)}")
    width, chips, unread = widths.most_common(1)[0][0], [], []
    for row in rows:
        name = " ".join(cell for cell in row if not (cell.isdigit() or cell == "-"))
        whole = len(row) == width and row[0].isdigit()
        if whole and (model := _MODEL.fullmatch(name)):
            chips.append(Chip(row[0], model[1] or model[2]))
        elif not (whole and name.lower() in ("mcu", "")):
            unread.append(" ".join(row))
    return ChipMap(tuple(chips), tuple(unread))


def parse_health(text: str) -> list[tuple[str, str | Unknown]]:
    """Return each chip's card and health, from `npu-smi info`.

    A chip has two lines, and a rule stands above the first.
    """
    column, chips = None, []
    for above, line in pairwise(line.strip() for line in text.splitlines() if line.strip()):
        cells = [cell.strip() for cell in line.strip("|").split("|")]
        if any(cell.lower().startswith("process") for cell in cells):
            break
        if "Health" in cells:
            column = cells.index("Health")
        elif column and above.startswith("+") and line.startswith("|"):
            verdict = cells[column] if column < len(cells) - 1 else Unknown(line)
            card = cells[0].partition(" ")[0]
            chips.append((card, matching("OK|Warning|Alarm|Critical|UNKNOWN", verdict)))
    if not chips:
        raise UnreadableError(f"npu-smi: it gives no chip's health: {Unknown(text)}")
    return chips
