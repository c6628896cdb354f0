"""The events that the controller reports to people. Each lasts for as long as its cause."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from rackwright.agent.fencing.cluster_state import Job, Pod, Snapshot, Workload
from rackwright.agent.fencing.fence_record import FenceRecord
from rackwright.agent.fencing.fences import Fencing
from rackwright.agent.job_status import status_of

OPERATORS, TICKETS = "operators", "tickets"
"""Audiences. `tickets` is the site's helpdesk."""
ALERT = "alert/"
"""The start of an alert's key."""


@dataclass(frozen=True)
class Event:
    key: str
    """What the event is about. Only a change of `state` under the same key is news."""
    state: str
    topic: str
    subject: str
    text: str
    audiences: tuple[str, ...] = (OPERATORS,)


def ending(key: str, state: str) -> Event | None:
    """Return the event that says that the cause of a reported one has gone, or None."""
    kind, _, name = key.partition("/")
    if key.startswith(ALERT) and state:
        return Event(key, "", "resolved", state.split()[0], f"Resolved: {state}")
    if kind == "node" and state.startswith("fenced"):
        return Event(key, "", "returned", name, f"{name} is back in service", (OPERATORS, TICKETS))
    if kind == "node" and state:
        return Event(key, "", "returned", name, f"{name} is no longer faulty")
    return Event(key, "", "limit", "", "Fencing works again") if kind == "limit" else None


def _fenced(name: str, fence: FenceRecord) -> Event:
    text, repair = f"{name} is fenced: {fence.reason}", fence.needs_repair
    text += f". It ran {', '.join(fence.work)}" if fence.work else ""
    text += f". It waits for 'rackwright repaired': {repair}" if repair else ""
    tenants = sorted({f"tenant/{job.partition('/')[0]}" for job in fence.work})
    state = f"fenced {fence.id} {bool(repair)}"
    return Event(f"node/{name}", state, "fenced", name, text, (OPERATORS, TICKETS, *tenants))


def of_nodes(snapshot: Snapshot, fencing: Fencing, doubts: Mapping[str, str]) -> Iterator[Event]:
    """Yield the events of fenced, faulty and warning nodes, and of screenings with no verdict."""
    pending = set(fencing.pending)
    if fencing.tripped:
        yield Event("limit", "tripped", "limit", "", f"Fencing has stopped: {fencing.tripped}")
    for name, node in snapshot.nodes.items():
        if node.fence:
            yield _fenced(name, node.fence)
        elif reason := fencing.withheld.get(name):
            text = f"{name} is faulty, and not fenced: {reason.reason}"
            yield Event(f"node/{name}", "faulty", "faulty", name, text)
        elif name in pending:  # an empty state sends nothing, and keeps any earlier report open
            yield Event(f"node/{name}", "", "faulty", name, "")
        elif (warning := fencing.observer.warning(node)) and not node.in_maintenance:
            text = f"{name}: {warning.text}"
            yield Event(f"warning/{name}/{warning.kind}", "on", "warning", name, text)
    for key, why in doubts.items():
        what = key.split()[0]
        yield Event(f"warning/{what}/screening", "on", "warning", what, f"Screening {what}: {why}")


def of_power(
    snapshot: Snapshot, waiting: Mapping[str, str], unusable: Mapping[str, list[str]]
) -> Iterator[Event]:
    """Yield the events of jobs that wait for a silent node, of power-offs and of unusable BMCs.

    `waiting` is `PowerOff.waiting`, and `unusable` is the result of `BmcSurvey.reconcile`.
    """
    work = defaultdict(set)
    for pod in (pod for pod in snapshot.pods if pod.must_stop and pod.node in waiting):
        work[pod.node].add(pod.job_title)
    for name, why in waiting.items():
        state = "waiting" if why else ""
        until = f"until {name} is known to be off, and {why}"
        text = f"{', '.join(sorted(work[name])[:20])} cannot restart {until}. "
        text += f"Power it off, then run: rackwright stopped SPEC {name}"
        yield Event(f"waiting/{name}", state, "waiting", name, text)
        for job in sorted(work[name]):
            tenant = (f"tenant/{job.partition('/')[0]}",)
            text = f"{job} cannot restart {until}"
            yield Event(f"waiting/{name}/{job}", state, "waiting", job, text, tenant)
    for name, node in snapshot.nodes.items():
        if node.fence and node.was_powered_off:
            text = f"{name} is powered off, and its work restarts elsewhere. "
            text += f"To start it again, run: rackwright power SPEC on --limit {name}"
            yield Event(f"power/{name}", node.fence.id, "powered-off", name, text)
    for why, (first, *others) in unusable.items():
        text = f"{first} could not be powered off if it went silent: {why}. "
        text += f"So it is with {len(others)} more" if others else "Others may be alike"
        yield Event(f"warning/bmc/{why}", "on", "warning", first, text)


def of_jobs(snapshot: Snapshot, jobs: list[Job]) -> Iterator[Event]:
    """Yield each job's state and restarts, for its tenant."""
    pods_by_job, workloads_by_owner = defaultdict(list), defaultdict(list)
    for pod in snapshot.pods:
        pods_by_job[pod.namespace, pod.job_name].append(pod)
    for workload in snapshot.workloads:
        for uid in workload.owner_uids:
            workloads_by_owner[uid].append(workload)
    for job in (job for job in jobs if not job.has_owner):
        pods = pods_by_job[job.namespace, job.name]
        uids = [job.uid, *(pod.uid for pod in pods)]
        yield from _of_job(job, pods, [w for uid in uids for w in workloads_by_owner[uid]])


def _of_job(job: Job, pods: list[Pod], workloads: list[Workload]) -> Iterator[Event]:
    status = status_of(job.manifest, [p.manifest for p in pods], [w.manifest for w in workloads])
    key, name, state = f"job/{job.uid}", f"{job.namespace}/{status.name}", status.state
    tenant = (f"tenant/{job.namespace}",)
    if state == "stopped" and not any(workload.is_requeued for workload in workloads):
        state = "failed"
    if status.restarts and job.kind == "JobSet":
        text = f"{name} is starting again (restart {status.restarts})"
        yield Event(f"{key}/restarts", str(status.restarts), "retried", name, text, tenant)
    # Every job is unadmitted for a moment. It is queued when Kueue has said why.
    is_news = state in ("running", "done", "failed") or (state == "queued" and status.detail)
    text = f"{name} {'has' if state == 'failed' else 'is'} {state}"
    text += f": {status.detail}" if status.detail else ""
    yield Event(key, state if is_news else "", state, name, text, tenant)
