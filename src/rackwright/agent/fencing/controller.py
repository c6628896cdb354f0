"""The fencing controller.

Usage: python3 -m rackwright.agent.fencing.controller SETTINGS RECEIVERS BMC
"""

import json
import os
import signal
import socket
import sys
import time
from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from rackwright.agent.fencing import events
from rackwright.agent.fencing.alerts import Alerts
from rackwright.agent.fencing.cluster_state import (
    KUEUE_API,
    Job,
    Node,
    Pod,
    Snapshot,
    Workload,
    without_agent,
)
from rackwright.agent.fencing.eviction import Eviction
from rackwright.agent.fencing.fences import Fencing
from rackwright.agent.fencing.leader import Leader
from rackwright.agent.fencing.outbox import Outbox
from rackwright.agent.fencing.power import BmcSurvey, PowerOff
from rackwright.agent.fencing.screenings import Screenings
from rackwright.agent.fencing.settings import BmcLogin, Receiver, Settings
from rackwright.agent.kube import HttpApi, Informer, Item, attempt, log
from rackwright.agent.screening.pairs import Run
from rackwright.agent.screening.pods import InPods
from rackwright.core.decoding import decode
from rackwright.core.labels import NAME

_OWNER = "controller"
_JOB_PATHS = {"Job": "/apis/batch/v1/jobs", "JobSet": "/apis/jobset.x-k8s.io/v1alpha2/jobsets"}


class Controller:
    """Fences nodes, moves their work, screens and notifies, while it holds the Lease."""

    def __init__(
        self,
        api: HttpApi,
        settings: Settings,
        receivers: Mapping[str, Receiver],
        identity: str,
        bmc_login: BmcLogin | None = None,
    ) -> None:
        self._api, self._settings, namespace = api, settings, settings.namespace
        self._leader, self._leading = Leader(api, namespace, "health", identity), False
        self._nodes = Informer(api, "/api/v1/nodes", Node if settings.agents else without_agent)
        self._pods = Informer(api, "/api/v1/pods", Pod)
        self._workloads = Informer(api, f"{KUEUE_API}/workloads", Workload)
        self._jobs = [
            Informer(api, path, partial(Job, kind), labelSelector=NAME)
            for kind, path in _JOB_PATHS.items()
        ]

        def run(template: Item) -> Run:
            return InPods(api, namespace, template, settings.timeout, _OWNER)

        self._fencing, self._eviction = Fencing(api, settings), Eviction(api)
        self._power_off = PowerOff(api, settings.silent_after, bmc_login)
        self._bmc_survey, self._alerts = BmcSurvey(bmc_login), Alerts(settings.alertmanager)
        self._screenings = Screenings(api, settings, self._fencing, run)
        self._outbox = Outbox(api, settings, receivers)
        self._swept = False
        self._placed: dict[str, set[str]] = {}

    def tick(self, now: float) -> None:
        """Make one pass. `now` is the time of day, which is recorded but times nothing."""
        steady = time.monotonic()
        leads = self._leader.leads(steady)
        if leads != self._leading:
            log("leading" if leads else "not leading")
        self._leading = leads
        nodes, pods, workloads = self._nodes.items(), self._pods.items(), self._workloads.items()
        jobs_by_kind = [informer.items() for informer in self._jobs]
        if nodes is None or pods is None or workloads is None or None in jobs_by_kind:
            return
        selectors = {name: pool.selector for name, pool in self._settings.pools.items()}
        pools = {node.name: pool for node in nodes if (pool := node.pool(selectors))}
        by_name = {node.name: node for node in nodes}
        snapshot = Snapshot(steady, by_name, pools, pods, workloads, now - steady)
        if not leads:
            self._fencing.observe(snapshot)
            return
        self._fencing.reconcile(snapshot)
        stopped = self._power_off.reconcile(snapshot, self._fencing.pending)
        self._eviction.reconcile(snapshot, stopped)
        with attempt("screening"):
            if not self._swept:  # an earlier leader's screening pods would hold GPUs
                InPods.sweep(self._api, self._settings.namespace, _OWNER)
                self._swept = True
            self._screenings.reconcile(snapshot)
        with attempt("notifying"):
            self._notify(snapshot, [job for jobs in jobs_by_kind for job in jobs or ()])

    def _notify(self, snapshot: Snapshot, jobs: list[Job]) -> None:
        """Report what is new, and have the nodes of a job that has just failed screened."""
        now, unusable_bmcs = snapshot.now, self._bmc_survey.reconcile(snapshot)
        cluster_events = [
            *events.of_nodes(snapshot, self._fencing, self._screenings.doubts),
            *events.of_power(snapshot, self._power_off.waiting, unusable_bmcs),
            *self._alerts.events(now),
        ]
        job_events = list(events.of_jobs(snapshot, jobs))
        self._remember_nodes(snapshot, job_events)
        news = self._outbox.reconcile(
            [*cluster_events, *job_events],
            now,
            snapshot.time_of_day,
            knows_alerts=self._alerts.are_known,
        )
        for event in news:
            if event.topic == "failed" and len(nodes := self._placed[event.subject]) > 1:
                self._screenings.note_failure(event.subject, nodes, now)

    def _remember_nodes(self, snapshot: Snapshot, job_events: list[events.Event]) -> None:
        """Note where each job runs, since its pods are gone by the time that it has failed."""
        placed = defaultdict(set)
        for pod in snapshot.pods:
            if pod.job_name and pod.node and pod.holds_gpus:
                placed[pod.job_title].add(pod.node)
        before, self._placed = self._placed, {}
        for event in job_events:
            if event.topic == "running":
                self._placed[event.subject] = placed[event.subject]
            elif event.topic != "retried":
                self._placed[event.subject] = before.get(event.subject, set())


def _read(path: str) -> object:
    return json.loads(Path(path).read_text())


def main(settings: str, receivers: str, bmc_login: str) -> None:
    """Run the controller for ever, given the paths of its three JSON files."""
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))  # process 1 has no default
    api = HttpApi.in_pod(
        os.environ["KUBERNETES_SERVICE_HOST"], os.environ["KUBERNETES_SERVICE_PORT"]
    )
    login = _read(bmc_login)
    controller = Controller(
        api,
        decode(Settings, _read(settings)),
        decode(dict[str, Receiver], _read(receivers)),
        socket.gethostname(),
        decode(BmcLogin, login) if login else None,
    )
    while True:
        controller.tick(time.time())
        time.sleep(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
