"""Judges a Deployment, StatefulSet or DaemonSet, and tells a dead node from a broken component."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from rackwright.agent.kube import Item, condition
from rackwright.conformance.platform.findings import Finding
from rackwright.conformance.platform.reading import Reading
from rackwright.conformance.platform.reasons import describe_pod, last_warning, reason_of
from rackwright.core.labels import HOSTNAME
from rackwright.core.progress import counted
from rackwright.plan.platform.state import tolerated

_SHOWN = 3
_READ_WHOLE = 20
"""The most pods of a workload that are fetched to find the node that they wait for."""
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_OPERATORS = {"In": "{key} in ({values})", "NotIn": "{key} notin ({values})"}
_OPERATORS |= {"Exists": "{key}", "DoesNotExist": "!{key}"}


@dataclass(frozen=True)
class Counts:
    wanted: int
    ready: int
    outdated: int
    """The pods that a rollout has yet to replace."""
    is_seen: bool
    """Its controller has looked at this generation."""

    @classmethod
    def of(cls, workload: Item) -> "Counts":
        """Read the counts from the status of a Deployment, StatefulSet or DaemonSet."""
        spec, status = workload["spec"], workload.get("status", {})
        is_seen = status.get("observedGeneration", 0) >= workload["metadata"]["generation"]
        if workload["kind"] == "DaemonSet":
            wanted, ready = status.get("desiredNumberScheduled", 0), status.get("numberReady", 0)
            outdated = status.get("currentNumberScheduled", 0)
            outdated -= status.get("updatedNumberScheduled", 0)
        else:
            wanted, ready = spec["replicas"], status.get("readyReplicas", 0)
            outdated = status.get("replicas", 0) - status.get("updatedReplicas", 0)
        strategy = spec.get("updateStrategy", {})
        by_hand = strategy.get("type") == "OnDelete"
        by_hand |= bool(strategy.get("rollingUpdate", {}).get("partition"))
        return cls(wanted, ready, 0 if by_hand else outdated, is_seen)


@dataclass
class _Pods:
    """A workload's pods. Each unready one is listed with the node that it is on or waits for."""

    ready: int = 0
    lost: list[tuple[str, str]] = field(default_factory=list)
    broken: list[tuple[str, str | None]] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)
    """By name, what `kubectl get` shows."""


def title(item: Item) -> str:
    """Return an object's kind, namespace and name, as a finding shows them."""
    about = item["metadata"]
    return f"{item['kind']} {'/'.join(filter(None, (about.get('namespace'), about['name'])))}"


def judge_workload(reading: Reading, workload: Item, *, is_backed_up: bool) -> Iterator[Finding]:
    """Yield what is wrong with a workload's pods or its rollout.

    `is_backed_up` says that another workload does the same work.
    """
    counts, subject = Counts.of(workload), title(workload)
    is_daemon = workload["kind"] == "DaemonSet"
    if not counts.is_seen:
        yield Finding(subject, "a status", "none from its controller yet", unknown=True)
    elif not (counts.wanted or is_daemon):
        yield Finding(subject, "a pod", "it is scaled to 0")
    elif counts.ready < counts.wanted or counts.outdated > 0:
        yield from _explain(reading, workload, counts, is_backed_up or is_daemon)


def _explain(reading: Reading, workload: Item, counts: Counts, can_lose: bool) -> Iterator[Finding]:
    pods, subject = _sort_pods(reading, workload), title(workload)
    expected, ready = f"{counted(counts.wanted, 'pod')} ready", min(counts.ready, pods.ready)
    # A DaemonSet does not count its pod on a dead node whose taint it does not tolerate.
    excused = len(pods.lost) - workload["status"].get("numberMisscheduled", 0)

    def describe(index: int, name: str) -> str:
        pod = _pod(reading, workload, name) if index < _SHOWN else None
        return describe_pod(reading.api, pod) if pod else f"pod {name}: {pods.columns[name]}"

    if pods.broken:
        # In a rollout that has stopped, the few broken pods are the first of the new version.
        is_local = workload["kind"] == "DaemonSet" and ready and counts.outdated <= len(pods.lost)
        is_local = is_local and all(node for _, node in pods.broken)
        if is_local and len(pods.broken) <= tolerated(counts.wanted):
            for index, (name, node) in enumerate(pods.broken):
                yield Finding(subject, "a ready pod", describe(index, name), node=node)
            return
        shown = [describe(index, name) for index, (name, _) in enumerate(pods.broken[:_SHOWN])]
        if counts.outdated > 0:
            expected = f"{expected} and up to date"
        yield Finding(subject, expected, _listed(f"{ready} ready", shown, len(pods.broken)))
    elif ready + max(excused, 0) < counts.wanted:
        refusal = reason_of(condition(workload, "ReplicaFailure")) or last_warning(
            reading.api, workload
        )
        yield Finding(subject, expected, "; ".join(filter(None, (f"{ready} ready", refusal))))
    elif pods.lost:
        away = reading.out_of_service
        shown = [
            f"pod {name} needs {node}, which {away[node]}" for name, node in pods.lost[:_SHOWN]
        ]
        behind = f", {counts.outdated} out of date" if counts.outdated > 0 else ""
        detail = _listed(f"{ready} ready{behind}", shown, len(pods.lost))
        if ready or can_lose:
            yield Finding(subject, expected, detail, "warning")
        else:
            yield Finding(subject, expected, detail, node=pods.lost[0][1])
    elif counts.outdated > 0:
        yield Finding(subject, "a finished rollout", f"{counts.outdated} out of date")


def _listed(head: str, shown: list[str], count: int) -> str:
    more = [f"and {count - len(shown):,} more"] if count > len(shown) else []
    return "; ".join([head, *shown, *more])


def _pods_path(workload: Item) -> str:
    return f"/api/v1/namespaces/{workload['metadata']['namespace']}/pods"


def _pod(reading: Reading, workload: Item, name: str) -> Item | None:
    return reading.api.find(f"{_pods_path(workload)}/{name}")


def _sort_pods(reading: Reading, workload: Item) -> _Pods:
    rows = reading.api.rows(
        _pods_path(workload),
        labelSelector=_selector(workload["spec"]["selector"]),
        fieldSelector="status.phase!=Failed,status.phase!=Succeeded",
    )
    # Two workloads may have one selector. Kubernetes shortens a long name before it adds to it.
    pods, start, fetched = _Pods(), f"{workload['metadata']['name']}-"[:58], 0
    for row in (row for row in rows if row["Name"].startswith(start)):
        name, node = row["Name"], None if row["Node"] == "<none>" else row["Node"]
        running, _, containers = row["Ready"].partition("/")
        pods.columns[name] = f"{row['Status']}, {row['Ready']} ready"
        if row["Status"] == "Running" and running == containers and node not in reading.down:
            pods.ready += 1
            continue
        if node is None and (fetched := fetched + 1) <= _READ_WHOLE:
            node = _awaited_node(reading, _pod(reading, workload, name) or {})
        if node and node in reading.out_of_service:
            pods.lost.append((name, node))
        elif row["Status"] != "Terminating":
            pods.broken.append((name, node))
    return pods


def _awaited_node(reading: Reading, pod: Item) -> str | None:
    """Return the node for which a pod that is not scheduled waits, if it is one in particular."""
    spec, away = pod.get("spec", {}), reading.out_of_service
    required = spec.get("affinity", {}).get("nodeAffinity", {}).get(_REQUIRED, {})
    named = [
        name
        for term in required.get("nodeSelectorTerms", ())
        for test in (*term.get("matchFields", ()), *term.get("matchExpressions", ()))
        if test["key"] in ("metadata.name", HOSTNAME) and test["operator"] == "In"
        for name in test["values"]
    ]
    if pinned := spec.get("nodeSelector", {}).get(HOSTNAME):
        named = [pinned]
    if len(named) == 1:
        return str(named[0])
    # Replicas that keep apart, or whose volumes are on nodes' disks, have no other node to take.
    refusal = condition(pod, "PodScheduled").get("message", "")
    if named or any(words in refusal for words in ("anti-affinity", "spread", "node affinity")):
        return next((name for name in named or _peers(reading, spec) if name in away), None)
    return None


def _peers(reading: Reading, spec: Item) -> list[str]:
    """Return the Nodes that match the pod's `nodeSelector`."""
    selector = _selector({"matchLabels": spec.get("nodeSelector", {})})
    return [row["Name"] for row in reading.api.rows("/api/v1/nodes", labelSelector=selector)]


def _selector(selector: Item) -> str:
    terms = [f"{key}={value}" for key, value in selector.get("matchLabels", {}).items()]
    terms += [
        _OPERATORS[test["operator"]].format(
            key=test["key"], values=",".join(test.get("values", ()))
        )
        for test in selector.get("matchExpressions", ())
    ]
    return ",".join(terms)
