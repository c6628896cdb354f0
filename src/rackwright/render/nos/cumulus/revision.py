"""A pending NVUE revision, which works out a difference and can be applied with a timer."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import yaml

from rackwright.core.errors import StepFailedError
from rackwright.render.nos import Shell
from rackwright.render.nos.cumulus.owned import is_management
from rackwright.render.nos.cumulus.status import by_kind
from rackwright.render.nos.status import json_in, understanding
from rackwright.render.nos.timed import Phase, TimedChange

_OVER = re.compile(r"applied.*|pending|detached|inactive|invalid|.*_(fail|error|no)")
"""The states in which NVUE has stopped working on a revision."""


class Edit(NamedTuple):
    command: str
    stdin: str = ""


def patch(document: str) -> Edit:
    """Return the edit that gives `nv config patch` this document, through a temporary file."""
    write = 'f=$(mktemp --suffix=.yaml) && cat >"$f"'
    return Edit(f'{write} && nv config patch "$f"; e=$?; rm -f "$f"; exit $e', document)


def _states(shell: Shell) -> dict[str, str]:
    output = shell("nv config revision -o json")
    with understanding("list of revisions"):
        return {name: revision.get("state", "") for name, revision in json_in(output).items()}


def difference(shell: Shell, edits: Sequence[Edit]) -> str:
    """Return what the edits would change, from a revision that is then discarded."""
    revision = _stage(shell, edits)
    try:
        return _checked_diff(shell, revision)
    finally:
        _discard(shell, revision)


def _stage(shell: Shell, edits: Sequence[Edit]) -> str:
    """Put the edits into one new revision, and return its number."""
    first, *rest = edits
    output = shell(f"exec 2>&1; nv config detach >/dev/null; {first.command}", first.stdin)
    with understanding("number for the new revision"):
        revision = str(re.findall(r"created \[rev_id: (\d+)]", output)[0])
    try:
        for edit in rest:
            if "created [" in shell(edit.command, edit.stdin):
                raise StepFailedError("someone else is changing the switch with the same login")
    except StepFailedError:
        _discard(shell, revision)
        raise
    return revision


def _checked_diff(shell: Shell, revision: str) -> str:
    output = shell(f"nv config diff applied {revision}").strip()
    try:
        parts = yaml.load(output, yaml.BaseLoader) or []
    except yaml.YAMLError:
        raise StepFailedError("the switch's difference could not be understood") from None
    with understanding("difference"):
        for unset in (part["unset"] for part in parts if "unset" in part):
            ports = unset.get("interface", {})
            if not isinstance(ports, dict) or any(
                is_management(name) and not isinstance(part, dict)
                for name, part in by_kind(ports).items()
            ):
                raise StepFailedError("the change would remove the management port's settings")
    return output if parts else ""


def _discard(shell: Shell, revision: str) -> None:
    # NVUE keeps 100 revisions, and ours are not to push the site's out.
    with suppress(StepFailedError):
        shell(f"nv config detach; nv config delete {revision}")


def staged(shell: Shell, edits: Sequence[Edit]) -> TimedChange:
    """Put the edits into a new revision, and return it as a change that has not started."""
    revision = _stage(shell, edits)
    try:
        _checked_diff(shell, revision)
    except StepFailedError:
        _discard(shell, revision)
        raise
    return _TimedRevision(shell, revision)


def pending(shell: Shell) -> TimedChange | None:
    """Return the revision that awaits confirmation, or None if there is none."""
    waiting = [revision for revision, state in _states(shell).items() if state == "confirm"]
    return _TimedRevision(shell, waiting[0]) if waiting else None


class _TimedRevision(TimedChange):
    def __init__(self, shell: Shell, revision: str) -> None:
        self._shell, self.name = shell, revision
        self._apply = f"nv config apply {revision}"

    def start(self, seconds: int) -> None:
        self._shell(f"{self._apply} --confirm {seconds}s --assume-yes")

    def phase(self) -> Phase:
        state = _states(self._shell).get(self.name)
        if state == "confirm":
            return Phase.AWAITING
        return Phase.OVER if state is None or _OVER.fullmatch(state) else Phase.BUSY

    def confirm(self) -> None:
        waits = self.phase() is Phase.AWAITING
        self._shell(f"{self._apply} --confirm-yes && nv config save" if waits else "nv config save")

    def roll_back(self) -> None:
        self._shell(f"{self._apply} --confirm-no")
