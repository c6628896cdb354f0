"""Polling for something that another program or machine will bring about."""

import math
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")
FOREVER = math.inf
_BACKOFF = 1.25


def wait_until(
    read: Callable[[], T],
    accept: Callable[[T], object] = bool,
    *,
    timeout: float,
    interval: float = 1.0,
    max_interval: float = 0.0,
    sleep: Callable[[float], object] = time.sleep,
    now: Callable[[], float] = time.monotonic,
) -> T:
    """Call `read` until `accept` is true of its value or time runs out, and return the last value.

    The first call is made at once and the last at the deadline, `timeout` seconds later. Running
    out of time is no error here: the caller knows from the value what is still missing, and says
    so. An exception from either function ends the wait. With `max_interval`, the pause grows from
    `interval` to that many seconds, which suits a wait that may take a second or an hour.
    A wait that another thread must be able to end is given a `sleep` that then raises.
    """
    deadline = now() + timeout
    while not accept(value := read()) and (left := deadline - now()) > 0:
        sleep(min(interval, left))
        interval = max(interval, min(interval * _BACKOFF, max_interval))
    return value


def is_empty(value: object) -> bool:
    """Accept a value once nothing is left in it, for a `read` that lists what is outstanding."""
    return not value
