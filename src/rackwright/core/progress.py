"""How long-running code reports. Only the command line decides where the reports go."""

from collections.abc import Callable


class Event:
    """Something that has happened in an operation. `str(event)` describes it to a person."""


Progress = Callable[[Event | str], None]
"""Takes each report: an event of `core.events`, or a line of text that no program will act on."""


def silent(event: Event | str) -> None:
    """Drop a report."""


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Return a number with its noun, such as `1 node` or `1,024 nodes`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def clock(seconds: float) -> str:
    """Return a duration as people read it, such as `3 min 20 s`."""
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 120:
        return f"{minutes // 60:,} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{seconds:.1f} s"
