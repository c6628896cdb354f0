"""One probe of each node: can it be brought up, and which roles have work on it?"""

import hashlib
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rackwright.agent.check import checks_for, needs_of
from rackwright.agent.facts import Facts, Needs, UnreadableError, probe_command
from rackwright.core.errors import StepFailedError
from rackwright.operations.bringup import applied_state, cleanup, preflight, usage
from rackwright.plan import ClusterPlan, Node
from rackwright.plan.nodes.state import node_state
from rackwright.plan.storage.file_systems import file_systems
from rackwright.project import Project
from rackwright.project.tls.authority import Authority
from rackwright.project.tls.store import ROOTS_FILE, foreign_authority, trusts_any
from rackwright.render.inventory import boot_servers, state_variables, subnet_variables
from rackwright.render.roles import UNRECORDED, Inputs, roles_for, uses_authority
from rackwright.runners.ssh import root_shell

_TRUST = ("/etc/containerd/fleet-ca.crt", "/etc/rackwright/health-tls/ca.crt")


@dataclass(frozen=True)
class PrecheckResult:
    node: Node
    obstacle: str | None = None
    roles: tuple[str, ...] = ()
    """Every role that applies to the node."""
    pending: tuple[str, ...] = ()
    in_service: bool = False
    drains: bool = False
    """A role that mostly disturbs nobody has to drain this node."""
    left: tuple[str, ...] = ()
    """What the roles that no longer apply will leave on the node."""


class Precheck:
    def __init__(self, project: Project, cluster: ClusterPlan) -> None:
        self.project, self.cluster, self.inputs = project, cluster, Inputs(project.folder)
        self._boot_servers = boot_servers(cluster)
        self._subnets = subnet_variables(project, cluster)
        self._stored: Authority | None = None

    def _variables(self, node: Node) -> dict[str, Any]:
        return state_variables(node_state(self.cluster, node)) | self._subnets.get(node.name, {})

    def _inputs(self, node: Node, role: str, variables: dict[str, Any]) -> str:
        """Return the digest of a role's inputs, with the files that it uses on this machine."""
        more, path = "", self.project.kubeconfig(self.cluster.name)
        if role == "kubeadm" and node.name in self.cluster.serving_controls[:1] and path.exists():
            more = hashlib.sha256(path.read_bytes()).hexdigest()
        if role in ("cache_group", "storage_clients"):
            more = self._credentials
        if uses_authority(role):
            revision = self._authority().revision
            more += revision if self._stored else ""  # a role may have had no use for one
        return self.inputs.of(role, variables, more)

    def _authority(self) -> Authority:
        """Return the fleet's authority, or until a role has made that, one that no node knows."""
        exists = (self.project.folder / ROOTS_FILE).exists()
        authority = self._stored or self.project.authority(self.cluster.fleet, dry_run=True)
        self._stored = authority if exists else None
        return authority

    def _require_own_authority(self, node: Node, facts: Facts) -> None:
        """Stop the whole run if a node trusts another authority than the fleet's.

        Otherwise the new nodes would get a second authority.
        """
        for path in _TRUST:
            if (bundle := facts.file(path)) and not trusts_any(bundle, self._authority().roots):
                fix = f"If the node comes from another fleet, remove its {path}."
                raise StepFailedError(f"{foreign_authority(node.name)} {fix}")

    @cached_property
    def _credentials(self) -> str:
        """The stores' credentials. A node gets only a digest of them, which only root can read."""
        stores = file_systems(self.cluster).values()
        values = [
            os.environ.get(name) for store in stores for name in store.secret_variables.values()
        ]
        paths = [self.project.resolve(store.objects.ca) for store in stores if store.objects.ca]
        return repr([*values, *(path.read_bytes() for path in paths if path.exists())])

    def survey(
        self, node: Node, only: Sequence[str] = (), *, reboot: bool = False, wipe: bool = False
    ) -> PrecheckResult:
        """Probe a node, and return the roles that have work on it or the obstacle to running them.

        `only` narrows the roles that will run. The other arguments say what those roles may do.
        """
        state = node_state(self.cluster, node)
        checks = [check for check in checks_for(state) if check.roles]
        needs = [
            Needs({"applied": applied_state.READ, "cleanup": cleanup.READ}, _TRUST),
            *preflight.needs(state),
            *needs_of(state, checks),
        ]
        roles, variables = roles_for(state), self._variables(node)
        try:
            shell, sent = root_shell(self.project, self.cluster, node.ip), time.time()
            facts = Facts.from_output(shell(probe_command(needs), ""), sent)
            recorded = applied_state.parse(facts.output("applied"))
            dropped = cleanup.find(facts.output("cleanup"), roles, self._boot_servers)
            obstacles = preflight.obstacles(state, facts, only or roles, reboot=reboot)
            if "cache_disks" in (only or roles):
                obstacles += preflight.disk_obstacles(state, facts, shell, wipe=wipe)
        except (StepFailedError, UnreadableError) as error:
            return PrecheckResult(node, f"unreachable: {error}")
        self._require_own_authority(node, facts)
        if obstacles:
            return PrecheckResult(
                node, "pre-check: " + "; ".join(obstacles), in_service=bool(recorded)
            )
        faults = [check for check in checks if check.faults(state, facts)]
        pending = {role for check in faults for role in check.roles} | {
            role
            for role in roles
            if role not in UNRECORDED and recorded.get(role) != self._inputs(node, role, variables)
        }
        pending |= {"cleanup"} if dropped else set()
        used = bool(recorded) or usage.usage(facts, state.role).in_service
        drains = any(check.name == "pod-limits" for check in faults)
        due = tuple(role for role in roles if role in pending)
        return PrecheckResult(node, None, tuple(roles), due, used, drains, tuple(dropped.left))

    def record(self, node: Node, watched: dict[str, list[str]]) -> str | None:
        """Write the node's applied state, and return why that failed, if it did."""
        variables = self._variables(node)
        roles = {role: (self._inputs(node, role, variables), cs) for role, cs in watched.items()}
        try:
            root_shell(self.project, self.cluster, node.ip)("sh -s", applied_state.record(roles))
        except StepFailedError as error:
            return str(error)
        return None
