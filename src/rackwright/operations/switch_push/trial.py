"""One switch's change: apply it on a timer, check the switch, and confirm or roll back."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from math import ceil
from threading import Event

from rackwright.core.errors import StepFailedError
from rackwright.core.waiting import is_empty, wait_until
from rackwright.operations.switch_push.losses import Health, Wanted, losses
from rackwright.render.nos.timed import APPLY_LIMIT, Phase, TimedChange

SHOWN_LOSSES = 6
_STEADY = 10
"""Seconds for which nothing may be lost, so that a session that flaps is seen."""
_AFTER_HOLD = 2
"""Seconds. A change reaches the ASIC a little after the switch has reported it as live."""
_USABLE = 3 / 4
"""The share of the timer after which a change is confirmed or rolled back."""
_ROLLBACK = 600
"""Seconds that a switch may need to roll back and answer again."""


class Clock:
    """Time, and a way to end every wait at once."""

    def __init__(self) -> None:
        self._stopped = Event()

    def now(self) -> float:
        return time.monotonic()

    def sleep(self, seconds: float) -> None:
        """Wait, and raise `KeyboardInterrupt` as soon as the clock is stopped."""
        if self._stopped.wait(seconds):
            raise KeyboardInterrupt

    def stop(self) -> None:
        """Interrupt every sleep, now and later, in any thread."""
        self._stopped.set()


def shortest_timer(hold_time: int) -> int:
    """Return the least timer in which sessions with this hold time fail, with time to confirm."""
    return ceil((hold_time + _AFTER_HOLD) / _USABLE)


@dataclass
class Trial:
    change: TimedChange
    read_health: Callable[[], Health]
    before: Health
    wanted: Wanted
    timer: int
    """Seconds after which the switch rolls back by itself."""
    clock: Clock
    hold_time: int = 0
    """Seconds for which a session that the change has silenced may still look established."""
    _reason: str = field(default="", init=False)
    _was_seen: bool = field(default=False, init=False)

    def run(self) -> None:
        """Return once the change is confirmed, or raise with what became of the switch."""
        try:
            self.change.start(self.timer)
        except StepFailedError as error:
            # The change may have cut the connection, so only the switch can say if it is live.
            self._reason = str(error)
        if self._holds():
            self._confirm()
            return
        reason = self._reason
        self.abandon()
        # A connection that the change has cut may stall until the rollback, and report no error.
        silence = "it could not be reached while the change was live"
        reason = self._complaint() or reason or ("the timer ran out" if self._was_seen else silence)
        message = f"rolled back: {reason}"
        if left := self._left_after_rollback():
            message += f"\nSince the rollback, {left}"
        raise StepFailedError(message)

    def abandon(self) -> None:
        """Roll back a change that has been started, and wait until that is done."""
        self._await_end(self.change.roll_back)

    def _holds(self) -> bool:
        """Return whether the switch stays well while its timer runs."""
        has_sessions = any(session.established for session in self.before.sessions)
        steady = min(_STEADY, self.timer / 4) if has_sessions else 0
        watch = self.hold_time and self.hold_time + _AFTER_HOLD
        live_since = well_since = None
        for phase in self._phases():
            now = self.clock.now()
            if phase in (Phase.OVER, Phase.BROKEN):
                return False
            if phase is not Phase.AWAITING:
                well_since = None
                continue
            live_since, self._was_seen = now if live_since is None else live_since, True
            self._reason = self._losses(self.wanted)
            is_late = now - live_since >= self.timer * _USABLE
            if self._reason:
                well_since = None
                if is_late:
                    return False
            else:
                well_since = now if well_since is None else well_since
                if now - live_since >= watch and (is_late or now - well_since >= steady):
                    return True
        return False

    def _confirm(self) -> None:
        for phase in self._phases():
            if phase is None:
                continue
            try:
                self.change.confirm()
                break
            except StepFailedError as error:
                if phase is Phase.OVER:
                    raise StepFailedError(f"was not confirmed and saved: {error}") from None
        self._await_end(lambda: None)

    def _await_end(self, hasten: Callable[[], None]) -> None:
        for phase in self._phases():
            if phase is Phase.OVER:
                return
            if phase is Phase.BROKEN:
                raise StepFailedError(f"failed to save or to roll back: {self._complaint()}")
            if phase is Phase.AWAITING:
                with suppress(StepFailedError):
                    hasten()

    def _left_after_rollback(self) -> str:
        return wait_until(
            lambda: self._losses(Wanted.all_of(self.before)),
            is_empty,
            timeout=self.timer,
            sleep=self.clock.sleep,
            now=self.clock.now,
        )

    def _phases(self) -> Iterator[Phase | None]:
        """Ask the switch again and again. None stands for no answer."""
        heard = start = self.clock.now()
        pause = 0.25
        while True:
            self.clock.sleep(0)
            try:
                phase = self.change.phase()
                heard = self.clock.now()
            except StepFailedError as error:
                phase, self._reason = None, f"it could not be reached ({error})"
            yield phase
            if self.clock.now() - heard > self.timer + _ROLLBACK:
                raise StepFailedError(
                    f"has not come back, although its rollback was armed: {self._reason}"
                    "\nLook at its console."
                )
            if self.clock.now() - start > 2 * APPLY_LIMIT + self.timer:
                raise StepFailedError("has not finished the change. Look at its console.")
            self.clock.sleep(pause)
            pause = min(2 * pause, 2, self.timer / 10)

    def _losses(self, wanted: Wanted) -> str:
        try:
            lost = losses(self.before, self.read_health(), wanted)
        except StepFailedError as error:
            return f"it could not be checked ({error})"
        rest = len(lost) - SHOWN_LOSSES
        return ", ".join(lost[:SHOWN_LOSSES]) + (f", and {rest:,} more" if rest > 0 else "")

    def _complaint(self) -> str:
        with suppress(StepFailedError):
            return self.change.complaint()
        return ""
