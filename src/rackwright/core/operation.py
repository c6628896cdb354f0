"""Long-running work that yields events as it goes and ends with a result."""

import threading
from collections.abc import Callable, Generator
from concurrent.futures import Future
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Generic, TypeVar

from rackwright.core.errors import StepFailedError
from rackwright.core.events import Message
from rackwright.core.progress import Event, Progress, silent

R = TypeVar("R")


@dataclass(frozen=True)
class Question:
    """What an operation asks before it changes something that is in service."""

    text: str
    changes: tuple[str, ...] = ()
    """The lines that describe the change. They have also been reported as events."""


Ask = Callable[[Question], bool]
"""Puts a question to the operator, and returns whether the answer is yes."""


class _Abandoned(KeyboardInterrupt):
    """Interrupts the work once nobody iterates over its events."""


class Operation(Generic[R]):
    """Work that starts when it is iterated or run, which can be done once.

    Iterating yields its events, and `result` then has what it returned. An error of the work is
    raised by the loop. Leaving the loop interrupts the work at its next event, as Ctrl-C would.
    """

    def __init__(self, work: Callable[[Progress], R]) -> None:
        self._work, self._outcome = work, Future[R]()
        self._is_started = False

    @property
    def result(self) -> R:
        """Return what the work returned, or raise what it raised, once it has ended."""
        if not self._outcome.done():
            raise RuntimeError("The operation has not ended. Iterate over it, or call run().")
        if isinstance(self._outcome.exception(), _Abandoned):
            raise StepFailedError("The operation was interrupted.")
        return self._outcome.result()

    def run(self, on_event: Callable[[Event], None] = silent) -> R:
        """Do the work in this thread, where Ctrl-C reaches it at once, and return its result.

        `on_event` is given each event, and may be called from the work's other threads.
        """
        self._start()
        self._perform(on_event)
        return self.result

    def __iter__(self) -> Generator[Event, None, R]:
        """Yield each event. The work waits at an event until the next one is asked for.

        Ansible and Pulumi report through callbacks, which cannot yield. So the work has a thread.
        """
        self._start()
        events = SimpleQueue[tuple[Event, bool] | None]()
        resumed, abandoned = threading.Semaphore(0), threading.Event()
        interrupted = threading.Event()

        def hand_over(event: Event) -> None:
            # A thread of the work's pools is never held or interrupted: it may be amid a change.
            waits = threading.current_thread() is worker
            events.put((event, waits))
            if waits and not abandoned.is_set():
                resumed.acquire()
            if waits and abandoned.is_set() and not interrupted.is_set():
                interrupted.set()  # only once, since the work may report while it tidies up
                raise _Abandoned

        worker = threading.Thread(target=self._perform, args=(hand_over,), daemon=True)
        self._outcome.add_done_callback(lambda _: events.put(None))
        worker.start()
        try:
            for event, waits in iter(events.get, None):
                yield event
                if waits:
                    resumed.release()
        finally:
            abandoned.set()
            resumed.release()
            worker.join()
        return self.result

    def _start(self) -> None:
        if self._is_started:
            raise RuntimeError("The operation has been started before. Make a new one.")
        self._is_started = True

    def _perform(self, on_event: Callable[[Event], None]) -> None:
        def report(event: Event | str) -> None:
            on_event(Message(event) if isinstance(event, str) else event)

        try:
            self._outcome.set_result(self._work(report))
        except BaseException as error:  # `result` raises it, in the caller's thread
            self._outcome.set_exception(error)
