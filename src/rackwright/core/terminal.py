"""Takes out of a program's output what a terminal or a launcher has put into it."""

import re

_CODES = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\(B)"
_TIME = r"\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[-+][\d:]+)"
_PREFIX = re.compile(rf"{_TIME} ?|\[([^\s\]]+)\](?:<stdout>:| {_TIME})? ?| *([\w.@-]+):(?: |$)")


def plain_text(output: str) -> str:
    """Return the output without colour codes, and with plain spaces and line ends."""
    return re.sub(r"\r+\n?", "\n", re.sub(_CODES, "", output)).replace("\xa0", " ")


def without_colour(output: bytes) -> bytes:
    """Return a saved terminal session without the codes that would make it look binary."""
    return re.sub(_CODES.encode(), b"", output)


def by_sender(output: str) -> dict[str, str]:
    """Split the output of pdsh, srun, mpirun or kubectl by who printed it, without the prefixes.

    A line that has no prefix stays with the line before it.
    """
    lines: dict[str, list[str]] = {}
    current: list[str] = []
    for line in output.splitlines(keepends=True):
        if prefix := _PREFIX.match(line):
            sender = next(filter(None, prefix.groups()), "")
            current = lines.setdefault(sender, [] if lines else current)
        current.append(line[prefix.end() :] if prefix else line)
    return {sender: "".join(current) for sender, current in lines.items()}
