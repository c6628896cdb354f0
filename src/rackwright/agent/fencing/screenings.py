"""When the controller screens: before a node returns, before a job that asks, after a failure."""

import json
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass

from rackwright.agent.fencing.cluster_state import Node, Pod, Snapshot
from rackwright.agent.fencing.fences import GATHER_SECONDS, Fencing, annotate, failed_screening
from rackwright.agent.fencing.node_edits import edit
from rackwright.agent.fencing.observer import Stopwatch
from rackwright.agent.kube import Api, Item, attempt, log
from rackwright.agent.screening.diagnosis import Screening, Thresholds, screen
from rackwright.agent.screening.pairs import Run
from rackwright.core import labels

_COMPANY = 4
"""Idle nodes make a smaller group up to this, so that there is something to compare with."""
_LEAF_COMPANY = 3
"""With two more under its own leaves, a node is judged without any uplink."""
_PLUGIN_SECONDS = 300
"""After a reboot, a node's device plugins have this long to offer its devices again."""
RETRY_SECONDS, _REST_SECONDS = 30, 3600
_FENCED_BY = 6 * GATHER_SECONDS


@dataclass(frozen=True)
class _Running:
    nodes: Mapping[str, Node]
    """As they were when it began."""
    outcome: "Future[Screening]"


@dataclass(frozen=True)
class _Ended:
    at: float
    nodes: Mapping[str, Node]
    """As they were when it began."""
    good: set[str]
    bad: dict[str, str]
    unsure: dict[str, str]

    def passed(self, node: Node) -> bool:
        """Return whether the node was good, and has not failed or rebooted since."""
        return node.name in self.good and node.transitions == self.nodes[node.name].transitions


def _undisturbed(
    bad: Mapping[str, str], before: Mapping[str, Node], view: Snapshot
) -> dict[str, str]:
    """Return the bad verdicts that no reboot or outage during the screening can explain."""
    now = {name: view.nodes[name] for name in before if name in view.nodes}
    changed = [node for name, node in now.items() if node.transitions != before[name].transitions]
    if any(node.is_silent or node.reported_fault() for node in changed):
        return {}
    return {name: why for name, why in bad.items() if name in now and now[name] not in changed}


class Screenings:
    def __init__(
        self, api: Api, settings: Item, fencing: Fencing, runner: Callable[[Item], Run]
    ) -> None:
        """`runner` takes a pool's pod template."""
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

    def failed(self, job: str, nodes: Iterable[str], now: float) -> None:
        self._suspects[job] = now, set(nodes)

    def reconcile(self, view: Snapshot) -> None:
        self._collect(view)
        fenced = [node for node in view.nodes.values() if node.record]
        lacking = (n.name for n in fenced if n.is_clear and not self._has_devices(n, view))
        self._without_devices.update(lacking, view.now)
        for node in fenced:
            with attempt(f"returning {node.name}"):
                self._return(node, view)
        gangs = defaultdict(list)
        for pod in view.pods:
            if labels.SCREEN_GATE in pod.gates and not pod.is_leaving:
                gangs[pod.namespace, pod.job or pod.uid].append(pod)
        for (namespace, _), pods in gangs.items():
            self._before(f"{namespace}/{pods[0].workload}", pods, view)
        for job in list(self._suspects):
            self._after(job, view)

    def _pool(self, view: Snapshot, name: str) -> Item:
        found: Item = self._settings["pools"].get(view.pools.get(name), {})
        return found

    def _has_devices(self, node: Node, view: Snapshot) -> bool:
        return node.offers(self._pool(view, node.name).get("template", {}))

    def _idle(self, view: Snapshot) -> list[Node]:
        """Spares first, since no job is waiting for those."""
        taken = view.working().union(*(running.nodes for running in self._running.values()))
        idle = [
            node
            for name, node in view.nodes.items()
            if name not in taken and not (node.record or node.cordoned or node.is_attended)
            if self._fencing.observer.is_sound(node) and not node.failed_screening()
            if self._has_devices(node, view)
        ]
        return sorted(idle, key=lambda node: (not node.tainted(labels.SPARE), node.name))

    def _awaits_screening(self, node: Node, view: Snapshot) -> bool:
        """Return whether a fenced node is cured, needs no repair and is clear of work."""
        if node.is_attended or node.needs_repair or not self._fencing.observer.is_cured(node):
            return False
        return not any(pod.node == node.name and pod.is_work for pod in view.pods)

    def _company(self, key: str, names: list[str], view: Snapshot) -> list[str]:
        """Return nodes to compare these with: from their own leaves where there are any."""
        sizes, pool = Counter(view.nodes[name].leaf for name in names), view.pools.get(names[0])
        taken = set(names).union(*(running.nodes for running in self._running.values()))
        # After an outage, all the nodes of a leaf may be waiting to return.
        returning = [
            node
            for node in view.nodes.values()
            if node.record and node.leaf and node.leaf in sizes
            if self._awaits_screening(node, view) and self._has_devices(node, view)
        ]
        tried = self._ended[key].nodes if key in self._ended else {}
        mates, others = list[str](), list[str]()
        for node in (*sorted(self._idle(view), key=lambda n: n.name in tried), *returning):
            if node.name in taken or view.pools.get(node.name) != pool:
                continue
            if node.leaf in sizes and sizes[node.leaf] < _LEAF_COMPANY:
                sizes[node.leaf] += 1
                mates.append(node.name)
            elif not node.record:
                others.append(node.name)
        if min(sizes.values()) < _LEAF_COMPANY:
            mates += others[: max(0, _COMPANY - len(names) - len(mates))]
        return mates

    def _start(self, key: str, names: list[str], view: Snapshot, least: int = 1) -> None:
        if any(running.nodes.keys() & names for running in self._running.values()):
            return
        pool, nodes = self._pool(view, names[0]), names + self._company(key, names, view)
        if len(nodes) < least:
            return
        leaves = {name: leaf for name in nodes if (leaf := view.nodes[name].leaf)}
        standard = Thresholds.of_pool(pool, self._settings["tolerance"], leaves)
        outcome = Future[Screening]()
        self._running[key] = _Running({name: view.nodes[name] for name in nodes}, outcome)

        def work() -> None:
            try:
                outcome.set_result(
                    screen(nodes, self._runner(pool["template"]), standard, lambda _: None)
                )
            except Exception as error:
                outcome.set_exception(error)

        log(f"screening {key}: {', '.join(nodes[:8])}")
        threading.Thread(target=work, daemon=True).start()

    def _collect(self, view: Snapshot) -> None:
        self._ended = {k: e for k, e in self._ended.items() if view.now - e.at < _REST_SECONDS}
        self._doubts = {key: why for key, why in self._doubts.items() if key in self._ended}
        for key, running in list(self._running.items()):
            if running.outcome.done():
                # If a write fails, the outcome is still here for the next pass.
                self._conclude(key, running, view)
                del self._running[key]

    def _conclude(self, key: str, running: _Running, view: Snapshot) -> None:
        error = running.outcome.exception()
        found = Screening() if error else running.outcome.result()
        good = {name for name in running.nodes if not error and found.verdict(name) == "good"}
        bad = _undisturbed(found.bad, running.nodes, view)
        ended = _Ended(view.now, running.nodes, good, bad, found.unsure)
        for node in (view.nodes[name] for name in running.nodes if name in view.nodes):
            if node.name in ended.bad and not node.record:
                annotate(
                    self._api, node.name, failed_screening(ended.bad[node.name], view.time_of_day)
                )
            elif node.failed_screening() and ended.passed(node):
                annotate(self._api, node.name, {labels.FAILED_SCREENING: None})
        doubts = [str(error)] if error else [*found.fabric, *map(": ".join, found.unsure.items())]
        doubt = "; ".join(doubts[:3])
        # Just after a reboot a Node may list devices that its kubelet does not have yet.
        is_first_of_many = error and key in self._pauses and key not in self._ended
        self._doubts.pop(key, None)
        if doubt and not is_first_of_many:
            self._doubts[key] = doubt
        self._screened |= dict.fromkeys(running.nodes, view.now)
        self._ended[key] = ended
        log(f"screened {key}: {doubt or found.bad or 'passed'}")

    def _return(self, node: Node, view: Snapshot) -> None:
        record, pool = node.record, self._pool(view, node.name)
        repair = node.notes.get(labels.REPAIRED)
        key = f"{node.name} {record['id']} {repair}"
        ended = self._ended.get(key)
        if ended and node.name in ended.bad and not node.needs_repair:
            failed = {"needs_repair": f"screening: {ended.bad[node.name]}", "repair": repair}
            noted = json.dumps(record | failed | {"failed_screening": True})
            edit(self._api, node, {labels.FENCED: noted, labels.SCREENED: None})
            return
        is_vouched_for = node.notes.get(labels.SCREENED) == record["id"]  # by an operator
        if is_vouched_for and self._fencing.observer.is_cured(node) and not node.is_attended:
            self._fencing.release(node)
            return
        if key in self._running or not self._awaits_screening(node, view):
            return
        # Without GPUs, its checks are all the screening that it can have.
        if not pool.get("gpus") or (ended and ended.passed(node)):
            self._fencing.release(node)
            return
        rested = not ended or view.now - ended.at >= self._pauses[key]
        if rested and pool.get("template") and self._has_devices(node, view):
            # What made it fail among others, or left a doubt there, may not show when it is alone.
            in_doubt = ended and len(ended.nodes) > 1 and node.name in ended.unsure
            has_failed = record["kind"] == "screening" or record.get("failed_screening")
            self._start(key, [node.name], view, 2 if has_failed or in_doubt else 1)
            if key in self._running:
                pause = 2 * self._pauses.get(key, RETRY_SECONDS / 2)
                self._pauses[key] = min(pause, _REST_SECONDS / 2)

    def _before(self, job: str, pods: list[Pod], view: Snapshot) -> None:
        """A screening that reaches no verdict does not hold the job up."""
        key, names = f"{job} {pods[0].job}", sorted({pod.pinned or "" for pod in pods})
        if ended := self._ended.get(key):
            bad = [view.nodes[name] for name in names if name in ended.bad and name in view.nodes]
            if any(node.is_closed or view.now - ended.at < _FENCED_BY for node in bad):
                return
        elif len(pods) < pods[0].gang or any(len(pod.gates) > 1 for pod in pods):
            return  # Kueue has not placed them all yet
        elif all(name in view.nodes and self._pool(view, name).get("template") for name in names):
            held = any(pod.node in names and pod.holds_gpus for pod in view.pods)
            if not (key in self._running or held or any(view.nodes[n].is_closed for n in names)):
                self._start(key, names, view)
            return
        for pod in pods:
            gates = [{"name": gate} for gate in pod.gates if gate != labels.SCREEN_GATE]
            with attempt(f"letting {job} start"):
                self._api.request("PATCH", pod.path, {"spec": {"schedulingGates": gates}})

    def _after(self, job: str, view: Snapshot) -> None:
        """Most jobs fail by their own fault, so no node is screened for that twice in an hour."""
        since, suspects = self._suspects[job]
        names = [
            node.name
            for node in self._idle(view)
            if node.name in suspects and self._pool(view, node.name).get("template")
            if view.now - self._screened.get(node.name, -_REST_SECONDS) >= _REST_SECONDS
        ]
        if (
            len(names) == len(suspects) or view.now - since > 2 * RETRY_SECONDS
        ):  # its pods have gone
            del self._suspects[job]
            if names:
                self._start(f"{job} {since:.0f}", sorted(names), view)
