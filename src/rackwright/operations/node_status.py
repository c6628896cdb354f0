"""The operator's side of health: each node's status, and word that one is repaired or off."""

import os
from dataclasses import dataclass

from rackwright import plan
from rackwright.agent.fencing.bmc import Bmc, BmcError
from rackwright.agent.fencing.settings import BmcLogin
from rackwright.core.errors import StepFailedError
from rackwright.core.progress import Progress
from rackwright.document.text import read_text
from rackwright.operations.scheduler import scheduler_client
from rackwright.plan.nodes.power_off import identifying_labels
from rackwright.plan.scheduler_client import Client, Job, NodeStatus
from rackwright.plan.schedulers import scheduler_of
from rackwright.project import Project, Selection
from rackwright.runners.cluster_api import ClusterApi, connect


@dataclass(frozen=True)
class ClusterHealth:
    project: Project
    cluster: plan.ClusterPlan
    progress: Progress

    def _api(self) -> ClusterApi:
        return connect(self.project, self.cluster)

    def _client(self) -> Client:
        return scheduler_client(self.project, self.cluster, self._api)

    def statuses(self, selection: Selection) -> list[NodeStatus]:
        """Return the selected nodes' statuses, which are unknown if the cluster is unreachable."""
        planned = [node for node in self.cluster.nodes if selection.takes(node.name, node.rack)]
        return self._client().statuses(planned, lambda name: selection.takes(name, ""))

    def repaired(self, name: str, *, unscreened: bool, dry_run: bool) -> None:
        """Mark a node as repaired, so that its agent forgets what the kernel has logged.

        The agent still reports what it still sees.
        """
        self._client().resume(name, unscreened=unscreened, dry_run=dry_run)

    def stopped(self, name: str, *, dry_run: bool) -> list[Job]:
        """End a silent node's jobs on the operator's word that it is off, and return them."""
        client = self._client()
        if client.is_silent(name) and self._is_shown_as_on(client, name):
            raise StepFailedError(
                f"The BMC of {name} shows it as on, so its pods may still be writing. Run: "
                f"rackwright power {self.project.spec_path} off --limit {name} --allow-reboot"
            )
        jobs = client.jobs(name)
        if not client.is_silent(name):
            raise StepFailedError(
                f"{name} still reports to {scheduler_of(self.cluster).title}, so nothing was "
                "changed. If it has only just been powered off, try again in a minute."
            )
        if not dry_run:
            client.requeue(jobs)
        return jobs

    def _is_shown_as_on(self, client: Client, name: str) -> bool:
        """Return whether a BMC that answers, and is known to be the node's, shows it as on.

        Nothing else outweighs the operator's word.
        """
        login = self.cluster.spec.access.bmc
        node = next((node for node in self.cluster.nodes if node.name == name), None)
        if not (login and node and node.bmc):
            return False
        if not (password := os.environ.get(login.password_env)):
            self.progress(f"its BMC was not asked, since {login.password_env} is not set")
            return False
        ca = login.ca and read_text(self.project.resolve(login.ca))
        secret = BmcLogin(login.user, password, login.port, ca)
        try:
            return not Bmc(secret, identifying_labels(node), client.system_uuid(name)).is_off()
        except BmcError as error:
            self.progress(f"its BMC {error}, so your word is taken")
            return False
