"""Takes nodes out of service and puts them back.

All that it remembers is on the Node, and each step is one write that names the version it has
seen. So a controller that restarts, or has lagged behind, repeats nothing.
"""

import json
import math
import secrets
from contextlib import suppress

from rackwright import labels
from rackwright.health.api import Api, ApiError, Item, attempt, log, stamp
from rackwright.health.members import Node, Trouble, View

GATHER_SECONDS = 5
"""A fault that is on every node has to show on several before the first is fenced."""
_OFFENCES, _REMEMBERED_SECONDS = 3, 86400


def most_fenced(limit: str, workers: int) -> int:
    if not limit.endswith("%"):
        return int(limit)
    return max(1, math.floor(workers * float(limit[:-1]) / 100))


def edit(api: Api, node: Node, notes: Item, own_labels: Item | None = None, **spec: object) -> None:
    about = {"resourceVersion": node.version, "annotations": notes, "labels": own_labels or {}}
    api.request("PATCH", f"/api/v1/nodes/{node.name}", {"metadata": about, "spec": spec})


def annotate(api: Api, name: str, notes: Item) -> None:
    api.request("PATCH", f"/api/v1/nodes/{name}", {"metadata": {"annotations": notes}})


def failed_screening(why: str, now: float) -> Item:
    return {labels.FAILED_SCREENING: json.dumps({"why": why, "at": round(now)})}


def _taints(node: Node, key: str, *, present: bool) -> list[Item]:
    others = [taint for taint in node.taints if taint["key"] != key]
    return others + [{"key": key, "effect": "NoSchedule"}] * present


class Fencing:
    def __init__(self, api: Api, settings: Item) -> None:
        self._api, self._settings = api, settings
        self._seen: dict[str, float] = {}
        self.held: dict[str, Trouble] = {}
        """Nodes in trouble that are not going to be fenced."""
        self.tripped: str | None = None

    def reconcile(self, view: View) -> None:
        troubles, settings = self._troubles(view), self._settings
        self._seen = {name: self._seen.get(name, view.now) for name in troubles}
        wanted = [name for name in troubles if name in view.pools and settings["fence"]]
        fenced = sum(bool(node.record) for node in view.nodes.values())
        most = most_fenced(settings["limit"], len(view.pools))
        self.tripped = None
        if wanted and fenced + len(wanted) > most:
            self.tripped = (
                f"{fenced} fenced and {len(wanted)} more faulty, over the limit of {most}"
            )
            wanted = []
        self.held = {name: trouble for name, trouble in troubles.items() if name not in wanted}
        for name in wanted:
            if view.now - self._seen[name] >= GATHER_SECONDS:
                with attempt(f"fencing {name}"):
                    self._fence(view.nodes[name], troubles[name], view)
        self._spares(view)

    def _troubles(self, view: View) -> dict[str, Trouble]:
        found, working = dict[str, Trouble](), view.working()
        for name, node in view.nodes.items():
            trouble = node.trouble(view.now, self._settings["silent_after"])
            if trouble and not (node.record or node.is_attended):
                switched_off = trouble.kind == "silent" and node.cordoned and name not in working
                found |= {} if switched_off else {name: trouble}
        return found

    def _fence(self, node: Node, trouble: Trouble, view: View) -> None:
        before = node.noted(labels.FENCED_AT).get("times", [])
        times = [*(t for t in before if view.now - t < _REMEMBERED_SECONDS), round(view.now)]
        record: Item = {"id": secrets.token_hex(4), "kind": trouble.kind, "since": round(view.now)}
        record |= {"reason": trouble.reason, "repair": node.notes.get(labels.REPAIRED)}
        own = [pod for pod in view.pods if pod.node == node.name and pod.is_work]
        record["work"] = sorted({f"{p.namespace}/{p.workload or p.name}" for p in own})[:20]
        if len(times) >= _OFFENCES:
            record["needs_repair"] = f"fenced {len(times)} times in a day"
        if trouble.kind == "screening":
            record["needs_repair"] = "it failed screening"
        with suppress(ApiError):  # the job matters more
            self._keep_bundle(node, record)
        notes = {labels.FENCED: json.dumps(record), labels.FENCED_AT: json.dumps({"times": times})}
        taints = _taints(node, labels.FENCED, present=True)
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
        notes = dict.fromkeys((labels.FENCED, labels.SCREENED, labels.FAILED_SCREENING))
        spec: Item = {"taints": _taints(node, labels.FENCED, present=False)}
        spec |= {"unschedulable": None} if node.cordon_is_ours else {}
        edit(self._api, node, notes, {labels.FENCED: None}, **spec)
        log(f"{node.name} is back")

    def _spares(self, view: View) -> None:
        """One stands in for each fenced node that was in service, for as long as that is fenced."""
        nodes, covered = view.nodes, set()
        for node in nodes.values():
            if not (name := node.notes.get(labels.STANDS_IN)):
                continue
            if name in nodes and nodes[name].record and not node.record:
                covered.add(name)
                continue
            is_spare = node.labels.get(labels.STATE) == "spare"
            with attempt(f"standing {node.name} down"):
                taints = _taints(node, labels.SPARE, present=is_spare)
                edit(self._api, node, {labels.STANDS_IN: None}, taints=taints)
        free = [
            node
            for node in nodes.values()
            if node.tainted(labels.SPARE)
            and node.is_sound(view.now)
            and not (node.cordoned or node.record)
        ]
        for node in nodes.values():
            needed = (
                node.record
                and node.name not in covered
                and node.labels.get(labels.STATE) != "spare"
            )
            own = [
                n for n in free if needed and view.pools.get(n.name) == view.pools.get(node.name)
            ]
            if own:
                leaf = node.labels.get(labels.LEAF_GROUP)
                spare = min(own, key=lambda n: (n.labels.get(labels.LEAF_GROUP) != leaf, n.name))
                free.remove(spare)
                with attempt(f"calling {spare.name} up"):
                    taints = _taints(spare, labels.SPARE, present=False)
                    edit(self._api, spare, {labels.STANDS_IN: node.name}, taints=taints)
                    log(f"{spare.name} stands in for {node.name}")
