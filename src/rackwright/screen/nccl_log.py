"""Reads the output of nccl-tests, in every layout since 2019."""

import re
from dataclasses import dataclass
from statistics import fmean

_LARGEST = 4
"""Sizes within this factor of the largest are judged. The footer's average spans all of them."""
_INFO = re.compile(r"\S+:\d+:\d+ \[\d+\] (?:\S+ )?NCCL (?:INFO|WARN|TRACE).*\n?")
_OUT_OF_BOUNDS = re.compile(r"Out of bounds values\s*:\s*(\d+)")


@dataclass(frozen=True)
class Result:
    busbw: float | None = None
    """GB/s."""
    failure: str | None = None

    def __str__(self) -> str:
        return self.failure or f"{self.busbw:.4g} GB/s"


def _number(word: str) -> float | None:
    try:
        return float(word) if word[-1].isdigit() else None
    except ValueError:
        return None


def rows(text: str) -> list[tuple[int, float, bool]]:
    """Each size, with its bus bandwidth and whether it had wrong values."""
    found, width, counts_wrong = [], 4, True
    for words in map(str.split, _INFO.sub("", text).splitlines()):
        if "busbw" in words:
            counts_wrong = "#wrong" in words  # the older `error` is a rounding difference
            width = 8 if "i_min" in words else 4
        if len(words) < 11 or not (words[0].isdigit() and words[1].isdigit()):
            continue
        rest = words[3:]
        rest = rest[1:] if _number(rest[0]) is None else rest  # the operation
        rest = rest[1:] if re.fullmatch(r"-?\d+", rest[0]) and _has_root(rest, width) else rest
        groups = [rest[start : start + 4] for start in (0, width)]
        speeds = [
            speed
            for group in groups
            if len(group) == 4 and (speed := _number(group[2])) is not None
        ]
        if speeds:
            wrong = counts_wrong and any(_number(group[-1]) for group in groups if len(group) == 4)
            found.append((int(words[0]), fmean(speeds), wrong))
    return found


def _has_root(rest: list[str], width: int) -> bool:
    """A time stamp may follow the two groups of results."""
    return sum(word == "N/A" or _number(word) is not None for word in rest) > 2 * width


def judge(text: str, status: int = 0) -> Result:
    found, bounds = rows(text), _OUT_OF_BOUNDS.search(text)
    if any(wrong for *_, wrong in found) or (bounds and int(bounds[1])):
        return Result(failure="wrong results")
    if status:
        said = [line.strip() for line in text.splitlines() if line.strip()]
        return Result(failure=f"exit status {status}: {said[-1][:200] if said else 'no output'}")
    if not found:
        return Result(failure="no nccl-tests results in its output")
    largest = max(size for size, *_ in found)
    return Result(fmean(speed for size, speed, _ in found if size * _LARGEST > largest))
