"""The limits on a host list, and counts that are quick enough to apply them before it is read."""

from typing import AnyStr

from rackwright.core.errors import BadInputError

MAX_HOSTS = 200_000
MAX_COLUMNS = 16_384
"""As many as Excel has, and sometimes saves."""


def require_few(count: int, file: str, line: int = 0) -> None:
    """Refuse a file that has more than `MAX_HOSTS` hosts."""
    if count > MAX_HOSTS:
        raise BadInputError.of(
            file, f"is over the limit of {MAX_HOSTS:,} nodes", "split the fleet", line
        )


def require_narrow(count: int, file: str, line: int = 0) -> None:
    """Refuse a row that has more than `MAX_COLUMNS` columns."""
    if count > MAX_COLUMNS:
        message = f"is over the limit of {MAX_COLUMNS:,} columns"
        raise BadInputError.of(file, message, "put each host on a row of its own", line)


def require_narrow_rows(text: AnyStr, row_end: AnyStr, separator: AnyStr, file: str) -> None:
    """Refuse a row with too many separators. It strides over the rows that are too short."""
    start = 0
    while start < len(text):
        end = text.rfind(row_end, start, start + MAX_COLUMNS)
        if end < 0:
            end = text.find(row_end, start)
            end = len(text) if end < 0 else end
            if (count := text.count(separator, start, end) + 1) > MAX_COLUMNS:
                require_narrow(count, file, text.count(row_end, 0, start) + 1)
        start = end + len(row_end)
