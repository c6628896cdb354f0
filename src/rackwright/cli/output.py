"""Results go to stdout. Progress and errors go to stderr."""

import json
import logging
import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import asdict, is_dataclass

from rackwright.core.progress import Event

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def _printable(text: str) -> str:
    """Replace control codes, so that text from a spec or a device cannot drive the terminal."""
    return _CONTROL.sub("?", text)


def say(text: str = "") -> None:
    """Print a result on stdout, without any control codes."""
    print(_printable(text), flush=True)


def note(text: Event | str) -> None:
    """Print progress or an error on stderr, without any control codes."""
    # In one write, so that the lines of two threads are not mixed.
    print(f"{_printable(str(text))}\n", end="", file=sys.stderr, flush=True)


def step(text: Event | str) -> None:
    """Print progress on stderr, indented under the heading of its stage."""
    note(f"    {text}")


def note_json(event: Event) -> None:
    """Print an event on stderr as a line of JSON, with its type as `event`."""
    fields: dict[str, object] = asdict(event) if is_dataclass(event) else {}
    note(json.dumps({"event": type(event).__name__} | fields))


class _Diagnostics(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(self.format(record))


def show_diagnostics() -> None:
    """Print Rackwright's own log on stderr. Libraries' logs stay off: they may quote secrets."""
    handler, logger = _Diagnostics(), logging.getLogger("rackwright")
    handler.setFormatter(logging.Formatter("%(asctime)s %(name)s: %(message)s"))
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.DEBUG)


def say_json(document: object) -> None:
    """Print a document on stdout, as one line of JSON."""
    print(json.dumps(document))


def table(rows: Iterable[Sequence[object]], indent: str = "  ") -> str:
    """Return the rows as text in left-aligned columns. A cell that is None stays empty."""
    cells = [["" if cell is None else str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        (indent + "  ".join(c.ljust(w) for c, w in zip(row, widths, strict=True))).rstrip()
        for row in cells
    )
