"""`up`: runs every stage from a spec to a verified cluster, in order.

Each stage compares before it changes, so running it again is harmless. A run that ends, well or
badly, leaves no journal: the next starts from the top and repairs whatever has drifted.

A stage that fails on a few nodes alone ends as `partial`, and the later ones go on without them.
"""

import hashlib
import logging
import time
from dataclasses import replace

from rackwright.conformance.verify import require_report_path
from rackwright.core.errors import StepFailedError, choices
from rackwright.core.events import StageEnded, StageStarted
from rackwright.core.files import exclusive
from rackwright.core.operation import Ask, Operation
from rackwright.core.progress import Progress
from rackwright.operations.recovery.saving import save_after_failure
from rackwright.operations.sources.review import reviewed
from rackwright.operations.up.approval import Approval
from rackwright.operations.up.context import Context, UpOptions
from rackwright.operations.up.outcome import (
    NothingToDoError,
    StageFailedError,
    StageOutcome,
    UpResult,
)
from rackwright.operations.up.stages import SKIPPABLE, STAGES, Stage
from rackwright.plan import Plan
from rackwright.plan.lock.runs import hostlist
from rackwright.project import Project
from rackwright.project.journal import Journal
from rackwright.project.lockfile import dumps

_log = logging.getLogger(__name__)


def up(project: Project, options: UpOptions, ask: Ask | None) -> Operation[UpResult]:
    """Return the operation that runs the stages. A stage that fails is in its result.

    `ask` comes before each change to what is in service. None agrees to them all.
    """
    options = replace(options, skip=choices("--skip", options.skip, SKIPPABLE))
    require_report_path(options.junit)  # now, and not after the last stage
    return Operation(lambda progress: _up(project, options, ask, progress))


def _up(project: Project, options: UpOptions, ask: Ask | None, progress: Progress) -> UpResult:
    plan = project.plan()
    options.selection.nodes(plan)  # refuses a name that matches nothing
    if any(stage.logs_in and name not in options.skip for name, stage in STAGES.items()):
        project.require_ssh_files(plan, options.selection.clusters(plan))
    busy = f"Another 'rackwright up' is running for {project.spec_path}."
    with exclusive(project.state("up.lock"), busy=busy), reviewed():
        journal = _open_journal(project, plan, options)
        context = Context(project, plan, options, progress, Approval(ask, journal, progress))
        return UpResult(_run_stages(context, journal))


def _open_journal(project: Project, plan: Plan, options: UpOptions) -> Journal:
    inputs = repr((plan.spec.fleet, dumps(plan.lock), options.selection))
    path = project.state("dry-run.json" if options.dry_run else "up.json")
    return Journal(path, hashlib.sha256(inputs.encode()).hexdigest())


def _run_stages(context: Context, journal: Journal) -> list[StageOutcome]:
    dry_run, outcomes = context.options.dry_run, []

    def report(outcome: StageOutcome) -> None:
        outcomes.append(outcome)
        context.progress(
            StageEnded(outcome.stage, outcome.status, outcome.summary, outcome.seconds)
        )

    for name, stage in STAGES.items():
        if name in context.options.skip:
            report(StageOutcome(name, "skipped", "left out with --skip"))
            continue
        if name in journal.finished:
            report(StageOutcome(name, "resumed", "finished before the interruption"))
            continue
        context.progress(StageStarted(name))
        outcome = _run_stage(name, stage, context)
        if has_failed := outcome.status == "failed":
            journal.close()
        elif stage.resumable and not (dry_run or context.lost):
            journal.record(name)
        try:
            report(outcome)
        finally:  # a program may well leave its loop over the events at the first failure
            if has_failed and stage.writes_state and context.backs_up and not dry_run:
                save_after_failure(context.project, context.plan, context.progress)
        if has_failed and not (dry_run and stage.on_machines):
            break
    journal.close()
    return outcomes


def _run_stage(name: str, stage: Stage, context: Context) -> StageOutcome:
    started = time.monotonic()
    lost = context.lost.news = {}
    try:
        if context.options.dry_run and stage.only_looks:
            raise NothingToDoError("a dry run changes nothing to look at")
        if context.options.dry_run and stage.on_machines and not context.plan.is_locked:
            raise NothingToDoError("needs the lock, which a dry run does not write")
        result = stage.run(context)
    except NothingToDoError as reason:
        return StageOutcome(name, "skipped", str(reason))
    except StepFailedError as error:
        seconds = time.monotonic() - started
        _log.debug("the stage %s failed after %.1f s", name, seconds, exc_info=True)
        figures = error.figures if isinstance(error, StageFailedError) else None
        return StageOutcome(name, "failed", str(error), 0, seconds, lost=lost, figures=figures)
    seconds = time.monotonic() - started
    _log.debug("the stage %s took %.1f s", name, seconds)
    head = f"{result.summary}; without {hostlist(list(lost))}" if lost else result.summary
    remarks = result.remarks or [f"{node}: {why}" for node, why in lost.items()]
    return StageOutcome(
        stage=name,
        status="partial" if remarks else "done",
        summary="\n  ".join([head, *remarks]),
        changes=result.changes,
        seconds=seconds,
        steps=result.steps,
        lost=lost,
        figures=result.figures,
    )
