"""The settings of unattended operation."""

from collections.abc import Iterator

from rackwright.conformance.check import all_checks
from rackwright.design_rules import rule
from rackwright.errors import suggest
from rackwright.health.findings import OWN_KINDS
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
