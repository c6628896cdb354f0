"""A value that a node gave and that was not understood, or that it should have given and did not.

An `Unknown` equals no real value, so it never passes a check. Nor is it evidence against the
hardware, so the node agent reports it and does not fence for it.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Unknown:
    text: str = "no value"
    """The tool's own words, or what was missing."""

    def __str__(self) -> str:
        return " ".join(self.text.split())[:200] or "no value"


def matching(pattern: str, text: str | Unknown | None) -> str | Unknown:
    """Return the stripped text if all of it matches the pattern, or else `Unknown`."""
    if not isinstance(text, str):
        return text or Unknown()
    return text.strip() if re.fullmatch(pattern, text.strip()) else Unknown(text)


def known(value: object) -> object:
    """Return a value that has to be there, or `Unknown` if it is absent."""
    return Unknown() if value is None else value


def joined(values: Sequence[str | Unknown | None]) -> str | Unknown:
    """Return the values as one text, or `Unknown` if any is unknown or absent."""
    for value in values:
        if not isinstance(value, str):
            return value or Unknown()
    return ", ".join(map(str, values))
