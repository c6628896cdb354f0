"""Wall time and peak memory of a whole process."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

RACKWRIGHT = Path(sys.executable).with_name("rackwright")


class Result(NamedTuple):
    seconds: float
    megabytes: float


def once(command, output=os.devnull):
    with open(output, "w") as out:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=out, stderr=subprocess.PIPE, text=True)
        errors = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
    if status:
        sys.exit(f"{command} failed:\n{errors}")
    return Result(seconds, usage.ru_maxrss / 1024)


def median(results):
    return Result(*map(statistics.median, zip(*results, strict=True)))


def verdict(what, met):
    print(f"  {'met' if met else 'MISSED'}: {what}")
    return met
