"""Host patterns such as `gpu[01:64]:2222`, and the limit on how many names an inventory has."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import product
from math import prod
from string import ascii_letters

from rackwright.core.errors import BadInputError
from rackwright.document.tree import MAX_ENTRIES
from rackwright.spec.hosts.limits import MAX_HOSTS, require_few, require_narrow_rows

_RANGE = re.compile(r"\[(\d{0,18}|[a-zA-Z]):(\d{1,18}|[a-zA-Z])(?::([1-9]\d{0,8}))?\]", re.ASCII)
_KEYS = {
    "ini": [r"\n[ \t]*+([\w.-]++)(?=[\s:])(?![ \t]*+=)"],
    "yaml": [
        r"""\n *+\t*+["']?+([\w.-]++)["']?+:(?= *+[\n{#&*~n])""",
        r"""\{ ?["']?([\w.-]++)["']?:[ {]""",
        r""", ?["']?([\w.-]++)["']?:[ {]""",
    ],
    "toml": [r"""(?:\n|hosts\.|[{,] ?)["']?([\w.-]++)["']?(?: ?=|\])"""],
}
"""What may be a host's name. Counting these is quick, where reading so many hosts is not."""
_PATTERN = re.compile(r"""\n[ \t]*+["']?((?:[\w.-]*+\[\w*+:[\w:]++\])++[\w.-]*+)""")
_PIECE = 500_000


def expand(pattern: str, file: str, line: int) -> list[str]:
    """Return the names that a pattern stands for, without its port."""
    if "[" not in pattern and ":" not in pattern:
        return [pattern]
    pieces = _RANGE.split(re.sub(r"^\[([^\[\]:]+)\](?=:\d+$)|:\d+$", r"\1", pattern))
    texts = pieces[::4]
    if "[" in "".join(texts):
        fix = "write it like [01:16], [a:f] or [0:8:2]"
        raise BadInputError.of(file, "this is not a range that Ansible takes", fix, line)
    ranges = [_range(*pieces[n : n + 3], file=file, line=line) for n in range(1, len(pieces), 4)]
    require_few(prod(len(steps) for steps, _ in ranges), file, line)
    parts = [
        [f"{text}{step:0{width}}" if width else f"{text}{step}" for step in steps]
        for text, (steps, width) in zip(texts, ranges, strict=False)
    ]
    if sum(len(steps[-1]) for steps in parts) + len(texts[-1]) > 253:
        raise BadInputError.of(file, "the name is over the limit of 253 characters", "", line)
    return list(map("".join, product(*parts, texts[-1:])))


def _range(*bounds: str, file: str, line: int) -> tuple[range | str, int]:
    """Return a range's steps, and the width to which zeros fill them."""
    first, last, step = bounds[0] or "0", bounds[1], int(bounds[2] or 1)
    width = len(first) if first[0] == "0" and len(first) > 1 else 0
    steps: range | str = ""
    if width and width != len(last):
        message = f"the ends of the range [{first}:{last}] differ in length"
        raise BadInputError.of(file, message, "pad both with zeros, or neither", line)
    if first.isdigit() and last.isdigit():
        steps = range(int(first), int(last) + 1, step)
    elif first.isalpha() and last.isalpha():
        steps = ascii_letters[ascii_letters.index(first) : ascii_letters.index(last) + 1 : step]
    if not steps:
        raise BadInputError.of(file, f"the range [{first}:{last}] is empty", "correct it", line)
    return steps, width


def require_few_mentions(count: int, file: str, line: int = 0) -> None:
    """Refuse an inventory that names hosts too many times, counting the repeats."""
    if count > MAX_ENTRIES:
        message = f"its ranges expand to over the limit of {MAX_ENTRIES:,} names"
        raise BadInputError.of(file, message, "use groups of groups", line)


def require_few_names(sources: Iterable[tuple[str, str, str]]) -> None:
    """Refuse an inventory that is over a limit. Each source is a file, its text and its format."""
    names: set[str] = set()
    patterns: list[str] = []
    file = ""
    for file, text, kind in sources:
        if kind == "ini":
            require_narrow_rows(text, "\n", "=", file)
        if sum(map(text.count, "\n" if kind == "ini" else "\n,")) > MAX_ENTRIES:
            raise BadInputError.of(file, f"is over the limit of {MAX_ENTRIES:,} lines and commas")
        for piece in _pieces(text):
            for key in _KEYS[kind]:
                names.update(re.findall(key, piece))
            require_few(len(names), file)
            patterns += filter(_RANGE.search, _PATTERN.findall(piece) if "[" in piece else ())
    sizes = {pattern: _size(pattern) for pattern in set(patterns)}
    # One that is too large by itself is left to the reader, which knows its line.
    fitting = [pattern for pattern in patterns if 0 < sizes[pattern] <= MAX_HOSTS]
    require_few_mentions(sum(map(sizes.__getitem__, fitting)), file)
    for pattern in set(fitting):
        with suppress(BadInputError):
            names.update(expand(pattern, file, 0))
        require_few(len(names), file)


def _size(pattern: str) -> int:
    try:
        return prod(len(_range(*bounds, file="", line=0)[0]) for bounds in _RANGE.findall(pattern))
    except BadInputError:
        return 0


def _pieces(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = text.find("\n", start + _PIECE, start + 2 * _PIECE) + 1 or start + 2 * _PIECE
        yield f"\n{text[start:end]}\n"
        start = end
