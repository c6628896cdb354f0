"""Nodes, pods, jobs and Kueue's Workloads, cut down to what fencing is decided on.

Only the constructors here read the API server's JSON.
"""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypedDict

from rackwright.agent.fencing.fence_record import FenceReason, FenceRecord
from rackwright.agent.kube import MANAGER, UNREADABLE, Item, condition, seconds_of
from rackwright.agent.screening.pods import RUN, holds_gpus
from rackwright.core import labels

AGENT_SECONDS = 900
"""A healthy agent reports every 5 minutes. One that has been quiet for this long has stopped."""
KUEUE_API = "/apis/kueue.x-k8s.io/v1beta2"
REQUEUED = f"{labels.LABEL}requeued"
"""An annotation on a Workload that the controller has deactivated, and will activate again."""
_KUEUE_WORKLOAD = "kueue.x-k8s.io/workload"
_UNREADY = {"type": "Ready", "status": "False"}


class Taint(TypedDict):
    """A Node's taint. It is a dictionary, so that others' taints are written back whole."""

    key: str
    effect: str


class NodeWarning(NamedTuple):
    kind: str
    text: str


@dataclass(frozen=True, slots=True)
class Condition:
    """One of a Node's conditions. Its times are by the clock of whoever reports it."""

    is_reported: bool = False
    status: str | None = None
    reason: str = ""
    message: str = ""
    heartbeat_time: str | None = None
    transition_time: str | None = None

    @classmethod
    def of(cls, item: Item, kind: str) -> "Condition":
        """Return the object's condition of this type, which is empty if it has none."""
        data = condition(item, kind)
        return cls(
            is_reported=bool(data),
            status=data.get("status"),
            reason=data.get("reason", ""),
            message=data.get("message", ""),
            heartbeat_time=data.get("lastHeartbeatTime"),
            transition_time=data.get("lastTransitionTime"),
        )

    @property
    def since(self) -> float:
        """Return when its status last changed, or 0 if that is not known."""
        return seconds_of(self.transition_time)


def _has_our_cordon(metadata: Item) -> bool:
    return any(
        entry["manager"] == MANAGER and "f:unschedulable" in entry["fieldsV1"].get("f:spec", ())
        for entry in metadata.get("managedFields", ())
    )


def _report_time(metadata: Item) -> str | None:
    """Return when the API server last received an agent's report, if it has recorded that."""
    times = (
        entry.get("time")
        for entry in metadata.get("managedFields", ())
        if (entry["manager"], entry.get("subresource")) == (MANAGER, "status")
    )
    return next(filter(None, times), None)


class Node:
    """A Kubernetes Node, with its agent's report and our annotations parsed."""

    def __init__(self, item: Item) -> None:
        metadata, spec, status = item["metadata"], item.get("spec", {}), item.get("status", {})
        self.name: str = metadata["name"]
        self.version: str = metadata["resourceVersion"]
        self.labels: dict[str, str] = metadata.get("labels", {})
        self.annotations: dict[str, str] = {
            key: value
            for key, value in metadata.get("annotations", {}).items()
            if key.startswith(labels.LABEL)
        }
        self.taints: list[Taint] = spec.get("taints", [])
        self.cordoned = bool(spec.get("unschedulable"))
        is_drained = labels.CORDONED_FOR in self.annotations
        self.cordon_is_ours = not is_drained and _has_our_cordon(metadata)
        self.ready = Condition.of(item, "Ready")
        self.fault = Condition.of(item, labels.FAULT)
        self.warning = Condition.of(item, labels.WARNING)
        self.reported_at = seconds_of(_report_time(metadata) or self.fault.heartbeat_time)
        """When its agent last reported: by the API server's clock, if that has been recorded."""
        self.devices: dict[str, str] = {
            name: count for name, count in status.get("allocatable", {}).items() if "/" in name
        }
        self.system_uuid: str = status.get("nodeInfo", {}).get("systemUUID", "")
        """The UUID that the kubelet has read from the machine's SMBIOS tables."""
        self.transitions: tuple[object, ...] = (
            status.get("nodeInfo", {}).get("bootID"),
            (self.ready.status, self.ready.transition_time),
            (self.fault.status, self.fault.transition_time),
        )
        """Two readings differ in this if the node has rebooted, failed or recovered."""
        self.fence = FenceRecord.parse(self._json_annotation(labels.FENCED))
        """None while the node is not fenced."""

    def _json_annotation(self, key: str) -> Item:
        """Return the object in an annotation. One that someone has mangled counts as empty."""
        try:
            data = json.loads(self.annotations.get(key, ""))
        except ValueError:
            return {}
        return data if isinstance(data, dict) else {}

    def forget_agent(self) -> None:
        """Drop the last report of an agent that has been removed."""
        self.fault = self.warning = Condition()

    def pool(self, selectors: Mapping[str, Mapping[str, str]]) -> str | None:
        """Return the first pool whose selector matches. A control node is in none."""
        if labels.CONTROL_PLANE in self.labels:
            return None
        pairs = self.labels.items()
        return next(
            (pool for pool, selector in selectors.items() if selector.items() <= pairs), None
        )

    def tainted(self, key: str) -> bool:
        return any(taint["key"] == key for taint in self.taints)

    @property
    def has_agent(self) -> bool:
        """Return whether an agent has ever reported on the node."""
        return self.fault.is_reported

    @property
    def is_ready(self) -> bool:
        return self.ready.status == "True"

    @property
    def in_maintenance(self) -> bool:
        """Return whether the spec has the node in maintenance, or bring-up has drained it."""
        is_drained = labels.CORDONED_FOR in self.annotations
        return self.labels.get(labels.STATE) == "maintenance" or is_drained

    @property
    def is_closed(self) -> bool:
        """Return whether the node takes no jobs, because it is fenced or an idle spare."""
        return self.fence is not None or self.tainted(labels.SPARE)

    @property
    def repair_token(self) -> str | None:
        """Return the token that `rackwright repaired` last left."""
        return self.annotations.get(labels.REPAIRED)

    @property
    def needs_repair(self) -> str:
        """Return why a fenced node waits for `rackwright repaired`, if it still does."""
        if self.fence and self.fence.repair == self.repair_token:
            return self.fence.needs_repair
        return ""

    @property
    def fence_times(self) -> list[int]:
        """Return when it has been fenced lately."""
        times: list[int] = self._json_annotation(labels.FENCED_AT).get("times", [])
        return times

    @property
    def is_spare(self) -> bool:
        """Return whether the spec has it as a spare, even if it is standing in now."""
        return self.labels.get(labels.STATE) == "spare"

    @property
    def stands_in_for(self) -> str | None:
        """Return the name of the fenced node that this spare replaces, if any."""
        return self.annotations.get(labels.STANDS_IN)

    @property
    def leaf(self) -> str | None:
        """Return the group of nodes that share this node's leaf switches, if it is known."""
        return self.labels.get(labels.LEAF_GROUP)

    @property
    def is_silent(self) -> bool:
        """Return whether Kubernetes has lost contact with the node's kubelet."""
        return self.ready.status == "Unknown"

    @property
    def was_powered_off(self) -> bool:
        """Return whether its BMC has shown it as off during this fence."""
        return self.fence is not None and self.annotations.get(labels.POWERED_OFF) == self.fence.id

    @property
    def is_vouched_for(self) -> bool:
        """Return whether an operator has screened it, or waived screening, during this fence."""
        return self.fence is not None and self.annotations.get(labels.SCREENED) == self.fence.id

    @property
    def is_clear(self) -> bool:
        """Return whether it is ready and its agent, if any, last reported no fault."""
        return self.is_ready and (not self.has_agent or self.fault.status == "False")

    @property
    def is_unreadable(self) -> bool:
        """Return whether its agent sees no fault, but cannot read a check that could show one."""
        return (self.fault.status, self.fault.reason) == ("Unknown", UNREADABLE)

    @property
    def steady_for(self) -> float:
        """Return the seconds for which its conditions are known to have stayed as they are.

        Both timestamps of a condition come from one clock, so that clock may be wrong.
        """
        reported = (one for one in (self.ready, self.fault) if one.is_reported)
        spans = (seconds_of(one.heartbeat_time) - one.since for one in reported)
        return min(spans, default=math.inf)

    def offers(self, template: Item) -> bool:
        """Return whether its device plugins offer all that a pod of this template asks for."""

        def has(name: str, wanted: str) -> bool:
            count = self.devices.get(name, "0")
            return not count.isdigit() or int(count) >= int(wanted)  # a thousand is written 1k

        containers = template.get("spec", {}).get("containers", ())
        limits = (container.get("resources", {}).get("limits", {}) for container in containers)
        return all(has(name, n) for limit in limits for name, n in limit.items() if "/" in name)

    def reported_fault(self) -> FenceReason | None:
        """Return the fault in the agent's last report, however old that is, or None."""
        if self.fault.status != "True":
            return None
        return FenceReason("fault", self.fault.message, self.fault.since)

    def reported_silence(self) -> FenceReason | None:
        """Return a reason to fence the node if Kubernetes has lost contact with it, or None."""
        if not self.is_silent:
            return None
        return FenceReason("silent", "it has gone silent", self.ready.since)

    def failed_screening(self) -> FenceReason | None:
        """Return the failure that a screening has left in the node's annotations, or None."""
        if failed := self._json_annotation(labels.FAILED_SCREENING):
            return FenceReason("screening", f"screening: {failed.get('why')}", failed.get("at", 0))
        return None

    def fence_reason(self) -> FenceReason | None:
        """Return what is wrong, from one reading. The controller asks its Observer instead."""
        return self.reported_fault() or self.reported_silence() or self.failed_screening()

    def is_sound(self, now: float, since: float = 0) -> bool:
        """Return whether the node is ready, and any agent has lately reported no fault.

        The report must be later than `since`. This trusts the timestamps of one reading, so the
        controller asks its Observer instead.
        """
        is_recent = self.reported_at > max(since, now - AGENT_SECONDS)
        return self.is_clear and (not self.has_agent or is_recent)

    def warning_after(self, quiet_seconds: float) -> NodeWarning | None:
        """Return its warning, given how long its agent has been quiet."""
        if self.has_agent and self.is_ready and quiet_seconds > AGENT_SECONDS:
            return NodeWarning("Agent", "its agent has stopped reporting")
        if self.warning.status == "True":
            return NodeWarning(self.warning.reason, self.warning.message)
        return None


def without_agent(item: Item) -> Node:
    """Return the Node without the last report of an agent that has been removed."""
    node = Node(item)
    node.forget_agent()
    return node


class Pod:
    """A Kubernetes pod, with what decides whether it has to leave a fenced node."""

    def __init__(self, item: Item) -> None:
        metadata, spec, status = item["metadata"], item["spec"], item.get("status", {})
        pod_labels, owners = metadata.get("labels", {}), metadata.get("ownerReferences", ())
        self.name: str = metadata["name"]
        self.namespace: str = metadata["namespace"]
        self.uid: str = metadata["uid"]
        self.node: str | None = spec.get("nodeName")
        self.pinned: str | None = spec.get("nodeSelector", {}).get(labels.HOSTNAME)
        """The node that Kueue has chosen for it."""
        self.job_uid: str | None = next((o["uid"] for o in owners if o["kind"] == "Job"), None)
        self.job_name: str | None = pod_labels.get(labels.NAME)
        """The name under which a researcher has submitted it."""
        self.workload: str | None = metadata.get("annotations", {}).get(_KUEUE_WORKLOAD)
        """The name of its Workload in Kueue."""
        self.is_terminating = "deletionTimestamp" in metadata
        self.has_ended = status.get("phase") in ("Succeeded", "Failed")
        self.holds_gpus = holds_gpus(item)
        stays = RUN in pod_labels or any(o["kind"] in ("DaemonSet", "Node") for o in owners)
        is_job = self.holds_gpus or labels.KIND in pod_labels
        self.is_work = is_job and not (stays or self.has_ended)
        """Whether it has to leave a fenced node. Storage daemons and the like stay."""
        self.must_stop = self.is_work and pod_labels.get(labels.KIND) != "inference"
        """Whether the pod must have stopped before its replacement starts. Inference need not."""
        self.gates: list[str] = [gate["name"] for gate in spec.get("schedulingGates", ())]
        size = pod_labels.get(labels.SCREEN_GATE, "")
        self.gang_size = int(size) if size.isdigit() else 0
        self.manifest: Item = {
            "metadata": {key: metadata[key] for key in ("uid", "labels") if key in metadata},
            "status": {"conditions": [condition(item, "Ready") or _UNREADY]},
        }
        """As much of the pod's JSON as `job_status` needs."""

    @property
    def job_title(self) -> str:
        """Return NAMESPACE/NAME of its job, or of the pod itself if it is no job of ours."""
        return f"{self.namespace}/{self.job_name or self.name}"


def _without_templates(item: Item) -> Item:
    """Return as much of a job or a Workload as `job_status` needs."""
    kept = ("active", "suspend", "replicas", "completions")
    item["metadata"].pop("managedFields", None)
    item.get("status", {}).pop("admission", None)
    return item | {"spec": {key: item["spec"][key] for key in kept if key in item["spec"]}}


class Workload:
    """Kueue's record of a job's place in the queue."""

    def __init__(self, item: Item) -> None:
        metadata, owners = item["metadata"], item["metadata"].get("ownerReferences", ())
        self.name: str = metadata["name"]
        self.namespace: str = metadata["namespace"]
        self.uid: str = metadata["uid"]
        self.version: str = metadata["resourceVersion"]
        self.owner_uids: list[str] = [owner["uid"] for owner in owners]
        self.is_gang = any(owner["kind"] != "Pod" for owner in owners)
        self.is_active = item["spec"].get("active") is not False
        self.is_requeued = REQUEUED in metadata.get("annotations", {})
        self.has_quota = Condition.of(item, "QuotaReserved").status == "True"
        self.is_replacing_nodes = bool(item.get("status", {}).get("unhealthyNodes"))
        self.manifest = _without_templates(item)


class Job:
    """A Job or a JobSet that has our label."""

    def __init__(self, kind: str, item: Item) -> None:
        metadata = item["metadata"]
        self.kind = kind
        self.name: str | None = metadata.get("labels", {}).get(labels.NAME)
        self.namespace: str = metadata["namespace"]
        self.uid: str = metadata["uid"]
        self.has_owner = bool(metadata.get("ownerReferences"))
        self.manifest = _without_templates(item) | {"kind": kind}


@dataclass(frozen=True)
class Snapshot:
    """The cluster at one moment."""

    now: float
    """Seconds, on a clock that never steps."""
    nodes: Mapping[str, Node]
    pools: Mapping[str, str]
    """The pool of each worker."""
    pods: list[Pod]
    workloads: list[Workload]
    epoch: float = 0
    """The time of day, in seconds since 1970, at which `now` was zero."""

    @property
    def time_of_day(self) -> int:
        """Return the time to record, or to show to people."""
        return round(self.epoch + self.now)

    def busy_nodes(self) -> set[str]:
        """Return the nodes that have work, or are about to."""
        placed = (pod.node or pod.pinned for pod in self.pods if pod.is_work)
        return {name for name in placed if name}
