"""When the controller screens: before a node returns, before a job that asks, after a failure."""

import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, replace

from rackwright.agent.fencing.cluster_state import Node, Pod, Snapshot
from rackwright.agent.fencing.fence_record import FenceRecord
from rackwright.agent.fencing.fences import GATHER_SECONDS, Fencing
from rackwright.agent.fencing.node_edits import annotate, edit, mark_failed_screening
from rackwright.agent.fencing.observer import Stopwatch
from rackwright.agent.fencing.settings import PoolSettings, Settings
from rackwright.agent.kube import Api, Item, attempt, log, pod_path
from rackwright.agent.screening.diagnosis import Screening, screen
from rackwright.agent.screening.pairs import Run
from rackwright.core import labels

_GROUP_SIZE = 4
"""A smaller group is filled up to this size with idle nodes, to have some to compare with."""
_NODES_PER_LEAF = 3
"""With two other nodes under its own leaves, a node is judged without using any uplink."""
_PLUGIN_SECONDS = 300
"""After a reboot, a node's device plugins have this long to offer its devices again."""
RETRY_SECONDS, _REST_SECONDS = 30, 3600
_FENCED_BY = 6 * GATHER_SECONDS
"""A job waits this many seconds for a node that has failed its screening to be fenced."""
_NO_POOL = PoolSettings({})


@dataclass(frozen=True)
class _Running:
    nodes: Mapping[str, Node]
    """The nodes as they were when the screening began."""
    outcome: "Future[Screening]"


@dataclass(frozen=True)
class _Ended:
    at: float
    nodes: Mapping[str, Node]
    """The nodes as they were when the screening began."""
    good: set[str]
    bad: dict[str, str]
    unsure: dict[str, str]

    def passed(self, node: Node) -> bool:
        """Return whether the node was good, and has not failed or rebooted since."""
        return node.name in self.good and node.transitions == self.nodes[node.name].transitions


def _undisturbed(
    bad: Mapping[str, str], before: Mapping[str, Node], snapshot: Snapshot
) -> dict[str, str]:
    """Return the bad verdicts that no reboot or outage during the screening can explain."""
    now = {name: snapshot.nodes[name] for name in before if name in snapshot.nodes}
    changed = [node for name, node in now.items() if node.transitions != before[name].transitions]
    if any(node.is_silent or node.reported_fault() for node in changed):
        return {}
    return {name: why for name, why in bad.items() if name in now and now[name] not in changed}


def _awaits_fence(ended: _Ended, names: list[str], snapshot: Snapshot) -> bool:
    """Return whether one of these nodes has failed, and is fenced or about to be."""
    bad = [snapshot.nodes[name] for name in names if name in ended.bad and name in snapshot.nodes]
    return any(node.is_closed or snapshot.now - ended.at < _FENCED_BY for node in bad)


def _are_free(names: list[str], snapshot: Snapshot) -> bool:
    """Return whether all these nodes are open to jobs, and no pod holds their GPUs."""
    is_busy = any(pod.node in names and pod.holds_gpus for pod in snapshot.pods)
    return not (is_busy or any(snapshot.nodes[name].is_closed for name in names))


class Screenings:
    def __init__(
        self, api: Api, settings: Settings, fencing: Fencing, runner: Callable[[Item], Run]
    ) -> None:
        """Take a `runner` that makes, of a pool's pod template, the function that runs tests."""
        self._api, self._settings, self._fencing, self._runner = api, settings, fencing, runner
        self._running: dict[str, _Running] = {}
        self._ended: dict[str, _Ended] = {}
        self._without_devices = Stopwatch[str]()
        self._pauses: dict[str, float] = {}
        self._screened: dict[str, float] = {}
        self._suspects: dict[str, tuple[float, set[str]]] = {}
        self._doubts: dict[str, str] = {}

    @property
    def doubts(self) -> dict[str, str]:
        """Return what has kept a screening from a verdict, by what was screened."""
        waiting = self._without_devices.longer_than(_PLUGIN_SECONDS)
        return self._doubts | dict.fromkeys(waiting, "it does not offer all of its devices")

    def note_failure(self, job: str, nodes: Iterable[str], now: float) -> None:
        """Have the nodes of a failed job screened, once its pods have gone."""
        self._suspects[job] = now, set(nodes)

    def reconcile(self, snapshot: Snapshot) -> None:
        """Act on the screenings that have ended, and start those that are due."""
        self._collect(snapshot)
        fenced = [(node, node.fence) for node in snapshot.nodes.values() if node.fence]
        lacking = (n.name for n, _ in fenced if n.is_clear and not self._has_devices(n, snapshot))
        self._without_devices.update(lacking, snapshot.now)
        for node, fence in fenced:
            with attempt(f"returning {node.name}"):
                self._return(node, fence, snapshot)
        gangs = defaultdict(list)
        for pod in snapshot.pods:
            if labels.SCREEN_GATE in pod.gates and not pod.is_terminating:
                gangs[pod.namespace, pod.job_uid or pod.uid].append(pod)
        for (namespace, _), pods in gangs.items():
            self._before_job(f"{namespace}/{pods[0].job_name}", pods, snapshot)
        for job in list(self._suspects):
            self._after_failure(job, snapshot)

    def _pool(self, snapshot: Snapshot, name: str) -> PoolSettings:
        return self._settings.pools.get(snapshot.pools.get(name, ""), _NO_POOL)

    def _has_devices(self, node: Node, snapshot: Snapshot) -> bool:
        return node.offers(self._pool(snapshot, node.name).template or {})

    def _idle(self, snapshot: Snapshot) -> list[Node]:
        """Return the healthy nodes with no work: spares first, since no job waits for those."""
        taken = snapshot.busy_nodes().union(*(running.nodes for running in self._running.values()))
        idle = [
            node
            for name, node in snapshot.nodes.items()
            if name not in taken and not (node.fence or node.cordoned or node.in_maintenance)
            if self._fencing.observer.is_sound(node) and not node.failed_screening()
            if self._has_devices(node, snapshot)
        ]
        return sorted(idle, key=lambda node: (not node.tainted(labels.SPARE), node.name))

    def _awaits_screening(self, node: Node, snapshot: Snapshot) -> bool:
        """Return whether a fenced node is cured, needs no repair and is clear of work."""
        if node.in_maintenance or node.needs_repair or not self._fencing.observer.is_cured(node):
            return False
        return not any(pod.node == node.name and pod.is_work for pod in snapshot.pods)

    def _comparison_nodes(self, key: str, names: list[str], snapshot: Snapshot) -> list[str]:
        """Return nodes to compare these with: from their own leaves where there are any."""
        sizes, pool = (
            Counter(snapshot.nodes[name].leaf for name in names),
            snapshot.pools.get(names[0]),
        )
        taken = set(names).union(*(running.nodes for running in self._running.values()))
        # After an outage, all the nodes of a leaf may be waiting to return.
        returning = [
            node
            for node in snapshot.nodes.values()
            if node.fence and node.leaf and node.leaf in sizes
            if self._awaits_screening(node, snapshot) and self._has_devices(node, snapshot)
        ]
        tried = self._ended[key].nodes if key in self._ended else {}
        mates, others = list[str](), list[str]()
        for node in (*sorted(self._idle(snapshot), key=lambda n: n.name in tried), *returning):
            if node.name in taken or snapshot.pools.get(node.name) != pool:
                continue
            if node.leaf in sizes and sizes[node.leaf] < _NODES_PER_LEAF:
                sizes[node.leaf] += 1
                mates.append(node.name)
            elif not node.fence:
                others.append(node.name)
        if min(sizes.values()) < _NODES_PER_LEAF:
            mates += others[: max(0, _GROUP_SIZE - len(names) - len(mates))]
        return mates

    def _start(self, key: str, names: list[str], snapshot: Snapshot, least: int = 1) -> None:
        if any(running.nodes.keys() & names for running in self._running.values()):
            return
        pool, nodes = (
            self._pool(snapshot, names[0]),
            names + self._comparison_nodes(key, names, snapshot),
        )
        template = pool.template
        if len(nodes) < least or not template:
            return
        leaves = {name: leaf for name in nodes if (leaf := snapshot.nodes[name].leaf)}
        thresholds = pool.thresholds(self._settings.tolerance, leaves)
        outcome = Future[Screening]()
        self._running[key] = _Running({name: snapshot.nodes[name] for name in nodes}, outcome)

        def work() -> None:
            try:
                outcome.set_result(
                    screen(nodes, self._runner(template), thresholds, lambda _: None)
                )
            except Exception as error:
                outcome.set_exception(error)

        log(f"screening {key}: {', '.join(nodes[:8])}")
        threading.Thread(target=work, daemon=True).start()

    def _collect(self, snapshot: Snapshot) -> None:
        self._ended = {k: e for k, e in self._ended.items() if snapshot.now - e.at < _REST_SECONDS}
        self._doubts = {key: why for key, why in self._doubts.items() if key in self._ended}
        for key, running in list(self._running.items()):
            if running.outcome.done():
                # If a write fails, the outcome is still here for the next pass.
                self._conclude(key, running, snapshot)
                del self._running[key]

    def _conclude(self, key: str, running: _Running, snapshot: Snapshot) -> None:
        error = running.outcome.exception()
        result = Screening() if error else running.outcome.result()
        good = {name for name in running.nodes if not error and result.verdict(name) == "good"}
        bad = _undisturbed(result.bad, running.nodes, snapshot)
        ended = _Ended(snapshot.now, running.nodes, good, bad, result.unsure)
        for node in (snapshot.nodes[name] for name in running.nodes if name in snapshot.nodes):
            if node.name in ended.bad and not node.fence:
                mark_failed_screening(self._api, node.name, bad[node.name], snapshot.time_of_day)
            elif node.failed_screening() and ended.passed(node):
                annotate(self._api, node.name, {labels.FAILED_SCREENING: None})
        doubts = [str(error)] if error else [*result.fabric, *map(": ".join, result.unsure.items())]
        doubt = "; ".join(doubts[:3])
        # Just after a reboot a Node may list devices that its kubelet does not have yet.
        is_first_of_many = error and key in self._pauses and key not in self._ended
        self._doubts.pop(key, None)
        if doubt and not is_first_of_many:
            self._doubts[key] = doubt
        self._screened |= dict.fromkeys(running.nodes, snapshot.now)
        self._ended[key] = ended
        log(f"screened {key}: {doubt or result.bad or 'passed'}")

    def _return(self, node: Node, fence: FenceRecord, snapshot: Snapshot) -> None:
        """Take a fenced node's next step: wait for a repair, be screened, or return to service."""
        key = f"{node.name} {fence.id} {node.repair_token}"
        ended = self._ended.get(key)
        if ended and node.name in ended.bad and not node.needs_repair:
            self._require_repair(node, fence, f"screening: {ended.bad[node.name]}")
            return
        is_cured = self._fencing.observer.is_cured(node)
        if node.is_vouched_for and is_cured and not node.in_maintenance:
            self._fencing.release(node)
            return
        if key in self._running or not self._awaits_screening(node, snapshot):
            return
        # Without GPUs, its checks are all the screening that it can have.
        if not self._pool(snapshot, node.name).gpus or (ended and ended.passed(node)):
            self._fencing.release(node)
        else:
            self._screen_fenced(key, node, fence, snapshot)

    def _require_repair(self, node: Node, fence: FenceRecord, why: str) -> None:
        failed = replace(fence, needs_repair=why, repair=node.repair_token, failed_screening=True)
        edit(self._api, node, {labels.FENCED: failed.annotation(), labels.SCREENED: None})

    def _screen_fenced(self, key: str, node: Node, fence: FenceRecord, snapshot: Snapshot) -> None:
        """Start a fenced node's screening, with a pause that doubles between the attempts."""
        ended = self._ended.get(key)
        if ended and snapshot.now - ended.at < self._pauses[key]:
            return
        if not (self._pool(snapshot, node.name).template and self._has_devices(node, snapshot)):
            return
        # What made it fail among others, or left a doubt there, may not show when it is alone.
        in_doubt = ended and len(ended.nodes) > 1 and node.name in ended.unsure
        has_failed = fence.kind == "screening" or fence.failed_screening
        self._start(key, [node.name], snapshot, 2 if has_failed or in_doubt else 1)
        if key in self._running:
            pause = 2 * self._pauses.get(key, RETRY_SECONDS / 2)
            self._pauses[key] = min(pause, _REST_SECONDS / 2)

    def _before_job(self, job: str, pods: list[Pod], snapshot: Snapshot) -> None:
        """Screen the nodes of a job whose pods wait at our gate, and then let the pods start.

        A screening that reaches no verdict does not hold the job up.
        """
        key, names = f"{job} {pods[0].job_uid}", sorted({pod.pinned or "" for pod in pods})
        if ended := self._ended.get(key):
            if not _awaits_fence(ended, names, snapshot):
                self._open_gate(job, pods)
        elif len(pods) < pods[0].gang_size or any(len(pod.gates) > 1 for pod in pods):
            return  # Kueue has not placed them all yet
        elif not all(n in snapshot.nodes and self._pool(snapshot, n).template for n in names):
            self._open_gate(job, pods)
        elif key not in self._running and _are_free(names, snapshot):
            self._start(key, names, snapshot)

    def _open_gate(self, job: str, pods: list[Pod]) -> None:
        for pod in pods:
            gates = [{"name": gate} for gate in pod.gates if gate != labels.SCREEN_GATE]
            path = pod_path(pod.namespace, pod.name)
            with attempt(f"letting {job} start"):
                self._api.request("PATCH", path, {"spec": {"schedulingGates": gates}})

    def _after_failure(self, job: str, snapshot: Snapshot) -> None:
        """Screen the nodes of a failed job when its pods have gone.

        Most jobs fail by their own fault, so no node is screened for that twice in an hour.
        """
        since, suspects = self._suspects[job]
        names = [
            node.name
            for node in self._idle(snapshot)
            if node.name in suspects and self._pool(snapshot, node.name).template
            if snapshot.now - self._screened.get(node.name, -_REST_SECONDS) >= _REST_SECONDS
        ]
        if len(names) == len(suspects) or snapshot.now - since > 2 * RETRY_SECONDS:
            del self._suspects[job]
            if names:
                self._start(f"{job} {since:.0f}", sorted(names), snapshot)
