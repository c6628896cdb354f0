"""Rows from an xlsx file."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from rackwright.core.errors import BadInputError, SpecError, suggest
from rackwright.document.text import MAX_BYTES
from rackwright.spec.hosts import tables
from rackwright.spec.hosts.limits import MAX_COLUMNS, require_few, require_narrow
from rackwright.spec.hosts.records import AS_TEXT, Listing, addresses_in

_ROWS, _USUAL_WIDTH, _EXACT_DIGITS = 1 << 20, 64, 15
_PAST_LAST_COLUMN = re.compile(rb'<c r="(?:XF[E-Z]|X[G-Z][A-Z]|[YZ][A-Z]{2}|[A-Z]{4})')
_FILLED_ROW = re.compile(rb"</c>(?:<c [^<>]*/>)*+</row>")


def read(data: bytes, file: str, given: Mapping[str, str], sheet: str | None) -> Listing:
    """Read the hosts from the bytes of an xlsx file."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive, warnings.catch_warnings():
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                raise BadInputError.of(
                    file, f"unpacks to over the limit of {MAX_BYTES // 10**6} MB"
                )
            for entry in archive.infolist():  # now, since opening a large workbook is slow
                _check_limits(archive.read(entry), file)
            warnings.simplefilter("ignore")  # of styles and extensions that it does not keep
            return _read(data, archive, file, given, sheet)
    except BadInputError:
        raise
    except Exception as error:  # a damaged file can fail anywhere in the library
        message = f"is damaged, or is not an xlsx file ({type(error).__name__})"
        raise BadInputError.of(file, message, "save it again as xlsx or CSV") from None


def _check_limits(part: bytes, file: str) -> None:
    require_few(len(_FILLED_ROW.findall(part)) - 1, file)
    require_narrow(MAX_COLUMNS + bool(_PAST_LAST_COLUMN.search(part)), file)
    for row in part.split(b"</row>", _ROWS) if b"<sheetData" in part else ():
        if len(row) > MAX_COLUMNS:  # a cell need not say which column it is in
            require_narrow(sum(map(row.count, (b"<c ", b"<c>", b"<c/"))), file)


def _read(
    data: bytes, archive: zipfile.ZipFile, file: str, given: Mapping[str, str], chosen: str | None
) -> Listing:
    import openpyxl

    book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    sheets: dict[str, Any] = {sheet.title: sheet for sheet in book.worksheets}
    if chosen and chosen not in sheets:
        raise BadInputError.of(file, f"has no sheet '{chosen}'", suggest(chosen, sheets))
    sources = {title: archive.read(sheet._worksheet_path) for title, sheet in sheets.items()}
    scores = {
        title: tables.find_headings(
            list(islice(_rows(sheet, sources[title]), tables.TITLE_ROWS)), given
        )[0]
        for title, sheet in sheets.items()
        if title == chosen or not chosen
    }
    shown = {
        t: score for t, score in scores.items() if chosen or sheets[t].sheet_state == "visible"
    }
    best = max(shown.values(), default=0)
    titles = [title for title, score in shown.items() if score >= min(best, 2)]
    if not best:
        raise tables.no_headings(file, given)
    if len(titles) > 1:
        raise BadInputError.of(
            file, f"has hosts on several sheets: {', '.join(titles)}", "choose one with 'sheet'"
        )
    listing = tables.read_rows(_rows(sheets[titles[0]], sources[titles[0]]), file, given)
    others = [
        title
        for title, score in scores.items()
        if title != titles[0] and (score or _has_addresses(sheets[title], sources[title]))
    ]
    if others:
        listing.notes.append(f"Sheets that may list hosts, and are not read: {', '.join(others)}")
    return listing


def _has_addresses(sheet: Any, source: bytes) -> bool:
    rows = islice(_rows(sheet, source), tables.TITLE_ROWS)
    return any(addresses_in(" ".join(map(str, cells))) for _, cells in rows)


def _rows(sheet: Any, source: bytes) -> Iterator[tables.Row]:
    """Yield each row that has a value, with its number.

    A cell that is merged down over several rows, as a rack's often is, counts in each.
    """
    from openpyxl.utils import coordinate_to_tuple, range_boundaries

    spans = (
        range_boundaries(ref.decode())
        for ref in re.findall(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"', source)
    )
    merged = {(top, left): bottom for left, top, _, bottom in spans}
    formulas = re.findall(
        rb'<c r="([A-Z]+\d+)"[^<>]*><f[^<>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>', source
    )
    # One whose result is empty text is marked as text.
    texts = set(re.findall(rb'<c r="([A-Z]+\d+)"[^<>]* t="str"', source)) if formulas else set()
    unworked = {coordinate_to_tuple(ref.decode()) for ref in formulas if ref not in texts}
    carried: dict[int, tuple[int, tables.Cell]] = {}
    sheet.reset_dimensions()
    for number, values in enumerate(islice(sheet.iter_rows(values_only=True), _ROWS), 1):
        rest = values[_USUAL_WIDTH:]  # formatting alone can stretch a row to the last column
        is_stretched = rest.count(None) == len(rest) and not unworked
        cells = list(map(_cell, values[:_USUAL_WIDTH] if is_stretched else values))
        for index, cell in enumerate(cells if merged or unworked else ()):
            if (number, index + 1) in unworked:
                cells[index] = SpecError(
                    "its formula has never been worked out", "open the file and save it"
                )
            if bottom := merged.get((number, index + 1)):
                carried[index] = bottom, cell
        for index, (bottom, cell) in carried.items() if any(cells) else ():
            if number <= bottom:
                cells += [""] * (index + 1 - len(cells))
                cells[index] = cell
        if any(cells):
            yield number, cells


def _cell(value: object) -> tables.Cell:
    if isinstance(value, str) and re.fullmatch(r"#(REF!|NAME\?|VALUE!|DIV/0!|N/A)", value):
        return SpecError(f"its formula gives {value}", "correct it")
    if value is None or isinstance(value, str | bool):
        return "" if value is None else str(value)
    if not isinstance(value, int | float):
        return SpecError(f"the spreadsheet has made a date or time of it, {value}", AS_TEXT)
    if abs(value) >= 10**_EXACT_DIGITS:
        return SpecError("the spreadsheet has rounded this long number", AS_TEXT)
    return str(int(value) if value == int(value) else value)
