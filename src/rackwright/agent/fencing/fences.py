"""Takes nodes out of service and puts them back.

Each decision is recorded on the Node, in one write that names the version it has seen. So a
controller that restarts, or has lagged behind, repeats nothing.
"""

import json
import math
import secrets
from contextlib import suppress
from dataclasses import replace

from rackwright.agent.fencing.cluster_state import FenceReason, Node, Snapshot
from rackwright.agent.fencing.node_edits import edit, taints_with
from rackwright.agent.fencing.observer import Observer, Stopwatch
from rackwright.agent.fencing.outages import TOGETHER_SECONDS, Outages
from rackwright.agent.fencing.spares import reconcile_spares
from rackwright.agent.kube import Api, ApiError, Item, attempt, log, stamp
from rackwright.core import labels

GATHER_SECONDS = 5
"""A fault that is on every node has to show on several before the first is fenced."""
_OFFENCES, _REMEMBERED_SECONDS = 3, 86400


def most_fenced(limit: str, workers: int) -> int:
    if not limit.endswith("%"):
        return int(limit)
    return max(1, math.floor(workers * float(limit[:-1]) / 100))


def annotate(api: Api, name: str, notes: Item) -> None:
    api.request("PATCH", f"/api/v1/nodes/{name}", {"metadata": {"annotations": notes}})


def failed_screening(why: str, now: float) -> Item:
    return {labels.FAILED_SCREENING: json.dumps({"why": why, "at": round(now)})}


def lift_fence(api: Api, node: Node) -> None:
    notes = labels.FENCED, labels.POWERED_OFF, labels.SCREENED, labels.FAILED_SCREENING
    spec: Item = {"taints": taints_with(node, labels.FENCED, present=False)}
    spec |= {"unschedulable": None} if node.cordon_is_ours else {}
    edit(api, node, dict.fromkeys(notes), {labels.FENCED: None}, **spec)


class Fencing:
    def __init__(self, api: Api, settings: Item) -> None:
        self._api, self._settings = api, settings
        self.observer, self._outages = Observer(settings["silent_after"]), Outages()
        self._gathering = Stopwatch[str]()
        self.held: dict[str, FenceReason] = {}
        """Nodes in trouble that are not going to be fenced."""
        self.pending: list[str] = []
        """Nodes that will be fenced shortly if their trouble lasts."""
        self.tripped: str | None = None

    def observe(self, view: Snapshot) -> None:
        """Follow the nodes without acting, as the standby does so that it can take over at once."""
        self.observer.look(view)
        self._outages.look(view)

    def reconcile(self, view: Snapshot) -> None:
        self.observe(view)
        working = view.working()
        watched = {name: node for name, node in view.nodes.items() if _is_watched(node, working)}
        troubles = {
            n: found for n, node in watched.items() if (found := self.observer.trouble(node))
        }
        fenceable = view.pools.keys() & watched if self._settings["fence"] else set()
        wanted = [n for n, found in troubles.items() if n in fenceable and found.proof != "stale"]
        self._gathering.update(wanted, view.now)

        # The limit guards the cluster's capacity, of which an idle spare is no part.
        serving = {n for n in fenceable if n in working or not watched[n].tainted(labels.SPARE)}
        fenced = sum(bool(node.record) and not node.is_spare for node in view.nodes.values())
        most = most_fenced(self._settings["limit"], len(view.pools))
        faulty, self.tripped = serving.intersection(wanted), None
        if faulty and fenced + len(faulty) > most:
            self.tripped = (
                f"{fenced} fenced and {len(faulty)} more faulty, over the limit of {most}"
            )
            self._outages.over_the_limit(wanted)
            wanted = []
        recovering = set(filter(self._outages.is_recovering, wanted))
        self.pending = [name for name in wanted if name not in recovering]
        self.held = {
            name: _explained(troubles[name], recovering=name in recovering)
            for name in troubles.keys() - self.pending
        }

        # Kubernetes gives up the nodes of one outage over many seconds.
        going = {name for name in serving if watched[name].is_silent} - faulty
        may_trip = going and fenced + len(faulty | going) > most
        for name in self.pending:
            patient = may_trip and self._outages.may_be_shared(name)
            gathered = self._gathering[name] >= (TOGETHER_SECONDS if patient else GATHER_SECONDS)
            if gathered and troubles[name].proof == "proven":
                with attempt(f"fencing {name}"):
                    self._fence(view.nodes[name], troubles[name], view)
        reconcile_spares(self._api, view, self.observer)

    def _fence(self, node: Node, trouble: FenceReason, view: Snapshot) -> None:
        now, before = view.time_of_day, node.noted(labels.FENCED_AT).get("times", [])
        times = [*(t for t in before if now - t < _REMEMBERED_SECONDS), now]
        record: Item = {"id": secrets.token_hex(4), "kind": trouble.kind, "since": now}
        record |= {"reason": trouble.reason, "repair": node.notes.get(labels.REPAIRED)}
        own = [pod for pod in view.pods if pod.node == node.name and pod.is_work]
        record["work"] = sorted({f"{p.namespace}/{p.workload or p.name}" for p in own})[:20]
        if len(times) >= _OFFENCES:
            record["needs_repair"] = f"fenced {len(times)} times in a day"
        if node.failed_screening():  # also if it has a fault besides
            record |= {"needs_repair": "it failed screening", "failed_screening": True}
        with suppress(ApiError):  # the job matters more
            self._keep_bundle(node, record)
        notes = {labels.FENCED: json.dumps(record), labels.FENCED_AT: json.dumps({"times": times})}
        taints = taints_with(node, labels.FENCED, present=True)
        done = {labels.FAILED_SCREENING: None}
        edit(
            self._api,
            node,
            notes | done,
            {labels.FENCED: "true"},
            taints=taints,
            unschedulable=True,
        )
        log(f"fenced {node.name}: {trouble.reason}")

    def _keep_bundle(self, node: Node, record: Item) -> None:
        """What the cluster knows. The agent keeps what the node knows, if it can."""
        whole = self._api.request("GET", f"/api/v1/nodes/{node.name}")
        events = self._api.items("/api/v1/events", fieldSelector=f"involvedObject.name={node.name}")
        pods = self._api.items("/api/v1/pods", fieldSelector=f"spec.nodeName={node.name}")
        whole["metadata"].pop("managedFields", None)
        data = {
            "fence.json": json.dumps(record | {"at": stamp(record["since"])}, indent=1),
            "node.json": json.dumps(whole, indent=1),
            "events.txt": "".join(
                f"{e.get('lastTimestamp')} {e.get('message')}\n" for e in events[-200:]
            ),
            "pods.txt": "".join(
                f"{p['metadata']['namespace']}/{p['metadata']['name']} {p['status'].get('phase')}\n"
                for p in pods
            ),
        }
        self._api.put(
            f"/api/v1/namespaces/{self._settings['namespace']}/configmaps",
            f"bundle-{node.name}",
            {"data": data},
        )

    def release(self, node: Node) -> None:
        lift_fence(self._api, node)
        log(f"{node.name} is back")


def _is_watched(node: Node, working: set[str]) -> bool:
    switched_off = node.is_silent and node.cordoned and node.name not in working
    return not (node.record or node.is_attended or switched_off)


def _explained(trouble: FenceReason, *, recovering: bool) -> FenceReason:
    """Add to the reason why the node is not fenced for it."""
    if recovering:
        return replace(trouble, reason=f"{trouble.reason} (others of its outage are coming back)")
    if trouble.proof == "stale":
        return replace(trouble, reason=f"{trouble.reason} (its agent has stopped repeating it)")
    return trouble
