"""Compact text for long regular lists, so that the lock holds blocks and not a line a device."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby

LIMIT = 4_000_000
"""No valid list is longer. It stops a damaged lock from filling memory."""

_NUMBERED = re.compile(r"(.*?)(\d{1,9})")
_NAME_RUN = re.compile(r"([\w.-]*)\[(\d+)-(\d+)\]|([\w.-]+)|\((\d+) vacant\)")
_NUMBER_RUN = re.compile(r"(\d+)(?:-(\d+)(?:/([1-9]\d*))?|x(\d+))?")


def pack_numbers(numbers: Sequence[int]) -> str:
    """Return numbers as runs joined by commas: `0-63`, `0-56/8` with a step, `8x4` repeated."""
    parts = []
    start = 0
    while start < len(numbers):
        end = start
        step = numbers[start + 1] - numbers[start] if start + 1 < len(numbers) else -1
        while step >= 0 and end + 1 < len(numbers) and numbers[end + 1] - numbers[end] == step:
            end += 1
        if step > 1 and end == start + 1:
            end = start
        if end == start:
            parts.append(str(numbers[start]))
        elif step == 0:
            parts.append(f"{numbers[start]}x{end - start + 1}")
        else:
            parts.append(f"{numbers[start]}-{numbers[end]}" + (f"/{step}" if step > 1 else ""))
        start = end + 1
    return ",".join(parts)


def unpack_numbers(text: str) -> list[int]:
    """Return the numbers that `pack_numbers` has packed. Raise `ValueError` for other text."""
    numbers: list[int] = []
    for part in filter(None, text.split(",")):
        match = _NUMBER_RUN.fullmatch(part)
        if not match:
            raise ValueError(f"{part!r} is not a run of numbers")
        first = int(match[1])
        run = range(first, int(match[2] or first) + 1, int(match[3] or 1))
        _check_length(len(numbers) + (run.stop - first) // run.step * int(match[4] or 1))
        numbers += list(run) * int(match[4] or 1)
    return numbers


def pack_names(names: Iterable[str | None]) -> list[str]:
    """Return names as runs: `gpu-[001-064]` if they count up, and `(3 vacant)` for Nones."""
    runs: list[str] = []
    for vacant, group in groupby(names, lambda name: name is None):
        members = list(group)
        runs += [f"({len(members)} vacant)"] if vacant else _counted([str(m) for m in members])
    return runs


def _counted(names: list[str]) -> Iterable[str]:
    start = 0
    while start < len(names):
        end = start + 1
        if match := _NUMBERED.fullmatch(names[start]):
            stem, first, width = match[1], int(match[2]), len(match[2])
            while end < len(names) and names[end] == f"{stem}{first + end - start:0{width}}":
                end += 1
        if match and end - start > 1:
            yield f"{stem}[{match[2]}-{names[end - 1][len(stem) :]}]"
        else:
            yield names[start]
        start = end


def unpack_names(runs: Iterable[str]) -> list[str | None]:
    """Return the names that `pack_names` has packed. Raise `ValueError` for other text."""
    names: list[str | None] = []
    for run in runs:
        match = _NAME_RUN.fullmatch(run)
        if not match:
            raise ValueError(f"{run!r} is not a run of names")
        if match[4]:
            names.append(match[4])
        elif match[5]:
            _check_length(len(names) + int(match[5]))
            names += [None] * int(match[5])
        else:
            first, last, width = int(match[2]), int(match[3]), len(match[2])
            _check_length(len(names) + last - first)
            names += [f"{match[1]}{n:0{width}}" for n in range(first, last + 1)]
    return names


def hostlist(names: Iterable[str]) -> str:
    """Return names as runs joined by commas, such as `gpu-[001-064],login`."""
    return ",".join(pack_names(names))


def pack_places(places: Iterable[tuple[str, int]]) -> list[str]:
    """Return rack positions as runs.

    `r[001-008] 1-25/8` fills each of these racks at these units.
    """
    by_rack = [
        (rack, pack_numbers([unit for _, unit in group]))
        for rack, group in groupby(places, lambda place: place[0])
    ]
    return [
        f"{hostlist(rack for rack, _ in group)} {units}"
        for units, group in groupby(by_rack, lambda entry: entry[1])
    ]


def unpack_places(runs: Iterable[str]) -> list[tuple[str, int]]:
    """Return the rack and unit of each position that `pack_places` has packed."""
    places: list[tuple[str, int]] = []
    for run in runs:
        racks_text, _, units_text = run.partition(" ")
        racks, units = unpack_names(racks_text.split(",")), unpack_numbers(units_text)
        _check_length(len(places) + len(racks) * len(units))
        places += [(str(rack), unit) for rack in racks for unit in units]
    return places


def _check_length(length: int) -> None:
    if length > LIMIT:
        raise ValueError("a run is longer than any fleet")
