"""The stage `bringup`."""

from rackwright.core.progress import silent
from rackwright.operations.bringup.precheck import PrecheckResult
from rackwright.operations.bringup.rollout import BringupResult, bring_up
from rackwright.operations.up.context import Context
from rackwright.operations.up.outcome import (
    BringupFigures,
    NothingToDoError,
    StageFailedError,
    StageResult,
)


def bring_up_nodes(context: Context) -> StageResult:
    """Run the roles that have work, on the nodes that are not lost."""
    if not context.nodes:
        raise NothingToDoError("there is no node for Rackwright to build")
    project, plan, options = context.project, context.plan, context.options
    permissions, scope = options.permissions, options.scope

    def check_mode(names: set[str]) -> BringupResult:
        nodes = [node for node in context.nodes if node.name in names]
        return bring_up(project, plan, nodes, silent, permissions, scope, dry_run=True)

    def approve(work: list[tuple[PrecheckResult, list[str]]]) -> None:
        if not options.dry_run:
            context.approval.for_nodes(work, check_mode)

    result = bring_up(
        project,
        plan,
        [node for node in context.nodes if node.name not in context.lost.of(node.cluster)],
        context.progress,
        permissions,
        scope,
        dry_run=options.dry_run,
        approve=approve,
    )
    figures = BringupFigures(result.nodes, result.failed, result.held_back)
    if result.failed and not (
        _failures_are_harmless(context, result) and context.go_on_without(result.failed)
    ):
        raise StageFailedError(str(result.failure()), figures)
    return StageResult(result.summary(), figures, result.changes)


def _failures_are_harmless(context: Context, result: BringupResult) -> bool:
    """Return whether each node that failed is new or dead.

    A node that is still at work with its old settings may not suit the updated stack.
    """
    if result.held_back or context.options.dry_run:
        return False
    failed = {name for name, why in result.failed.items() if not why.startswith("unreachable")}
    failed -= set(result.new)
    return failed <= {n for c in context.clusters for n in context.lost.unreachable(c, failed)}
