"""A network's diagram. It draws groups and pods, not cables, so its size does not grow."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from rackwright.core.progress import counted
from rackwright.plan.network.clos import LEAF, SPINE
from rackwright.plan.network.model import Network, Switch

WIDTH, BOX, GAP, MARGIN = 1100, 56, 46, 16
MAX_COLUMNS = 6
MAX_COLUMN_WIDTH = 260
CELL = 11


class Box(NamedTuple):
    x: float
    y: float
    width: float
    title: str
    detail: str
    cells: list[str]
    """A style for each small square: one for each switch, as far as they fit."""


class Bundle(NamedTuple):
    x: float
    top: float
    label: str


@dataclass
class Diagram:
    height: float
    boxes: list[Box] = field(default_factory=list)
    bundles: list[Bundle] = field(default_factory=list)
    gaps: list[tuple[float, float, str]] = field(default_factory=list)
    width: int = WIDTH
    box_height: int = BOX
    gap: int = GAP
    cell: int = CELL


def draw(network: Network) -> Diagram:
    """One plane. A column is a group of leaves, or with three tiers a pod."""
    tiers, tree = network.tree.tiers, network.tree
    switches = [switch for switch in network.switches if switch.plane == 0]
    noun = "pod" if tiers == 3 else "group"

    def column(switch: Switch) -> int:
        if tiers < 3:
            return switch.group or 0
        return switch.index // (tree.pod if switch.level == LEAF else tree.spines)

    lower = [s for s in switches if s.level < max(tiers - 1, 1)]
    columns: dict[int, list[Switch]] = {}
    for switch in lower:
        columns.setdefault(column(switch), []).append(switch)
    where = {s.name: (column(s), s.level) for s in lower}
    planned = {switch.name for switch in network.switches}
    links: Counter[tuple[int, int, int]] = Counter()
    hosts: dict[int, set[str]] = {number: set() for number in columns}
    for cable in network.cables:
        if cable.a.device not in planned and cable.b.device in where:
            links[where[cable.b.device][0], -1, cable.speed] += 1
            hosts[where[cable.b.device][0]].add(cable.a.device)
        elif cable.a.device in where and where.get(cable.b.device) != where[cable.a.device]:
            links[*where[cable.a.device], cable.speed] += 1

    shown: list[int | None] = list(columns)
    if len(shown) > MAX_COLUMNS:
        shown[MAX_COLUMNS - 2 : -1] = [None]
    pitch = min(WIDTH / max(len(shown), 1), MAX_COLUMN_WIDTH)
    left, row = (WIDTH - pitch * len(shown)) / 2, BOX + GAP
    found = Diagram(tiers * row + BOX + 2)
    if tiers > 1 and switches:
        top = [switch for switch in switches if switch.level == tiers - 1]
        found.boxes.append(_switch_box(left + MARGIN / 2, 1, pitch * len(shown) - MARGIN, top))
    for place, number in enumerate(shown):
        x, middle = left + place * pitch + MARGIN / 2, left + (place + 0.5) * pitch
        if number is None:
            more = len(columns) - MAX_COLUMNS + 1
            found.gaps.append((middle, (tiers + 1) / 2 * row + BOX / 2, f"{more:,} more {noun}s"))
            continue
        for level in (LEAF, SPINE)[: max(tiers - 1, 1)]:
            members = [switch for switch in columns[number] if switch.level == level]
            found.boxes.append(
                _switch_box(x, (tiers - 1 - level) * row + 1, pitch - MARGIN, members)
            )
        kind = "device" if network.name == "oob" else "node"
        nodes = hosts[number] - set(network.appliances)
        title = counted(len(nodes), kind) + (" + UFM" if nodes != hosts[number] else "")
        found.boxes.append(
            Box(x, tiers * row + 1, pitch - MARGIN, title, f"{noun} {number + 1}", [])
        )
        for level in range(-1, tiers - 1):
            label = " + ".join(
                f"{n:,} × {k[2]}G" for k, n in links.items() if k[:2] == (number, level)
            )
            found.bundles.append(Bundle(middle, (tiers - 1 - level) * row - GAP + 1, label))
    return found


def _switch_box(x: float, y: float, width: float, switches: list[Switch]) -> Box:
    room = int((width - MARGIN) // (CELL + 3))
    cells = ["plain" if s.rail is None else f"rail{s.rail % 8}" for s in switches[:room]]
    title = f"{len(switches):,} {switches[0].tier}" if switches else ""
    return Box(x, y, width, title, switches[0].model if switches else "", cells)
