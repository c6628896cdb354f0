"""The node's active findings, kept on disk so that a restart of the agent loses nothing."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from rackwright.agent.health.findings import SENSORS, UNREADABLE, Finding, Level
from rackwright.agent.health.trends import SavedTrends
from rackwright.core.decoding import decode
from rackwright.core.files import write_atomic

CONFIRM_SECONDS, AFTER_BOOT_SECONDS = 8, 120
WARNING_SECONDS, SHOWN_SECONDS = 3600, 60
_MUST_HAVE_WORKED = ("storage-mount", "storage-answers")
"""On a cold start the store comes up after the agent does."""
_UNDECIDED = (UNREADABLE, "agent")
"""While there is a finding of these kinds, checks that could fence have given no verdict."""


@dataclass
class _Event:
    """A finding from the kernel log."""

    finding: Finding
    since: float
    told: float | None = None
    """When the event was first published."""
    over: bool | None = None
    """Whether the node has rebooted since the event."""

    def lasts(self, now: float) -> bool:
        if self.over and self.told:
            return now < self.told + SHOWN_SECONDS
        return self.finding.level == "fence" or now < self.since + WARNING_SECONDS


@dataclass
class _State:
    """A finding that a group of checks sees."""

    source: str
    since: float
    finding: Finding
    confirmed: bool = False


@dataclass
class _Saved:
    """The file's content. The names of these classes' fields are its keys, and must not change."""

    boot: str
    repair: str | None = None
    position: int = -1
    worked: list[str] = field(default_factory=list)
    trends: SavedTrends = field(default_factory=dict)
    events: dict[str, _Event] = field(default_factory=dict)
    states: dict[str, _State] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> "_Saved | None":
        try:
            data = json.loads(path.read_text())
        except (OSError, ValueError):
            return None
        return decode(cls, data) if data else None

    def text(self) -> str:
        """Return the JSON, in which an event has only the keys that are set."""
        data = asdict(self)
        data["events"] = {
            key: {name: value for name, value in event.items() if value is not None}
            for key, event in data["events"].items()
        }
        return json.dumps(data)


def _hidden(findings: Iterable[Finding]) -> set[str]:
    """Return the kinds of finding that cannot be ruled out, since a tool was unreadable."""
    return {f.subject.partition(" ")[0] for f in findings if f.kind in (UNREADABLE, SENSORS)}


class FindingStore:
    """Holds events and states.

    An event comes from the kernel log, which reports it once, so the store keeps it. A state comes
    from a check, and lasts for as long as the check sees it.
    """

    def __init__(self, path: Path, boot: str, levels: dict[str, Level], now: float) -> None:
        self._path, self._levels, self._written = path, levels, ""
        saved = _Saved.read(path)
        self.is_new = saved is None
        saved = saved or _Saved(boot)
        rebooted = saved.boot != boot
        self._boot, self._repair, self._worked = boot, saved.repair, saved.worked
        self.position = -1 if rebooted else saved.position
        """The last record of the kernel log that has been judged."""
        self.trends, self._events = saved.trends, saved.events
        self._states = {} if rebooted else saved.states
        self._calm_until = now + AFTER_BOOT_SECONDS if rebooted else 0
        if rebooted:
            self._forget_events()
        self._clamp_times(now)

    def _clamp_times(self, now: float) -> None:
        """Move saved times back to now. If the clock has been set back, they would never age."""
        for event in self._events.values():
            event.since, event.told = min(event.since, now), event.told and min(event.told, now)
        for state in self._states.values():
            state.since = min(state.since, now)
        for steps in self.trends.values():
            steps[:] = [[min(when, now), grown] for when, grown in steps]

    def _forget_events(self) -> None:
        """Drop the events from before a reboot. One that is unpublished stays until it is."""
        self._events = {k: replace(e, over=True) for k, e in self._events.items() if not e.told}

    def note_repair(self, token: str | None) -> None:
        """Drop all events if `rackwright repaired` has left a new token."""
        if token and token != self._repair:
            self._repair, self._events = token, {}

    def _leveled(self, findings: Iterable[Finding]) -> list[Finding]:
        leveled = (replace(f, level=self._levels.get(f.kind, f.level)) for f in findings)
        return [finding for finding in leveled if finding.level != "ignore"]

    def add_event(self, finding: Finding, now: float) -> None:
        """Keep a finding from the kernel log, unless it is known at the same or a graver level."""
        for leveled in self._leveled([finding]):
            known = self._events.get(leveled.key)
            if known is None or known.over or leveled.level < known.finding.level:
                self._events[leveled.key] = _Event(leveled, now)

    def set_states(self, source: str, findings: Iterable[Finding], now: float) -> None:
        """Replace what one source sees. A fault stands until a usable answer shows it gone."""
        seen = {f"{source} {finding.key}": finding for finding in self._leveled(findings)}
        hidden = _hidden(seen.values())
        self._states = {
            key: state
            for key, state in self._states.items()
            if key in seen
            or state.source != source
            or (state.confirmed and state.finding.kind in hidden)
        }
        for key, finding in seen.items():
            state = self._states.setdefault(key, _State(source, now, finding))
            state.finding = finding
            state.confirmed |= now - state.since >= CONFIRM_SECONDS and now >= self._calm_until

    def note_working(self) -> None:
        """Remember that the storage has worked, if it does now. Only then may its faults fence."""
        findings = [state.finding for state in self._states.values()]
        failing = {finding.kind for finding in findings} | _hidden(findings)
        if not failing & set(_MUST_HAVE_WORKED):
            self._worked = list(_MUST_HAVE_WORKED)

    def unconfirmed(self, level: Level | None = None) -> set[str]:
        """Return the sources that have to look again.

        For the level "fence", those that have neither confirmed such a fault nor ruled it out.
        """
        states = self._states.values()
        blind = [s for s in states if level == "fence" and s.finding.kind in _UNDECIDED]
        waiting = [s for s in states if not s.confirmed and level in (None, s.finding.level)]
        return {state.source for state in (*blind, *waiting)}

    def findings(self, now: float) -> list[Finding]:
        """Return the events that last and the confirmed states, with those that fence first."""
        self._events = {key: event for key, event in self._events.items() if event.lasts(now)}
        active = [event.finding for event in self._events.values()]
        active += [state.finding for state in self._states.values() if state.confirmed]
        untried = set(_MUST_HAVE_WORKED) - set(self._worked)
        active = [replace(f, level="warn") if f.kind in untried else f for f in active]
        return sorted(active, key=lambda finding: finding.level)  # the first cause stays first

    def note_published(self, now: float) -> None:
        """Record that the events have been published, so that a reboot may drop them."""
        for event in self._events.values():
            if event.told is None:
                event.told = now

    def save(self) -> None:
        """Write the store to its file, if it has changed since the last write."""
        text = _Saved(
            boot=self._boot,
            repair=self._repair,
            position=self.position,
            worked=self._worked,
            trends=self.trends,
            events=self._events,
            states=self._states,
        ).text()
        if text != self._written:
            write_atomic(self._path, text, 0o600)
            self._written = text
