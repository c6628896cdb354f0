"""The events that have been reported and those still to be sent, kept in a ConfigMap."""

import base64
import json
import secrets
import zlib
from collections.abc import Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple, TypedDict

from rackwright.agent.fencing.events import ALERT, TICKETS, Event, ending
from rackwright.agent.fencing.receivers import MOST_BYTES, Notice, UndeliveredError, deliver
from rackwright.agent.fencing.settings import Receiver, Settings
from rackwright.agent.kube import Api, log, stamp

NAME = "health-outbox"
PAUSE_SECONDS, _LONGEST_PAUSE = 3, 120
"""The pause between two messages to one receiver. The events of that time go in one message."""
_QUIET_SECONDS = 3600
"""A warning that comes back within this is not repeated."""
_RESOLVED_SECONDS = 150
"""An Alertmanager that has restarted lists no alert until Prometheus repeats it."""
_MOST_WAITING = 10_000
_NEEDED = ("fenced", "faulty", "limit", "returned", "waiting", "powered-off")
_PART_OF = {"waiting": "fenced", "powered-off": "fenced"}
"""Maps a topic to a wider one. A receiver that asks for the wider topic gets both."""


class _Reported(NamedTuple):
    """The last state that was reported under a key."""

    state: str
    gone_at: int | None = None
    """When its cause went, while the report is still remembered."""


class _Waiting(TypedDict):
    to: list[str]
    event: Notice


@dataclass(frozen=True)
class _Contents:
    reported: dict[str, _Reported]
    waiting: list[_Waiting]

    @classmethod
    def unpack(cls, text: str) -> "_Contents":
        data = json.loads(zlib.decompress(base64.b64decode(text)))
        return cls({key: _Reported(*entry) for key, entry in data["told"].items()}, data["waiting"])

    def pack(self) -> str:
        reported = {
            key: [entry.state] if entry.gone_at is None else list(entry)
            for key, entry in self.reported.items()
        }
        data = json.dumps({"told": reported, "waiting": self.waiting})
        return base64.b64encode(zlib.compress(data.encode())).decode()


def _patience(key: str) -> int:
    """Return the seconds for which a report is remembered after its cause has gone."""
    if key.startswith(ALERT):
        return _RESOLVED_SECONDS
    return _QUIET_SECONDS if key.startswith("warning/") else 0


class Outbox:
    """Stores each event before sending it. Only a crash just after sending sends one twice."""

    def __init__(self, api: Api, settings: Settings, receivers: Mapping[str, Receiver]) -> None:
        self._api, self._cluster, self._receivers = api, settings.cluster, receivers
        self._maps = f"/api/v1/namespaces/{settings.namespace}/configmaps"
        self._version: str | None = None
        self._stored: _Contents | None = None
        """None until any controller of this cluster has stored the outbox."""
        self._threads = ThreadPoolExecutor(8)
        self._sending: dict[str, tuple[list[str], Future[None]]] = {}
        self._delivered: set[tuple[str, str]] = set()
        self._next: dict[str, tuple[float, float]] = {}
        """Maps each receiver to the time of its next message, and to the pause before that."""

    def reconcile(
        self, events: Iterable[Event], now: float, time_of_day: float, *, knows_alerts: bool
    ) -> list[Event]:
        """Store and send what is new, and return it. `now` is by a clock that never steps."""
        self._collect(now)
        if self._version is None:
            self._load()
        before = self._stored or _Contents({}, [])
        reported, news = self._compare(before.reported, events)
        news += _note_ended(before.reported, reported, time_of_day, knows_alerts=knows_alerts)
        waiting = [*before.waiting, *(self._entry(event, time_of_day) for event in news)]
        waiting = [left for entry in waiting if (left := self._undelivered(entry))["to"]]
        if (over := len(waiting) - _MOST_WAITING) > 0:
            log(f"dropped {over} messages that no receiver took")
            least = sorted(waiting, key=lambda entry: entry["event"]["event"] in _NEEDED)[:over]
            waiting = [entry for entry in waiting if all(entry is not other for other in least)]
        self._store(_Contents(reported, waiting))
        self._delivered.clear()
        self._send(waiting, now, time_of_day)
        return news

    def _load(self) -> None:
        config_map = self._api.find(f"{self._maps}/{NAME}")
        packed = config_map.get("binaryData", {}).get("state") if config_map else None
        self._stored = _Contents.unpack(packed) if packed else None
        self._version = config_map["metadata"]["resourceVersion"] if config_map else ""

    def _store(self, contents: _Contents) -> None:
        if contents != self._stored:
            version, self._version = self._version, None  # if this fails, it is read again
            fields = {"binaryData": {"state": contents.pack()}}
            saved = self._api.put(self._maps, NAME, fields, version)
            self._stored, self._version = contents, saved["metadata"]["resourceVersion"]

    def _compare(
        self, before: Mapping[str, _Reported], events: Iterable[Event]
    ) -> tuple[dict[str, _Reported], list[Event]]:
        """Return the state of each event that stands, and the events whose state is new."""
        reported, news = {}, []
        for event in events:
            known = before[event.key].state if event.key in before else ""
            if event.state or known:
                reported[event.key] = _Reported(event.state or known)
            is_history = self._stored is None and event.key.startswith("job/")
            if event.state not in ("", known) and not is_history:
                news.append(event)
        return reported, news

    def _entry(self, event: Event, now: float) -> _Waiting:
        topics = {event.topic, _PART_OF.get(event.topic, event.topic)}
        to = [
            name
            for name, receiver in self._receivers.items()
            if receiver.audience in event.audiences
            if not topics.isdisjoint(receiver.events or topics)
        ]
        notice = Notice(
            id=secrets.token_hex(8),
            time=stamp(now),
            cluster=self._cluster,
            event=event.topic,
            subject=event.subject,
            text=event.text[:1500],
        )
        return _Waiting(to=to, event=notice)

    def _undelivered(self, entry: _Waiting) -> _Waiting:
        known = (name for name in entry["to"] if name in self._receivers)
        to = [name for name in known if (name, entry["event"]["id"]) not in self._delivered]
        return _Waiting(to=to, event=entry["event"])

    def _collect(self, now: float) -> None:
        for name, (ids, outcome) in list(self._sending.items()):
            if not outcome.done():
                continue
            del self._sending[name]
            pause: float = PAUSE_SECONDS
            if error := outcome.exception():
                asked = min(error.wait, 3600) if isinstance(error, UndeliveredError) else 0
                pause = max(asked, min(2 * self._next.get(name, (0, 1))[1], _LONGEST_PAUSE))
                log(f"{name} did not take a message ({error}); again in {pause:g} s")
            else:
                self._delivered |= {(name, one) for one in ids}
            self._next[name] = now + pause, pause

    def _send(self, waiting: list[_Waiting], now: float, time_of_day: float) -> None:
        for name, receiver in self._receivers.items():
            if name in self._sending or now < self._next.get(name, (0, 0))[0]:
                continue
            batch: list[Notice] = []
            size = 0
            for event in (entry["event"] for entry in waiting if name in entry["to"]):
                size += len(json.dumps(event))
                if batch and (size > MOST_BYTES or receiver.audience == TICKETS):
                    break
                batch.append(event)
            if batch:
                outcome = self._threads.submit(deliver, receiver, batch, time_of_day)
                self._sending[name] = [event["id"] for event in batch], outcome


def _note_ended(
    before: Mapping[str, _Reported],
    reported: dict[str, _Reported],
    now: float,
    *,
    knows_alerts: bool,
) -> list[Event]:
    """Return the news of causes that have gone, and add those still remembered to `reported`."""
    news = []
    for key, (state, gone_at) in before.items():
        if key in reported:
            continue
        since = round(now) if gone_at is None else gone_at
        if key.startswith(ALERT) and not knows_alerts:
            reported[key] = _Reported(state)
        elif _patience(key) and now - since < _patience(key):
            reported[key] = _Reported(state, since)
        elif last := ending(key, state):
            news.append(last)
    return news
