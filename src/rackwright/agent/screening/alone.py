"""Tests of single nodes, for when pairs cannot tell whose fault it is."""

from collections.abc import Callable, Sequence
from statistics import fmean

from rackwright.agent.screening.nccl_log import WRONG_RESULTS, Result
from rackwright.agent.screening.pairs import ALL_RAILS, Group, describe, usual_speed
from rackwright.agent.screening.thresholds import Thresholds

Round = Callable[[str, Sequence[Group], str | None], list[Result]]
"""A `Run` that is first given the round's name, to show as progress."""
_REPEATS = 4


def compare_alone(
    suspects: Sequence[str], controls: Sequence[str], run: Round, tolerance: float
) -> dict[str, str]:
    """Return the suspects that fail or are slow alone where other nodes are not, with reasons."""
    results: dict[str, list[Result]] = {node: [] for node in (*suspects, *controls)}
    for _ in range(_REPEATS):
        latest = run("each node alone", [(node,) for node in results], None)
        for history, result in zip(results.values(), latest, strict=True):
            history.append(result)
        speeds = {n: [r.busbw for r in history if r.busbw] for n, history in results.items()}
        usual = (
            usual_speed((fmean(history) for history in speeds.values() if history), tolerance) or 0
        )
        if not usual:
            return {}  # the command is at fault, as far as anyone can tell
        suspects = [
            node
            for node in suspects
            if not results[node][-1].unread
            and max(speeds[node], default=0) < usual * (1 - tolerance / 2)
        ]
        if not suspects:
            return {}
    least = usual * (1 - 1.25 * tolerance)
    return {
        node: f"{describe(results[node], usual)}; tested alone"
        for node in suspects
        if not speeds[node] or (len(speeds[node]) > 1 and fmean(speeds[node]) < least)
    }


def judge_alone(
    node: str, run: Round, thresholds: Thresholds
) -> tuple[dict[str, str], dict[str, str]]:
    """Test a node that has no peers by the plan's figures. Return it as bad, unsure or neither.

    A failure or a shortfall may be the command's or the fabric's, so only wrong results are bad.
    """
    inside = (thresholds.inside or 0) * (1 - thresholds.tolerance) or thresholds.floor
    tests: list[tuple[str, str | None, float]] = [("among its own GPUs", None, inside)]
    if thresholds.loopback:
        tests.append(("through its NICs", ALL_RAILS, thresholds.loopback))
    for how, rail, least in tests:
        for _ in range(2):
            (result,) = run(f"{node} alone, {how}", [(node,)], rail)
            if result.failure == WRONG_RESULTS:
                return {node: WRONG_RESULTS}, {}
            if result.busbw and result.busbw >= least:
                break
        else:
            short = f", under the floor of {least:.4g}" if result.busbw else ""
            return {}, {node: f"alone, {how}: {result}{short}"}
        if not least:
            return {}, {node: f"alone it reached {result}, and there is no floor to judge that by"}
    return {}, {}
