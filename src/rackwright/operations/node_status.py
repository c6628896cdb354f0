"""The operator's side: how each node stands, and word that one is repaired or off."""

import json
import os
import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal

from rackwright import plan
from rackwright.agent.checks.health import UNIT
from rackwright.agent.fencing.bmc import Bmc, BmcError
from rackwright.agent.fencing.cluster_state import Node, Pod, without_agent
from rackwright.agent.fencing.eviction import end
from rackwright.agent.fencing.fences import annotate, lift_fence
from rackwright.agent.fencing.spares import stand_down
from rackwright.agent.health.agent import FOLDER
from rackwright.agent.kube import ApiError, seconds_of
from rackwright.core import labels
from rackwright.core.errors import StepFailedError
from rackwright.core.progress import Progress
from rackwright.document.text import read_text
from rackwright.plan.nodes.health import has_agents
from rackwright.plan.nodes.power_off import identifying_labels
from rackwright.plan.platform.components import pool_selector
from rackwright.project import Project, Selection
from rackwright.runners.cluster_api import ClusterApi, connect
from rackwright.runners.ssh import root_shell

State = Literal["healthy", "spare", "fenced", "faulty", "maintenance", "unknown"]
_FEW = 20
"""For more nodes than this, one list of all pods is quicker than a list for each."""


@dataclass(frozen=True)
class NodeStatus:
    cluster: str
    name: str
    pool: str
    state: State
    reason: str = ""
    age: int | None = None
    """Seconds in this state."""


def standing_of(node: Node, now: float, *, watched: bool = True) -> tuple[State, str, float]:
    """With the reason, and since when. A node is not `watched` if the spec has no `health`."""
    if not watched:
        node.fault, node.warning = {}, {}  # the last words of an agent that has been removed
    if record := node.record:
        stage = "it waits for screening" if node.is_sound(now, record["since"]) else ""
        stage = f"needs repair: {node.needs_repair}" if node.needs_repair else stage
        stage = stage or ("powered off" if node.was_powered_off and node.is_silent else "")
        stage = stage if watched else "no controller will return it: run 'rackwright repaired'"
        return "fenced", record["reason"] + f" ({stage})" * bool(stage), record["since"]
    since = max(seconds_of(own.get("lastTransitionTime")) for own in (node.ready, node.fault))
    if node.is_attended:
        return "maintenance", node.notes.get(labels.CORDONED_FOR, ""), 0
    if trouble := node.trouble(now, 0):
        return "faulty", trouble.reason, trouble.since
    if not node.is_ready:
        return "faulty", f"not ready: {node.ready.get('message', 'it has never reported')}", since
    caution = node.caution(now)
    if node.fault and not node.is_sound(now):
        return "unknown", caution[1] if caution else "its agent is not sure yet", since
    notes = [
        f"stands in for {name}" if (name := node.notes.get(labels.STANDS_IN)) else "",
        "cordoned" if node.cordoned else "",
        f"warning: {caution[1]}" if caution else "",
    ]
    return (
        "spare" if node.tainted(labels.SPARE) else "healthy",
        "; ".join(filter(None, notes)),
        since,
    )


@dataclass(frozen=True)
class ClusterHealth:
    project: Project
    cluster: plan.ClusterPlan
    progress: Progress

    def _api(self) -> ClusterApi:
        return connect(self.project, self.cluster)

    def call(self, selection: Selection) -> list[NodeStatus]:
        """A cluster that cannot be reached is listed as unknown, so that the others still are."""
        cluster, now = self.cluster, time.time()
        planned = [node for node in cluster.nodes if selection.takes(node.name, node.rack)]
        if not cluster.has_api:
            with ThreadPoolExecutor(64) as pool:
                return list(pool.map(self._over_ssh, planned))
        try:
            read = Node if has_agents(cluster) else without_agent
            listed, why = list(map(read, self._api().items("/api/v1/nodes"))), "not in the cluster"
            awaited = self._awaited([node.name for node in listed if node.is_silent])
        except (ApiError, StepFailedError) as error:
            listed, awaited, why = [], set(), str(error).strip().splitlines()[-1]
            if not planned:
                return [NodeStatus(cluster.name, "*", "", "unknown", why)]
        selectors = {name: pool_selector(cluster, name) for name in cluster.spec.pools}
        pools = {node.name: node.pool for node in planned}
        found = {
            n.name: NodeStatus(cluster.name, n.name, n.pool, _if_absent(n), why) for n in planned
        }
        for node in listed:
            if node.name in pools or (cluster.spec.adopt and selection.takes(node.name, "")):
                state, reason, since = standing_of(node, now, watched=bool(cluster.spec.health))
                if node.name in awaited:
                    reason += "; its jobs wait until it is known to be off: 'rackwright stopped'"
                pool_name = pools.get(node.name) or node.pool(selectors) or ""
                age = max(0, round(now - since)) if since else None
                found[node.name] = NodeStatus(
                    cluster.name, node.name, pool_name, state, reason, age
                )
        return list(found.values())

    def _work_on(self, name: str | None) -> list[Pod]:
        """On one node, or on all."""
        where = {"fieldSelector": f"spec.nodeName={name}"} if name else {}
        return [pod for pod in map(Pod, self._api().items("/api/v1/pods", **where)) if pod.is_work]

    def _awaited(self, silent: list[str]) -> set[str]:
        """Return those of these nodes that work waits for."""
        asked = silent if len(silent) <= _FEW else [None]
        pods = (pod for name in asked for pod in self._work_on(name))
        return {pod.node for pod in pods if pod.must_stop and pod.node in silent and pod.node}

    def _over_ssh(self, node: plan.Node) -> NodeStatus:
        place = self.cluster.name, node.name, node.pool
        if node.state == "maintenance" or not self.cluster.spec.health:
            return NodeStatus(
                *place, _if_absent(node), "" if self.cluster.spec.health else "no agent"
            )
        stopped = "{ echo its agent is not running >&2; exit 1; }"
        ask = f"systemctl -q is-active {UNIT} || {stopped}; date +%s; cat {FOLDER}/status.json"
        try:
            clock, report = root_shell(self.project, self.cluster, node.ip)(ask, "").split("\n", 1)
            now, said = int(clock), json.loads(report)
        except (StepFailedError, ValueError) as error:
            return NodeStatus(*place, "unknown", str(error))
        (fault, warning), age = said["conditions"], max(0, round(now - said["since"]))
        if fault["status"] != "False":
            state: State = "faulty" if fault["status"] == "True" else "unknown"
            return NodeStatus(*place, state, fault["message"] or warning["message"], age)
        reason = warning["message"] and f"warning: {warning['message']}"
        return NodeStatus(*place, "spare" if node.state == "spare" else "healthy", reason, age)

    def repaired(self, name: str, *, unscreened: bool, dry_run: bool) -> None:
        """The agent forgets what the kernel has logged. It still reports what it still sees."""
        token = secrets.token_hex(4)
        if not self.cluster.has_api:
            address = next(node.ip for node in self.cluster.nodes if node.name == name)
            if not dry_run:
                root_shell(self.project, self.cluster, address)(f"cat >{FOLDER}/repaired", token)
            return
        api, node = self._api(), self._node(name)
        notes = {labels.REPAIRED: token, labels.FAILED_SCREENING: None, labels.FENCED_AT: None}
        notes |= {labels.SCREENED: node.record.get("id")} if unscreened else {}
        if dry_run:
            return
        annotate(api, name, notes)
        if node.record and not self.cluster.spec.health:  # no controller is left to do it
            for spare in map(Node, api.items("/api/v1/nodes")):
                if spare.notes.get(labels.STANDS_IN) == name:
                    stand_down(api, spare)
            lift_fence(api, self._node(name))

    def stopped(self, name: str, *, dry_run: bool) -> list[Pod]:
        """End a silent node's work on the operator's word that it is off, and return the pods."""
        if not self.cluster.has_api:
            raise StepFailedError(f"{self.cluster.name} has no Kubernetes, so no job waits.")
        if self._is_shown_as_on(self._node(name)):
            raise StepFailedError(
                f"The BMC of {name} shows it as on, so its pods may still be writing. Run: "
                f"rackwright power {self.project.spec_path} off --limit {name} --allow-reboot"
            )
        pods = self._work_on(name)
        if not self._node(name).is_silent:
            raise StepFailedError(
                f"{name} still reports to Kubernetes, so nothing was changed. If it has only "
                "just been powered off, try again in a minute."
            )
        for pod in () if dry_run else pods:
            end(self._api(), pod)
        return pods

    def _is_shown_as_on(self, node: Node) -> bool:
        """Only a BMC that answers, and is known to be the node's, outweighs the operator's word."""
        login = self.cluster.spec.access.bmc
        planned = next((own for own in self.cluster.nodes if own.name == node.name), None)
        if not (node.is_silent and login and planned and planned.bmc):
            return False
        if not (password := os.environ.get(login.password_env)):
            self.progress(f"its BMC was not asked, since {login.password_env} is not set")
            return False
        ca = login.ca and read_text(self.project.resolve(login.ca))
        secret = {"user": login.user, "password": password, "port": login.port, "ca": ca}
        node.labels = identifying_labels(planned)
        others = map(Node, self._api().items("/api/v1/nodes"))
        owners = sum(other.system_uuid == node.system_uuid for other in others)
        try:
            return not Bmc(secret, node, uuid_is_shared=owners > 1).is_off()
        except BmcError as error:
            self.progress(f"its BMC {error}, so your word is taken")
            return False

    def _node(self, name: str) -> Node:
        if not (found := self._api().find(f"/api/v1/nodes/{name}")):
            raise StepFailedError(f"{self.cluster.name} has no node {name}.")
        return Node(found)


def _if_absent(node: plan.Node) -> State:
    return "maintenance" if node.state == "maintenance" else "unknown"
