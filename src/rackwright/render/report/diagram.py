"""A network's diagram. It draws groups and pods, not cables, so its size does not grow."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from rackwright.core.progress import counted
from rackwright.plan.network.graph import LEAF
from rackwright.plan.network.model import Network, Switch

WIDTH, BOX, GAP, MARGIN = 1100, 56, 46, 16
MAX_COLUMNS = 6
MAX_COLUMN_WIDTH = 260
CELL = 11
ROW = BOX + GAP
_HOSTS = LEAF - 1
"""The level of the nodes."""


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


@dataclass
class _Column:
    """A group of leaves or a pod, with what is cabled to it."""

    switches: list[Switch] = field(default_factory=list)
    hosts: set[str] = field(default_factory=set)
    links: Counter[tuple[int, int]] = field(default_factory=Counter)
    """The number of links, by the level from which they leave and by speed."""


def draw(network: Network) -> Diagram:
    """Return the diagram of one plane.

    A column is a pod if the pods have switches of their own above the leaves, and otherwise a
    group of leaves. A box across the top has the switches that serve every column, or stands for
    the links that join the columns directly.
    """
    switches = [switch for switch in network.switches if switch.plane == 0]
    pods = {switch.name: network.graph.pod_of(switch.level, switch.index) for switch in switches}
    top = [switch for switch in switches if pods[switch.name] is None]
    lower = [switch for switch in switches if pods[switch.name] is not None]
    levels = max((switch.level for switch in lower), default=LEAF) + 1
    noun = "pod" if levels > 1 else "group"
    columns = _columns(network, {s: (pods[s.name] if levels > 1 else s.group) or 0 for s in lower})
    is_joined = bool(top) or (network.has_switch_links and len(columns) > 1)
    rows = levels + 1 if is_joined else levels

    shown: list[int | None] = list(columns)
    if len(shown) > MAX_COLUMNS:
        shown[MAX_COLUMNS - 2 : -1] = [None]
    pitch = min(WIDTH / max(len(shown), 1), MAX_COLUMN_WIDTH)
    left = (WIDTH - pitch * len(shown)) / 2
    diagram = Diagram(rows * ROW + BOX + 2)
    if is_joined:
        diagram.boxes.append(_top_box(left + MARGIN / 2, pitch * len(shown) - MARGIN, top, noun))
    for place, number in enumerate(shown):
        x, middle = left + place * pitch + MARGIN / 2, left + (place + 0.5) * pitch
        if number is None:
            more = len(columns) - MAX_COLUMNS + 1
            diagram.gaps.append((middle, (rows + 1) / 2 * ROW + BOX / 2, f"{more:,} more {noun}s"))
            continue
        column, width = columns[number], pitch - MARGIN
        diagram.boxes += _switch_boxes(column, x, width, levels, rows)
        title = _hosts_title(network, column)
        diagram.boxes.append(Box(x, rows * ROW + 1, width, title, f"{noun} {number + 1}", []))
        diagram.bundles += _bundles(column, middle, rows)
    return diagram


def _columns(network: Network, numbers: Mapping[Switch, int]) -> dict[int, _Column]:
    """Return the columns by number. `numbers` has each switch that is in one."""
    columns: dict[int, _Column] = {}
    for switch, number in numbers.items():
        columns.setdefault(number, _Column()).switches.append(switch)
    where = {switch.name: (number, switch.level) for switch, number in numbers.items()}
    planned = {switch.name for switch in network.switches}
    for cable in network.cables:
        a, b = where.get(cable.a.device), where.get(cable.b.device)
        if b and cable.a.device not in planned:
            columns[b[0]].links[_HOSTS, cable.speed] += 1
            columns[b[0]].hosts.add(cable.a.device)
        elif a and a != b:
            columns[a[0]].links[a[1], cable.speed] += 1
            if b and b[1] == a[1]:  # it joins two columns, and so leaves both
                columns[b[0]].links[b[1], cable.speed] += 1
    return columns


def _top_box(x: float, width: float, switches: list[Switch], noun: str) -> Box:
    if switches:
        return _switch_box(x, 1, width, switches)
    return Box(x, 1, width, f"Direct links between {noun}s", "", [])


def _switch_boxes(column: _Column, x: float, width: float, levels: int, rows: int) -> Iterator[Box]:
    for level in range(levels):
        members = [switch for switch in column.switches if switch.level == level]
        yield _switch_box(x, (rows - 1 - level) * ROW + 1, width, members)


def _hosts_title(network: Network, column: _Column) -> str:
    nodes = column.hosts - set(network.appliances)
    title = counted(len(nodes), "device" if network.name == "oob" else "node")
    return title if nodes == column.hosts else f"{title} + UFM"


def _bundles(column: _Column, x: float, rows: int) -> Iterator[Bundle]:
    for level in range(_HOSTS, rows - 1):
        counts = (f"{n:,} × {speed}G" for (at, speed), n in column.links.items() if at == level)
        yield Bundle(x, (rows - 1 - level) * ROW - GAP + 1, " + ".join(counts))


def _switch_box(x: float, y: float, width: float, switches: list[Switch]) -> Box:
    room = int((width - MARGIN) // (CELL + 3))
    cells = ["plain" if s.rail is None else f"rail{s.rail % 8}" for s in switches[:room]]
    title = f"{len(switches):,} {switches[0].tier}" if switches else ""
    return Box(x, y, width, title, switches[0].model if switches else "", cells)
