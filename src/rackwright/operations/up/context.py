"""What the stages of one `up` share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from rackwright.core.errors import StepFailedError
from rackwright.core.events import Waiting
from rackwright.core.progress import Progress
from rackwright.core.waiting import wait_until
from rackwright.operations.bringup.rollout import Permissions, Scope
from rackwright.operations.up.approval import Approval
from rackwright.operations.up.lost_nodes import LostNodes
from rackwright.plan import ClusterPlan, Plan
from rackwright.project import Project, Selection
from rackwright.spec.storage import CENTRAL

SETTLE_SECONDS = 90
"""How long to wait for LLDP to be heard, and for a device plugin to start and report."""

T = TypeVar("T")


@dataclass(frozen=True)
class UpOptions:
    selection: Selection = field(default_factory=Selection)
    permissions: Permissions = field(default_factory=Permissions)
    scope: Scope = field(default_factory=Scope)
    dry_run: bool = False
    skip: tuple[str, ...] = ()
    skip_images: bool = False
    junit: Path | None = None


class Context:
    def __init__(
        self,
        project: Project,
        plan: Plan,
        options: UpOptions,
        progress: Progress,
        approval: Approval,
    ) -> None:
        self.project, self.plan, self.options = project, plan, options
        self.progress, self.approval = progress, approval
        self.nodes = options.selection.nodes(plan)
        self.lost = LostNodes(project, options.selection)

    @property
    def clusters(self) -> list[ClusterPlan]:
        return self.options.selection.clusters(self.plan)

    @property
    def backs_up(self) -> bool:
        return bool(self.plan.spec.fleet.recovery) and "backup" not in self.options.skip

    @cached_property
    def stacks(self) -> list[str]:
        """The names of the Pulumi stacks to update, in order."""
        names = [cluster.name for cluster in self.clusters if cluster.has_api]
        return [*names, CENTRAL] if self._includes_central() else names

    def _includes_central(self) -> bool:
        if not (central := self.plan.spec.fleet.central):
            return False
        chosen = {cluster.name for cluster in self.clusters}
        members = [central.cluster, *central.queue]
        uses_store = central.store.objects and any(c.spec.central for c in self.clusters)
        is_concerned = uses_store or chosen.intersection(members)
        if not (is_concerned and self.plan.clusters[central.cluster].has_api):
            return False
        missing = [
            name
            for name in members
            if name not in chosen
            and not self.project.kubeconfig_of(self.plan.clusters[name]).exists()
        ]
        if missing:
            self.progress(f"the stack {CENTRAL} waits for {', '.join(missing)} to be brought up")
        return not missing

    def go_on_without(self, reasons: Mapping[str, str]) -> bool:
        """Leave these nodes behind if each cluster can spare them, and return whether it can."""
        losses = [
            (cluster, share)
            for cluster in self.clusters
            if (share := {n.name: reasons[n.name] for n in cluster.nodes if n.name in reasons})
        ]
        if self.options.dry_run or not all(self.lost.can_spare(*loss) for loss in losses):
            return False
        return all(self.lost.add(*loss) for loss in losses)

    def despite_dead_nodes(self, cluster: ClusterPlan, work: Callable[[], T]) -> T:
        """Do the work without the nodes that are down, and start again if more die under it."""
        self.lost.add(cluster, self.lost.not_ready(cluster))
        while True:
            try:
                return work()
            except StepFailedError:
                dead = self.lost.not_ready(cluster)
                dead |= self.lost.unreachable(cluster, self.lost.chosen(cluster))
                if not (dead.keys() - self.lost.of(cluster.name) and self.lost.add(cluster, dead)):
                    raise

    def settle(self, read: Callable[[], T], may_pass: Callable[[T], bool], reason: str) -> T:
        """Read again while all that is wrong may pass by itself, and return the last value."""
        if not may_pass(first := read()):
            return first
        self.progress(Waiting(reason))
        return wait_until(
            read, lambda value: not may_pass(value), timeout=SETTLE_SECONDS, interval=2
        )
