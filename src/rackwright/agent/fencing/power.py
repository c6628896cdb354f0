"""Shows that a silent node has stopped, so that its work may start elsewhere.

A node that the API server does not hear may still reach the storage. The proof is its BMC showing
it as off. A proof is used at once and never kept, since someone may power the node on again.
"""

import math
from collections import defaultdict
from collections.abc import Collection
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from rackwright.agent.fencing.bmc import Bmc, BmcError, unique_uuid
from rackwright.agent.fencing.cluster_state import Node, Snapshot
from rackwright.agent.fencing.node_edits import edit
from rackwright.agent.fencing.observer import Stopwatch
from rackwright.agent.fencing.settings import BmcLogin
from rackwright.agent.kube import Api, attempt, log
from rackwright.core import labels

_POLL_SECONDS, _RETRY_SECONDS = 2, 15
_REFUSED_SECONDS = 300
"""The pause after a refused login. A BMC locks an account that is tried too often."""
_OBEY_SECONDS = 60
"""A node that is still on this long after the request is reported, and asked for again."""
_FRESH_SECONDS = 20
"""A BMC's answer that is older than this proves nothing. No server boots in less time."""
_SURVEY_SECONDS, _RESURVEY_SECONDS = 86400, 3600


@dataclass
class _Attempt:
    """Powering one node off, during one silence."""

    answer: "Future[bool] | None" = None
    unanswered_at: float = -math.inf
    """The last time at which `answer` had not come, so the answer is newer than this."""
    requested_at: float = -math.inf
    next_at: float = -math.inf
    obstacle: str = ""


def _bmc(login: BmcLogin, node: Node, snapshot: Snapshot) -> Bmc:
    if labels.BMC not in node.labels:
        raise BmcError("has no address on the Node: run 'rackwright bringup'")
    return Bmc(login, node.labels, unique_uuid(node, snapshot.nodes.values()))


class PowerOff:
    """Powers off the fenced, silent nodes on which a job's pod may still be running."""

    def __init__(self, api: Api, silent_after: float, login: BmcLogin | None) -> None:
        self._api, self._silent_after, self._login = api, silent_after, login
        self._threads = ThreadPoolExecutor(32)
        self._silences = Stopwatch[tuple[str, object]]()
        self._attempts: dict[tuple[str, object], _Attempt] = {}
        self.waiting: dict[str, str] = {}
        """The silent nodes that work waits for, with the reason if a person is needed."""

    def reconcile(self, snapshot: Snapshot, pending: Collection[str]) -> set[str]:
        """Return the nodes that are known to be off now. `pending` are about to be fenced."""
        silent = [
            (name, node.transitions) for name, node in snapshot.nodes.items() if node.is_silent
        ]
        self._silences.update(silent, snapshot.now)
        busy = {pod.node for pod in snapshot.pods if pod.must_stop}
        self._attempts = {k: self._attempts.get(k, _Attempt()) for k in silent if k[0] in busy}
        self.waiting, stopped = {}, set()
        for key, state in self._attempts.items():
            node = snapshot.nodes[key[0]]
            # A node that was fenced for its silence has been timed already.
            patience = 0 if node.fence and node.fence.kind == "silent" else self._silent_after
            if self._silences[key] < patience or node.name in pending:
                self.waiting[node.name] = ""
            elif refusal := self._refusal(node):
                self.waiting[node.name] = refusal
            elif node.fence and self._is_off(node, state, snapshot):
                self.waiting[node.name] = ""
                with attempt(f"recording that {node.name} is off"):
                    # The write is refused if the node has reported since it was read.
                    edit(self._api, node, {labels.POWERED_OFF: node.fence.id})
                    log(f"{node.name} is powered off")
                    stopped.add(node.name)
            else:
                self.waiting[node.name] = state.obstacle
        return stopped

    def _refusal(self, node: Node) -> str:
        """Return why the node may not be powered off, or nothing if it may."""
        if node.in_maintenance:
            return "someone is at work on it"
        if not node.fence:
            return "it is not fenced"
        return "" if self._login else "the controller has no BMC to power it off with"

    def _is_off(self, node: Node, state: _Attempt, snapshot: Snapshot) -> bool:
        """Return whether the BMC has just shown the node as off. It is asked in a thread."""
        if state.answer and state.answer.done():
            answer, state.answer, state.next_at = state.answer, None, snapshot.now + _POLL_SECONDS
            if not (error := answer.exception()):
                return answer.result() and snapshot.now - state.unanswered_at < _FRESH_SECONDS
            state.obstacle = _explained(error)
            is_refused = isinstance(error, BmcError) and error.status == 401
            state.next_at = snapshot.now + (_REFUSED_SECONDS if is_refused else _RETRY_SECONDS)
            log(f"{node.name} cannot be powered off: {state.obstacle}")
        elif not state.answer and snapshot.now >= state.next_at:
            state.answer = self._threads.submit(self._ask, node, state, snapshot)
        state.unanswered_at = snapshot.now
        return False

    def _ask(self, node: Node, state: _Attempt, snapshot: Snapshot) -> bool:
        def may_power_off() -> bool:
            if snapshot.now - state.requested_at < _OBEY_SECONDS:
                return False
            # The controller's copy may be behind, and the BMC may have been slow.
            current = Node(self._api.request("GET", f"/api/v1/nodes/{node.name}"))
            if current.transitions != node.transitions or self._refusal(current):
                return False
            if state.requested_at > -math.inf:
                state.obstacle = state.obstacle or "its BMC still shows it as on"
            state.requested_at = snapshot.now
            log(f"powering {node.name} off")
            return True

        assert self._login
        return _bmc(self._login, node, snapshot).is_off(may_power_off)


class BmcSurvey:
    """Reads each worker's BMC daily, so that a wrong password or route is known in good time."""

    def __init__(self, login: BmcLogin | None) -> None:
        self._login, self._thread = login, ThreadPoolExecutor(1)
        self._reading: tuple[str, Future[bool]] | None = None
        self._due: dict[str, float] = {}
        self._obstacles: dict[str, str] = {}

    def reconcile(self, snapshot: Snapshot) -> dict[str, list[str]]:
        """Return the nodes that could not be powered off, by the reason."""
        if self._reading and self._reading[1].done():
            (name, answer), self._reading = self._reading, None
            error = answer.exception()
            self._obstacles[name] = _explained(error) if error else ""
            self._due[name] = snapshot.now + (_RESURVEY_SECONDS if error else _SURVEY_SECONDS)
        if self._login and not self._reading:
            now, nodes = snapshot.now, snapshot.nodes
            due = (nodes[n] for n in snapshot.pools if self._due.get(n, -math.inf) <= now)
            if node := next((n for n in due if n.is_ready and not n.in_maintenance), None):
                self._reading = node.name, self._thread.submit(self._read, node, snapshot)
        unusable = defaultdict(list)
        for name, obstacle in self._obstacles.items():
            if obstacle and name in snapshot.pools:
                unusable[obstacle].append(name)
        return unusable

    def _read(self, node: Node, snapshot: Snapshot) -> bool:
        assert self._login
        return _bmc(self._login, node, snapshot).is_off()


def _explained(error: BaseException) -> str:
    if isinstance(error, BmcError):
        return f"its BMC {error}"
    return f"its BMC could not be asked ({type(error).__name__})"
