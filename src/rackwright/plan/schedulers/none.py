"""Bare metal: Rackwright installs no scheduler, and asks each node's agent over SSH."""

import json
import secrets
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from rackwright.agent.state.node import NodeState
from rackwright.core.decoding import decode
from rackwright.core.errors import SpecError, StepFailedError
from rackwright.plan.cluster import ClusterPlan, Node
from rackwright.plan.scheduler_client import Access, Client, Job, NodeStatus, State
from rackwright.plan.schedulers import Scheduler
from rackwright.spec.fleet import Cluster

if TYPE_CHECKING:
    from rackwright.agent.screening.diagnosis import Screening
    from rackwright.agent.screening.pairs import Run


class NoScheduler(Scheduler):
    title = "no scheduler"

    def validate(self, spec: Cluster) -> Iterator[SpecError]:
        if spec.adopt:
            fix = "remove this key, or 'adopt'"
            yield SpecError("an adopted cluster runs Kubernetes", fix, ("scheduler",))
        for name, pool in spec.pools.items():
            if pool.role == "control-plane" and not spec.adopt:
                message = "a cluster with 'scheduler: none' has no control plane"
                yield SpecError(message, "remove this key, or that one", ("pools", name, "role"))

    def configure(self, cluster: ClusterPlan, node: Node, state: NodeState) -> NodeState:
        return state

    def connect(self, cluster: ClusterPlan, access: Access) -> Client:
        return SshClient(cluster, access)


class SshClient(Client):
    """Reads each node's agent over SSH. It knows nothing of jobs."""

    def statuses(self, planned: Sequence[Node], takes: Callable[[str], bool]) -> list[NodeStatus]:
        with ThreadPoolExecutor(64) as pool:
            return list(pool.map(self._status, planned))

    def _status(self, node: Node) -> NodeStatus:
        # Every plan loads this module, and need not pay for the agent's.
        from rackwright.agent.checks.health import UNIT
        from rackwright.agent.health.agent import FOLDER
        from rackwright.agent.health.reporting import StatusFile

        if node.state == "maintenance" or not self.cluster.spec.health:
            return NodeStatus.unreported(node, "" if self.cluster.spec.health else "no agent")
        stopped = "{ echo its agent is not running >&2; exit 1; }"
        command = f"systemctl -q is-active {UNIT} || {stopped}; date +%s; cat {FOLDER}/status.json"
        try:
            clock, text = self.access.shell(node, command, "").split("\n", 1)
            now, report = int(clock), decode(StatusFile, json.loads(text))
        except (StepFailedError, ValueError) as error:
            return NodeStatus.unreported(node, str(error))
        fault, warning = report.conditions
        state: State
        if fault.status == "False":
            state = "spare" if node.state == "spare" else "healthy"
            reason = warning.message and f"warning: {warning.message}"
        else:
            state = "faulty" if fault.status == "True" else "unknown"
            reason = fault.message or warning.message
        age = max(0, round(now - report.since))
        return NodeStatus(node.cluster, node.name, node.pool, state, reason, age)

    def resume(self, name: str, *, unscreened: bool, dry_run: bool) -> None:
        from rackwright.agent.health.agent import FOLDER

        node = next(node for node in self.cluster.nodes if node.name == name)
        if not dry_run:
            self.access.shell(node, f"cat >{FOLDER}/repaired", secrets.token_hex(4))

    def is_silent(self, name: str) -> bool:
        raise StepFailedError(f"{self.cluster.name} has no Kubernetes, so no job waits.")

    def jobs(self, name: str) -> list[Job]:
        return []

    def requeue(self, jobs: Sequence[Job]) -> None:
        """Do nothing, since no job is known."""

    def adopted_nodes(self, pool: str) -> list[str]:
        return []

    def unavailable_nodes(self) -> dict[str, str]:
        return {}

    def run_on_nodes(self, pool: str, nodes: Sequence[str], timeout: float) -> "Run":
        raise StepFailedError(f"{self.cluster.name} has no scheduler. Screen it over SSH.")

    def record_screening(self, nodes: Sequence[str], result: "Screening") -> None:
        """Do nothing, since no scheduler would heed the result."""


SCHEDULER = NoScheduler()
