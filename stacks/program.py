"""Declares the cluster that the stack is named after, or as `central` what the clusters share."""

import os
from dataclasses import dataclass
from pathlib import Path

import pulumi
import pulumi_kubernetes as k8s

from rackwright.core.errors import BadInputError, StepFailedError, suggest
from rackwright.design_rules import require_sound
from rackwright.operations.adoption.reader import UnreachableError
from rackwright.operations.adoption.review import require_no_errors, review_sites
from rackwright.operations.sources.review import is_reviewed, review_stacks
from rackwright.plan import ClusterPlan, Plan
from rackwright.plan.nodes.kubernetes import endpoint
from rackwright.plan.platform.components import COMPONENTS, installs
from rackwright.plan.platform.profile import gateway_url
from rackwright.plan.platform.queues import fleet_workers
from rackwright.policies.pack.transform import enforce, under_engine
from rackwright.project import Project
from rackwright.runners.pulumi_project import PREVIEW_UNLOCKED
from rackwright.spec.storage import CENTRAL

from .components.authority_record import AuthorityRecord
from .components.central import Central
from .components.cluster import Cluster
from .components.distribution import Distribution
from .components.fabric import Fabric
from .components.platform import Platform
from .components.storage import Storage
from .queue_access import OUTPUT as QUEUE_ACCESS
from .queue_access import worker_kubeconfig


@dataclass(frozen=True)
class Stack:
    plan: ClusterPlan
    provider: k8s.Provider | None
    """None for bare metal."""
    outputs: dict[str, object]


def main() -> None:
    """Declare the stack from the spec in Pulumi's setting `fleet`, and export its outputs."""
    root = os.environ.get("RACKWRIGHT_PULUMI_ROOT") or pulumi.get_root_directory()
    project = Project(Path(root, pulumi.Config().require("fleet")))
    for key, value in declare_stack(project).outputs.items():
        pulumi.export(key, value)


def declare_stack(project: Project, name: str | None = None) -> Stack:
    """Check the plan, declare a cluster's stack or the central one, and return it.

    `name` is that of Pulumi's current stack unless it is given.
    """
    enforce()
    name = name or pulumi.get_stack()
    try:
        unlocked = pulumi.runtime.is_dry_run() and os.environ.get(PREVIEW_UNLOCKED)
        plan = project.plan() if unlocked else project.locked_plan()
        central = plan.spec.fleet.central
        known = [*plan.clusters, *([CENTRAL] if central else [])]
        if name not in known:
            message = f"the stack's name, '{name}', is not a cluster's"
            raise BadInputError.of(project.spec_path, message, suggest(name, known))
        cluster = _with_site(project, plan.home_of(name))
        plan = project.plan() if project.sites else plan
        # The engine is still writing the state when the program ends, so no copy is made here.
        require_sound(project, plan, cluster.name, besides=("recovery-key",))
        _require_charts(project, plan, name)
    except (BadInputError, StepFailedError) as error:
        raise pulumi.RunError(str(error)) from None
    provider = _provider(project, f"{plan.spec.fleet.name}/{cluster.name}", cluster)
    outputs = (declare_central if name == CENTRAL else declare)(cluster, provider, project)
    return Stack(cluster, provider, outputs)


def _require_charts(project: Project, plan: Plan, stack: str) -> None:
    """Review the stack's charts under plain `pulumi`, where `up` has not done so.

    This comes before the first resource, so a refusal changes nothing.
    """
    cluster = plan.home_of(stack)
    charted = any(part.chart and installs(cluster, name) for name, part in COMPONENTS.items())
    if charted and stack != CENTRAL and under_engine() and not is_reviewed():
        review = review_stacks(project, plan, [stack], lambda line: pulumi.log.info(str(line)))
        review.require_sound(pulumi.log.warn, dry_run=pulumi.runtime.is_dry_run())


def _with_site(project: Project, cluster: ClusterPlan) -> ClusterPlan:
    """Return the plan that leaves alone what an adopted cluster's owner runs today."""
    if not cluster.spec.adopt:
        return cluster
    try:
        require_no_errors(review_sites(project, [cluster.name]))
    except UnreachableError as error:
        # The provider is another client, and may get through to install over the site's own.
        if not pulumi.runtime.is_dry_run():
            raise
        pulumi.log.warn(f"{error} What the site runs is taken from the lock.")
        return cluster
    if project.sites[cluster.name] != cluster.lock.site and not pulumi.runtime.is_dry_run():
        fix = f"rackwright adopt {project.spec_path}"
        pulumi.log.warn(f"The lock does not say what the site runs today. Run: {fix}")
    return project.plan().clusters[cluster.name]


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
        # By default a changed one is deleted and made anew, under the pods that have it mounted.
        enable_config_map_mutable=True,
        enable_secret_mutable=True,
    )


def _unknown() -> pulumi.Output[str]:
    return pulumi.Output.from_input(pulumi.UNKNOWN)  # type: ignore[arg-type]


def declare(
    plan: ClusterPlan, provider: k8s.Provider | None, project: Project | None = None
) -> dict[str, object]:
    """Declare every component and return the stack's outputs. Bare metal gets outputs alone."""
    outputs: dict[str, object] = {"nodes": plan.size, "gpus": plan.gpus}
    options = pulumi.ResourceOptions(providers=[provider] if provider else [])
    namespaces = {}
    if provider:
        cluster = Cluster("cluster", plan, options)
        namespaces, folder = cluster.namespaces, project.folder if project else Path()
        before: list[pulumi.Resource] = []
        if plan.spec.adopt:
            before = Distribution("distribution", plan, namespaces, options).resources
        options = _after_authority("authority", plan, provider, folder, cluster.system, *before)
        outputs |= {
            "endpoint": "adopted" if plan.spec.adopt else f"https://{endpoint(plan)}",
            "tenants": cluster.tenants,
            "storage": Storage("storage", plan, namespaces, options, folder=folder).pools,
        }
        platform = Platform(
            "platform", plan, cluster.system, options, tenants=namespaces, folder=folder
        )
        outputs |= {"platform": platform.installed, "gateway": gateway_url(plan) or ""}
        if platform.queue_access is not None and project:
            context = plan.spec.adopt.context if plan.spec.adopt else None
            access = worker_kubeconfig(project.kubeconfig_of(plan), context, platform.queue_access)
            outputs[QUEUE_ACCESS] = access
    fabric = Fabric("fabric", plan, namespaces, options)
    return outputs | {"fabrics": fabric.fabrics, "ranges": fabric.ranges}


def declare_central(
    host: ClusterPlan, provider: k8s.Provider | None, project: Project
) -> dict[str, object]:
    """Declare what the clusters share, and return the stack's outputs.

    This stack is updated after the host's, and after those of the queue's workers.
    """
    if provider is None:
        return {}
    workers = {worker.name: _queue_access(project, worker) for worker in fleet_workers(host)}
    options = _after_authority("central-authority", host, provider, project.folder)
    central = Central("central", host, workers, options, folder=project.folder)
    return {"host": host.name, "platform": central.installed}


def _after_authority(
    name: str, plan: ClusterPlan, provider: k8s.Provider, folder: Path, *after: pulumi.Resource
) -> pulumi.ResourceOptions:
    options = pulumi.ResourceOptions(providers=[provider], depends_on=after)
    record = AuthorityRecord(name, plan, options, folder=folder)
    # The site's own authority has no record to wait for.
    needed = list(after) if plan.fleet.authority else record.agrees
    return pulumi.ResourceOptions(providers=[provider], depends_on=needed)


def _queue_access(project: Project, cluster: ClusterPlan) -> pulumi.Output[str]:
    worker = cluster.name
    if pulumi.runtime.is_dry_run() and not project.kubeconfig_of(cluster).exists():
        return _unknown()

    def required(kubeconfig: str | None) -> pulumi.Input[str]:
        if not kubeconfig and not pulumi.runtime.is_dry_run():
            raise pulumi.RunError(f"The stack {worker} has to be updated before {CENTRAL}.")
        return kubeconfig or _unknown()

    stack = f"{pulumi.get_organization()}/{pulumi.get_project()}/{worker}"
    return pulumi.StackReference(worker, stack).get_output(QUEUE_ACCESS).apply(required)
