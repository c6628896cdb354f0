"""The operator's side of fencing on Kubernetes. It shares the controller's objects and writes."""

import secrets
import time
from collections.abc import Callable, Sequence
from functools import cached_property

from rackwright import plan
from rackwright.agent.fencing.bmc import unique_uuid
from rackwright.agent.fencing.cluster_state import Node, Pod, without_agent
from rackwright.agent.fencing.eviction import end_pod
from rackwright.agent.fencing.fence_record import FenceRecord
from rackwright.agent.fencing.fences import lift_fence
from rackwright.agent.fencing.node_edits import annotate, mark_failed_screening
from rackwright.agent.fencing.spares import stand_down
from rackwright.agent.kube import Api, pod_path
from rackwright.agent.screening.diagnosis import Screening
from rackwright.agent.screening.pairs import Run
from rackwright.agent.screening.pods import InPods
from rackwright.core import labels
from rackwright.core.errors import StepFailedError
from rackwright.core.waiting import is_empty, wait_until
from rackwright.plan.nodes.health import has_agents
from rackwright.plan.platform.components import SYSTEM_NAMESPACE, pool_selector
from rackwright.plan.scheduler_client import Client, Job, NodeStatus, State

_FEW = 20
"""For more nodes than this, one list of all pods is quicker than a list for each."""
_PLUGIN_SECONDS = 300


def _awaited_step(node: Node, fence: FenceRecord, now: float, *, watched: bool) -> str:
    """Return what a fenced node waits for, if that is known."""
    if not watched:
        return "no controller will return it: run 'rackwright repaired'"
    if node.needs_repair:
        return f"needs repair: {node.needs_repair}"
    if node.is_sound(now, fence.since):
        return "it waits for screening"
    return "powered off" if node.was_powered_off and node.is_silent else ""


def state_of(node: Node, now: float, *, watched: bool = True) -> tuple[State, str, float]:
    """Return the node's state, the reason for it, and since when it holds.

    A node is not `watched` if the spec has no `health`.
    """
    if not watched:
        node.forget_agent()
    if fence := node.fence:
        step = _awaited_step(node, fence, now, watched=watched)
        return "fenced", f"{fence.reason} ({step})" if step else fence.reason, fence.since
    since = max(node.ready.since, node.fault.since)
    if node.in_maintenance:
        return "maintenance", node.annotations.get(labels.CORDONED_FOR, ""), 0
    if reason := node.fence_reason():
        return "faulty", reason.reason, reason.since
    if not node.is_ready:
        return "faulty", f"not ready: {node.ready.message or 'it has never reported'}", since
    warning = node.warning_after(now - node.reported_at)
    if node.has_agent and not node.is_sound(now):
        return "unknown", warning.text if warning else "its agent is not sure yet", since
    notes = [
        f"stands in for {node.stands_in_for}" if node.stands_in_for else "",
        "cordoned" if node.cordoned else "",
        f"warning: {warning.text}" if warning else "",
    ]
    state: State = "spare" if node.tainted(labels.SPARE) else "healthy"
    return state, "; ".join(filter(None, notes)), since


class KubernetesClient(Client):
    @cached_property
    def _api(self) -> Api:
        return self.access.api()

    def _nodes(self) -> list[Node]:
        return list(map(Node, self._api.items("/api/v1/nodes")))

    def _node(self, name: str) -> Node:
        if not (item := self._api.find(f"/api/v1/nodes/{name}")):
            raise StepFailedError(f"{self.cluster.name} has no node {name}.")
        return Node(item)

    def _pods(self, node: str | None = None) -> list[Pod]:
        """Return the pods of one node, or of all."""
        where = {"fieldSelector": f"spec.nodeName={node}"} if node else {}
        return list(map(Pod, self._api.items("/api/v1/pods", **where)))

    def statuses(
        self, planned: Sequence[plan.Node], takes: Callable[[str], bool]
    ) -> list[NodeStatus]:
        cluster, now = self.cluster, time.time()
        try:
            parse = Node if has_agents(cluster) else without_agent
            listed, why = list(map(parse, self._api.items("/api/v1/nodes"))), "not in the cluster"
            awaited = self._awaited([node.name for node in listed if node.is_silent])
        except StepFailedError as error:
            listed, awaited, why = [], set(), str(error).strip().splitlines()[-1]
            if not planned:
                return [NodeStatus(cluster.name, "*", "", "unknown", why)]
        selectors = {name: pool_selector(cluster, name) for name in cluster.spec.pools}
        pools = {node.name: node.pool for node in planned}
        statuses = {node.name: NodeStatus.unreported(node, why) for node in planned}
        for node in listed:
            if node.name in pools or (cluster.spec.adopt and takes(node.name)):
                state, reason, since = state_of(node, now, watched=bool(cluster.spec.health))
                if node.name in awaited:
                    reason += "; its jobs wait until it is known to be off: 'rackwright stopped'"
                pool = pools.get(node.name) or node.pool(selectors) or ""
                age = max(0, round(now - since)) if since else None
                statuses[node.name] = NodeStatus(cluster.name, node.name, pool, state, reason, age)
        return list(statuses.values())

    def _awaited(self, silent: list[str]) -> set[str]:
        """Return the silent nodes that have a pod which must stop before it is replaced."""
        asked = silent if len(silent) <= _FEW else [None]
        pods = (pod for name in asked for pod in self._pods(name))
        return {pod.node for pod in pods if pod.must_stop and pod.node in silent and pod.node}

    def resume(self, name: str, *, unscreened: bool, dry_run: bool) -> None:
        fence = self._node(name).fence
        if dry_run:
            return
        annotations = {
            labels.REPAIRED: secrets.token_hex(4),
            labels.FAILED_SCREENING: None,
            labels.FENCED_AT: None,
        }
        if unscreened:
            annotations[labels.SCREENED] = fence.id if fence else None
        annotate(self._api, name, annotations)
        if fence and not self.cluster.spec.health:  # no controller is left to do it
            for spare in self._nodes():
                if spare.stands_in_for == name:
                    stand_down(self._api, spare)
            lift_fence(self._api, self._node(name))

    def is_silent(self, name: str) -> bool:
        return self._node(name).is_silent

    def system_uuid(self, name: str) -> str | None:
        return unique_uuid(self._node(name), self._nodes())

    def jobs(self, name: str) -> list[Job]:
        return [Job(pod.namespace, pod.name, pod.uid) for pod in self._pods(name) if pod.is_work]

    def requeue(self, jobs: Sequence[Job]) -> None:
        for job in jobs:
            end_pod(self._api, pod_path(job.namespace, job.name), job.id)

    def adopted_nodes(self, pool: str) -> list[str]:
        selector = ",".join(f"{k}={v}" for k, v in pool_selector(self.cluster, pool).items())
        items = self._api.items("/api/v1/nodes", labelSelector=selector)
        return [item["metadata"]["name"] for item in items]

    def unavailable_nodes(self) -> dict[str, str]:
        reasons = {}
        for node in self._nodes():
            if reason := node.reported_fault() or node.reported_silence():
                reasons[node.name] = reason.reason
        for pod in self._pods():
            if pod.holds_gpus and pod.node:
                reasons[pod.node] = f"it runs {pod.name}"
        return reasons

    def run_on_nodes(self, pool: str, nodes: Sequence[str], timeout: float) -> Run:
        """Wait for the nodes' device plugins, which start just after `pulumi up`, and use pods."""
        template = self.access.screening_pod(pool)

        def lacking() -> list[str]:
            ready = {node.name for node in self._nodes() if node.offers(template)}
            return [name for name in nodes if name not in ready]

        if short := wait_until(lacking, is_empty, timeout=_PLUGIN_SECONDS, interval=2):
            wanted = template["spec"]["containers"][0]["resources"]["limits"]
            raise StepFailedError(
                f"These do not offer {', '.join(wanted)} in full: {', '.join(short[:20])}"
            )
        return InPods(self._api, SYSTEM_NAMESPACE, template, timeout, "user")

    def record_screening(self, nodes: Sequence[str], result: Screening) -> None:
        """Leave the annotations by which the controller fences a node, or lets it return."""
        for node in (node for node in self._nodes() if node.name in nodes):
            if node.name in result.bad and node.fence:
                annotate(self._api, node.name, {labels.SCREENED: None})  # an earlier pass is void
            elif node.name in result.bad:
                mark_failed_screening(self._api, node.name, result.bad[node.name], time.time())
            elif result.verdict(node.name) == "good":
                self._record_pass(node)

    def _record_pass(self, node: Node) -> None:
        annotations: dict[str, str | None] = {labels.SCREENED: node.fence.id} if node.fence else {}
        if labels.FAILED_SCREENING in node.annotations:
            annotations[labels.FAILED_SCREENING] = None
        if annotations:
            annotate(self._api, node.name, annotations)
