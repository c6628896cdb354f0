"""A configuration session, which works out a difference and has a commit timer."""

import re
import secrets
import time
from collections.abc import Sequence
from contextlib import suppress

from rackwright.core.errors import StepFailedError
from rackwright.render.nos import Shell
from rackwright.render.nos.status import json_in, understanding
from rackwright.render.nos.timed import Phase, TimedChange

_ERROR = re.compile(r"^(?:> .*\n)?% .*", re.MULTILINE)


def run(shell: Shell, *commands: str) -> str:
    """Run commands on the switch and return their output, or raise an error if it refused one.

    EOS carries on after a line that it refuses, so no step may share a call with the last.
    """
    output = shell("", "\n".join(["enable", "terminal length 0", *commands, ""]))
    if errors := _ERROR.findall(output):
        raise StepFailedError("\n".join(["the switch refused a command:", *errors]))
    return output


def _timed_session(shell: Shell) -> str | None:
    """Return the name of the session whose commit timer is running, if there is one."""
    output = run(shell, "show configuration sessions detail | json")
    with understanding("list of sessions"):
        listing = json_in(output)
        # From 4.32 the timer is reported beside the sessions, and before that in their state.
        named = (n for n, s in listing["sessions"].items() if s["state"] == "pendingCommitTimer")
        return listing.get("commitTimerSessionName") or next(named, None)


def pending(shell: Shell) -> TimedChange | None:
    """Return the session whose commit timer is running, or None if there is none."""
    name = _timed_session(shell)
    return TimedSession(shell, [], name) if name else None


def _new_name() -> str:
    return f"rackwright-{secrets.token_hex(4)}"


def difference(shell: Shell, commands: Sequence[str]) -> str:
    """Return what the commands would change, from a session that is then aborted."""
    session = f"configure session {_new_name()}"
    output = run(shell, session, *commands, "show session-config diffs", "abort")
    start = output.find("--- system:/running-config")
    return output[start:].strip() if start >= 0 else ""


class TimedSession(TimedChange):
    def __init__(self, shell: Shell, commands: Sequence[str], name: str | None = None) -> None:
        self._shell, self._commands, self.name = shell, commands, name or _new_name()
        self._session = f"configure session {self.name}"

    def start(self, seconds: int) -> None:
        timer = time.strftime("%H:%M:%S", time.gmtime(seconds))
        try:
            run(self._shell, self._session, *self._commands, "end")
        except StepFailedError:
            # A switch has room for only five pending sessions.
            with suppress(StepFailedError):
                self.roll_back()
            raise
        run(self._shell, f"{self._session} commit timer {timer}")

    def phase(self) -> Phase:
        return Phase.AWAITING if _timed_session(self._shell) == self.name else Phase.OVER

    def confirm(self) -> None:
        if self.phase() is Phase.AWAITING:
            run(self._shell, f"{self._session} commit")
        run(self._shell, "write memory")

    def roll_back(self) -> None:
        run(self._shell, f"{self._session} abort")
