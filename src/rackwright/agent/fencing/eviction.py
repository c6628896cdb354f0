"""Moves work off fenced nodes."""

from rackwright.agent.fencing.cluster_state import (
    KUEUE_API,
    REQUEUED,
    Node,
    Pod,
    Snapshot,
    Workload,
)
from rackwright.agent.fencing.observer import Stopwatch
from rackwright.agent.kube import Api, ApiError, attempt, log, pod_path

_RETRY_SECONDS = 10
_KUEUE_SECONDS = 20
"""Seconds to wait for Kueue to replace a gang's tainted node, as it does if that feature is on."""

_WorkloadKey = tuple[str, str | None]
"""A namespace and a name."""


def end_pod(api: Api, path: str, uid: str) -> None:
    """Report the end of a pod whose node is known to have stopped, which no kubelet will do.

    Nothing replaces the pod until then.
    """
    cause = {"type": "DisruptionTarget", "status": "True", "reason": "NodeStopped"}
    ended = {"metadata": {"uid": uid}, "status": {"phase": "Failed", "conditions": [cause]}}
    api.request("PATCH", f"{path}/status", ended)
    _delete_pod(api, path, uid)


def _delete_pod(api: Api, path: str, uid: str) -> None:
    try:
        api.request("DELETE", path, {"gracePeriodSeconds": 0, "preconditions": {"uid": uid}})
    except ApiError as error:
        if error.status != 404:
            raise


def _placed_work(snapshot: Snapshot) -> list[tuple[Pod, Node]]:
    """Return each pod of a job with the node on which it runs, or is about to."""
    work = (pod for pod in snapshot.pods if pod.is_work)
    return [
        (pod, node) for pod in work if (node := snapshot.nodes.get(pod.node or pod.pinned or ""))
    ]


def _is_misplaced(pod: Pod, node: Node) -> bool:
    """Return whether the pod runs on a fenced node, or waits for a node that takes no jobs."""
    return node.fence is not None if pod.node else node.is_closed


def _is_out_of_reach(pod: Pod, node: Node) -> bool:
    """Return whether the pod may still be writing, on a node that nothing can tell to stop it."""
    return bool(pod.node) and pod.must_stop and node.is_silent


def _misplaced_workloads(work: list[tuple[Pod, Node]]) -> set[_WorkloadKey]:
    """Return the Workloads that need other nodes, and have no pod that is out of reach."""
    misplaced: set[_WorkloadKey] = set()
    out_of_reach: set[_WorkloadKey] = set()
    for pod, node in work:
        if _is_out_of_reach(pod, node):
            out_of_reach.add((pod.namespace, pod.workload))
        if _is_misplaced(pod, node) and pod.workload and pod.job_uid and not pod.is_terminating:
            misplaced.add((pod.namespace, pod.workload))
    return misplaced - out_of_reach


class Eviction:
    """Evicts the jobs' pods from fenced nodes, and has Kueue place their gangs elsewhere."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._tried: dict[str, float] = {}
        self._misplaced = Stopwatch[_WorkloadKey]()

    def reconcile(self, snapshot: Snapshot, stopped: set[str]) -> None:
        """Take the next step for each pod and Workload. `stopped` are the nodes known to be off."""
        now = snapshot.now
        self._tried = {key: at for key, at in self._tried.items() if now - at < _RETRY_SECONDS}
        self._delete_ended_pods(snapshot)
        work = _placed_work(snapshot)
        for pod, node in work:
            if pod.node and node.fence:
                self._move_off(pod, node, now, is_off=pod.node in stopped)
        self._misplaced.update(_misplaced_workloads(work), now)
        for workload in snapshot.workloads:
            self._requeue(workload, now)

    def _is_due(self, key: str, now: float) -> bool:
        """Return whether this request has not been tried lately, and note that it now is."""
        is_new = key not in self._tried
        self._tried.setdefault(key, now)
        return is_new

    def _delete_ended_pods(self, snapshot: Snapshot) -> None:
        """Finish deleting the ended pods of fenced, silent nodes, since no kubelet will."""
        for pod in snapshot.pods:
            node = snapshot.nodes.get(pod.node or "")
            if not (pod.is_terminating and pod.has_ended and node):
                continue
            if node.fence and node.is_silent and self._is_due(f"remove {pod.uid}", snapshot.now):
                with attempt(f"removing {pod.namespace}/{pod.name}"):
                    _delete_pod(self._api, pod_path(pod.namespace, pod.name), pod.uid)

    def _move_off(self, pod: Pod, node: Node, now: float, *, is_off: bool) -> None:
        """End or evict one pod of a fenced node, unless it is out of reach.

        Evicting such a pod would stop nothing, and a controller that does not wait would
        replace it.
        """
        if is_off:
            with attempt(f"ending {pod.namespace}/{pod.name}"):
                end_pod(self._api, pod_path(pod.namespace, pod.name), pod.uid)
                log(f"ended {pod.namespace}/{pod.name}")
        elif not (_is_out_of_reach(pod, node) or pod.is_terminating) and self._is_due(pod.uid, now):
            self._evict(pod)

    def _evict(self, pod: Pod) -> None:
        """Ask for the pod's eviction. If a disruption budget refuses, a later pass asks again."""
        eviction = {
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"name": pod.name},
            "deleteOptions": {"preconditions": {"uid": pod.uid}},
        }
        with attempt(f"evicting {pod.namespace}/{pod.name}"):
            self._api.request("POST", f"{pod_path(pod.namespace, pod.name)}/eviction", eviction)
            log(f"evicted {pod.namespace}/{pod.name}")

    def _requeue(self, workload: Workload, now: float) -> None:
        """Deactivate and reactivate the Workload, so that Kueue schedules it on other nodes.

        Kueue ties a gang to its nodes while it is admitted. While it looks for a replacement node
        it ignores a deactivation, and it finds none unless the Workload is active.
        """
        is_tied = workload.has_quota and not workload.is_replacing_nodes
        if workload.is_requeued:
            if not is_tied:
                self._set_active(workload, active=True)
            return
        has_waited = self._misplaced[workload.namespace, workload.name] >= _KUEUE_SECONDS
        is_stuck = workload.is_gang and is_tied and has_waited
        if is_stuck and workload.is_active and self._is_due(workload.uid, now):
            self._set_active(workload, active=False)

    def _set_active(self, workload: Workload, *, active: bool) -> None:
        annotations = {REQUEUED: None if active else "true"}
        metadata = {"resourceVersion": workload.version, "annotations": annotations}
        path = f"{KUEUE_API}/namespaces/{workload.namespace}/workloads/{workload.name}"
        with attempt(f"requeueing {workload.name}"):
            self._api.request("PATCH", path, {"metadata": metadata, "spec": {"active": active}})
