"""Takes nodes out of service and puts them back.

Each decision is recorded on the Node, in one write that names the version it has seen. So a
controller that restarts, or has lagged behind, repeats nothing.
"""

import json
import math
import secrets
from contextlib import suppress
from dataclasses import dataclass, replace

from rackwright.agent.fencing.cluster_state import Node, Snapshot
from rackwright.agent.fencing.fence_record import FenceReason, FenceRecord
from rackwright.agent.fencing.node_edits import edit, taints_with
from rackwright.agent.fencing.observer import Observer, Stopwatch
from rackwright.agent.fencing.outages import TOGETHER_SECONDS, Outages
from rackwright.agent.fencing.settings import Settings
from rackwright.agent.fencing.spares import reconcile_spares
from rackwright.agent.kube import Api, ApiError, attempt, log, stamp
from rackwright.core import labels

GATHER_SECONDS = 5
"""A fault that is on every node has to show on several before the first is fenced."""
_FENCES_BEFORE_REPAIR, _REMEMBERED_SECONDS = 3, 86400


def most_fenced(limit: str, workers: int) -> int:
    """Return the limit as a number of nodes. A percentage allows at least one."""
    if not limit.endswith("%"):
        return int(limit)
    return max(1, math.floor(workers * float(limit[:-1]) / 100))


def lift_fence(api: Api, node: Node) -> None:
    """Remove the fence's annotations, label and taint, and the cordon if that is ours."""
    keys = labels.FENCED, labels.POWERED_OFF, labels.SCREENED, labels.FAILED_SCREENING
    taints = taints_with(node, labels.FENCED, present=False)
    uncordon = {"unschedulable": None} if node.cordon_is_ours else {}
    edit(api, node, dict.fromkeys(keys), {labels.FENCED: None}, taints=taints, **uncordon)


@dataclass(frozen=True)
class _Capacity:
    """The numbers that the limit is checked on. An idle spare does not count as serving."""

    serving: set[str]
    fenced: int
    limit: int

    def is_exceeded_by(self, names: set[str]) -> bool:
        return self.fenced + len(names) > self.limit


class Fencing:
    """Decides which faulty nodes to fence, and fences them."""

    def __init__(self, api: Api, settings: Settings) -> None:
        self._api, self._settings = api, settings
        self.observer, self._outages = Observer(settings.silent_after), Outages()
        self._gathering = Stopwatch[str]()
        self.withheld: dict[str, FenceReason] = {}
        """The faulty nodes whose fence is withheld, each with its fault."""
        self.pending: list[str] = []
        """The nodes that will be fenced shortly if their fault lasts."""
        self.tripped: str | None = None
        """Why the limit has stopped all fencing."""

    def observe(self, snapshot: Snapshot) -> None:
        """Follow the nodes without acting, as the standby does so that it can take over at once."""
        self.observer.observe(snapshot)
        self._outages.observe(snapshot)

    def reconcile(self, snapshot: Snapshot) -> None:
        """Fence the nodes whose faults are proven, within the limit, and call up spares."""
        self.observe(snapshot)
        busy = snapshot.busy_nodes()
        watched = [node for node in snapshot.nodes.values() if _is_watched(node, busy)]
        reasons = {n.name: reason for n in watched if (reason := self.observer.fence_reason(n))}
        fenceable = snapshot.pools.keys() & {n.name for n in watched if self._settings.fence}
        wanted = [n for n, reason in reasons.items() if n in fenceable and reason.proof != "stale"]
        self._gathering.update(wanted, snapshot.now)
        capacity = self._capacity(snapshot, fenceable, busy)
        faulty = capacity.serving.intersection(wanted)
        self._check_limit(capacity, faulty, wanted)
        self._choose_pending([] if self.tripped else wanted, reasons)
        self._fence_pending(snapshot, reasons, may_trip=_may_trip(snapshot, capacity, faulty))
        reconcile_spares(self._api, snapshot, self.observer)

    def _capacity(self, snapshot: Snapshot, fenceable: set[str], busy: set[str]) -> _Capacity:
        nodes = snapshot.nodes
        return _Capacity(
            serving={n for n in fenceable if n in busy or not nodes[n].tainted(labels.SPARE)},
            fenced=sum(node.fence is not None and not node.is_spare for node in nodes.values()),
            limit=most_fenced(self._settings.limit, len(snapshot.pools)),
        )

    def _check_limit(self, capacity: _Capacity, faulty: set[str], wanted: list[str]) -> None:
        """Set `tripped` if fencing the faulty nodes that serve would exceed the limit."""
        self.tripped = None
        if faulty and capacity.is_exceeded_by(faulty):
            counts = f"{capacity.fenced} fenced and {len(faulty)} more faulty"
            self.tripped = f"{counts}, over the limit of {capacity.limit}"
            self._outages.over_the_limit(wanted)

    def _choose_pending(self, wanted: list[str], reasons: dict[str, FenceReason]) -> None:
        """Sort the faulty nodes into `pending` and `withheld`."""
        recovering = set(filter(self._outages.is_recovering, wanted))
        self.pending = [name for name in wanted if name not in recovering]
        self.withheld = {
            name: _explained(reasons[name], recovering=name in recovering)
            for name in reasons.keys() - self.pending
        }

    def _fence_pending(
        self, snapshot: Snapshot, reasons: dict[str, FenceReason], *, may_trip: bool
    ) -> None:
        for name in self.pending:
            is_patient = may_trip and self._outages.may_be_shared(name)
            wait = TOGETHER_SECONDS if is_patient else GATHER_SECONDS
            if self._gathering[name] >= wait and reasons[name].proof == "proven":
                with attempt(f"fencing {name}"):
                    self._fence(snapshot.nodes[name], reasons[name], snapshot)

    def _fence(self, node: Node, reason: FenceReason, snapshot: Snapshot) -> None:
        now = snapshot.time_of_day
        times = [*(t for t in node.fence_times if now - t < _REMEMBERED_SECONDS), now]
        record = _new_record(node, reason, snapshot, len(times))
        with suppress(ApiError):  # moving the job off matters more than the bundle
            self._keep_bundle(node, record)
        annotations = {
            labels.FENCED: record.annotation(),
            labels.FENCED_AT: json.dumps({"times": times}),
            labels.FAILED_SCREENING: None,
        }
        taints, label = taints_with(node, labels.FENCED, present=True), {labels.FENCED: "true"}
        edit(self._api, node, annotations, label, taints=taints, unschedulable=True)
        log(f"fenced {node.name}: {reason.reason}")

    def _keep_bundle(self, node: Node, record: FenceRecord) -> None:
        """Save what the cluster knows of the node. Its agent saves what the node knows."""
        whole = self._api.request("GET", f"/api/v1/nodes/{node.name}")
        events = self._api.items("/api/v1/events", fieldSelector=f"involvedObject.name={node.name}")
        pods = self._api.items("/api/v1/pods", fieldSelector=f"spec.nodeName={node.name}")
        whole["metadata"].pop("managedFields", None)
        data = {
            "fence.json": json.dumps(record.as_data() | {"at": stamp(record.since)}, indent=1),
            "node.json": json.dumps(whole, indent=1),
            "events.txt": "".join(
                f"{e.get('lastTimestamp')} {e.get('message')}\n" for e in events[-200:]
            ),
            "pods.txt": "".join(
                f"{p['metadata']['namespace']}/{p['metadata']['name']} {p['status'].get('phase')}\n"
                for p in pods
            ),
        }
        config_maps = f"/api/v1/namespaces/{self._settings.namespace}/configmaps"
        self._api.put(config_maps, f"bundle-{node.name}", {"data": data})

    def release(self, node: Node) -> None:
        """Lift the node's fence, and log that it is back in service."""
        lift_fence(self._api, node)
        log(f"{node.name} is back")


def _is_watched(node: Node, busy: set[str]) -> bool:
    switched_off = node.is_silent and node.cordoned and node.name not in busy
    return not (node.fence or node.in_maintenance or switched_off)


def _may_trip(snapshot: Snapshot, capacity: _Capacity, faulty: set[str]) -> bool:
    """Return whether the limit will trip if the nodes that have just gone silent stay so.

    Kubernetes gives up the nodes of one outage over many seconds.
    """
    going = {name for name in capacity.serving if snapshot.nodes[name].is_silent} - faulty
    return bool(going) and capacity.is_exceeded_by(faulty | going)


def _new_record(node: Node, reason: FenceReason, snapshot: Snapshot, fences: int) -> FenceRecord:
    """Return the record of a fence. `fences` counts those of the last day, with this one."""
    jobs = {pod.job_title for pod in snapshot.pods if pod.node == node.name and pod.is_work}
    record = FenceRecord(
        id=secrets.token_hex(4),
        kind=reason.kind,
        since=snapshot.time_of_day,
        reason=reason.reason,
        repair=node.repair_token,
        work=tuple(sorted(jobs)[:20]),
    )
    if node.failed_screening():  # also if it has a fault besides
        return replace(record, needs_repair="it failed screening", failed_screening=True)
    if fences >= _FENCES_BEFORE_REPAIR:
        return replace(record, needs_repair=f"fenced {fences} times in a day")
    return record


def _explained(reason: FenceReason, *, recovering: bool) -> FenceReason:
    """Return the reason, with why the node is not fenced for it."""
    if recovering:
        return replace(reason, reason=f"{reason.reason} (others of its outage are coming back)")
    if reason.proof == "stale":
        return replace(reason, reason=f"{reason.reason} (its agent has stopped repeating it)")
    return reason
