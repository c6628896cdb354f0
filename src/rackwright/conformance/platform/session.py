"""Each cluster's tests of its platform, which run beside the probes of its nodes."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property, partial

from rackwright.agent.check import MALFORMED
from rackwright.conformance.platform.components import ABSENT, judge_component, judge_rest
from rackwright.conformance.platform.findings import Finding, unanswered
from rackwright.conformance.platform.gpu_job import try_job
from rackwright.conformance.platform.reading import OURS, Reading, Release
from rackwright.conformance.platform.trial import Trial, on_two_nodes, sweep
from rackwright.conformance.platform.volumes import CLASSES, judge_claims, left_volumes, try_volume
from rackwright.core.errors import StepFailedError
from rackwright.plan import ClusterPlan
from rackwright.plan.platform.state import (
    ComponentState,
    JobTest,
    VolumeTest,
    component_states,
    job_tests,
    volume_tests,
)
from rackwright.project import Project
from rackwright.runners.cluster_api import ClusterApi, connect_or_fetch

PODS, VOLUME, JOB, LEFTOVERS = (f"platform-{n}" for n in ("pods", "volume", "job", "leftovers"))
CHECKS = {
    PODS: "A component's Helm release is deployed, its pods are ready and up to date, and its "
    "operator calls its custom resources ready.",
    VOLUME: "The tenants' claims of a StorageClass are bound, and a pod writes to a test claim.",
    JOB: "A job with one GPU of a pool passes through the queue, and sees its GPU.",
    LEFTOVERS: "Nothing is left of earlier tests.",
}
REST = "others"
_AT_ONCE = 8

Case = tuple[str, str, str]
"""A cluster, a check, and the component, class or pool that it is made of."""


class PlatformChecks:
    def __init__(self, project: Project, cluster: ClusterPlan) -> None:
        self._project, self.cluster = project, cluster
        self._lock, self.stop = threading.RLock(), threading.Event()
        self._releases: dict[str, Release] = {}
        self._reading: Reading | None = None
        self.components = component_states(cluster) if cluster.has_api else []
        volumes, jobs = (volume_tests(cluster), job_tests(cluster)) if cluster.has_api else ([], [])
        self.cases: dict[tuple[str, str], Callable[[], Iterable[Finding]]] = {
            (PODS, component.name): partial(self._component, component)
            for component in self.components
        }
        if self.components or volumes:
            self.cases[PODS, REST] = self._rest
        self.cases |= {
            (VOLUME, test.storage_class): partial(self._volume, test) for test in volumes
        }
        self.cases |= {(JOB, test.pool): partial(self._job, test) for test in jobs}
        if volumes or jobs:
            self.cases[LEFTOVERS, "tests"] = partial(self._leftovers, bool(volumes))

    def run(self, check: str, name: str) -> list[Finding]:
        """Run one case and return its findings. An error from the cluster is a finding too."""
        try:
            with self._lock:
                is_installed = self._is_installed
            if not is_installed:
                why = "the cluster's stack has never been updated"
                return [Finding("the platform", "installed", why, "untested")]
            return list(self.cases[check, name]())
        except (StepFailedError, *MALFORMED) as error:
            return [unanswered(name, error)]

    def read_components(self) -> list[Finding]:
        """Judge every component from a new reading."""
        self._reading = None
        if isinstance(vars(self).get("_connection"), StepFailedError):
            del self._connection
        return [
            finding
            for check, name in self.cases
            if check == PODS
            for finding in self.run(check, name)
        ]

    @cached_property
    def _connection(self) -> ClusterApi | StepFailedError:
        """The cluster's API, or the failure to reach it, so that no test waits for it again."""
        try:
            api = connect_or_fetch(self._project, self.cluster)
            api.request("GET", "/version")
        except StepFailedError as error:
            return error
        return api

    @property
    def _api(self) -> ClusterApi:
        if isinstance(self._connection, StepFailedError):
            raise self._connection
        return self._connection

    @cached_property
    def _is_installed(self) -> bool:
        """Whether the platform should be there, as in an adopted cluster it need not be.

        A site may adopt a cluster only to verify its hardware.
        """
        rows = self._api.rows("/api/v1/namespaces", labelSelector=OURS)
        return any(rows) or not self.cluster.spec.adopt

    def _read(self) -> Reading:
        self._reading = self._reading or Reading(self._api, self.cluster, self._releases)
        return self._reading

    def _component(self, component: ComponentState) -> list[Finding]:
        with self._lock:
            findings = judge_component(self._read(), component, self.components)
        is_absent = findings and all(finding.found == ABSENT for finding in findings)
        if component.central and is_absent and (awaited := self._awaited_by_central()):
            why = f"the stack central waits for {', '.join(awaited)} to be brought up"
            return [replace(finding, found=why, level="untested") for finding in findings]
        return findings

    def _awaited_by_central(self) -> list[str]:
        central, project = self.cluster.fleet.central, self._project
        if not (central and project.kubeconfig_of(self.cluster).exists()):
            return []
        return [
            n for n in central.queue if not project.kubeconfig_of(self.cluster.sibling(n)).exists()
        ]

    def _rest(self) -> list[Finding]:
        with self._lock:
            return list(judge_rest(self._read(), self.components))

    def _trial(self) -> Trial:
        return Trial(self._api, self.cluster, self.stop)

    def _volume(self, test: VolumeTest) -> list[Finding]:
        if not (storage_class := self._api.find(f"{CLASSES}/{test.storage_class}")):
            return [Finding(f"{test.storage_class}: StorageClass", "one", ABSENT)]
        tried = (
            on_two_nodes(self._trial, partial(try_volume, test, storage_class))
            if test.mounts
            else []
        )
        return [*tried, *judge_claims(self._api, test, storage_class)]

    def _job(self, test: JobTest) -> list[Finding]:
        return on_two_nodes(self._trial, partial(try_job, test))

    def _leftovers(self, has_volumes: bool) -> Iterable[Finding]:
        sweep(self._api)
        return left_volumes(self._api) if has_volumes else ()


class PlatformSession:
    def __init__(self) -> None:
        self._clusters: dict[str, PlatformChecks] = {}
        # Readings take turns, so they have a thread of their own and keep no test waiting.
        self._readings, self._tests = ThreadPoolExecutor(1), ThreadPoolExecutor(_AT_ONCE)
        self._started: dict[Case, Future[list[Finding]]] = {}

    def add(self, project: Project, cluster: ClusterPlan) -> None:
        """Add a cluster's cases, and start none of them."""
        self._clusters[cluster.name] = PlatformChecks(project, cluster)

    @property
    def cases(self) -> list[Case]:
        """The cases of every cluster that has been added."""
        return [(name, *case) for name, checks in self._clusters.items() for case in checks.cases]

    def start(self, case: Case) -> "Future[list[Finding]]":
        """Start a case unless it has been started, and return the future of its findings."""
        if case not in self._started:
            pool = self._readings if case[1] == PODS else self._tests
            self._started[case] = pool.submit(self._clusters[case[0]].run, *case[1:])
        return self._started[case]

    def close(self) -> None:
        """End the tests that are still running, which remove their objects."""
        for checks in self._clusters.values():
            checks.stop.set()
        for pool in (self._readings, self._tests):
            pool.shutdown(cancel_futures=True)
