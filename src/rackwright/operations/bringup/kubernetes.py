"""Operations on a running cluster: backup, restore, certificates, and removing a node."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from rackwright.core.errors import BadInputError, StepFailedError
from rackwright.core.progress import Progress
from rackwright.operations.bringup.rollout import Permissions, Scope, bring_up
from rackwright.operations.recovery.etcd import back_up
from rackwright.operations.recovery.keys import Identity, Recipients, is_encrypted
from rackwright.plan import ClusterPlan, Plan
from rackwright.project import Project
from rackwright.runners.ansible import PlaybookResult, Playbooks


class Operations:
    def __init__(
        self, project: Project, plan: Plan, cluster: ClusterPlan, progress: Progress, dry_run: bool
    ) -> None:
        self.project, self.plan, self.cluster, self.progress = project, plan, cluster, progress
        self.playbooks, self.dry_run = Playbooks(project, progress, dry_run=dry_run), dry_run
        self.controls = cluster.serving_controls
        if not self.controls:
            raise BadInputError.of(
                project.spec_path, f"{cluster.name} has no control node in service"
            )

    def _run(
        self, operation: str, hosts: Sequence[str], variables: Mapping[str, object] = {}
    ) -> PlaybookResult:
        result = self.playbooks.run("kubernetes.yml", hosts, {"operation": operation, **variables})
        result.require_success()
        return result

    def backup(self, path: Path) -> None:
        """Write an encrypted backup of etcd and the cluster's keys to a file that is new."""
        if path.exists():
            raise BadInputError.of(path, "exists", "choose another name")
        Recipients(self.project, self.cluster.fleet)
        if not self.dry_run:
            back_up(self.project, self.cluster, path)

    def restore(self, path: Path, identity: Callable[[], Identity]) -> None:
        """Rebuild the control plane from a backup.

        An archive may also be plain: a control node's daily one, or one of Rackwright 0.1.
        """
        if not path.is_file():
            raise BadInputError.of(path, "is not a file")
        with tempfile.TemporaryDirectory(prefix="rackwright-") as work:
            plain = path.absolute()
            if is_encrypted(path):
                secret, plain = identity(), Path(work, "archive")
                with path.open("rb") as encrypted, plain.open("wb") as into:
                    secret.decrypt(encrypted, into, path)
            self._run("restore", self.controls, {"kubeadm_archive": str(plain)})
        if self.dry_run:
            return
        self._bring_up(controls=True)
        # The kubelets have cached a state that is now the future.
        workers = [
            n.name
            for n in self.cluster.nodes
            if n.role != "control-plane" and n.state != "maintenance"
        ]
        if workers:
            self.playbooks.run("kubernetes.yml", workers, {"operation": "refresh"})
            self._bring_up(controls=False)

    def _bring_up(self, *, controls: bool) -> None:
        nodes = [n for n in self.cluster.nodes if (n.role == "control-plane") == controls]
        scope = Scope(roles=("kubeadm",), full=controls)
        result = bring_up(self.project, self.plan, nodes, self.progress, Permissions(), scope)
        if result.failed:
            raise StepFailedError(
                f"The data is restored, but not every node is back. {result.failure()}"
            )

    def renew(self) -> None:
        """Renew the certificates on each control node in service."""
        self._run("renew", self.controls)

    def remove(self, name: str, *, drain: bool) -> bool:
        """Take a node out of the cluster, and return whether it was in it.

        A node that has left the spec is not reset.
        """
        others = [control for control in self.controls if control != name]
        if not others:
            raise BadInputError.of(name, "is the only control node in service", "add another first")
        planned = name in {node.name for node in self.cluster.nodes}
        variables = {"kubeadm_departing": name, "drain_allow_eviction": drain}
        return bool(self._run("remove", [name if planned else others[0]], variables).changed)
