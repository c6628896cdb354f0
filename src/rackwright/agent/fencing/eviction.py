"""Moves work off fenced nodes."""

from rackwright.agent.fencing.cluster_state import Pod, Snapshot
from rackwright.agent.fencing.observer import Stopwatch
from rackwright.agent.kube import Api, ApiError, Item, attempt, condition, log
from rackwright.core.labels import LABEL

TICKETS = "/apis/kueue.x-k8s.io/v1beta2"
REQUEUED = f"{LABEL}requeued"
_RETRY_SECONDS = 10
_KUEUES_TURN = 20
"""Seconds. Kueue replaces a gang's tainted node by itself, unless that feature is off."""


def end(api: Api, pod: Pod) -> None:
    """Report the end of a pod whose node is known to have stopped, which no kubelet will do.

    Nothing replaces the pod until then.
    """
    cause = {"type": "DisruptionTarget", "status": "True", "reason": "NodeStopped"}
    ended = {"metadata": {"uid": pod.uid}, "status": {"phase": "Failed", "conditions": [cause]}}
    api.request("PATCH", f"{pod.path}/status", ended)
    _remove(api, pod)


def _remove(api: Api, pod: Pod) -> None:
    try:
        api.request(
            "DELETE", pod.path, {"gracePeriodSeconds": 0, "preconditions": {"uid": pod.uid}}
        )
    except ApiError as error:
        if error.status != 404:
            raise


class Eviction:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._tried: dict[str, float] = {}
        self._misplaced = Stopwatch[tuple[str, str]]()

    def reconcile(self, view: Snapshot, stopped: set[str]) -> None:
        """`stopped` are the nodes that are known to be off."""
        self._tried = {k: t for k, t in self._tried.items() if view.now - t < _RETRY_SECONDS}
        misplaced, unstopped = set(), set()
        for pod in (pod for pod in view.pods if pod.is_leaving and pod.has_ended):
            node = view.nodes.get(pod.node or "")
            if node and node.record and node.is_silent and self._once(f"remove {pod.uid}", view):
                with attempt(f"removing {pod.namespace}/{pod.name}"):  # no kubelet will
                    _remove(self._api, pod)
        for pod in (pod for pod in view.pods if pod.is_work):
            node = view.nodes.get(pod.node or pod.pinned or "")
            if node is None:
                continue
            # Evicting it would stop nothing, and a controller that does not wait would replace it.
            is_out_of_reach = pod.node and pod.must_stop and node.is_silent
            if is_out_of_reach:
                unstopped.add((pod.namespace, pod.ticket))
            if not (node.record if pod.node else node.is_closed):
                continue
            if pod.ticket and pod.job and not pod.is_leaving:
                misplaced.add((pod.namespace, pod.ticket))
            if pod.node in stopped:
                with attempt(f"ending {pod.namespace}/{pod.name}"):
                    end(self._api, pod)
                    log(f"ended {pod.namespace}/{pod.name}")
            elif pod.node and not (is_out_of_reach or pod.is_leaving) and self._once(pod.uid, view):
                self._evict(pod)
        self._misplaced.update(misplaced - unstopped, view.now)
        for ticket in view.tickets:
            self._requeue(ticket, view)

    def _once(self, key: str, view: Snapshot) -> bool:
        new = key not in self._tried
        self._tried.setdefault(key, view.now)
        return new

    def _evict(self, pod: Pod) -> None:
        """A disruption budget may refuse it, and it is then tried again."""
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod.name}}
        only_it = {"deleteOptions": {"preconditions": {"uid": pod.uid}}}
        with attempt(f"evicting {pod.namespace}/{pod.name}"):
            self._api.request("POST", f"{pod.path}/eviction", eviction | only_it)
            log(f"evicted {pod.namespace}/{pod.name}")

    def _requeue(self, ticket: Item, view: Snapshot) -> None:
        """Kueue ties a gang to its nodes while it is admitted. Off and on places it anew."""
        about = ticket["metadata"]
        # While Kueue looks for a new node it does not heed "off", and finds none unless it is on.
        replacing = ticket.get("status", {}).get("unhealthyNodes")
        tied = condition(ticket, "QuotaReserved").get("status") == "True" and not replacing
        change: tuple[bool, str | None] | None
        if REQUEUED in about.get("annotations", {}):
            change = None if tied else (True, None)
        else:
            is_gang = any(o["kind"] != "Pod" for o in about.get("ownerReferences", ()))
            waited = self._misplaced[about["namespace"], about["name"]]
            stuck = is_gang and tied and waited >= _KUEUES_TURN
            on = ticket["spec"].get("active") is not False
            change = (False, "true") if stuck and on and self._once(about["uid"], view) else None
        if change:
            metadata = {
                "resourceVersion": about["resourceVersion"],
                "annotations": {REQUEUED: change[1]},
            }
            path = f"{TICKETS}/namespaces/{about['namespace']}/workloads/{about['name']}"
            with attempt(f"requeueing {about['name']}"):
                self._api.request(
                    "PATCH", path, {"metadata": metadata, "spec": {"active": change[0]}}
                )
