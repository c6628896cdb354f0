"""Host lists as people keep them: CSV, xlsx, or an Ansible inventory."""

from collections.abc import Mapping
from pathlib import Path

from rackwright.core.errors import BadInputError
from rackwright.document.text import decode, read_bytes
from rackwright.spec.hosts import inventory, tables, workbook
from rackwright.spec.hosts.headings import plain
from rackwright.spec.hosts.records import NO_COLUMN, Host, Listing
from rackwright.spec.hosts.unread import account_for_addresses

__all__ = ["Host", "Listing", "read_hosts"]

_ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def read_hosts(
    path: Path,
    columns: Mapping[str, str] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Listing:
    """Read a host list of any kind. `columns` maps a field to its heading or variable."""
    given = _checked_columns(columns or {}, path)
    listing = _read(path, given, sheet, encoding)
    if not listing.hosts:
        raise BadInputError.of(path, "lists no host", ". ".join(listing.notes))
    account_for_addresses(listing, given)
    return listing


def _checked_columns(columns: Mapping[str, str], path: Path) -> dict[str, str]:
    given = {
        name: NO_COLUMN if heading.lower() == NO_COLUMN else heading
        for name, heading in columns.items()
    }
    fields: dict[str, str] = {}
    for name, heading in given.items():
        if heading != NO_COLUMN and (first := fields.setdefault(plain(heading), name)) != name:
            message = f"the column {heading!r} is given for both {first} and {name}"
            raise BadInputError.of(path, message, "keep one")
    return given


def _read(path: Path, given: Mapping[str, str], sheet: str | None, encoding: str | None) -> Listing:
    file = str(path)
    data = b"" if path.is_dir() else read_bytes(path)
    if data.startswith(_OLD_OFFICE):
        raise BadInputError.of(
            file, "is an .xls file, or has a password", "save it as plain .xlsx or CSV"
        )
    if data.startswith(_ZIP):
        if encoding:
            message = "is a workbook, to which 'encoding' does not apply"
            raise BadInputError.of(file, message, "leave it out")
        return workbook.read(data, file, given, sheet)
    if sheet:
        raise BadInputError.of(file, "is not a workbook, and has no 'sheet'", "leave it out")
    if path.is_dir():
        return inventory.read_folder(path, given, encoding)
    text = decode(data, file, encoding)
    if "\0" in text:
        raise BadInputError.of(file, "is not a text file", "save it as CSV or xlsx")
    if inventory.is_inventory(text, path, given):
        return inventory.read_file(text, path, given, encoding)
    return tables.read_text(text, file, given)
