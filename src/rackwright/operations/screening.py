"""Screens a cluster of the spec, pool by pool, over SSH or in pods."""

import shlex
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Literal

from rackwright.agent.fencing.cluster_state import Node
from rackwright.agent.fencing.fences import annotate, failed_screening
from rackwright.agent.kube import Api, Item
from rackwright.agent.screening.commands import by_command, rail_settings
from rackwright.agent.screening.diagnosis import Screening, Thresholds, screen
from rackwright.agent.screening.pairs import Group, Run
from rackwright.agent.screening.pods import InPods, holds_gpus
from rackwright.core.errors import BadInputError, StepFailedError
from rackwright.core.events import RoundStarted
from rackwright.core.labels import FAILED_SCREENING, SCREENED
from rackwright.core.progress import Progress
from rackwright.core.waiting import is_empty, wait_until
from rackwright.plan import ClusterPlan
from rackwright.plan.nodes.health import (
    leaf_groups,
    screened_in_pods,
    screened_pools,
    screening_command,
    screening_standard,
)
from rackwright.plan.platform import components
from rackwright.project import Project, Selection
from rackwright.render.workloads.screening import screening_pod
from rackwright.runners.cluster_api import connect
from rackwright.runners.ssh import root_shell, ssh_options

Over = Literal["ssh", "kubernetes"]
_PLUGIN_SECONDS = 300
_IN_USE = (
    "nvidia-smi --query-compute-apps=pid --format=csv,noheader 2>/dev/null | grep '^[0-9]' || true"
)


def screened_clusters(clusters: Sequence[ClusterPlan]) -> list[ClusterPlan]:
    return [c for c in clusters if c.spec.health and c.spec.health.screen and screened_pools(c)]


@dataclass
class Screener:
    project: Project
    cluster: ClusterPlan
    selection: Selection
    progress: Progress
    over: Over | None = None
    overrides: dict[str, float] = field(default_factory=dict)
    """`floor`, `tolerance` and `timeout`, in place of the spec's."""
    whole: bool = False
    at_once: int = 256
    skipped: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        health, name = self.cluster.spec.health, self.cluster.name
        assert health and health.screen
        self._addresses = {node.name: node.ip for node in self.cluster.nodes}
        self._settings = health.screen
        self.over = self.over or (
            "kubernetes" if self._settings.image and self.cluster.has_api else "ssh"
        )
        if self.over == "ssh" and self.cluster.spec.adopt:
            raise BadInputError.of(
                name, "its nodes take no SSH of ours", "give 'health.screen' an image"
            )
        if self.over == "kubernetes" and not (self._settings.image and self.cluster.has_api):
            raise BadInputError.of(
                name, "it cannot screen in pods", "give 'health.screen' an image"
            )
        self._api: Api | None = None
        if self.cluster.has_api and (
            self.over == "kubernetes" or self.project.kubeconfig_of(self.cluster).exists()
        ):
            self._api = connect(self.project, self.cluster)

    def idle_nodes(self) -> dict[str, list[str]]:
        """By pool. A test beside a job would be slow, and slow the job."""
        pools = (screened_pools if self.over == "ssh" else screened_in_pods)(self.cluster)
        chosen = {pool: self._members(pool) for pool in pools}
        for node in map(Node, self._api.items("/api/v1/nodes") if self._api else ()):
            if (trouble := node.trouble(time.time(), 0)) and trouble.kind != "screening":
                self.skipped[node.name] = trouble.reason
        for pod in self._api.items("/api/v1/pods") if self._api else ():
            if holds_gpus(pod) and "nodeName" in pod["spec"]:
                self.skipped[pod["spec"]["nodeName"]] = f"it runs {pod['metadata']['name']}"
        if self.over == "ssh":
            names = [name for own in chosen.values() for name in own if name not in self.skipped]
            with ThreadPoolExecutor(64) as pool:
                self.skipped |= {
                    n: why for n, why in zip(names, pool.map(self._use, names), strict=True) if why
                }
        idle = {pool: [n for n in own if n not in self.skipped] for pool, own in chosen.items()}
        self.skipped = {
            n: self.skipped[n] for own in chosen.values() for n in own if n in self.skipped
        }
        return {pool: names for pool, names in idle.items() if names}

    def _members(self, pool: str) -> list[str]:
        if not (self.cluster.spec.adopt and self._api):
            own = [node for node in self.cluster.nodes if node.pool == pool]
            return [
                n.name
                for n in own
                if self.selection.takes(n.name, n.rack)
                and (n.state != "maintenance" or self.selection.limit)
            ]
        labels = ",".join(
            f"{k}={v}" for k, v in components.pool_selector(self.cluster, pool).items()
        )
        names = [
            n["metadata"]["name"] for n in self._api.items("/api/v1/nodes", labelSelector=labels)
        ]
        return [name for name in names if self.selection.takes(name, "")]

    def _use(self, name: str) -> str | None:
        try:
            busy = root_shell(self.project, self.cluster, self._addresses[name])(_IN_USE, "")
        except StepFailedError:
            return None  # the test will show it
        return "its GPUs are in use" if busy.strip() else None

    def screen(self, pool: str, nodes: Sequence[str]) -> Screening:
        tolerance = self.overrides.get("tolerance", self._settings.tolerance)
        settings = screening_standard(self.cluster, pool, self.overrides.get("floor"), tolerance)
        standard = Thresholds.of_pool(settings, tolerance, leaf_groups(self.cluster))
        found = screen(
            nodes,
            self._runner(pool, nodes),
            replace(standard, whole=self.whole),
            lambda line: self.progress(RoundStarted(self.cluster.name, pool, line)),
        )
        if self._api:
            self._record(self._api, nodes, found)
        return found

    def _runner(self, pool: str, nodes: Sequence[str]) -> Run:
        timeout = self.overrides.get("timeout", self._settings.timeout)
        if self.over == "kubernetes" and self._api:
            template = screening_pod(self.cluster, pool)
            self._await_devices(self._api, nodes, template)
            return InPods(self._api, components.SYSTEM_NAMESPACE, template, timeout, "user")
        ssh = ["ssh", *ssh_options(self.project, self.cluster), "-l", self.cluster.spec.access.user]

        def words(group: Group, rail: str | None) -> list[str]:
            addresses = [self._addresses[name] for name in group]
            command = screening_command(self.cluster, pool, addresses)
            chosen = [f"{name}={value}" for name, value in rail_settings(rail).items()]
            remote = [
                "env",
                *chosen,
                "timeout",
                "--kill-after=10",
                f"{timeout:g}",
                "sh",
                "-c",
                command,
            ]
            return [*ssh, addresses[0], shlex.join(remote)]

        return by_command(words, timeout + 20, self.at_once)

    def _await_devices(self, api: Api, nodes: Sequence[str], template: Item) -> None:
        """Just after `pulumi up` the device plugins are still starting."""
        wanted = template["spec"]["containers"][0]["resources"]["limits"]

        def lacking() -> list[str]:
            ready = {n.name for n in map(Node, api.items("/api/v1/nodes")) if n.offers(template)}
            return [name for name in nodes if name not in ready]

        if short := wait_until(lacking, is_empty, timeout=_PLUGIN_SECONDS, interval=2):
            raise StepFailedError(
                f"These do not offer {', '.join(wanted)} in full: {', '.join(short[:20])}"
            )

    @staticmethod
    def _record(api: Api, screened: Sequence[str], found: Screening) -> None:
        """The controller fences a node that has failed, and lets one return that has passed."""
        for node in (n for n in map(Node, api.items("/api/v1/nodes")) if n.name in screened):
            notes: dict[str, str | None] = {}
            if node.name in found.bad and node.record:
                notes = {SCREENED: None}  # an earlier pass no longer counts
            elif node.name in found.bad:
                notes = failed_screening(found.bad[node.name], time.time())
            elif found.verdict(node.name) == "good":
                notes = {SCREENED: node.record["id"]} if node.record else {}
                notes |= {FAILED_SCREENING: None} if FAILED_SCREENING in node.notes else {}
            if notes:
                annotate(api, node.name, notes)
