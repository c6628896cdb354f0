"""Runs a command for each group, on this machine."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from rackwright.agent.screening.nccl_log import Result, judge
from rackwright.agent.screening.pairs import ALL_RAILS, Group, Run

TIMED_OUT = 124
"""The status with which `timeout` ends a command."""


def hung(timeout: float) -> Result:
    """Return the failed result of a test that has run out of time."""
    return Result(failure=f"no answer in {timeout:g} s")


def rail_settings(rail: str | None) -> dict[str, str]:
    """Return the variables that keep NCCL's traffic on a rail."""
    if rail == ALL_RAILS:
        return {"NCCL_P2P_DISABLE": "1", "NCCL_SHM_DISABLE": "1", "NCCL_NVLS_ENABLE": "0"}
    return {"NCCL_IB_HCA": f"={rail}"} if rail else {}


def by_command(
    words: Callable[[Group, str | None], list[str]], timeout: float, at_once: int
) -> Run:
    """Return a function that runs the command that `words` gives for each group and rail."""
    running: set[int] = set()
    screened: set[str] = set()

    def end(pid: int) -> None:
        with suppress(ProcessLookupError):
            os.killpg(pid, signal.SIGKILL)

    def one(group: Group, rail: str | None) -> Result:
        # A file and not a pipe, which a child that outlives the command would hold open.
        with tempfile.TemporaryFile("w+", errors="replace") as output:
            process = subprocess.Popen(
                words(group, rail),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
            running.add(process.pid)
            try:
                status = process.wait(timeout)
            except subprocess.TimeoutExpired:
                end(process.pid)
                process.wait()
                status = TIMED_OUT
            running.discard(process.pid)
            output.seek(0)
            if status == TIMED_OUT:
                return hung(timeout)
            return judge(output.read(), status, group, screened)

    def run(groups: Sequence[Group], rail: str | None) -> list[Result]:
        screened.update(*groups)
        pool = ThreadPoolExecutor(at_once)
        try:
            return list(pool.map(lambda group: one(group, rail), groups))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            for pid in list(running):
                end(pid)

    return run
