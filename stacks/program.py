"""Declares the cluster that the stack is named after."""

import os
from pathlib import Path

import pulumi
import pulumi_kubernetes as k8s

from rackwright.design_rules import require_sound
from rackwright.errors import BadInputError, StepFailedError, suggest
from rackwright.plan import ClusterPlan
from rackwright.plan.kubernetes import endpoint
from rackwright.project import Project

from .components.cluster import Cluster
from .components.fabric import Fabric
from .components.platform import Platform
from .components.storage import Storage


def main() -> None:
    root = os.environ.get("RACKWRIGHT_PULUMI_ROOT") or pulumi.get_root_directory()
    project, name = Project(Path(root, pulumi.Config().require("fleet"))), pulumi.get_stack()
    try:
        plan = project.locked_plan()
        if name not in plan.clusters:
            message = f"the stack's name, '{name}', is not a cluster's"
            raise BadInputError.of(project.spec_path, message, suggest(name, plan.clusters))
        require_sound(project, plan, name)
    except (BadInputError, StepFailedError) as error:
        raise pulumi.RunError(str(error)) from None
    cluster = plan.clusters[name]
    provider = _provider(project, f"{plan.spec.fleet.name}/{name}", cluster)
    for key, value in declare(cluster, provider).items():
        pulumi.export(key, value)


def _provider(project: Project, identity: str, cluster: ClusterPlan) -> k8s.Provider | None:
    if not cluster.has_api:
        return None
    path, adopt = project.kubeconfig_of(cluster), cluster.spec.adopt
    if not path.exists() and not pulumi.runtime.is_dry_run():
        fix = "" if adopt else f" Run: rackwright bringup {project.spec_path}"
        raise pulumi.RunError(f"{path} does not exist.{fix}")
    return k8s.Provider(
        cluster.name,
        # A path keeps credentials out of the state. An unknown value lets a preview list a
        # cluster that is not there yet, and never falls back to the user's own kubeconfig.
        kubeconfig=str(path.resolve()) if path.exists() else _unknown(),
        # Without an identity, a changed kubeconfig would replace every resource.
        cluster_identifier=identity,
        context=adopt.context if adopt else None,
    )


def _unknown() -> pulumi.Output[str]:
    return pulumi.Output.from_input(pulumi.UNKNOWN)  # type: ignore[arg-type]


def declare(plan: ClusterPlan, provider: k8s.Provider | None) -> dict[str, object]:
    """Declare every component and return the stack's outputs. Bare metal gets outputs alone."""
    outputs: dict[str, object] = {"nodes": plan.size, "gpus": plan.gpus}
    options = pulumi.ResourceOptions(providers=[provider] if provider else [])
    namespaces = {}
    if provider:
        cluster = Cluster("cluster", plan, options)
        namespaces = cluster.namespaces
        outputs |= {
            "endpoint": "adopted" if plan.spec.adopt else f"https://{endpoint(plan)}",
            "tenants": cluster.tenants,
            "storage": Storage("storage", plan, namespaces, options).pools,
            "platform": Platform("platform", plan, cluster.system, options).installed,
        }
    fabric = Fabric("fabric", plan, namespaces, options)
    return outputs | {"fabrics": fabric.fabrics, "ranges": fabric.ranges}
