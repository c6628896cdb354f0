"""JobSet's controller."""

from rackwright.plan import ClusterPlan
from rackwright.plan.platform.components import service_placement

from ...objects import Declarer, Manifest
from .replacement import guard_terminating_ranks


def declare(declarer: Declarer) -> None:
    """Declare JobSet's release, and the policy that keeps a Job active until its ranks end."""
    release = declarer.release(
        "jobset", {"controller": controller_values(declarer.plan)}, wait=True
    )
    if release and not declarer.has("kueue"):  # otherwise workloads wait for their queues
        declarer.prerequisites.append(release)
    guard_terminating_ranks(declarer)


def controller_values(plan: ClusterPlan) -> Manifest:
    """Return the placement and replicas of JobSet's controller, or of Kueue's.

    There are two where there is room: while their webhooks are down, no tenant can start a pod.
    """
    replicas = 2 if plan.spec.adopt or len(plan.control_nodes) > 1 else 1
    return service_placement(plan) | {"replicas": replicas}
