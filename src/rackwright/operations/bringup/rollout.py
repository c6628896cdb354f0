"""Runs the roles on a fleet's nodes: a pre-check of all, then batch after batch."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from rackwright.core.errors import BadInputError, StepFailedError
from rackwright.core.events import BatchStarted, NodeFailed, ProbingStarted
from rackwright.core.progress import Progress, counted
from rackwright.operations.bringup.batches import Batch, batches
from rackwright.operations.bringup.precheck import Precheck, PrecheckResult
from rackwright.plan import Node, Plan
from rackwright.plan.lock.runs import hostlist
from rackwright.project import Project
from rackwright.render.roles import DISRUPTIVE, UNRECORDED
from rackwright.runners.ansible import Playbooks

_PARALLEL = 64


@dataclass(frozen=True)
class Permissions:
    """What bring-up may do only when it is told to."""

    wipe_disks: bool = False
    reboot: bool = False
    drain: bool = False
    moves: bool = False


@dataclass(frozen=True)
class Scope:
    roles: tuple[str, ...] = ()
    """The only roles that may run. If it is empty, all may."""
    full: bool = False
    """Also run the roles for which the probe finds no work."""
    batch: int | None = None
    mitogen: bool = False
    upgrade: bool = False
    """Upgrade the system's packages first. Every role then runs, on the new kernel."""

    def __post_init__(self) -> None:
        if self.batch is not None and self.batch < 1:
            raise BadInputError.of("--batch", f"{self.batch} is out of range", "give 1 or more")


@dataclass
class BringupResult:
    nodes: int
    changed: dict[str, list[str]] = field(default_factory=dict)
    """The tasks that changed something, by node."""
    failed: dict[str, str] = field(default_factory=dict)
    ran: dict[str, list[str]] = field(default_factory=dict)
    """The roles that were run, by node."""
    batches: list[list[str]] = field(default_factory=list)
    held_back: list[str] = field(default_factory=list)
    """The nodes that were not attempted, since a disruptive change has failed on another node."""
    left: dict[str, list[str]] = field(default_factory=dict)
    """What roles that no longer apply have left, with the nodes on which it is."""
    new: list[str] = field(default_factory=list)
    """The nodes that answered, and that were not in service before this run."""
    backup_error: str | None = None
    """Why the state folder, with the keys that this run made, could not be copied."""

    @property
    def passed(self) -> bool:
        return not (self.failed or self.backup_error)

    @property
    def changes(self) -> int:
        return sum(map(len, self.changed.values()))

    def summary(self) -> str:
        """Return the counts in one line, such as `8 nodes, 3 changes, 1 failed`."""
        text = f"{counted(self.nodes, 'node')}, {counted(self.changes, 'change')}"
        text += f", {len(self.failed)} failed" if self.failed else ""
        return text + (f", {len(self.held_back)} held back" if self.held_back else "")

    def failure(self) -> StepFailedError:
        """Return an error that has the summary, and each failed node's reason."""
        lines = [f"  {node}: {why}" for node, why in sorted(self.failed.items())]
        if self.held_back:
            lines.append(
                "A node failed while it was out of service, so no other was taken out. "
                "Repair it, or set its state to maintenance."
            )
        return StepFailedError("\n".join([f"Bring-up: {self.summary()}.", *lines]))


def bring_up(
    project: Project,
    plan: Plan,
    nodes: Sequence[Node],
    progress: Progress,
    permissions: Permissions,
    scope: Scope,
    *,
    dry_run: bool = False,
    approve: Callable[[list[tuple[PrecheckResult, list[str]]]], None] = lambda _: None,
) -> BringupResult:
    """Probe the nodes, run the roles that have work, and return what changed and what failed.

    `approve` is given the roles that will run on each node, and raises to prevent them.
    """
    nodes = _nodes_to_manage(plan, nodes, progress)
    rollout = _Rollout(project, progress, permissions, scope, dry_run, BringupResult(len(nodes)))
    names = dict.fromkeys(node.cluster for node in nodes)
    prechecks = {name: Precheck(project, plan.clusters[name]) for name in names}
    surveys = rollout.probe(prechecks, nodes)
    work = [(survey, roles) for survey in surveys if (roles := rollout.chosen(survey))]
    approve(work)
    for name, precheck in prechecks.items():
        rollout.run(precheck, [survey for survey, _ in work if survey.node.cluster == name])
    for text, holders in rollout.result.left.items():
        progress(f"{hostlist(holders)}: {text}")
    return rollout.result


def _nodes_to_manage(plan: Plan, nodes: Sequence[Node], progress: Progress) -> list[Node]:
    unmanaged = {node.cluster for node in nodes if not plan.clusters[node.cluster].spec.managed}
    for name in sorted(unmanaged):
        progress(f"{name} is left alone, since it has 'managed: false'")
    return [n for n in nodes if n.state != "maintenance" and n.cluster not in unmanaged]


class _Rollout:
    def __init__(
        self,
        project: Project,
        progress: Progress,
        permissions: Permissions,
        scope: Scope,
        dry_run: bool,
        result: BringupResult,
    ) -> None:
        self.progress, self.permissions, self.scope = progress, permissions, scope
        self.dry_run, self.result, self.halted = dry_run, result, False
        self.playbooks = Playbooks(project, progress, dry_run=dry_run, mitogen=scope.mitogen)

    def probe(self, prechecks: dict[str, Precheck], nodes: list[Node]) -> list[PrecheckResult]:
        """Pre-check the nodes side by side, and record which are new and which cannot go on."""
        self.progress(ProbingStarted(len(nodes)))
        reboot, wipe = self.permissions.reboot, self.permissions.wipe_disks

        def probe_node(node: Node) -> PrecheckResult:
            return prechecks[node.cluster].survey(node, self.scope.roles, reboot=reboot, wipe=wipe)

        with ThreadPoolExecutor(_PARALLEL) as pool:
            surveys = list(pool.map(probe_node, nodes))
        for survey in surveys:
            if not (survey.in_service or str(survey.obstacle).startswith("unreachable")):
                self.result.new.append(survey.node.name)
            if survey.obstacle:
                self.result.failed[survey.node.name] = survey.obstacle
                self.progress(NodeFailed(survey.node.name, survey.obstacle))
        return surveys

    def chosen(self, survey: PrecheckResult) -> list[str]:
        """Return the roles that will run on this node."""
        roles = survey.roles if self.scope.full or self.scope.upgrade else survey.pending
        return [role for role in roles if role in (self.scope.roles or roles)]

    def run(self, precheck: Precheck, surveys: list[PrecheckResult]) -> None:
        cluster = precheck.cluster
        workers = cluster.size - len(cluster.control_nodes)
        order = list(batches(surveys, workers, self.scope.batch, rebooting=self.permissions.reboot))
        for number, batch in enumerate(order, 1):
            names = [survey.node.name for survey in batch.surveys]
            if self.halted and batch.careful:
                self.result.held_back += names
                continue
            self.progress(BatchStarted(number, len(order), tuple(names)))
            self.result.batches.append(names)
            self._run_batch(precheck, batch)

    def _run_batch(self, precheck: Precheck, batch: Batch) -> None:
        pending = {survey.node.name: self.chosen(survey) for survey in batch.surveys}
        variables = {
            "rackwright_pending": pending,
            "rackwright_batch": "100%",
            "base_upgrade": self.scope.upgrade,
            "cache_disks_wipe": self.permissions.wipe_disks,
            "drain_allow_reboot": self.permissions.reboot,
            "drain_allow_eviction": self.permissions.drain,
            "management_allow_move": self.permissions.moves,
        }
        playbook = self.playbooks.run("bringup.yml", list(pending), variables)
        self.result.ran |= pending
        self.result.changed |= {n: [t for _, t in tasks] for n, tasks in playbook.changed.items()}
        self.result.failed |= playbook.failed
        for survey in (s for s in batch.surveys if s.node.name not in playbook.failed):
            for text in survey.left if "cleanup" in pending[survey.node.name] else ():
                self.result.left.setdefault(text, []).append(survey.node.name)
        if self.dry_run:
            return
        disturbed = {role for node in playbook.failed for role, _ in playbook.changed.get(node, ())}
        upgrading = self.scope.upgrade and bool(disturbed)
        self.halted |= batch.careful and (upgrading or not DISRUPTIVE.isdisjoint(disturbed))

        def record(node: Node) -> None:
            watched = playbook.watched.get(node.name, {})
            roles = {r: watched.get(r, []) for r in pending[node.name] if r not in UNRECORDED}
            if why := precheck.record(node, roles):
                self.result.failed[node.name] = f"recording the run: {why}"

        with ThreadPoolExecutor(_PARALLEL) as pool:
            list(
                pool.map(
                    record, [s.node for s in batch.surveys if s.node.name not in playbook.failed]
                )
            )
