"""Reads the output of nccl-tests, in every layout since 2019 and behind any launcher's prefix."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from rackwright.core.progress import counted
from rackwright.core.terminal import plain_text

WRONG_RESULTS = "wrong results"
_LARGEST = 4
"""Sizes within this factor of the largest are judged. The footer's average spans all of them."""
_MPI_TAG = re.compile(r"\[[^\[\]\s]*\d+,\d+\](?:\[[^\[\]\s]*\])?<std(?:out|err)>:")
"""`mpirun --tag-output` tags each write, so also the middle of a row."""
_DEBUG = r":\d+:\d+ \[\d+\] (?:\S+ )?NCCL (?:INFO|WARN|TRACE).*"
_START = re.compile(r"\bnThread\s+\d+\s+nGpus\b")
_DEVICES = re.compile(r"#\s*Using devices")
_RANK = re.compile(
    r"#\s*Rank\s+(\d+)\s+(?:Group\s+(\d+)\s+)?Pid\s+\d+\s+on\s+(\S+)\s+device\s+(\d+)\s*(\[\S*\])?"
)
_ROW = re.compile(r"(?<![\w.])(\d+)\s+\d+\s+(?:u?int\d+|half|b?float\d*|double|f8e\dm\d)\b(.*)")
_VALUE = re.compile(r"N/A|-?(?:\d+\.?\d*(?:e[-+]?\d+)?|inf|nan)")
_OUT_OF_BOUNDS = re.compile(r"Out\s+of\s+bounds\s+values\s*:\s*(\d+)")


@dataclass(frozen=True)
class Result:
    """One test of one group. Exactly one of `busbw`, `failure` and `unread` is set."""

    busbw: float | None = None
    """GB/s."""
    failure: str | None = None
    unread: str | None = None
    """Why the output proves nothing. It neither accuses nor clears a node."""
    lists_ranks: bool = True
    """False when the command has kept nothing of the log but rows of the table."""

    def __str__(self) -> str:
        return self.failure or self.unread or f"{self.busbw:.4g} GB/s"


@dataclass(frozen=True)
class Rank:
    number: int
    group: int
    """Not 0 only where `NCCL_TESTS_SPLIT` divides the ranks among several tests."""
    host: str
    gpu: str


@dataclass
class Row:
    size: int
    has_root: bool | None
    """None when there was no header to say so."""
    width: int
    """The number of columns for each of the two placements, out of place and in place."""
    counts_wrong: bool
    """The older `error` column is a rounding difference, and not a count of wrong values."""
    values: list[str] = field(default_factory=list)

    @property
    def results(self) -> list[str]:
        """Return the values that follow the root."""
        has_root = self.has_root
        if has_root is None:
            has_root = self.values[:1] == ["-1"] or len(self.values) > 2 * self.width
        return self.values[has_root:]

    @property
    def is_whole(self) -> bool:
        """Return whether the row has all its columns, with a number for each bandwidth."""
        results = self.results
        return len(results) == 2 * self.width and all(
            results[start + column][-1].isdigit() for start in (0, self.width) for column in (1, 2)
        )

    def mean(self, column: int) -> float:
        """Return a column's mean over the two placements. Column 2 is the bus bandwidth."""
        return fmean(float(self.results[start + column]) for start in (0, self.width))

    @property
    def has_wrong_values(self) -> bool:
        """Return whether either placement counts values that were computed wrongly."""
        counts = [self.results[start + 3] for start in (0, self.width)] if self.is_whole else []
        return self.counts_wrong and any(count != "N/A" and float(count) for count in counts)


def rows(text: str) -> list[Row]:
    """Return the table's rows. One that a debug message has cut in two is joined again."""
    table: list[Row] = []
    has_root, width, counts_wrong = None, 4, True
    for line in text.splitlines():
        words = line.split()
        if "busbw" in words and "count" in words:
            has_root, counts_wrong = "root" in words, "#wrong" in words
            width = 8 if "i_min" in words else 4
        elif match := _ROW.search(line):
            values = list(filter(_VALUE.fullmatch, match[2].split()))
            table.append(Row(int(match[1]), has_root, width, counts_wrong, values))
        elif table and len(table[-1].results) < 2 * width and "#" not in line:
            values = list(filter(_VALUE.fullmatch, words))
            if len(values) >= 4:  # a row is written a placement at a time; less is another message
                table[-1].values += values
    return table


def _without_debug(text: str, hosts: Collection[str]) -> str:
    """Return the text without NCCL's debug messages.

    NCCL's messages begin with the host's name, which may directly follow a row's last number.
    """
    if "NCCL " not in text:
        return text
    named = "|".join(map(re.escape, sorted(hosts, key=len, reverse=True)))
    if named:
        text = re.sub(rf"(?:{named})[\w.-]*{_DEBUG}", "", text)
    return re.sub(rf"(?<!\S)\S+{_DEBUG}", "", text)


def _machines(ranks: Sequence[Rank], wanted: int) -> int:
    """Return on how many machines these ranks ran.

    Containers may share a host name, but no two ranks can share a GPU.
    """
    uses: dict[str, Counter[str]] = defaultdict(Counter)
    for rank in ranks:
        uses[rank.host][rank.gpu] += 1
    return wanted if len(uses) == wanted else sum(max(gpus.values()) for gpus in uses.values())


def _why_not_joined(
    ranks: Sequence[Rank], group: Sequence[str], others: Collection[str]
) -> str | None:
    if not ranks:
        return "the log's list of ranks is missing"
    if sorted(rank.number for rank in ranks) != list(range(len(ranks))):
        return "the log's list of ranks has gaps or repeats"
    tests: dict[int, list[Rank]] = defaultdict(list)
    for rank in ranks:
        tests[rank.group].append(rank)
    for members in tests.values():
        if (count := _machines(members, len(group))) != len(group):
            return f"the ranks of one test were on {counted(count, 'host')}, not {len(group)}"
    by_host = Counter(rank.host for rank in ranks)
    if strangers := [host for host in by_host if host in others and host not in group]:
        return f"the test ran on {strangers[0]}, which is not one of {', '.join(group[:8])}"
    if len(set(by_host.values())) > 1:
        return "the hosts ran different numbers of ranks"
    return None


def _why_not_whole(text: str, table: Sequence[Row], is_filtered: bool) -> str | None:
    largest = sum(row.size == table[-1].size for row in table)
    tests = largest if is_filtered else max(len(_START.findall(text)), len(_DEVICES.findall(text)))
    if tests > 1:
        return (
            f"the output has {tests} separate tests, so the ranks never joined one; "
            "build nccl-tests with MPI=1 and start it with an MPI launcher"
        )
    if not (is_filtered or _OUT_OF_BOUNDS.search(text)):
        return "the log is cut short before its summary"
    if damaged := [row.size for row in table if not row.is_whole]:
        return f"the log's row for {damaged[0]} bytes is damaged"
    return None


def _ranks(text: str) -> list[Rank]:
    return [
        Rank(int(number), int(split or 0), host, device + bus)
        for number, split, host, device, bus in _RANK.findall(text)
    ]


def _last_line(text: str) -> str:
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    return lines[-1][:200] if lines else "no output"


def judge(text: str, status: int, group: Sequence[str], others: Collection[str] = ()) -> Result:
    """Return what a test of `group` has shown. It must not have run on any of `others`."""
    text = _MPI_TAG.sub("", plain_text(text))
    ranks = _ranks(text)
    cleaned = _without_debug(text, {rank.host for rank in ranks})
    table, bounds = rows(cleaned), _OUT_OF_BOUNDS.findall(cleaned)
    if any(row.has_wrong_values for row in table) or any(map(int, bounds)):
        return Result(failure=WRONG_RESULTS)
    if status:
        return Result(failure=f"exit status {status}: {_last_line(text)}")
    if not table:
        return Result(unread="no nccl-tests results in its output")
    largest = max(row.size for row in table)
    table = [row for row in table if row.size * _LARGEST > largest or row.size == largest]
    is_filtered = not (ranks or bounds or _START.search(text) or _DEVICES.search(text))
    why = _why_not_whole(cleaned, table, is_filtered)
    if why := why or (None if is_filtered else _why_not_joined(ranks, group, others)):
        return Result(unread=why)
    return Result(fmean(row.mean(2) for row in table), lists_ranks=not is_filtered)
