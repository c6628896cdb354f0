"""The secrets and kubeconfigs that a run's stages will read."""

import os
from collections.abc import Collection, Iterator, Sequence

from rackwright.plan import ClusterPlan, Plan
from rackwright.plan.cluster import Node
from rackwright.plan.platform.credentials import (
    central_variables,
    secret_variables,
    stack_variables,
)
from rackwright.project import Project
from rackwright.spec.storage import CENTRAL


def unset_variables(
    plan: Plan,
    clusters: Sequence[ClusterPlan],
    nodes: Sequence[Node],
    stacks: Collection[str],
    skip: Collection[str],
) -> list[str]:
    """Return the variables that the stages to come would read, and that are not set.

    `skip` names the stages that are left out. The switches' secrets are not among the variables,
    since `switches` is the first stage to change anything and asks for them itself.
    """
    names = central_variables(plan.home_of(CENTRAL)) if CENTRAL in stacks else set()
    for cluster in clusters:
        spec = cluster.spec
        if not {"bringup", "pulumi"} <= set(skip):
            names |= secret_variables(cluster)
        if cluster.name in stacks:
            names |= stack_variables(cluster)
        pools = {node.pool for node in nodes if node.cluster == cluster.name}
        uses_bmcs = any(spec.boot or spec.pools[pool].power_cap for pool in pools)
        if spec.access.bmc and uses_bmcs and "boot" not in skip:
            names.add(spec.access.bmc.password_env)
    return sorted(name for name in names if not os.environ.get(name))


def missing_kubeconfigs(project: Project, plan: Plan, stacks: Collection[str]) -> Iterator[str]:
    """Yield a message for each missing kubeconfig that bring-up will not write."""
    for cluster in map(plan.home_of, stacks):
        if cluster.spec.adopt and not (path := project.kubeconfig_of(cluster)).exists():
            yield f"the kubeconfig of {cluster.name}, {path}, does not exist"
