"""Spreadsheets for buyers and installers: cables, nodes, materials and outlets."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from rackwright.plan import Node
from rackwright.plan.racks.materials import Line, lines, materials
from rackwright.plan.racks.power import outlets
from rackwright.render.cable_ends import CableEnd, by_rack
from rackwright.render.inputs import File, Inputs

Row = Sequence[object]

CABLE_COLUMNS = (
    "label_here", "label_there", "network", "rail", "speed", "medium", "length_m",
    "unit", "device", "port", "to_rack", "to_unit", "to_device", "to_port", "pull_from_here",
    "cable", "parts", "os_port", "to_os_port",
)  # fmt: skip
MATERIAL_COLUMNS = (
    "kind", "item", "quantity", "price", "cost",
    "spares", "length_m", "maker", "part_number", "id",
)  # fmt: skip
NODE_COLUMNS = (
    "name", "pool", "server", "state", "rack", "unit", "address", "bmc",
    "macs", "serial", "description",
)  # fmt: skip


def to_csv(header: Row, rows: Iterable[Row]) -> str:
    """Return the rows as CSV, in which no cell can be taken for a formula."""
    text = io.StringIO()
    csv.writer(text).writerows([header, *([_inert(cell) for cell in row] for row in rows)])
    return text.getvalue()


def _inert(cell: object) -> object:
    """Put a quote before text that starts like a formula, which a spreadsheet would run."""
    risky = isinstance(cell, str) and cell.lstrip()[:1] in ("=", "+", "-", "@")
    return f"'{cell}" if risky else cell


def to_xlsx(title: str, header: Row, rows: Sequence[Row]) -> bytes:
    """Return a workbook with one sheet of these rows, set up for filtering and printing."""
    import xlsxwriter  # slow to import, and only the cable sheets need it

    content = io.BytesIO()
    options = {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with xlsxwriter.Workbook(content, options) as book:
        book.set_properties({"created": datetime(2000, 1, 1)})  # the same plan, the same bytes
        sheet = book.add_worksheet(title[-31:])
        sheet.write_row(0, 0, header, book.add_format({"bold": True}))
        for number, row in enumerate(rows, 1):
            sheet.write_row(number, 0, row)
        for column, cells in enumerate(zip(header, *rows, strict=True)):
            sheet.set_column(column, column, max(len(str(cell)) for cell in cells) + 2)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, len(rows), len(header) - 1)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
        sheet.repeat_rows(0)
    return content.getvalue()


def cable_sheets(inputs: Inputs) -> Iterator[File]:
    """Yield each rack's cable sheet, as CSV and as xlsx.

    A cable between two racks is on both sheets, and is pulled from one of them.
    """
    for rack, rows in cable_rows(inputs):
        yield f"cables/{rack}.csv", to_csv(CABLE_COLUMNS, rows)
        yield f"cables/{rack}.xlsx", to_xlsx(rack, CABLE_COLUMNS, rows)


def cable_rows(inputs: Inputs) -> Iterator[tuple[str, list[Row]]]:
    """Yield each rack's name with the rows of its cable sheet."""
    for rack, ends in by_rack(inputs.cluster).items():
        yield rack, list(map(_cable_row, ends))


def _cable_row(end: CableEnd) -> Row:
    here, there = end.here, end.there
    return (
        f"{here} > {there}", f"{there} > {here}", end.network, end.rail, f"{end.speed}G",
        end.medium, end.metres, here.unit, here.device, here.label,
        there.rack, there.unit, there.device, there.label, "yes" if end.pull else "no",
        end.cable, end.parts, here.port, there.port,
    )  # fmt: skip


def node_list(inputs: Inputs) -> Iterator[File]:
    """Yield nodes.csv, with each node's place, addresses and identity."""
    yield "nodes.csv", to_csv(NODE_COLUMNS, map(_node_row, inputs.cluster.nodes))


def _node_row(node: Node) -> Row:
    return (
        node.name, node.pool, node.server, node.state, node.rack, node.unit, node.address, node.bmc,
        " ".join(node.macs), node.serial, node.description,
    )  # fmt: skip


def bill_of_materials(inputs: Inputs) -> Iterator[File]:
    """Yield materials.csv, with each item's quantity, spares, cost and part number."""
    rows = map(_material_row, lines(materials(inputs.cluster)))
    yield "materials.csv", to_csv(MATERIAL_COLUMNS, rows)


def _material_row(line: Line) -> Row:
    item = line.item
    return (
        item.kind, item.label, line.quantity, item.price, line.cost,
        line.spares, item.metres or None, item.maker, item.number, item.id,
    )  # fmt: skip


def outlet_list(inputs: Inputs) -> Iterator[File]:
    """Yield power.csv, with each device's load and the outlets that it is plugged into."""
    rows = (
        (rack.name, slot.unit, slot.device, slot.load.watts, " ".join(map(str, plugged)))
        for rack in inputs.cluster.racks
        for slot, plugged in outlets(rack).items()
        if slot.device
    )
    yield "power.csv", to_csv(("rack", "unit", "device", "watts", "outlets"), rows)
