"""Runs a job that takes one GPU of a pool, through Kueue and JobSet where the cluster has them.

A tenant's queue takes lent GPUs back for any job of its own, whatever the priority. So this job
has a queue of its own in the tenants' cohort, which never preempts and gives way to all of them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rackwright.agent.kube import Item, condition
from rackwright.agent.vendor import is_partition
from rackwright.conformance.platform.findings import Finding
from rackwright.conformance.platform.operators import KINDS
from rackwright.conformance.platform.reasons import last_warning, reason_of
from rackwright.conformance.platform.trial import Trial
from rackwright.core.labels import STATE
from rackwright.plan.platform.components import has
from rackwright.plan.platform.queues import COHORT, QUEUED
from rackwright.plan.platform.state import JobTest
from rackwright.render.workloads.pods import KUEUE, variables

_KUEUE, _JOBSET = KINDS["ClusterQueue"].api, "jobset.x-k8s.io/v1alpha2"
_EXPECTED = "a job that sees its GPU"
_OTHERS = {"cpu": "1k", "memory": "1T", "ephemeral-storage": "1T"}
"""The pod asks for none of these, but a site's admission controller may add them."""


@dataclass(frozen=True)
class _JobStatus:
    """How far the job has come."""

    text: str
    is_final: bool = False
    has_passed: bool = False
    is_untested: bool = False


def try_job(test: JobTest, trial: Trial, avoid: Sequence[str]) -> Iterator[Finding]:
    """Run a job with one GPU of the pool, and yield a finding unless it succeeds."""
    job = _Job(test, trial, avoid)
    status = job.obstacle()
    if status is None:
        job.submit()
        status = trial.until(lambda: ((now := job.look()).is_final and now) or None) or job.look()
    if not status.has_passed:
        subject = f"{test.pool}: one {test.resource}"
        yield Finding(
            subject, _EXPECTED, status.text, "untested" if status.is_untested else "fault"
        )


class _Job:
    def __init__(self, test: JobTest, trial: Trial, avoid: Sequence[str]) -> None:
        self._test, self._trial, self._api, self._avoid = test, trial, trial.api, avoid
        self._here = f"namespaces/{trial.name}"
        container = {
            "image": test.image,
            "command": list(test.command),
            "env": variables(test.env),
            "resources": {"limits": {test.resource: "1"}},
        }
        self._pod = trial.pod(container, [test.pool], avoid)
        self._pod["nodeSelector"] = test.selector
        self._path = f"/apis/batch/v1/{self._here}/jobs"
        if has(trial.cluster, "jobset"):
            self._path = f"/apis/{_JOBSET}/{self._here}/jobsets"

    def obstacle(self) -> _JobStatus | None:
        """Return why no node could take the job even if it were idle. One that can is enough."""
        test, is_partitioned, is_closed = self._test, False, False
        selector = [*(f"{k}={v}" for k, v in test.selector.items()), f"{STATE}!=maintenance"]
        pages = self._api.pages("/api/v1/nodes", labelSelector=",".join(selector), limit=20)
        for node in (node for page in pages for node in page["items"]):
            if condition(node, "Ready").get("status") != "True":
                continue
            offered = {k for k, v in node["status"].get("allocatable", {}).items() if v != "0"}
            if test.resource not in offered:
                is_partitioned |= any(map(is_partition, offered))
            elif self._is_open(node):
                return None
            else:
                is_closed = True
        if is_closed:
            return _JobStatus("every node that offers it is cordoned or has a taint", True)
        if is_partitioned:
            return _JobStatus("the pool offers only partitions of GPUs", True, is_untested=True)
        return _JobStatus(
            f"no Ready node with {', '.join(selector[:-1]) or 'any labels'} offers it"
        )

    def _is_open(self, node: Item) -> bool:
        tolerated = {toleration["key"] for toleration in self._pod["tolerations"]}
        taints = [t for t in node["spec"].get("taints", ()) if t["effect"] != "PreferNoSchedule"]
        is_barred = node["spec"].get("unschedulable") or node["metadata"]["name"] in self._avoid
        return not is_barred and all(taint["key"] in tolerated for taint in taints)

    def submit(self) -> None:
        """Create the job in a namespace of its own, with its queues if it goes through Kueue."""
        trial, labels = self._trial, dict[str, str]()
        namespace_labels = {"pod-security.kubernetes.io/enforce": "baseline", QUEUED: "true"}
        trial.create("/api/v1/namespaces", {"metadata": {"labels": namespace_labels}})
        if self._test.flavor:
            self._make_queue()
            # The queue outlasts its Workload, so that Kueue offers the freed GPU to the cohort.
            workloads = f"/apis/{_KUEUE}/{self._here}/workloads"
            trial.callback(trial.until, lambda: not self._api.items(workloads))
            labels[f"{KUEUE}queue-name"] = trial.name
        spec: Item = {"backoffLimit": 0, "template": {"spec": self._pod}}
        kind = {"apiVersion": "batch/v1", "kind": "Job"}
        if self._path.endswith("jobsets"):
            kind = {"apiVersion": _JOBSET, "kind": "JobSet"}
            spec = {"replicatedJobs": [{"name": "gpu", "template": {"spec": spec}}]}
        trial.create(self._path, kind | {"metadata": {"labels": labels}, "spec": spec})

    def _make_queue(self) -> None:
        test, trial = self._test, self._trial
        quotas = {test.resource: "0" if test.borrows else "1"} | _OTHERS
        resources = [{"name": k, "nominalQuota": v, "lendingLimit": "0"} for k, v in quotas.items()]
        flavors = [{"name": test.flavor, "resources": resources}]
        spec = {
            "cohortName": COHORT,
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": trial.name}},
            "preemption": {"reclaimWithinCohort": "Never", "withinClusterQueue": "Never"},
            "resourceGroups": [{"coveredResources": list(quotas), "flavors": flavors}],
        }
        for kind, queue_spec in (
            ("ClusterQueue", spec),
            ("LocalQueue", {"clusterQueue": trial.name}),
        ):
            wanted = {"apiVersion": _KUEUE, "kind": kind, "spec": queue_spec}
            trial.create(KINDS[kind].path(trial.name), wanted)

    def look(self) -> _JobStatus:
        """Return how far the job has come, and whether that is final."""
        pods = self._api.items(f"/api/v1/{self._here}/pods")
        if any(pod["status"]["phase"] == "Succeeded" for pod in pods):
            return _JobStatus("", True, has_passed=True)
        if self._test.flavor and (waiting := self._in_queue()):
            return waiting
        if not pods:
            jobs = self._api.items(f"/apis/batch/v1/{self._here}/jobs")
            if not jobs:
                return _JobStatus("JobSet has made no Job")
            if (failed := condition(jobs[0], "Failed")).get("status") == "True":
                return _JobStatus(f"its pod is gone: {reason_of(failed)}", True)
            return _JobStatus(f"its Job has made no pod. {last_warning(self._api, jobs[0])}")
        if condition(pods[0], "DisruptionTarget").get("reason") == "PreemptionByScheduler":
            return _JobStatus("it gave way to other work", True, is_untested=True)
        refusal = condition(pods[0], "PodScheduled").get("message", "")
        if f"Insufficient {self._test.resource}" in refusal:
            return self._full(refusal)
        return _JobStatus(self._trial.failure(pods[0]), self._trial.is_over(pods[0]))

    def _in_queue(self) -> _JobStatus | None:
        """Return why Kueue has not admitted the job, or None once it has."""
        workloads = self._api.items(f"/apis/{_KUEUE}/{self._here}/workloads")
        if not workloads:
            return _JobStatus("Kueue has made no Workload")
        if (evicted := condition(workloads[0], "Evicted")).get("reason") == "Preempted":
            return _JobStatus(
                f"it gave way to other work: {reason_of(evicted)}", True, is_untested=True
            )
        if condition(workloads[0], "Admitted").get("status") == "True":
            return None
        why, resource = (
            condition(workloads[0], "QuotaReserved").get("message", ""),
            self._test.resource,
        )
        if f"insufficient unused quota for {resource}" in why or f'resource "{resource}"' in why:
            return self._full(why)
        return _JobStatus(f"Kueue has not admitted it: {why or 'it has given no reason'}")

    def _full(self, why: str) -> _JobStatus:
        """Return the status of a job that found no free GPU.

        If an open node offers the resource, then other work has taken it.
        """
        return self.obstacle() or _JobStatus(f"no GPU is free: {why}", True, is_untested=True)
