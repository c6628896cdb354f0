"""The stage `boot`."""

from collections import Counter
from typing import TYPE_CHECKING

from rackwright.core.errors import StepFailedError
from rackwright.core.events import Warned
from rackwright.operations.up.context import Context
from rackwright.operations.up.outcome import BootFigures, NothingToDoError, StageResult
from rackwright.plan import Node

if TYPE_CHECKING:  # Redfish's library is slow to import, and most runs have no use for it
    from rackwright.operations.boot.install import InstallResult
    from rackwright.operations.boot.power import PowerResult


def boot_nodes(context: Context) -> StageResult:
    """Set the power caps, and install the blank nodes over the network."""
    specs = {cluster.name: cluster.spec for cluster in context.clusters}
    booted = [node for node in context.nodes if specs[node.cluster].boot]
    capped = [node for node in context.nodes if specs[node.cluster].pools[node.pool].power_cap]
    if not (booted or capped):
        raise NothingToDoError("the spec has no network boot or power cap")
    installed, caps, caps_set = _cap_and_install(context, booted, capped)
    _require_caps(context, caps)
    parts = [installed.summary()] if booted else []
    if capped:
        parts.append(f"{caps_set} caps set")
    states = dict(Counter(node.state for node in installed.nodes))
    figures = BootFigures(states, installed.started, caps_set)
    return StageResult("; ".join(parts), figures, installed.started + caps_set)


def _cap_and_install(
    context: Context, booted: list[Node], capped: list[Node]
) -> tuple["InstallResult", list["PowerResult"], int]:
    """Return the install's result, how each cap stands after it, and how many caps were set."""
    from rackwright.operations.boot.install import InstallOptions, install
    from rackwright.operations.boot.power import power

    project, plan, dry_run = context.project, context.plan, context.options.dry_run
    permissions = context.options.permissions
    allowed = InstallOptions(wipe_disks=permissions.wipe_disks, reboot=permissions.reboot)
    if context.approval.asks and not dry_run:
        context.approval.for_boot(project, plan, booted, capped, allowed)
    caps = power(project, plan, capped, "cap", dry_run=dry_run)
    changed = {cap.node for cap in caps if cap.changed}
    # A node that cannot be capped is not started: its rack may not have the power for it.
    refused = {cap.node: cap for cap in caps if cap.error and not cap.needs_power}
    starting = [node for node in booted if node.name not in refused]
    installed = install(project, plan, starting, context.progress, allowed, dry_run=dry_run)
    for line in installed.stragglers():  # bring-up goes on without them, and lists them again
        context.progress(Warned(line))
    if installed.started:  # the GPUs' limits can be set only while a node is on
        again = [] if dry_run else [node for node in capped if node.name not in refused]
        caps = [*refused.values(), *power(project, plan, again, "cap")]
        changed |= {cap.node for cap in caps if cap.changed}
    return installed, caps, len(changed)


def _require_caps(context: Context, caps: list["PowerResult"]) -> None:
    """Go on without the nodes that have no cap, or stop if they are too many."""
    errors = {cap.node: cap.error for cap in caps if cap.error}
    reasons = {node: f"no power cap: {error}" for node, error in errors.items()}
    if errors and not context.go_on_without(reasons):
        lines = [f"{node}: {error}" for node, error in errors.items()]
        raise StepFailedError("\n  ".join(["Some power caps could not be set:", *lines]))
