"""What the agent holds against its node now, kept on disk so that a restart loses nothing."""

import json
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from rackwright.agent.health.findings import SENSORS, UNREADABLE, Finding, Level
from rackwright.core.files import write_atomic

CONFIRM_SECONDS, AFTER_BOOT_SECONDS = 8, 120
WARNING_SECONDS, SHOWN_SECONDS = 3600, 60
_MUST_HAVE_WORKED = ("storage-mount", "storage-answers")
"""On a cold start the store comes up after the agent does."""
_UNDECIDED = (UNREADABLE, "agent")
"""With one of these, checks that could fence have given no verdict."""


def _hidden(findings: Iterable[Finding]) -> set[str]:
    """The kinds of finding that these say cannot be seen now."""
    return {f.subject.partition(" ")[0] for f in findings if f.kind in (UNREADABLE, SENSORS)}


class FindingStore:
    """An event is reported once and stays. A state is reported for as long as it is seen."""

    def __init__(self, path: Path, boot: str, levels: dict[str, Level], now: float) -> None:
        self._path, self._levels, self._written = path, levels, ""
        try:
            saved: dict[str, Any] = json.loads(path.read_text())
        except (OSError, ValueError):
            saved = {}
        self.is_new, rebooted = not saved, bool(saved) and saved["boot"] != boot
        self.boot, self.repair = boot, saved.get("repair")
        self.position: int = -1 if rebooted else saved.get("position", -1)
        """The last record of the kernel log that has been judged."""
        self.worked: list[str] = saved.get("worked", [])
        self.trends = saved.get("trends", {})
        self.events: dict[str, dict[str, Any]] = saved.get("events", {})
        self._states: dict[str, dict[str, Any]] = {} if rebooted else saved.get("states", {})
        self._calm_until = now + AFTER_BOOT_SECONDS if rebooted else 0
        if rebooted:
            self._forget_events()
        self._clamp_times(now)

    def _clamp_times(self, now: float) -> None:
        """The clock may have been set back since they were saved, and they would then never age."""
        for entry in (*self.events.values(), *self._states.values()):
            entry.update({key: min(entry[key], now) for key in ("since", "told") if key in entry})
        for steps in self.trends.values():
            steps[:] = [[min(when, now), grown] for when, grown in steps]

    def _forget_events(self) -> None:
        """One that nobody has been told of stays until somebody has."""
        self.events = {k: e | {"over": True} for k, e in self.events.items() if not e.get("told")}

    def repaired(self, token: str | None) -> None:
        if token and token != self.repair:
            self.repair, self.events = token, {}

    def _leveled(self, findings: Iterable[Finding]) -> list[Finding]:
        leveled = (replace(f, level=self._levels.get(f.kind, f.level)) for f in findings)
        return [finding for finding in leveled if finding.level != "ignore"]

    def happened(self, finding: Finding, now: float) -> None:
        for found in self._leveled([finding]):
            known = self.events.get(found.key)
            if known is None or known.get("over") or found.level < known["finding"]["level"]:
                self.events[found.key] = {"finding": asdict(found), "since": now}

    def saw(self, source: str, findings: Iterable[Finding], now: float) -> None:
        """All that one source sees now. A fault stands until a usable answer shows it gone."""
        seen = {f"{source} {found.key}": found for found in self._leveled(findings)}
        hidden = _hidden(seen.values())
        self._states = {
            key: state
            for key, state in self._states.items()
            if key in seen
            or state["source"] != source
            or (state["confirmed"] and state["finding"]["kind"] in hidden)
        }
        for key, found in seen.items():
            state = self._states.setdefault(key, {"source": source, "since": now})
            state["finding"] = asdict(found)
            lasting = now - state["since"] >= CONFIRM_SECONDS and now >= self._calm_until
            state["confirmed"] = state.get("confirmed") or lasting

    def note_working(self) -> None:
        findings = [Finding(**state["finding"]) for state in self._states.values()]
        failing = {finding.kind for finding in findings} | _hidden(findings)
        if not failing & set(_MUST_HAVE_WORKED):
            self.worked = list(_MUST_HAVE_WORKED)

    def unconfirmed(self, level: Level | None = None) -> set[str]:
        """The sources that have to look again.

        For the level "fence", those that have neither confirmed such a fault nor ruled it out.
        """
        states = self._states.values()
        blind = [s for s in states if level == "fence" and s["finding"]["kind"] in _UNDECIDED]
        waiting = [
            s for s in states if not s["confirmed"] and level in (None, s["finding"]["level"])
        ]
        return {state["source"] for state in (*blind, *waiting)}

    def findings(self, now: float) -> list[Finding]:
        def lasts(event: dict[str, Any]) -> bool:
            if event.get("over") and event.get("told"):
                return bool(now < event["told"] + SHOWN_SECONDS)
            stays = event["finding"]["level"] == "fence"
            return bool(stays or now < event["since"] + WARNING_SECONDS)

        self.events = {key: event for key, event in self.events.items() if lasts(event)}
        confirmed = [state for state in self._states.values() if state["confirmed"]]
        found = [Finding(**entry["finding"]) for entry in (*self.events.values(), *confirmed)]
        untried = set(_MUST_HAVE_WORKED) - set(self.worked)
        found = [replace(f, level="warn") if f.kind in untried else f for f in found]
        return sorted(found, key=lambda finding: finding.level)  # the first cause stays first

    def told(self, now: float) -> None:
        for event in self.events.values():
            event.setdefault("told", now)

    def save(self) -> None:
        kept = ("boot", "repair", "position", "worked", "trends", "events")
        text = json.dumps({name: getattr(self, name) for name in kept} | {"states": self._states})
        if text != self._written:
            write_atomic(self._path, text, 0o600)
            self._written = text
