"""Results go to stdout. Progress and errors go to stderr."""

import json
import re
import sys
from collections.abc import Iterable, Sequence

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def _printable(text: str) -> str:
    """Text from a spec or a device must not be able to drive the terminal."""
    return _CONTROL.sub("?", text)


def say(text: str = "") -> None:
    print(_printable(text), flush=True)


def note(text: str) -> None:
    print(_printable(text), file=sys.stderr, flush=True)


def step(text: str) -> None:
    note(f"    {text}")


def say_json(document: object) -> None:
    print(json.dumps(document))


def table(rows: Iterable[Sequence[object]], indent: str = "  ") -> str:
    cells = [["" if cell is None else str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        (indent + "  ".join(c.ljust(w) for c, w in zip(row, widths, strict=True))).rstrip()
        for row in cells
    )
