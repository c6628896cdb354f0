"""The objects that a test makes in a cluster, and their removal, also after a killed run."""

import secrets
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import TypeVar

from rackwright.agent.kube import ApiError, Item
from rackwright.agent.vendor import gpu_resources
from rackwright.conformance.platform.findings import Finding
from rackwright.conformance.platform.reasons import containers, describe_pod
from rackwright.core.errors import StepFailedError
from rackwright.core.labels import LABEL, STATE
from rackwright.core.waiting import wait_until
from rackwright.plan import ClusterPlan
from rackwright.plan.platform import components
from rackwright.render.workloads.pods import away_from
from rackwright.runners.cluster_api import ClusterApi, unready_nodes

PREFIX = "rackwright-verify-"
EXPIRES = f"{LABEL}verify-expires"
"""A label, with the time in seconds since 1970 after which the trial's run must have died."""
_PRIORITIES = "/apis/scheduling.k8s.io/v1/priorityclasses"
_PRIORITY = 0
"""JobSet puts a pod's priority in a label, which cannot be negative."""
_HOPELESS = ("ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull")
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"

T = TypeVar("T")


class Trial(ExitStack):
    """The objects of one test, which are removed when the `with` block ends.

    The test's pods have a PriorityClass of their own, which preempts nothing. That class owns every
    other object, so Kubernetes removes them all when it is deleted.
    """

    def __init__(self, api: ClusterApi, cluster: ClusterPlan, stop: threading.Event) -> None:
        super().__init__()
        self.api, self.cluster, self._stop = api, cluster, stop
        self.name, self.timeout = (
            PREFIX + secrets.token_hex(4),
            cluster.spec.platform.verify.timeout,
        )
        self.node: str | None = None
        """Where its pod was placed."""
        self._owners: list[Item] = []

    def __enter__(self) -> "Trial":
        expiry = {EXPIRES: str(round(time.time() + 5 * self.timeout + 60))}
        fields = {"value": _PRIORITY, "preemptionPolicy": "Never", "metadata": {"labels": expiry}}
        uid = self.create(_PRIORITIES, fields)["metadata"]["uid"]
        kind = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass"}
        self._owners = [kind | {"name": self.name, "uid": uid}]
        return self

    def create(self, path: str, fields: Item) -> Item:
        """Create an object with the trial's name. It is deleted when the trial ends."""
        about = fields.get("metadata", {}) | {"name": self.name, "ownerReferences": self._owners}

        def post() -> Item | None:
            try:
                return self.api.request("POST", path, fields | {"metadata": about})
            except ApiError as error:
                if "no PriorityClass" in str(error):  # admission has not heard of it yet
                    return None
                raise

        if not (created := self.until(post)):
            raise StepFailedError(f"the API server does not know the PriorityClass {self.name}")
        self.callback(self.api.remove, f"{path}/{self.name}")
        return created

    def until(self, look: Callable[[], T | None]) -> T | None:
        """Return the first answer that is true, or None after the timeout."""
        answer = wait_until(
            look, timeout=self.timeout, interval=0.3, max_interval=3, sleep=self._sleep
        )
        return answer or None

    def _sleep(self, seconds: float) -> None:
        if self._stop.wait(seconds):
            raise StepFailedError("the test was interrupted")

    def pod(self, container: Item, pools: Sequence[str], avoid: Sequence[str]) -> Item:
        """Return the spec of a pod that may run on any working node of these pools."""
        tolerations = [t for pool in pools for t in components.pool_tolerations(self.cluster, pool)]
        tolerations += [{"key": key, "operator": "Exists"} for key in gpu_resources().values()]
        affinity = components.pools_affinity(self.cluster, pools)
        required = affinity.setdefault("nodeAffinity", {}).setdefault(_REQUIRED, {})
        for term in required.setdefault("nodeSelectorTerms", [{}]):
            resting = {"key": STATE, "operator": "NotIn", "values": ["maintenance"]}
            term.setdefault("matchExpressions", []).append(resting)
        bare = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
        main = {"name": "main", "terminationMessagePolicy": "FallbackToLogsOnError"}
        return {
            "containers": [main | {"securityContext": bare} | container],
            "affinity": away_from(affinity, avoid),
            "tolerations": tolerations,
            "priorityClassName": self.name,
            "restartPolicy": "Never",
            "automountServiceAccountToken": False,
            "terminationGracePeriodSeconds": 2,
            "activeDeadlineSeconds": max(1, round(2 * self.timeout)),
        }

    def is_over(self, pod: Item) -> bool:
        """Return whether the pod has ended or never will. Note its node."""
        self.node = pod["spec"].get("nodeName")
        waiting = [c.get("state", {}).get("waiting", {}).get("reason") for c in containers(pod)]
        if pod["status"]["phase"] in ("Succeeded", "Failed") or {*waiting} & {*_HOPELESS}:
            return True
        return bool(self.node and unready_nodes(self.api, name=self.node))

    def failure(self, pod: Item) -> str:
        """Describe the pod, with what its program printed last."""
        if self.node and (state := unready_nodes(self.api, name=self.node)):
            return f"pod {pod['metadata']['name']} on {self.node}, which is {state[self.node]}"
        return ": ".join(filter(None, (describe_pod(self.api, pod), ending(pod).get("message"))))


def ending(pod: Item) -> Item:
    """Return how the pod's one container has ended, if it has."""
    return next((c.get("state", {}).get("terminated", {}) for c in containers(pod)), {})


def on_two_nodes(
    new_trial: Callable[[], Trial], test: Callable[[Trial, Sequence[str]], Iterator[Finding]]
) -> list[Finding]:
    """Run a test. If it fails on a node, run it on another to learn whether that is the cause."""
    with new_trial() as trial:
        first = list(test(trial, ()))
    if not (trial.node and any(finding.level == "fault" for finding in first)):
        return first
    with new_trial() as again:
        second = list(test(again, [trial.node]))
    warnings = [finding for finding in second if finding.level == "warning"]
    if any(finding.level != "warning" for finding in second):
        return first + warnings
    return [replace(f, node=trial.node) if f.level == "fault" else f for f in first] + warnings


def sweep(api: ClusterApi) -> None:
    """Remove what runs that were killed have left."""
    for owner in api.items(_PRIORITIES, labelSelector=EXPIRES):
        about = owner["metadata"]
        if about["name"].startswith(PREFIX) and int(about["labels"][EXPIRES]) < time.time():
            api.remove(f"{_PRIORITIES}/{about['name']}")
