"""Hosts from rows of cells, and rows from text with any separator."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice

from rackwright.core.errors import BadInputError, Problem, SpecError
from rackwright.spec.hosts import limits
from rackwright.spec.hosts.headings import (
    OMNIA_GROUP,
    field_of,
    fields_of,
    is_of_something_else,
    plain,
)
from rackwright.spec.hosts.records import NO_COLUMN, Host, Listing, addresses_in, cleaned, is_mac
from rackwright.spec.hosts.unread import listed

Cell = str | SpecError
"""A mistake counts only in a column that is read."""
Row = tuple[int, Sequence[Cell]]
TITLE_ROWS, _MOST_PROBLEMS, _SCORED_CELLS = 50, 100, 1024
_SEPARATORS = (",", ";", "\t", "|", "\uff0c", " ")
_TOTALS = re.compile(r"((sub|grand) ?)?(totals?|sum|count|合计|总计)(?![\w.-])", re.I)
_HOST_NAME = re.compile(r"(?=.*[a-z])[a-z0-9][\w.-]*", re.I | re.ASCII)
_FILLED = re.compile(r"\w.*")
_COLUMNS = "name it under 'columns', like {%s: HEADING}"


def _texts(cells: Sequence[Cell]) -> list[str]:
    return [cell.strip() if isinstance(cell, str) else "?" for cell in cells]


def find_headings(rows: Sequence[Row], given: Mapping[str, str]) -> tuple[int, int]:
    """Find the row that names the most fields, and return that number and the row's index."""
    best = 0, False, 0
    for index, (_, cells) in enumerate(rows):
        texts = _texts(list(islice(filter(None, cells), _SCORED_CELLS)))
        fields = set(fields_of(texts, given).values())
        if "name" in fields:  # in a tie, `Server` above `Name` is a title
            best = max(best, (len(fields), "name" in map(field_of, texts), -index))
    return best[0], -best[2]


def no_headings(file: str, given: Mapping[str, str]) -> BadInputError:
    """Return the error for a table in which no row has a heading for the name."""
    if "name" in given:
        return BadInputError.of(file, f"no column is headed {given['name']!r}", "correct 'columns'")
    fix = f"add one, such as 'name,rack,address,bmc,mac,serial', or {_COLUMNS % 'name'}"
    return BadInputError.of(
        file, f"none of its first {TITLE_ROWS} rows has a heading for the name", fix
    )


def read_text(text: str, file: str, given: Mapping[str, str]) -> Listing:
    """Read the hosts from a table in text, finding out its separator."""
    lines = text[: TITLE_ROWS * 2 * limits.MAX_COLUMNS].split("\n", TITLE_ROWS)[:TITLE_ROWS]
    head = "\n".join(line.rstrip(",;\t") for line in lines)[:100_000]
    headings = {
        mark: find_headings(list(_rows(head, mark, file, strict=False)), given)
        for mark in _SEPARATORS
    }
    mark = max(headings, key=lambda mark: headings[mark][0])
    score, at = headings[mark]
    if score == 1:  # each separator finds a lone heading; spaces would split a title or a total
        mark = max(
            (other for other in _SEPARATORS[:-1] if headings[other][0]),
            key=text.count,
            default=mark,
        )
    limits.require_narrow_rows(text, "\n", mark, file)
    above = sum(1 for line in lines[: at + 1] if _FILLED.search(line))
    filled = islice(_FILLED.finditer(text), above, above + limits.MAX_HOSTS + 1)
    limits.require_few(sum(1 for _ in filled), file)
    return read_rows(_rows(text, mark, file, strict=True), file, given, aligned=mark == " ")


def _rows(text: str, mark: str, file: str, *, strict: bool) -> Iterator[Row]:
    if mark == " ":
        yield from enumerate((line.split() for line in text.split("\n")), 1)
        return
    ended = False

    def lines() -> Iterator[str]:
        nonlocal ended
        yield from (match[0] for match in re.finditer(r".*\n|.+", text))
        ended = True

    reader, line = csv.reader(lines(), delimiter=mark, skipinitialspace=True), 1
    try:
        for cells in reader:
            limits.require_narrow(len(cells) * strict, file, line)
            spans_lines = reader.line_num > line
            if strict and spans_lines and (ended or any(_swallows(c, mark, cells) for c in cells)):
                raise csv.Error("a quote is not closed")
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise BadInputError.of(
                file, f"is not valid CSV: {error}", "check its quotes", line
            ) from None


def _swallows(cell: str, mark: str, cells: Sequence[str]) -> bool:
    """Return whether a quoted cell holds what looks like further rows."""
    further = cell.split("\n")[1:] if cell.count(mark) > 1 else ()
    return any(line.count(mark) >= len(cells) - 1 for line in further)


def read_rows(
    rows: Iterable[Row], file: str, given: Mapping[str, str], *, aligned: bool = False
) -> Listing:
    """Read the hosts from rows of cells.

    With `aligned`, only spaces separate the cells, so an empty one would shift the others.
    """
    rows = iter(rows)
    first = list(islice(rows, TITLE_ROWS))
    score, at = find_headings(first, given)
    if not score:
        raise no_headings(file, given)
    table = _Table(file, *first[at], given, aligned)
    for row in chain(first[at + 1 :], rows):
        table.take(*row)
        if len(table.problems) >= _MOST_PROBLEMS:
            break
    return table.finish(first[:at])


def _shape(name: str) -> str:
    return re.sub(r"\d+", "0", name.lower().partition(".")[0])


class _Table:
    def __init__(
        self, file: str, line: int, cells: Sequence[Cell], given: Mapping[str, str], aligned: bool
    ) -> None:
        self._file, self._line, self._given, self._aligned = file, line, given, aligned
        self._headings = _texts(cells)
        self._fields = fields_of(self._headings, given)
        self._listing = Listing([])
        self._passed_over: list[str] = []
        self._racks: dict[str, str] = {}
        self.problems: list[Problem] = []
        counts = Counter(self._fields.values())
        for name in (name for name, count in counts.items() if count > 1 and name != "macs"):
            both = [repr(self._headings[n]) for n, field in self._fields.items() if field == name]
            fix = f"choose one: {_COLUMNS % name}"
            self._note(line, name, f"both {' and '.join(both[:4])} could be it", fix)
        for name in given.keys() - counts.keys():
            if given[name] != NO_COLUMN:
                self._note(line, name, f"no column is headed {given[name]!r}", "correct 'columns'")
        if self.problems:
            raise BadInputError(self.problems)
        self._name = next(index for index, name in self._fields.items() if name == "name")

    def _note(self, line: int, key: str, message: str, fix: str) -> None:
        self.problems.append(Problem(self._file, line, key, message, fix))

    def _name_in(self, texts: Sequence[str]) -> str:
        return cleaned(texts[self._name]) if self._name < len(texts) else ""

    def _identifies_a_host(self, texts: Sequence[str]) -> bool:
        """Return whether the row has an address or a MAC where the headings expect one."""
        return any(
            is_mac(text) if self._fields.get(index) == "macs" else addresses_in(text)
            for index, text in enumerate(texts)
            if self._fields.get(index) in ("address", "bmc", "macs")
        )

    def _headings_in(self, texts: Sequence[str]) -> dict[int, str]:
        """Return the fields that the row names, if it is a row of headings and not a host."""
        if plain(self._name_in(texts)) == plain(self._headings[self._name]):
            if len(self._fields) == 1:
                return self._fields
        elif any(c.isdigit() for c in self._name_in(texts)) or not self._name_in(texts):
            return {}
        fields = fields_of(texts, self._given)
        # A host may well be called `server`, and have the role `node` or the note `status`.
        enough = len(fields) > 1 and 2 * len(fields) > len(self._fields) - 2
        is_heading = enough and "name" in fields.values() and not self._identifies_a_host(texts)
        return fields if is_heading else {}

    def _is_comment(self, texts: Sequence[str]) -> bool:
        """Return whether a row is a comment.

        A `#` may also start a note or a row's number, in a row that does have a host.
        """
        if not texts[0].startswith(("#", "//")):
            return False
        if self._fields.get(0) in ("name", "address", "bmc", "macs"):
            return not texts[0][1:].isdigit()
        name = self._name_in(texts)
        is_whole = len(texts) >= len(self._headings) or re.search(r"\d", name)
        return not (self._identifies_a_host(texts) or (_HOST_NAME.fullmatch(name) and is_whole))

    def _is_total(self, texts: Sequence[str]) -> bool:
        if not _TOTALS.match(next(filter(None, texts))) or self._identifies_a_host(texts):
            return False
        name = self._name_in(texts)
        return bool(_TOTALS.match(name) or not _HOST_NAME.fullmatch(name))

    def take(self, line: int, cells: Sequence[Cell]) -> None:
        """Add the row's host. A row without one is passed over, and named if it is in doubt."""
        if not any(cells):
            return
        texts, width = _texts(cells), len(self._headings)
        if not re.search(r"\w", joined := " ".join(texts)):
            return
        addresses = addresses_in(joined)
        self._listing.addresses.update(addresses)
        if headings := self._headings_in(texts):
            if headings != self._fields:
                message = f"these headings differ from those of line {self._line}"
                self._note(line, "", message, "keep all the hosts under one row of headings")
        elif self._is_comment(texts):
            is_row = len(texts) >= width > 1 and texts[-1] != texts[0] and any(texts[1:])
            if addresses or is_row or re.fullmatch(r"\W+[a-zA-Z][\w.-]*\d", texts[0]):
                self._passed_over.append(str(line))
        elif self._is_total(texts):
            return
        elif any(texts[width:]) or (self._aligned and len(texts) != width):
            fix = "quote a cell that holds the separator, and leave none out"
            self._note(line, "", f"the row has {len(texts)} cells, and the heading {width}", fix)
        elif "name" in (host := self._host(line, cells[:width])).values:
            self._listing.hosts.append(host)
        elif host.values.keys() & {"address", "bmc", "macs", "serial"}:
            self._note(line, "name", "is empty", "name the node, or remove the row")
        elif addresses or self._name_in(texts).isalpha():
            self._passed_over.append(str(line))

    def _host(self, line: int, cells: Sequence[Cell]) -> Host:
        host = Host(self._file, line, {})
        for index, cell in enumerate(cells):
            try:
                if index not in self._fields:
                    for address in addresses_in(cell) if cell and isinstance(cell, str) else ():
                        host.unread.append((self._headings[index] or f"no. {index + 1}", address))
                elif isinstance(cell, SpecError):
                    raise cell
                elif cell:
                    host.take(self._fields[index], cell)
            except SpecError as mistake:
                self._note(line, self._fields[index], mistake.message, mistake.fix)
        if isinstance(rack := host.values.get("rack"), str):
            host.values["rack"] = self._racks.setdefault(rack.lower(), rack)
        return host

    def _check_titles(self, rows: Sequence[Row]) -> None:
        """Refuse a host above the headings, where sorting or an earlier table has left one."""
        shapes = {_shape(host.name) for host in self._listing.hosts} if rows else set()
        for line, cells in rows:
            texts = _texts(cells)
            addresses, name = addresses_in(" ".join(texts)), self._name_in(texts)
            self._listing.addresses.update(addresses)
            is_name = _HOST_NAME.fullmatch(name) and not is_of_something_else(name)
            if (is_name and not field_of(name) and self._identifies_a_host(texts)) or any(
                "0" in _shape(text) and _shape(text) in shapes
                for text in (texts if addresses else [name])
            ):
                message = f"this looks like a host, but the headings are on line {self._line}"
                self._note(line, "", message, "move the row below them, or remove it")
            elif addresses:
                self._passed_over.append(str(line))

    def finish(self, titles: Sequence[Row]) -> Listing:
        self._check_titles(titles)
        if self.problems:
            raise BadInputError(self.problems)
        listing = self._listing
        listing.ignored = [
            text for index, text in enumerate(self._headings) if text and index not in self._fields
        ]
        listing.pools_are_optional = "pool" not in self._given and any(
            plain(self._headings[index]) == OMNIA_GROUP for index in self._fields
        )
        if self._passed_over:
            lines = listed(sorted(self._passed_over, key=int))
            listing.notes.append(f"Lines that are not read as hosts: {lines}")
        return listing
