"""The stages `check` and `lock`, which come before anything is changed on a machine."""

from rackwright.core.errors import BadInputError, StepFailedError
from rackwright.core.events import Warned
from rackwright.core.progress import counted
from rackwright.design_rules import require_sound
from rackwright.operations.recovery.copies import Copies
from rackwright.operations.recovery.keys import Recipients
from rackwright.operations.sources.credentials import missing_kubeconfigs, unset_variables
from rackwright.operations.sources.review import review_images, review_stacks
from rackwright.operations.up.context import Context
from rackwright.operations.up.outcome import CheckFigures, LockFigures, StageResult


def check_design(context: Context) -> StageResult:
    """Stop at a design error, or at anything missing that a later stage will need."""
    options = context.options
    if "pulumi" not in options.skip:
        _survey_adopted_clusters(context)
    review = require_sound(context.project, context.plan, options.selection.cluster)
    stacks = [] if "pulumi" in options.skip else context.stacks
    _require_credentials(context, stacks)
    if context.backs_up:
        _require_recovery(context)
    _require_sources(context, stacks)
    for finding in review.findings:
        context.progress(Warned(f"{finding.cluster}: {finding.message}"))
    warnings = len(review.findings)
    return StageResult(f"no errors, {counted(warnings, 'warning')}", CheckFigures(warnings))


def _survey_adopted_clusters(context: Context) -> None:
    """Plan again, so that from here on the plan leaves alone what a cluster's owner runs."""
    if not (names := [cluster.name for cluster in context.clusters if cluster.spec.adopt]):
        return
    from rackwright.operations.adoption.reader import UnreachableError
    from rackwright.operations.adoption.review import require_no_errors, review_sites

    reviews = []
    for name in names:
        try:
            reviews += review_sites(context.project, [name])
        except UnreachableError as error:  # its stack's update tries again, and fails
            context.progress(Warned(str(error)))
    context.plan = context.project.plan()
    for review in reviews:
        if theirs := ", ".join(sorted(review.site.components)):
            context.progress(
                f"{review.cluster}: the site runs these, which are left alone: {theirs}"
            )
        for warning in review.warnings:
            context.progress(Warned(f"{review.cluster}: {warning}"))
    require_no_errors(reviews)


def _require_credentials(context: Context, stacks: list[str]) -> None:
    """Stop at an unset variable now, and not an hour into the bring-up."""
    skip = context.options.skip
    if unset := unset_variables(context.plan, context.clusters, context.nodes, stacks, skip):
        raise StepFailedError(f"The spec needs these variables: {', '.join(unset)}.")


def _require_sources(context: Context, stacks: list[str]) -> None:
    project, plan, options = context.project, context.plan, context.options
    review = review_stacks(project, plan, stacks, context.progress)
    review.missing += missing_kubeconfigs(project, plan, stacks)
    if not options.skip_images:
        review_images(plan, review, [] if "bringup" in options.skip else context.clusters)
    review.require_sound(lambda text: context.progress(Warned(text)), dry_run=options.dry_run)


def _require_recovery(context: Context) -> None:
    """Require a key to encrypt to, and the fleet's own state folder, before any install."""
    project, dry_run = context.project, context.options.dry_run
    try:
        Recipients(project, context.plan.spec.fleet)
    except BadInputError as error:
        if not dry_run:
            raise
        context.progress(Warned(str(error)))
    if project.lock_path.exists() and not dry_run:
        copies = Copies(project, context.plan)
        copies.require_current(copies.by_holder())


def write_lock(context: Context) -> StageResult:
    """Record the plan's new allocations in the lock."""
    options = context.options
    plan = context.project.lock(allow_moves=options.permissions.moves, dry_run=options.dry_run)
    for changes in plan.changes:
        for text in changes.left:
            context.progress(f"{changes.cluster} leaves {text}")
    if plan.is_locked:
        return StageResult("up to date", LockFigures())
    added, moves = sum(len(changes.added) for changes in plan.changes), len(plan.moves)
    summary = f"{counted(added, 'new device')}, {counted(moves, 'move')}"
    return StageResult(summary, LockFigures(added, moves), changes=1)
