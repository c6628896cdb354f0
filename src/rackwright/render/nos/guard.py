"""A timed change for systems that have none: a unit on the switch applies it and rolls it back."""

import secrets
import shlex

from rackwright.core.errors import StepFailedError
from rackwright.render.jinja import fill
from rackwright.render.nos import Shell
from rackwright.render.nos.timed import APPLY_LIMIT, Phase, TimedChange

FOLDER = "/var/lib/rackwright/switch"
KEPT = f"{FOLDER}/kept"
_CHANGE = f"{FOLDER}/change"
_ROOT_SHELL = '$([ "$(id -u)" = 0 ] || echo sudo -n) sh -s'
_OUTCOMES = {
    "confirmed": Phase.OVER,
    "rolled-back": Phase.OVER,
    "refused": Phase.OVER,
    "not-saved": Phase.BROKEN,
    "not-rolled-back": Phase.BROKEN,
}


def as_root(shell: Shell, script: str) -> str:
    """Run a script from standard input, where its secrets are in no command line.

    The braces make the shell read all of it first, so that a lost connection cannot run half.
    """
    return shell(_ROOT_SHELL, f"{{\nset -eu\n{script}\n}} </dev/null\n")


def pending(shell: Shell) -> TimedChange | None:
    """Return the guarded change that is under way on the switch, or None if there is none."""
    name = as_root(shell, f"cat {_CHANGE}/name 2>/dev/null || true").strip()
    return GuardedChange(shell, apply="", undo="", name=name) if name else None


def kept_listing(shell: Shell) -> str:
    """Return the names of the earlier configurations that the switch keeps, one on each line."""
    return as_root(shell, f"[ ! -d {KEPT} ] || ls {KEPT}")


class GuardedChange(TimedChange):
    """Each script runs as root, and stops at its first error.

    `after_boot` runs in place of `undo` if the switch restarts before the change is confirmed.
    `prepare` runs before anything is changed, and `files` lie in the scripts' working folder.
    """

    def __init__(
        self,
        shell: Shell,
        *,
        apply: str,
        undo: str,
        save: str = "",
        after_boot: str = "",
        prepare: str = "",
        files: dict[str, str] | None = None,
        name: str | None = None,
    ) -> None:
        self._shell, self.name, self._prepare = shell, name or secrets.token_hex(8), prepare
        scripts = {"apply": apply, "undo": undo, "save": save, "after-boot": after_boot}
        self._files = (files or {}) | scripts | {"name": self.name}

    def start(self, seconds: int) -> None:
        guard = fill("switches/guard.sh.j2", seconds=seconds, limit=APPLY_LIMIT)
        files = {name: shlex.quote(text) for name, text in (self._files | {"guard": guard}).items()}
        arm = fill("switches/guard-arm.sh.j2", folder=FOLDER, files=files, prepare=self._prepare)
        as_root(self._shell, arm)

    def phase(self) -> Phase:
        state = self._while_running(
            "if [ -e applied ] && [ ! -L verdict ]; then echo awaiting; else echo busy; fi",
            otherwise=f"sed -n 's/^{self.name} //p' {FOLDER}/outcome 2>/dev/null || true",
        )
        if state in ("awaiting", "busy"):
            return Phase(state)
        if state and state not in _OUTCOMES:
            raise StepFailedError("the state of the change could not be understood")
        return _OUTCOMES.get(state, Phase.OVER)

    def confirm(self) -> None:
        self._give_verdict("confirm")

    def roll_back(self) -> None:
        self._give_verdict("roll-back")

    def complaint(self) -> str:
        failed = f"grep -qsE '^{self.name} (refused|not-)' {FOLDER}/outcome"
        return as_root(self._shell, f"! {failed} || tail -n 5 {FOLDER}/log").strip()

    def _give_verdict(self, verdict: str) -> None:
        # Only the first link can be made, so a confirmation and the timer cannot both win.
        self._while_running(f"ln -sT {verdict} verdict 2>/dev/null || true")

    def _while_running(self, script: str, otherwise: str = ":") -> str:
        ours = f"cd {_CHANGE} 2>/dev/null && grep -qs {self.name} name"
        return as_root(self._shell, f"if {ours}; then {script}; else {otherwise}; fi").strip()
