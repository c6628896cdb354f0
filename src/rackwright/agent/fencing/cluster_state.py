"""Nodes and pods, cut down to what fencing is decided on."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from rackwright.agent.kube import MANAGER, UNREADABLE, Item, condition, seconds_of
from rackwright.agent.screening.pods import RUN, holds_gpus
from rackwright.core import labels

AGENT_SECONDS = 900
"""A healthy agent reports every 5 minutes. One that has been quiet for this long has stopped."""
KUEUE_TICKET = "kueue.x-k8s.io/workload"


@dataclass(frozen=True)
class FenceReason:
    kind: Literal["fault", "silent", "screening"]
    reason: str
    since: float
    """For display only, since it may come from the node's own clock."""
    proof: Literal["proven", "pending", "stale"] = "proven"
    """Pending until the controller has timed it, and stale once no agent repeats it."""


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
        received = [
            entry.get("time")
            for entry in about.get("managedFields", ())
            if (entry["manager"], entry.get("subresource")) == (MANAGER, "status")
        ]
        self.heard = seconds_of(next(filter(None, received), self.fault.get("lastHeartbeatTime")))
        """When its agent last reported: by the API server's clock, if that has been recorded."""
        status = item.get("status", {})
        self.devices: dict[str, str] = {
            name: count for name, count in status.get("allocatable", {}).items() if "/" in name
        }
        self.system_uuid: str = status.get("nodeInfo", {}).get("systemUUID", "")
        """From the machine's SMBIOS tables, by its kubelet."""
        self.transitions = (
            status.get("nodeInfo", {}).get("bootID"),
            *((c.get("status"), c.get("lastTransitionTime")) for c in (self.ready, self.fault)),
        )
        """It differs between two readings if the node has rebooted, failed or recovered."""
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

    @property
    def needs_repair(self) -> str:
        """Return why a fenced node waits for `rackwright repaired`, if it still does."""
        repaired = self.notes.get(labels.REPAIRED) != self.record.get("repair")
        return "" if repaired else self.record.get("needs_repair", "")

    @property
    def is_spare(self) -> bool:
        """Return whether the spec has it as a spare, even if it is standing in now."""
        return self.labels.get(labels.STATE) == "spare"

    @property
    def leaf(self) -> str | None:
        return self.labels.get(labels.LEAF_GROUP)

    @property
    def is_silent(self) -> bool:
        """Return whether Kubernetes has given it up."""
        return self.ready.get("status") == "Unknown"

    @property
    def was_powered_off(self) -> bool:
        """Return whether its BMC has shown it as off during this fence."""
        return bool(self.record) and self.notes.get(labels.POWERED_OFF) == self.record["id"]

    @property
    def is_clear(self) -> bool:
        """Return whether it is ready and its agent, if any, last reported no fault."""
        return self.is_ready and (not self.fault or self.fault.get("status") == "False")

    @property
    def is_unreadable(self) -> bool:
        """Return whether its agent sees no fault, but cannot read a check that could show one."""
        return (self.fault.get("status"), self.fault.get("reason")) == ("Unknown", UNREADABLE)

    @property
    def steady_for(self) -> float:
        """Return the seconds for which its conditions are known to have stayed as they are.

        Both timestamps of a condition come from one clock, so that clock may be wrong.
        """
        spans = (
            seconds_of(own.get("lastHeartbeatTime")) - seconds_of(own.get("lastTransitionTime"))
            for own in (self.ready, self.fault)
            if own
        )
        return min(spans, default=math.inf)

    def offers(self, template: Item) -> bool:
        """Return whether its device plugins offer all that a pod of this template asks for."""

        def has(name: str, wanted: str) -> bool:
            count = self.devices.get(name, "0")
            return not count.isdigit() or int(count) >= int(wanted)  # a thousand is written 1k

        containers = template.get("spec", {}).get("containers", ())
        limits = (own.get("resources", {}).get("limits", {}) for own in containers)
        return all(has(name, n) for own in limits for name, n in own.items() if "/" in name)

    def reported_fault(self) -> FenceReason | None:
        since = seconds_of(self.fault.get("lastTransitionTime"))
        is_faulty = self.fault.get("status") == "True"
        return FenceReason("fault", self.fault.get("message", ""), since) if is_faulty else None

    def reported_silence(self) -> FenceReason | None:
        since = seconds_of(self.ready.get("lastTransitionTime"))
        return FenceReason("silent", "it has gone silent", since) if self.is_silent else None

    def failed_screening(self) -> FenceReason | None:
        if failed := self.noted(labels.FAILED_SCREENING):
            return FenceReason("screening", f"screening: {failed.get('why')}", failed.get("at", 0))
        return None

    def trouble(self, now: float, silent_after: float) -> FenceReason | None:
        """Return what is wrong, from one reading. The controller asks its Observer instead."""
        silence = self.reported_silence()
        if silence and max(0, now - silence.since) < silent_after:
            silence = None
        return self.reported_fault() or silence or self.failed_screening()

    def is_sound(self, now: float, since: float = 0) -> bool:
        """Return whether it is clear by a recent report made after `since`, from one reading."""
        return self.is_clear and (not self.fault or self.heard > max(since, now - AGENT_SECONDS))

    def caution(self, now: float) -> tuple[str, str] | None:
        """Return the kind and the text of its warning, from one reading."""
        return self.caution_after(now - self.heard)

    def caution_after(self, quiet_seconds: float) -> tuple[str, str] | None:
        """Return the kind and the text of its warning, given how long its agent has been quiet."""
        if self.fault and self.is_ready and quiet_seconds > AGENT_SECONDS:
            return "Agent", "its agent has stopped reporting"
        if self.warning.get("status") == "True":
            return self.warning.get("reason", ""), self.warning.get("message", "")
        return None


def without_agent(item: Item) -> Node:
    """Return the Node without the last words of an agent that has been removed."""
    node = Node(item)
    node.fault, node.warning = {}, {}
    return node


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
        self.must_stop = self.is_work and own.get(labels.KIND) != "inference"
        """Whether it may not run beside its replacement, as the replicas of a service may."""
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
class Snapshot:
    """The cluster at one moment."""

    now: float
    """By a clock that never steps."""
    nodes: Mapping[str, Node]
    pools: Mapping[str, str]
    """By worker."""
    pods: list[Pod]
    tickets: list[Item]
    """Kueue's Workloads."""
    epoch: float = 0
    """The time of day, in seconds since 1970, at which `now` was zero."""

    @property
    def time_of_day(self) -> int:
        """Return the time to record, or to show to people."""
        return round(self.epoch + self.now)

    def working(self) -> set[str]:
        """The nodes that have work, or are about to."""
        placed = (pod.node or pod.pinned for pod in self.pods if pod.is_work)
        return {name for name in placed if name}
