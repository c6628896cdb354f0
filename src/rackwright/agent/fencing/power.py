"""Shows that a silent node has stopped, so that its work may start elsewhere.

A node that the API server does not hear may still reach the storage. The proof is its BMC showing
it as off. A proof is used at once and never kept, since someone may power the node on again.
"""

import math
from collections import defaultdict
from collections.abc import Collection
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from rackwright.agent.fencing.bmc import Bmc, BmcError
from rackwright.agent.fencing.cluster_state import Node, Snapshot
from rackwright.agent.fencing.node_edits import edit
from rackwright.agent.fencing.observer import Stopwatch
from rackwright.agent.kube import Api, Item, attempt, log
from rackwright.core import labels

_POLL_SECONDS, _RETRY_SECONDS = 2, 15
_REFUSED_SECONDS = 300
"""After a refused login. A BMC locks an account that is tried too often."""
_OBEY_SECONDS = 60
"""A node that is still on this long after the request is reported, and asked for again."""
_FRESH_SECONDS = 20
"""An older answer proves nothing. No server boots in less."""
_SURVEY_SECONDS, _RESURVEY_SECONDS = 86400, 3600


@dataclass
class _Attempt:
    """Powering one node off, during one silence."""

    answer: "Future[bool] | None" = None
    unanswered_at: float = -math.inf
    """The answer is newer than this."""
    requested_at: float = -math.inf
    next_at: float = -math.inf
    obstacle: str = ""


def _bmc(login: Item, node: Node, view: Snapshot) -> Bmc:
    if labels.BMC not in node.labels:
        raise BmcError("has no address on the Node: run 'rackwright bringup'")
    owners = sum(other.system_uuid == node.system_uuid for other in view.nodes.values())
    return Bmc(login, node, uuid_is_shared=owners > 1)


class PowerOff:
    def __init__(self, api: Api, silent_after: float, login: Item | None) -> None:
        self._api, self._silent_after, self._login = api, silent_after, login
        self._threads = ThreadPoolExecutor(32)
        self._silences = Stopwatch[tuple[str, object]]()
        self._attempts: dict[tuple[str, object], _Attempt] = {}
        self.waiting: dict[str, str] = {}
        """The silent nodes that work waits for, with the reason if a person is needed."""

    def reconcile(self, view: Snapshot, pending: Collection[str]) -> set[str]:
        """Return the nodes that are known to be off now. `pending` are about to be fenced."""
        silent = [(name, node.transitions) for name, node in view.nodes.items() if node.is_silent]
        self._silences.update(silent, view.now)
        busy = {pod.node for pod in view.pods if pod.must_stop}
        self._attempts = {k: self._attempts.get(k, _Attempt()) for k in silent if k[0] in busy}
        self.waiting, stopped = {}, set()
        for key, own in self._attempts.items():
            node = view.nodes[key[0]]
            # A node that was fenced for its silence has been timed already.
            patience = 0 if node.record.get("kind") == "silent" else self._silent_after
            if self._silences[key] < patience or node.name in pending:
                self.waiting[node.name] = ""
            elif refusal := self._refusal(node):
                self.waiting[node.name] = refusal
            elif self._is_off(node, own, view):
                self.waiting[node.name] = ""
                with attempt(f"recording that {node.name} is off"):
                    # The write is refused if the node has reported since it was read.
                    edit(self._api, node, {labels.POWERED_OFF: node.record["id"]})
                    log(f"{node.name} is powered off")
                    stopped.add(node.name)
            else:
                self.waiting[node.name] = own.obstacle
        return stopped

    def _refusal(self, node: Node) -> str:
        if node.is_attended:
            return "someone is at work on it"
        if not node.record:
            return "it is not fenced"
        return "" if self._login else "the controller has no BMC to power it off with"

    def _is_off(self, node: Node, own: _Attempt, view: Snapshot) -> bool:
        if own.answer and own.answer.done():
            answer, own.answer, own.next_at = own.answer, None, view.now + _POLL_SECONDS
            if not (error := answer.exception()):
                return answer.result() and view.now - own.unanswered_at < _FRESH_SECONDS
            own.obstacle = _explained(error)
            is_refused = isinstance(error, BmcError) and error.status == 401
            own.next_at = view.now + (_REFUSED_SECONDS if is_refused else _RETRY_SECONDS)
            log(f"{node.name} cannot be powered off: {own.obstacle}")
        elif not own.answer and view.now >= own.next_at:
            own.answer = self._threads.submit(self._ask, node, own, view)
        own.unanswered_at = view.now
        return False

    def _ask(self, node: Node, own: _Attempt, view: Snapshot) -> bool:
        def may_power_off() -> bool:
            if view.now - own.requested_at < _OBEY_SECONDS:
                return False
            # The controller's copy may be behind, and the BMC may have been slow.
            current = Node(self._api.request("GET", f"/api/v1/nodes/{node.name}"))
            if current.transitions != node.transitions or self._refusal(current):
                return False
            if own.requested_at > -math.inf:
                own.obstacle = own.obstacle or "its BMC still shows it as on"
            own.requested_at = view.now
            log(f"powering {node.name} off")
            return True

        assert self._login
        return _bmc(self._login, node, view).is_off(may_power_off)


class BmcSurvey:
    """Reads each worker's BMC daily, so that a wrong password or route is known in good time."""

    def __init__(self, login: Item | None) -> None:
        self._login, self._thread = login, ThreadPoolExecutor(1)
        self._reading: tuple[str, Future[bool]] | None = None
        self._due: dict[str, float] = {}
        self._obstacles: dict[str, str] = {}

    def reconcile(self, view: Snapshot) -> dict[str, list[str]]:
        """Return the nodes that could not be powered off, by the reason."""
        if self._reading and self._reading[1].done():
            (name, answer), self._reading = self._reading, None
            error = answer.exception()
            self._obstacles[name] = _explained(error) if error else ""
            self._due[name] = view.now + (_RESURVEY_SECONDS if error else _SURVEY_SECONDS)
        if self._login and not self._reading:
            due = (view.nodes[n] for n in view.pools if self._due.get(n, -math.inf) <= view.now)
            if node := next((node for node in due if node.is_ready and not node.is_attended), None):
                self._reading = node.name, self._thread.submit(self._read, node, view)
        nodes = defaultdict(list)
        for name, obstacle in self._obstacles.items():
            if obstacle and name in view.pools:
                nodes[obstacle].append(name)
        return nodes

    def _read(self, node: Node, view: Snapshot) -> bool:
        assert self._login
        return _bmc(self._login, node, view).is_off()


def _explained(error: BaseException) -> str:
    if isinstance(error, BmcError):
        return f"its BMC {error}"
    return f"its BMC could not be asked ({type(error).__name__})"
