"""Nodes and pods, cut down to what fencing is decided on."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from rackwright import labels
from rackwright.health.api import MANAGER, Item, condition, seconds_of
from rackwright.screen.pods import RUN, holds_gpus

STALE_SECONDS = 120
"""An agent repeats a fault every few seconds. An older one is not acted on."""
_AGENT_SECONDS = 900
KUEUE_TICKET = "kueue.x-k8s.io/workload"


@dataclass(frozen=True)
class Trouble:
    kind: Literal["fault", "silent", "screening"]
    reason: str
    since: float


class Node:
    def __init__(self, item: Item) -> None:
        about, spec = item["metadata"], item.get("spec", {})
        self.name: str = about["name"]
        self.version: str = about["resourceVersion"]
        self.labels: dict[str, str] = about.get("labels", {})
        self.notes: dict[str, str] = {
            key: value
            for key, value in about.get("annotations", {}).items()
            if key.startswith(labels.LABEL)
        }
        self.taints: list[Item] = spec.get("taints", [])
        self.cordoned = bool(spec.get("unschedulable"))
        self.cordon_is_ours = labels.CORDONED_FOR not in self.notes and any(
            entry["manager"] == MANAGER and "f:unschedulable" in entry["fieldsV1"].get("f:spec", ())
            for entry in about.get("managedFields", ())
        )
        self.ready, self.fault, self.warning = (
            condition(item, kind) for kind in ("Ready", labels.FAULT, labels.WARNING)
        )
        record = self.noted(labels.FENCED)
        self.record = record if {"id", "kind", "since", "reason"} <= record.keys() else {}
        """Why it is fenced. Empty while it is not."""

    def noted(self, key: str) -> Item:
        """An annotation of JSON. One that someone has mangled counts as none."""
        try:
            found = json.loads(self.notes.get(key, ""))
        except ValueError:
            return {}
        return found if isinstance(found, dict) else {}

    def pool(self, selectors: Mapping[str, Mapping[str, str]]) -> str | None:
        if labels.CONTROL_PLANE in self.labels:
            return None
        return next((p for p, own in selectors.items() if own.items() <= self.labels.items()), None)

    def tainted(self, key: str) -> bool:
        return any(taint["key"] == key for taint in self.taints)

    @property
    def is_ready(self) -> bool:
        return self.ready.get("status") == "True"

    @property
    def is_attended(self) -> bool:
        """Someone is at work on it."""
        return self.labels.get(labels.STATE) == "maintenance" or labels.CORDONED_FOR in self.notes

    @property
    def is_closed(self) -> bool:
        return bool(self.record) or self.tainted(labels.SPARE)

    def silence(self, now: float) -> float:
        """For how long Kubernetes has not heard of it."""
        unheard = self.ready.get("status") == "Unknown"
        return now - seconds_of(self.ready.get("lastTransitionTime")) if unheard else -1

    def trouble(self, now: float, silent_after: float) -> Trouble | None:
        heard = seconds_of(self.fault.get("lastHeartbeatTime"))
        if self.fault.get("status") == "True" and now - heard < STALE_SECONDS:
            since = seconds_of(self.fault.get("lastTransitionTime"))
            return Trouble("fault", self.fault.get("message", ""), since)
        if self.silence(now) >= silent_after:
            return Trouble("silent", "it has gone silent", now - self.silence(now))
        if failed := self.noted(labels.FAILED_SCREENING):
            return Trouble("screening", f"screening: {failed.get('why')}", failed.get("at", now))
        return None

    def is_sound(self, now: float, since: float = 0) -> bool:
        """By what its agent, if it has one, has said after `since`."""
        heard = seconds_of(self.fault.get("lastHeartbeatTime"))
        vouched = self.fault.get("status") == "False" and heard > max(since, now - _AGENT_SECONDS)
        return self.is_ready and (vouched or not self.fault)

    def caution(self, now: float) -> tuple[str, str] | None:
        """The kind of its warning, and the text."""
        heard = seconds_of(self.fault.get("lastHeartbeatTime"))
        if self.fault and self.is_ready and now - heard > _AGENT_SECONDS:
            return "Agent", "its agent has stopped reporting"
        if self.warning.get("status") == "True":
            return self.warning.get("reason", ""), self.warning.get("message", "")
        return None


class Pod:
    def __init__(self, item: Item) -> None:
        about, spec, status = item["metadata"], item["spec"], item.get("status", {})
        own, owners = about.get("labels", {}), about.get("ownerReferences", ())
        self.name: str = about["name"]
        self.namespace: str = about["namespace"]
        self.uid: str = about["uid"]
        self.path = f"/api/v1/namespaces/{self.namespace}/pods/{self.name}"
        self.node: str | None = spec.get("nodeName")
        self.pinned: str | None = spec.get("nodeSelector", {}).get(labels.HOSTNAME)
        self.job: str | None = next((o["uid"] for o in owners if o["kind"] == "Job"), None)
        self.workload: str | None = own.get(labels.NAME)
        self.ticket: str | None = about.get("annotations", {}).get(KUEUE_TICKET)
        self.is_leaving = "deletionTimestamp" in about
        self.has_ended = status.get("phase") in ("Succeeded", "Failed")
        self.holds_gpus = holds_gpus(item)
        fixed = RUN in own or any(owner["kind"] in ("DaemonSet", "Node") for owner in owners)
        self.is_work = not (fixed or self.has_ended) and (self.holds_gpus or labels.KIND in own)
        """A node's storage daemons and the like stay where they are."""
        self.gates: list[str] = [gate["name"] for gate in spec.get("schedulingGates", ())]
        size = own.get(labels.SCREEN_GATE, "")
        self.gang = int(size) if size.isdigit() else 0
        kept = {key: about[key] for key in ("uid", "labels") if key in about}
        self.brief = {
            "metadata": kept,
            "status": {"conditions": [condition(item, "Ready") or _UNREADY]},
        }


_UNREADY = {"type": "Ready", "status": "False"}


@dataclass(frozen=True)
class View:
    """The cluster at one moment."""

    now: float
    nodes: Mapping[str, Node]
    pools: Mapping[str, str]
    """By worker."""
    pods: list[Pod]
    tickets: list[Item]
    """Kueue's Workloads."""

    def working(self) -> set[str]:
        """The nodes that have work, or are about to."""
        placed = (pod.node or pod.pinned for pod in self.pods if pod.is_work)
        return {name for name in placed if name}
