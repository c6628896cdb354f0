"""The settings of unattended operation."""

from collections.abc import Iterator

from rackwright.agent.check import all_checks
from rackwright.agent.health.findings import OWN_KINDS
from rackwright.core.errors import suggest
from rackwright.design_rules import rule
from rackwright.plan import ClusterPlan


@rule(
    "health-findings",
    "error",
    reason="A misspelt finding would go on fencing nodes, or go on being only a warning.",
    fix="Under 'health.findings', name a conformance check or one of the agent's own findings.",
)
def findings(cluster: ClusterPlan, most: float) -> Iterator[str]:
    """More names than this under `health.findings` are no finding's."""
    named = cluster.spec.health.findings if cluster.spec.health else {}
    known = [*OWN_KINDS, *(check.name for check in all_checks())] if named else []
    if len(unknown := [name for name in named if name not in known]) > most:
        yield from (f"there is no finding '{name}'; {suggest(name, known)}" for name in unknown)


@rule(
    "health-unsent",
    "warning",
    reason="Messages are sent, and nodes fenced, by a controller that runs in Kubernetes.",
    fix="Alert on the agents' metrics instead, and leave the receivers out for this cluster.",
)
def unsent(cluster: ClusterPlan, most: float) -> Iterator[str]:
    """A cluster without Kubernetes has more receivers than this."""
    health = cluster.spec.health
    if health and not cluster.has_api and len((*health.notify, *health.tickets)) > most:
        yield "the cluster has receivers, but no Kubernetes"


@rule(
    "health-without-bmc",
    "warning",
    reason="A silent node's jobs wait until it is known to be off, and without its BMC that "
    "takes a person.",
    fix="Add 'access.bmc', or accept the wait with 'health.power_off: false'.",
)
def without_bmc(cluster: ClusterPlan, most: float) -> Iterator[str]:
    """More workers than this can be fenced, but not powered off."""
    health, has_login = cluster.spec.health, bool(cluster.spec.access.bmc)
    if health and health.fence and health.power_off and cluster.control_nodes:
        workers = [n for n in cluster.nodes if n.role == "worker" and not (has_login and n.bmc)]
        if len(workers) > most:
            lacking = "no out-of-band network" if has_login else "no login for its BMCs"
            yield f"silent nodes cannot be powered off, since the cluster has {lacking}"
