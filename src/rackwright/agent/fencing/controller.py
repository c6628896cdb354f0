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
from pathlib import Path

from rackwright.agent.fencing import events
from rackwright.agent.fencing.alerts import Alerts
from rackwright.agent.fencing.cluster_state import Node, Pod, Snapshot, without_agent
from rackwright.agent.fencing.eviction import TICKETS, Eviction
from rackwright.agent.fencing.fences import Fencing
from rackwright.agent.fencing.leader import Leader
from rackwright.agent.fencing.outbox import Outbox
from rackwright.agent.fencing.power import BmcSurvey, PowerOff
from rackwright.agent.fencing.screenings import Screenings
from rackwright.agent.kube import HttpApi, Informer, Item, attempt, log
from rackwright.agent.screening.pairs import Run
from rackwright.agent.screening.pods import InPods
from rackwright.core.labels import NAME

_OWNER = "controller"


def _without_templates(item: Item) -> Item:
    kept = ("active", "suspend", "replicas", "completions")
    item["metadata"].pop("managedFields", None)
    item.get("status", {}).pop("admission", None)
    return item | {"spec": {key: item["spec"][key] for key in kept if key in item["spec"]}}


class Controller:
    def __init__(
        self,
        api: HttpApi,
        settings: Item,
        receivers: Mapping[str, Item],
        identity: str,
        bmc_login: Item | None = None,
    ) -> None:
        self._api, self._settings, namespace = api, settings, settings["namespace"]
        self._leader, self._leading = Leader(api, namespace, "health", identity), False
        self._nodes, self._pods = (
            Informer(api, "/api/v1/nodes", Node if settings.get("agents", True) else without_agent),
            Informer(api, "/api/v1/pods", Pod),
        )
        self._tickets = Informer(api, f"{TICKETS}/workloads", _without_templates)
        self._owners = {
            kind: Informer(
                api, f"/apis/{group}/{kind.lower()}s", _without_templates, labelSelector=NAME
            )
            for kind, group in (("Job", "batch/v1"), ("JobSet", "jobset.x-k8s.io/v1alpha2"))
        }

        def run(template: Item) -> Run:
            return InPods(api, namespace, template, settings["timeout"], _OWNER)

        self._fencing, self._eviction = Fencing(api, settings), Eviction(api)
        self._power_off = PowerOff(api, settings["silent_after"], bmc_login)
        self._bmc_survey, self._alerts = BmcSurvey(bmc_login), Alerts(settings.get("alertmanager"))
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
        nodes, pods, tickets = self._nodes.items(), self._pods.items(), self._tickets.items()
        owners = {kind: mirror.items() for kind, mirror in self._owners.items()}
        if nodes is None or pods is None or tickets is None or None in owners.values():
            return
        selectors = {name: pool["selector"] for name, pool in self._settings["pools"].items()}
        pools = {node.name: pool for node in nodes if (pool := node.pool(selectors))}
        view = Snapshot(
            steady, {node.name: node for node in nodes}, pools, pods, tickets, now - steady
        )
        if not leads:
            self._fencing.observe(view)
            return
        self._fencing.reconcile(view)
        self._eviction.reconcile(view, self._power_off.reconcile(view, self._fencing.pending))
        with attempt("screening"):
            if not self._swept:  # those of an earlier leader hold GPUs
                InPods.sweep(self._api, self._settings["namespace"], _OWNER)
                self._swept = True
            self._screenings.reconcile(view)
        with attempt("notifying"):
            self._tell(
                view, [o | {"kind": kind} for kind, own in owners.items() for o in own or ()]
            )

    def _tell(self, view: Snapshot, owners: list[Item]) -> None:
        standing = [
            *events.of_nodes(view, self._fencing, self._screenings.doubts),
            *events.of_power(view, self._power_off.waiting, self._bmc_survey.reconcile(view)),
            *self._alerts.events(view.now),
        ]
        jobs = list(events.of_jobs(view, owners))
        placed = defaultdict(set)
        for pod in (pod for pod in view.pods if pod.workload and pod.node and pod.holds_gpus):
            placed[f"{pod.namespace}/{pod.workload}"].add(str(pod.node))
        # By the time that a job has failed, its pods are gone.
        self._placed = {
            e.subject: placed[e.subject]
            if e.topic == "running"
            else self._placed.get(e.subject, set())
            for e in jobs
            if e.topic != "retried"
        }
        news = self._outbox.reconcile(
            [*standing, *jobs], view.now, view.time_of_day, knows_alerts=self._alerts.are_known
        )
        for event in news:
            if event.topic == "failed" and len(nodes := self._placed[event.subject]) > 1:
                self._screenings.failed(event.subject, nodes, view.now)


def main(settings: str, receivers: str, bmc_login: str) -> None:
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))  # process 1 has no default
    api = HttpApi.in_pod(
        os.environ["KUBERNETES_SERVICE_HOST"], os.environ["KUBERNETES_SERVICE_PORT"]
    )
    known = (json.loads(Path(path).read_text()) for path in (settings, receivers, bmc_login))
    controller = Controller(api, next(known), next(known), socket.gethostname(), next(known))
    while True:
        controller.tick(time.time())
        time.sleep(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
