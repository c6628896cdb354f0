"""What people are told. Each event stands for as long as its cause does."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from rackwright.agent.fencing.cluster_state import Snapshot
from rackwright.agent.fencing.eviction import REQUEUED
from rackwright.agent.fencing.fences import Fencing
from rackwright.agent.job_status import status_of
from rackwright.agent.kube import Item
from rackwright.core import labels

OPERATORS, TICKETS = "operators", "tickets"
ALERT = "alert/"
"""The start of an alert's key."""


@dataclass(frozen=True)
class Event:
    key: str
    """What it is about. Only a change of `state` under the same key is news."""
    state: str
    topic: str
    subject: str
    text: str
    audiences: tuple[str, ...] = (OPERATORS,)


def ending(key: str, state: str) -> Event | None:
    """What is said when the cause has gone."""
    kind, _, name = key.partition("/")
    if key.startswith(ALERT) and state:
        return Event(key, "", "resolved", state.split()[0], f"Resolved: {state}")
    if kind == "node" and state.startswith("fenced"):
        return Event(key, "", "returned", name, f"{name} is back in service", (OPERATORS, TICKETS))
    if kind == "node" and state:
        return Event(key, "", "returned", name, f"{name} is no longer faulty")
    return Event(key, "", "limit", "", "Fencing works again") if kind == "limit" else None


def of_nodes(view: Snapshot, fencing: Fencing, doubts: Mapping[str, str]) -> Iterator[Event]:
    pending = set(fencing.pending)
    if fencing.tripped:
        yield Event("limit", "tripped", "limit", "", f"Fencing has stopped: {fencing.tripped}")
    for name, node in view.nodes.items():
        if record := node.record:
            work, repair = record.get("work", []), record.get("needs_repair")
            text = f"{name} is fenced: {record['reason']}"
            text += f". It ran {', '.join(work)}" if work else ""
            text += f". It waits for 'rackwright repaired': {repair}" if repair else ""
            told = OPERATORS, TICKETS, *sorted({f"tenant/{job.partition('/')[0]}" for job in work})
            yield Event(
                f"node/{name}", f"fenced {record['id']} {bool(repair)}", "fenced", name, text, told
            )
        elif trouble := fencing.held.get(name):
            text = f"{name} is faulty, and not fenced: {trouble.reason}"
            yield Event(f"node/{name}", "faulty", "faulty", name, text)
        elif name in pending:  # neither news, nor the end of what has been said
            yield Event(f"node/{name}", "", "faulty", name, "")
        elif (caution := fencing.observer.caution(node)) and not node.is_attended:
            yield Event(
                f"warning/{name}/{caution[0]}", "on", "warning", name, f"{name}: {caution[1]}"
            )
    for key, why in doubts.items():
        what = key.split()[0]
        yield Event(f"warning/{what}/screening", "on", "warning", what, f"Screening {what}: {why}")


def of_power(
    view: Snapshot, waiting: Mapping[str, str], unusable: Mapping[str, list[str]]
) -> Iterator[Event]:
    """`waiting` is `PowerOff`'s, and `unusable` is what `BmcSurvey` has found."""
    work = defaultdict(set)
    for pod in (pod for pod in view.pods if pod.must_stop and pod.node in waiting):
        work[pod.node].add(f"{pod.namespace}/{pod.workload or pod.name}")
    for name, why in waiting.items():
        state = "waiting" if why else ""
        until = f"until {name} is known to be off, and {why}"
        text = f"{', '.join(sorted(work[name])[:20])} cannot restart {until}. "
        text += f"Power it off, then run: rackwright stopped SPEC {name}"
        yield Event(f"waiting/{name}", state, "waiting", name, text)
        for job in sorted(work[name]):
            told = (f"tenant/{job.partition('/')[0]}",)
            text = f"{job} cannot restart {until}"
            yield Event(f"waiting/{name}/{job}", state, "waiting", job, text, told)
    for name, node in view.nodes.items():
        if node.was_powered_off:
            text = f"{name} is powered off, and its work restarts elsewhere. "
            text += f"To start it again, run: rackwright power SPEC on --limit {name}"
            yield Event(f"power/{name}", node.record["id"], "powered-off", name, text)
    for why, (first, *others) in unusable.items():
        text = f"{first} could not be powered off if it went silent: {why}. "
        text += f"So it is with {len(others)} more" if others else "Others may be alike"
        yield Event(f"warning/bmc/{why}", "on", "warning", first, text)


def of_jobs(view: Snapshot, owners: list[Item]) -> Iterator[Event]:
    pods, tickets = defaultdict(list), defaultdict(list)
    for pod in view.pods:
        pods[pod.namespace, pod.workload].append(pod.brief)
    for ticket in view.tickets:
        for owner in ticket["metadata"].get("ownerReferences", ()):
            tickets[owner["uid"]].append(ticket)
    for owner in (owner for owner in owners if not owner["metadata"].get("ownerReferences")):
        about = owner["metadata"]
        own = pods[about["namespace"], about["labels"][labels.NAME]]
        waiting = [t for item in (owner, *own) for t in tickets[item["metadata"]["uid"]]]
        found = status_of(owner, own, waiting)
        key, name = f"job/{about['uid']}", f"{about['namespace']}/{found.name}"
        told, detail = (f"tenant/{about['namespace']}",), f": {found.detail}" * bool(found.detail)
        state = found.state
        if state == "stopped" and not any(
            REQUEUED in t["metadata"].get("annotations", ()) for t in waiting
        ):
            state = "failed"
        if found.restarts and owner["kind"] == "JobSet":
            text = f"{name} is starting again (restart {found.restarts})"
            yield Event(f"{key}/restarts", str(found.restarts), "retried", name, text, told)
        # Every job is unadmitted for a moment. It is queued when Kueue has said why.
        news = state in ("running", "done", "failed") or (state == "queued" and found.detail)
        text = f"{name} {'has' if state == 'failed' else 'is'} {state}{detail}"
        yield Event(key, state if news else "", state, name, text, told)
