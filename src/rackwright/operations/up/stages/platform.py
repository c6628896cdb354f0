"""The stages `pulumi` and `platform`, which install the components and wait for their pods."""

from functools import partial

from rackwright.agent.faults import Fault
from rackwright.core.events import Warned
from rackwright.core.progress import counted
from rackwright.operations.up.context import Context
from rackwright.operations.up.outcome import (
    NothingToDoError,
    PlatformFigures,
    StackFigures,
    StageFailedError,
    StageResult,
)


def update_stacks(context: Context) -> StageResult:
    """Refresh and update each cluster's Pulumi stack, and then `central`."""
    from rackwright.runners.pulumi import update_stack

    if not context.stacks:
        raise NothingToDoError("no cluster has a control plane")
    results = {
        name: update_stack(
            context.project,
            name,
            context.progress,
            dry_run=context.options.dry_run,
            approve=partial(context.approval.for_stack, name, context.plan.home_of(name)),
        )
        for name in context.stacks
    }
    changes = {name: result.changes for name, result in results.items()}
    return StageResult(
        summary="; ".join(f"{name}: {result.summary()}" for name, result in results.items()),
        figures=StackFigures({name: result.resources for name, result in results.items()}, changes),
        changes=sum(changes.values()),
        steps={name: result.steps for name, result in results.items()},
    )


def await_platform(context: Context) -> StageResult:
    """Wait until every component is ready. A node that alone causes a fault is left behind."""
    from rackwright.conformance.platform.readiness import await_components
    from rackwright.conformance.platform.session import PODS, PlatformChecks

    if "pulumi" in context.options.skip:
        raise NothingToDoError("the stacks were left out with --skip")
    every = [PlatformChecks(context.project, cluster) for cluster in context.clusters]
    if not (count := sum(len(checks.components) for checks in every)):
        raise NothingToDoError("no cluster has a component")
    faults, can_go_on = list[Fault](), True
    for checks in (checks for checks in every if checks.components):
        cluster, culprits = checks.cluster, dict[str, str]()
        for finding in await_components(checks, context.progress):
            fault = finding.as_fault(cluster.name, PODS)
            if finding.level != "fault":
                context.progress(Warned(f"{cluster.name}: {fault.detail}"))
                continue
            faults.append(fault)
            if finding.node:
                culprits[finding.node] = fault.detail
            else:
                can_go_on = False
        can_go_on = can_go_on and (not culprits or context.lost.add(cluster, culprits))
    figures = PlatformFigures(count, faults)
    lines = [f"{fault.node}: {fault.detail}" for fault in faults]
    if not can_go_on:
        raise StageFailedError("\n  ".join(["The platform is not ready:", *lines]), figures)
    state = f", {counted(len(faults), 'fault')}" if faults else " ready"
    return StageResult(counted(count, "component") + state, figures, remarks=lines)
