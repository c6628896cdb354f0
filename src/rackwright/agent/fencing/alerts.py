"""Reads the alerts that fire from Alertmanager, for the operators' receivers.

Alertmanager can sign neither Feishu's messages nor our webhook's. Since the controller sends them,
Alertmanager needs no receiver, URL or key of its own, and its silences and inhibitions still hold.
"""

import json
import math
import ssl
import urllib.request
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from rackwright.agent.fencing.events import ALERT, Event
from rackwright.agent.fencing.settings import AlertSource
from rackwright.agent.kube import TIMEOUT, Item

POLL_SECONDS = 15
_PATIENCE_SECONDS = 600
"""A new cluster's Alertmanager takes some minutes to start."""
_MOST_OF_A_KIND = 20
_UNSENT = ("none", "info")
"""The severities that are not passed on. `none` is that of Watchdog, which always fires."""
_PLACES = (
    "node",
    "gpu",
    "device",
    "namespace",
    "workload",
    "persistentvolumeclaim",
    "deployment",
    "statefulset",
    "daemonset",
    "job_name",
)
"""The labels that say where an alert fires."""


class Alerts:
    """Polls Alertmanager in a thread, so that a slow answer does not hold up fencing."""

    def __init__(self, source: AlertSource | None) -> None:
        self._source, self._thread = source, ThreadPoolExecutor(1)
        self._answer: Future[list[Event]] | None = None
        self._next, self._failing_since, self._error = -math.inf, math.inf, ""
        self._firing: list[Event] = []
        self.are_known = not source
        """Whether an alert that is not listed has ended."""

    def events(self, now: float) -> list[Event]:
        """Return the alerts that fire, or a warning if Alertmanager has long been unreadable."""
        if self._answer and self._answer.done():
            answer, self._answer, self._next = self._answer, None, now + POLL_SECONDS
            if error := answer.exception():
                self._failing_since = min(self._failing_since, now)
                self._firing, self.are_known, self._error = [], False, str(error)
            else:
                self._firing, self.are_known, self._failing_since = answer.result(), True, math.inf
        if self._source and not self._answer and now >= self._next:
            self._answer = self._thread.submit(_read, self._source)
        if now - self._failing_since < _PATIENCE_SECONDS:
            return self._firing
        text = f"No alert can be passed on, since Alertmanager cannot be read: {self._error}"
        return [Event("warning/alertmanager", "on", "warning", "alertmanager", text)]


def _read(source: AlertSource) -> list[Event]:
    request, context = urllib.request.Request(f"{source.url.rstrip('/')}/api/v2/alerts"), None
    if account := source.account:
        context = ssl.create_default_context(cafile=Path(account, "service-ca.crt"))
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # as for the API server
        token = Path(account, "token").read_text().strip()
        request.add_unredirected_header("Authorization", f"Bearer {token}")
    direct = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
    with urllib.request.build_opener(*direct).open(request, timeout=TIMEOUT) as answer:
        alerts = json.load(answer)
    kinds = defaultdict(list)
    for alert in sorted(alerts, key=lambda alert: (alert["startsAt"], alert["fingerprint"])):
        name = alert["labels"].get("alertname", "")
        if alert["labels"].get("severity") not in _UNSENT and name in (source.names or [name]):
            kinds[name].append(alert)
    return [event for name, alike in kinds.items() for event in _of_a_kind(name, alike)]


def _of_a_kind(name: str, alerts: list[Item]) -> Iterator[Event]:
    """Yield the first few alerts of one name and a count, since every GPU may have a fault."""
    active = [alert for alert in alerts if alert["status"]["state"] == "active"]
    quiet = [alert for alert in alerts if alert["status"]["state"] != "active"]
    for alert in active[:_MOST_OF_A_KIND]:
        tags, annotations = alert["labels"], alert["annotations"]
        title = " ".join([name, *(f"{key}={tags[key]}" for key in _PLACES if key in tags)])[:200]
        description = annotations.get("description") or annotations.get("summary") or title
        text = f"{name} ({tags.get('severity', 'warning')}): {description}"
        yield Event(f"{ALERT}{alert['fingerprint']}", title, "alert", name, text)
    if len(active) > _MOST_OF_A_KIND:
        title = f"{name} in more than {_MOST_OF_A_KIND} places"
        yield Event(f"{ALERT}{name}", title, "alert", name, f"{name} fires {len(active)} times")
    for alert in (*active[_MOST_OF_A_KIND:], *quiet):  # neither reported nor resolved
        yield Event(f"{ALERT}{alert['fingerprint']}", "", "alert", name, "")
