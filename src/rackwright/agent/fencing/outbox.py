"""What has been said and what is still to be sent, kept in a ConfigMap."""

import base64
import json
import secrets
import zlib
from collections.abc import Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor

from rackwright.agent.fencing.events import ALERT, TICKETS, Event, ending
from rackwright.agent.fencing.receivers import MOST_BYTES, UndeliveredError, deliver
from rackwright.agent.kube import Api, Item, log, stamp

NAME = "health-outbox"
PAUSE_SECONDS, _LONGEST_PAUSE = 3, 120
"""Between two messages to one receiver. What has gathered meanwhile goes in one."""
_QUIET_SECONDS = 3600
"""A warning that comes back within this is not repeated."""
_RESOLVED_SECONDS = 150
"""An Alertmanager that has restarted lists no alert until Prometheus repeats it."""
_MOST_WAITING = 10_000
_NEEDED = ("fenced", "faulty", "limit", "returned", "waiting", "powered-off")
_PART_OF = {"waiting": "fenced", "powered-off": "fenced"}
"""A receiver that asks for the second topic gets the first too."""


class Outbox:
    """An event is stored before it is sent. Only a crash just after sending sends one twice."""

    def __init__(self, api: Api, settings: Item, receivers: Mapping[str, Item]) -> None:
        self._api, self._cluster, self._receivers = api, settings["cluster"], receivers
        self._maps = f"/api/v1/namespaces/{settings['namespace']}/configmaps"
        self._version: str | None = None
        self._stored: Item = {}
        self._threads = ThreadPoolExecutor(8)
        self._sending: dict[str, tuple[list[str], Future[None]]] = {}
        self._delivered: set[tuple[str, str]] = set()
        self._next: dict[str, tuple[float, float]] = {}
        """By receiver, when it may be sent to, and the pause before that."""

    def reconcile(
        self, events: Iterable[Event], now: float, time_of_day: float, *, knows_alerts: bool
    ) -> list[Event]:
        """Store and send what is new, and return it. `now` is by a clock that never steps."""
        self._collect(now)
        if self._version is None:
            self._load()
        told, news = self._compare(list(events), time_of_day, knows_alerts)
        entries = [self._entry(event, time_of_day) for event in news]
        waiting = [*self._stored.get("waiting", ()), *entries]
        waiting = [left for entry in waiting if (left := self._undelivered(entry))["to"]]
        if (over := len(waiting) - _MOST_WAITING) > 0:
            log(f"dropped {over} messages that no receiver took")
            least = sorted(waiting, key=lambda entry: entry["event"]["event"] in _NEEDED)[:over]
            waiting = [entry for entry in waiting if all(entry is not other for other in least)]
        self._store({"told": told, "waiting": waiting})
        self._delivered.clear()
        self._send(now, time_of_day)
        return news

    def _load(self) -> None:
        found = self._api.find(f"{self._maps}/{NAME}")
        packed = found and found.get("binaryData", {}).get("state")
        self._stored = json.loads(zlib.decompress(base64.b64decode(packed))) if packed else {}
        self._version = found["metadata"]["resourceVersion"] if found else ""

    def _store(self, state: Item) -> None:
        if state != self._stored:
            version, self._version = self._version, None  # if this fails, it is read again
            data = {"state": base64.b64encode(zlib.compress(json.dumps(state).encode())).decode()}
            saved = self._api.put(self._maps, NAME, {"binaryData": data}, version)
            self._stored, self._version = state, saved["metadata"]["resourceVersion"]

    def _compare(
        self, events: list[Event], now: float, knows_alerts: bool
    ) -> tuple[Item, list[Event]]:
        before: Item = self._stored.get("told", {})
        told, news = {}, []
        for event in events:
            known = before.get(event.key, [""])[0]
            if event.state or known:
                told[event.key] = [event.state or known]
            # On its first day, the jobs that it finds are history.
            if event.state not in ("", known) and (
                self._stored or not event.key.startswith("job/")
            ):
                news.append(event)
        for key, (state, *gone) in before.items():
            if key in told:
                continue
            patience = _RESOLVED_SECONDS if key.startswith(ALERT) else 0
            patience = _QUIET_SECONDS if key.startswith("warning/") else patience
            if key.startswith(ALERT) and not knows_alerts:
                told[key] = [state]
            elif patience and now - (gone or [now])[0] < patience:
                told[key] = [state, *(gone or [round(now)])]
            elif last := ending(key, state):
                news.append(last)
        return told, news

    def _entry(self, event: Event, now: float) -> Item:
        topics = {event.topic, _PART_OF.get(event.topic, event.topic)}
        to = [
            name
            for name, own in self._receivers.items()
            if own["audience"] in event.audiences and not topics.isdisjoint(own["events"] or topics)
        ]
        said = {"id": secrets.token_hex(8), "time": stamp(now), "cluster": self._cluster}
        return {
            "to": to,
            "event": said
            | {"event": event.topic, "subject": event.subject, "text": event.text[:1500]},
        }

    def _undelivered(self, entry: Item) -> Item:
        known = (name for name in entry["to"] if name in self._receivers)
        return entry | {
            "to": [n for n in known if (n, entry["event"]["id"]) not in self._delivered]
        }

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

    def _send(self, now: float, time_of_day: float) -> None:
        for name, receiver in self._receivers.items():
            if name in self._sending or now < self._next.get(name, (0, 0))[0]:
                continue
            batch: list[Item] = []
            size = 0
            for event in (
                entry["event"] for entry in self._stored["waiting"] if name in entry["to"]
            ):
                size += len(json.dumps(event))
                if batch and (size > MOST_BYTES or receiver["audience"] == TICKETS):
                    break
                batch.append(event)
            if batch:
                outcome = self._threads.submit(deliver, receiver, batch, time_of_day)
                self._sending[name] = [event["id"] for event in batch], outcome
