"""Screens a cluster of the spec, pool by pool, over SSH or through its scheduler."""

import shlex
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

from rackwright.agent.kube import Api
from rackwright.agent.screening.commands import by_command, rail_settings
from rackwright.agent.screening.diagnosis import Screening, Thresholds, screen
from rackwright.agent.screening.pairs import Group, Run
from rackwright.agent.vendor import NodeVendor, node_vendors
from rackwright.core.errors import BadInputError, StepFailedError, suggest
from rackwright.core.events import RoundStarted
from rackwright.core.progress import Progress
from rackwright.operations.scheduler import scheduler_client
from rackwright.plan import ClusterPlan
from rackwright.plan.nodes.health import (
    leaf_groups,
    screened_pools,
    screening_command,
    screening_standard,
)
from rackwright.plan.schedulers import scheduler_of, schedulers
from rackwright.project import Project, Selection
from rackwright.runners.cluster_api import connect
from rackwright.runners.ssh import root_shell, ssh_options


def process_listing(vendor: NodeVendor) -> str:
    """Return a shell command that prints a line for each process on the vendor's devices."""
    commands = [f"({vendor.process_command}) | grep '^[0-9]'"] if vendor.process_command else []
    commands += [f"ls -d {vendor.process_paths}"] if vendor.process_paths else []
    return "; ".join(f"{{ {command}; }} 2>/dev/null || true" for command in commands) or "true"


def screened_clusters(clusters: Sequence[ClusterPlan]) -> list[ClusterPlan]:
    """Return the clusters whose spec asks for screening, and that have a pool to screen."""
    return [c for c in clusters if c.spec.health and c.spec.health.screen and screened_pools(c)]


@dataclass
class Screener:
    project: Project
    cluster: ClusterPlan
    selection: Selection
    progress: Progress
    over: str | None = None
    """`ssh`, or the name of the cluster's scheduler. By default the scheduler, if it can."""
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
        scheduler = self.cluster.spec.scheduler_name
        can_screen = scheduler_of(self.cluster).can_screen(self.cluster)
        self.over = self.over or (scheduler if can_screen else "ssh")
        if self.over not in (ways := ("ssh", *schedulers())):
            raise BadInputError.of(
                "--over", f"'{self.over}' is not known", suggest(self.over, ways)
            )
        if self.over == "ssh" and self.cluster.spec.adopt:
            raise BadInputError.of(
                name, "its nodes take no SSH of ours", "give 'health.screen' an image"
            )
        if self.over != "ssh" and not (self.over == scheduler and can_screen):
            raise BadInputError.of(
                name, "it cannot screen in pods", "give 'health.screen' an image"
            )
        self._client = scheduler_client(self.project, self.cluster, self._api)
        # Over SSH, nodes can be screened before their Kubernetes has been built.
        is_unbuilt = self.cluster.has_api and not self.project.kubeconfig_of(self.cluster).exists()
        self._asks_scheduler = self.over != "ssh" or not is_unbuilt

    def _api(self) -> Api:
        return connect(self.project, self.cluster)

    def idle_nodes(self) -> dict[str, list[str]]:
        """Return the nodes to screen, by pool, and note the others in `skipped`.

        A test beside a job would be slow, and slow the job.
        """
        members = {pool: self._members(pool) for pool in self._pools()}
        names = [name for nodes in members.values() for name in nodes]
        reasons = self.skipped | (self._client.unavailable_nodes() if self._asks_scheduler else {})
        if self.over == "ssh":
            reasons |= self._in_use([name for name in names if name not in reasons])
        self.skipped = {name: reasons[name] for name in names if name in reasons}
        idle = {pool: [n for n in nodes if n not in reasons] for pool, nodes in members.items()}
        return {pool: nodes for pool, nodes in idle.items() if nodes}

    def _pools(self) -> list[str]:
        """Return the pools to screen. A scheduler runs tests on its workers only."""
        pools, specs = screened_pools(self.cluster), self.cluster.spec.pools
        return [pool for pool in pools if self.over == "ssh" or specs[pool].role == "worker"]

    def _members(self, pool: str) -> list[str]:
        if self.cluster.spec.adopt:
            names = self._client.adopted_nodes(pool)
            return [name for name in names if self.selection.takes(name, "")]
        return [
            node.name
            for node in self.cluster.nodes
            if node.pool == pool and self.selection.takes(node.name, node.rack)
            if node.state != "maintenance" or self.selection.limit
        ]

    def _in_use(self, names: Sequence[str]) -> dict[str, str]:
        """Return those of these nodes on whose GPUs something runs, each with the reason."""
        with ThreadPoolExecutor(64) as pool:
            answers = zip(names, pool.map(self._use, names), strict=True)
            return {name: why for name, why in answers if why}

    def _use(self, name: str) -> str | None:
        command = "; ".join(map(process_listing, node_vendors().values()))
        try:
            busy = root_shell(self.project, self.cluster, self._addresses[name])(command, "")
        except StepFailedError:
            return None  # the test will show it
        return "its GPUs are in use" if busy.strip() else None

    def screen(self, pool: str, nodes: Sequence[str]) -> Screening:
        """Screen these nodes of one pool, tell the scheduler the result, and return it."""
        tolerance = self.overrides.get("tolerance", self._settings.tolerance)
        settings = screening_standard(self.cluster, pool, self.overrides.get("floor"), tolerance)
        thresholds = Thresholds.of_pool(settings, tolerance, leaf_groups(self.cluster))
        result = screen(
            nodes,
            self._runner(pool, nodes),
            replace(thresholds, whole=self.whole),
            lambda line: self.progress(RoundStarted(self.cluster.name, pool, line)),
        )
        if self._asks_scheduler:
            self._client.record_screening(nodes, result)
        return result

    def _runner(self, pool: str, nodes: Sequence[str]) -> Run:
        timeout = self.overrides.get("timeout", self._settings.timeout)
        if self.over != "ssh":
            return self._client.run_on_nodes(pool, nodes, timeout)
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
