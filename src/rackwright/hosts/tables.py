"""Hosts from rows of cells, and rows from text with any separator."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice

from rackwright.errors import BadInputError, MistakeError, Problem
from rackwright.hosts.headings import fields_of, plain
from rackwright.hosts.records import IPV4, Host, Listing, require_few

Cell = str | MistakeError
"""A mistake counts only in a column that is read."""
Row = tuple[int, Sequence[Cell]]
TITLE_ROWS, _MOST_PROBLEMS = 50, 100
_SEPARATORS = (",", ";", "\t", "|", "\uff0c", " ")
_TOTALS = re.compile(r"((sub|grand) ?)?(totals?|sum|count|合计|总计)(\W.*)?", re.I)
_FILLED = re.compile(r"^[^\w\n]*+(?=\w)", re.M)
_COLUMNS = "name it under 'columns', like {%s: HEADING}"


def _texts(cells: Sequence[Cell]) -> list[str]:
    return [cell.strip() if isinstance(cell, str) else "?" for cell in cells]


def find_headings(rows: Sequence[Row], given: Mapping[str, str]) -> tuple[int, int]:
    """How many fields the best of the rows names, and its index."""
    named = [set(fields_of(_texts(cells[:256]), given).values()) for _, cells in rows]
    score, back = max(
        ((len(own), -n) for n, own in enumerate(named) if "name" in own), default=(0, 0)
    )
    return score, -back


def no_headings(file: str) -> BadInputError:
    fix = f"add one, such as 'name,rack,address,bmc,mac,serial', or {_COLUMNS % 'name'}"
    return BadInputError.of(
        file, f"none of its first {TITLE_ROWS} rows has a heading for the name", fix
    )


def read_text(text: str, file: str, given: Mapping[str, str]) -> Listing:
    head = "\n".join(text.split("\n", TITLE_ROWS)[:TITLE_ROWS])[:100_000]
    headings = {
        mark: find_headings(list(_rows(head, mark, file, strict=False)), given)
        for mark in _SEPARATORS
    }
    mark = max(headings, key=lambda mark: headings[mark][0])
    require_few(len(_FILLED.findall(text)) - headings[mark][1] - 1, file)
    return read_rows(_rows(text, mark, file, strict=True), file, given, aligned=mark == " ")


def _rows(text: str, mark: str, file: str, *, strict: bool) -> Iterator[Row]:
    if mark == " ":
        yield from enumerate((line.split() for line in text.split("\n")), 1)
        return
    reader, line = csv.reader(io.StringIO(text), delimiter=mark, skipinitialspace=True), 1
    try:
        for cells in reader:
            if strict and any(
                cell.count(mark) > 1 and "\n" in cell and _swallows(cell, mark, cells)
                for cell in cells
            ):
                raise csv.Error("a quote is not closed")
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise BadInputError.of(
                file, f"is not valid CSV: {error}", "check its quotes", line
            ) from None


def _swallows(cell: str, mark: str, cells: Sequence[str]) -> bool:
    """The cell holds what looks like further rows."""
    return any(line.count(mark) >= len(cells) - 1 for line in cell.split("\n")[1:])


def read_rows(
    rows: Iterable[Row], file: str, given: Mapping[str, str], *, aligned: bool = False
) -> Listing:
    """With `aligned`, only spaces part the cells, so an empty one would shift the others."""
    rows = iter(rows)
    first = list(islice(rows, TITLE_ROWS))
    score, at = find_headings(first, given)
    if not score:
        raise no_headings(file)
    table = _Table(file, *first[at], given, aligned)
    for row in chain(first[at + 1 :], rows):
        table.take(*row)
        if len(table.problems) >= _MOST_PROBLEMS:
            break
    return table.finish()


class _Table:
    def __init__(
        self, file: str, line: int, cells: Sequence[Cell], given: Mapping[str, str], aligned: bool
    ) -> None:
        self._file, self._line, self._headings, self._aligned = file, line, _texts(cells), aligned
        self._fields = fields_of(self._headings, given)
        self._name = next(index for index, name in self._fields.items() if name == "name")
        self._hosts: list[Host] = []
        self._unread_addresses: set[int] = set()
        self._racks: dict[str, str] = {}
        self.problems: list[Problem] = []
        counts = Counter(self._fields.values())
        for name in (name for name, count in counts.items() if count > 1 and name != "macs"):
            both = " and ".join(
                repr(self._headings[n]) for n, own in self._fields.items() if own == name
            )
            self._note(line, name, f"both {both} could be it", f"choose one: {_COLUMNS % name}")
        for name in given.keys() - counts.keys():
            self._note(line, name, f"no column is headed {given[name]!r}", "correct 'columns'")
        if self.problems:
            raise BadInputError(self.problems)

    def _note(self, line: int, key: str, message: str, fix: str) -> None:
        self.problems.append(Problem(self._file, line, key, message, fix))

    def take(self, line: int, cells: Sequence[Cell]) -> None:
        texts, width = _texts(cells), len(self._headings)
        start, name = next(filter(None, texts), ""), "".join(texts[self._name : self._name + 1])
        again = plain(name) == plain(self._headings[self._name])
        is_comment = (
            texts[0].startswith(("#", "//")) and not texts[0][1:].isdigit() if texts else False
        )
        if again or is_comment or _TOTALS.fullmatch(start) or not re.search(r"\w", "".join(texts)):
            return
        if any(texts[width:]) or (self._aligned and len(texts) != width):
            fix = "quote a cell that holds the separator, and leave none out"
            self._note(line, "", f"the row has {len(texts)} cells, and the heading {width}", fix)
            return
        host = Host(self._file, line, {})
        for index, cell in enumerate(cells[:width]):
            try:
                if index not in self._fields:
                    self._unread_addresses |= {index} if IPV4.fullmatch(texts[index]) else set()
                elif isinstance(cell, MistakeError):
                    raise cell
                elif cell:
                    host.take(self._fields[index], cell)
            except MistakeError as mistake:
                self._note(line, self._fields[index], mistake.message, mistake.fix)
        if isinstance(rack := host.values.get("rack"), str):
            host.values["rack"] = self._racks.setdefault(rack.lower(), rack)
        if "name" in host.values:
            self._hosts.append(host)
        elif host.values.keys() & {"address", "bmc", "macs", "serial"}:
            self._note(line, "name", "is empty", "name the node, or remove the row")

    def finish(self) -> Listing:
        """To pass fixed addresses over would be to give the nodes new ones."""
        if self._unread_addresses and "address" not in self._fields.values():
            heading = self._headings[min(self._unread_addresses)]
            fix = f"if they are the nodes' own, head it 'address' or {_COLUMNS % 'address'}"
            self._note(self._line, "", f"the column {heading!r} has addresses, but of what?", fix)
        if self.problems:
            raise BadInputError(self.problems)
        ignored = [
            text for index, text in enumerate(self._headings) if text and index not in self._fields
        ]
        return Listing(self._hosts, ignored=ignored)
