"""A workload's state in a researcher's words, from its objects."""

from dataclasses import dataclass
from typing import Any, Literal

from rackwright.core.labels import KIND, NAME, SCREEN_GATE

Manifest = dict[str, Any]
State = Literal["queued", "starting", "running", "stopped", "done", "failed"]


@dataclass(frozen=True, order=True)
class Status:
    name: str
    kind: str
    state: State
    pods: int
    """Those that are ready."""
    restarts: int
    detail: str


def _condition(item: Manifest, kind: str, status: str = "True") -> Manifest | None:
    conditions = item.get("status", {}).get("conditions", ())
    return next((c for c in conditions if (c["type"], c["status"]) == (kind, status)), None)


def occupied_node(pod: Manifest) -> str | None:
    """Return the node on which the pod may still be running."""
    has_ended = pod.get("status", {}).get("phase") in ("Succeeded", "Failed")
    return None if has_ended else pod.get("spec", {}).get("nodeName")


def status_of(owner: Manifest, all_pods: list[Manifest], all_workloads: list[Manifest]) -> Status:
    """Return a job's status. Kueue has one Workload for it, or one for each pod of a Deployment."""
    labels, status = owner["metadata"]["labels"], owner.get("status", {})
    pods = [pod for pod in all_pods if pod["metadata"]["labels"][NAME] == labels[NAME]]
    uids = {item["metadata"]["uid"] for item in (owner, *pods)}
    workloads = [
        workload
        for workload in all_workloads
        if any(ref["uid"] in uids for ref in workload["metadata"].get("ownerReferences", ()))
    ]
    # From the object's own count, since the pods of the fleet's queue are in another cluster.
    counts = status.get("replicatedJobsStatus") or [status]
    ready = sum(bool(_condition(pod, "Ready")) for pod in pods)
    is_up = any(part.get("ready") or part.get("readyReplicas") for part in counts)
    state, detail = _state(owner, pods, workloads, is_up)
    leaving = (pod for pod in pods if "deletionTimestamp" in pod["metadata"])
    if labels.get(KIND) != "inference" and (
        node := next(filter(None, map(occupied_node, leaving)), None)
    ):
        detail = f"it waits for its pod on {node} to end"
    if owner["kind"] == "Job":
        done = f"{status.get('succeeded', 0)} of {owner['spec']['completions']} done"
        failed = status.get("failedIndexes") and f"failed: {status['failedIndexes']}"
        detail = "; ".join(filter(None, [done, failed, detail]))
    restarts = status.get("failed" if owner["kind"] == "Job" else "restarts", 0)
    return Status(labels[NAME], labels.get(KIND, ""), state, ready, restarts, detail)


def _state(
    owner: Manifest, pods: list[Manifest], workloads: list[Manifest], is_up: bool
) -> tuple[State, str]:
    if _condition(owner, "Completed") or _condition(owner, "Complete"):
        return "done", ""
    if failed := _condition(owner, "Failed") or _condition(owner, "ReplicaFailure"):
        return "failed", failed.get("message", "")
    if owner["spec"].get("replicas") == 0:
        return "stopped", ""
    for workload in workloads:
        if workload["spec"].get("active") is False:
            return "stopped", (_condition(workload, "Evicted") or {}).get("message", "")
    waiting = [workload for workload in workloads if not _condition(workload, "Admitted")]
    why = next(
        (c["message"] for t in waiting if (c := _condition(t, "QuotaReserved", "False"))), ""
    )
    if is_up:
        where = (workload.get("status", {}).get("clusterName") for workload in workloads)
        return "running", why or next((f"in {name}" for name in where if name), "")
    if waiting or owner["spec"].get("suspend"):
        return "queued", why
    return "starting", next(filter(None, map(_obstacle, pods)), "")


def _obstacle(pod: Manifest) -> str:
    if {"name": SCREEN_GATE} in pod.get("spec", {}).get("schedulingGates", ()):
        return "its nodes are being screened"
    if unplaced := _condition(pod, "PodScheduled", "False"):
        return str(unplaced.get("message", ""))
    status = pod.get("status", {})
    for container in (
        *status.get("initContainerStatuses", ()),
        *status.get("containerStatuses", ()),
    ):
        if waiting := container["state"].get("waiting"):
            return str(waiting.get("message") or waiting.get("reason", ""))
    return ""
