"""Comparing the switches with the plan, and pushing to them, as an operation."""

from dataclasses import dataclass, field, replace

from rackwright.core.errors import BadInputError
from rackwright.core.events import SwitchDiffers, SwitchUnreadable
from rackwright.core.operation import Ask, Operation, Question
from rackwright.core.progress import Progress, counted
from rackwright.operations import switches
from rackwright.operations.switch_push.drift import Drift
from rackwright.operations.switch_push.rollout import PushOptions, PushStoppedError, push_name
from rackwright.project import Project, Selection


@dataclass(frozen=True)
class SwitchesResult:
    checked: int
    drift: dict[str, str]
    """The diff of each switch that differed before any push."""
    unreadable: dict[str, str]
    pushed: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)
    kept: str | None = None
    """The name under which the pushed switches keep their earlier configuration."""

    @property
    def passed(self) -> bool:
        """Whether every switch is now known to match."""
        return not self.unreadable and len(self.pushed) == len(self.drift)


def sync_switches(
    project: Project,
    selection: Selection,
    push: PushOptions | None,
    ask: Ask | None,
    restore: str | None = None,
) -> Operation[SwitchesResult]:
    """Return the operation that reads each switch's drift and, with `push`, puts it right.

    `ask` comes before the push, and None agrees to it. `restore` names a kept configuration to
    compare with in place of the plan. Nothing is pushed if a switch cannot be read.
    """
    if push and not 10 <= push.rollback_after <= 3600:
        raise BadInputError.of("--rollback-after", "is out of range", "give 10 to 3600 seconds")
    if push and not 1 <= push.parallel <= 256:
        raise BadInputError.of("--parallel", "is out of range", "give 1 to 256")

    def work(progress: Progress) -> SwitchesResult:
        plan = project.reachable_plan(selection)
        if push:
            switches.roll_back_interrupted(project, plan, selection, progress)
        if restore is None:
            drifts = switches.read_drift(project, plan, selection)
        else:
            drifts = switches.read_drift_since(project, plan, selection, restore)
        result = _report(drifts, progress)
        if (
            not push
            or not result.drift
            or result.unreadable
            or (ask and not ask(_question(result)))
        ):
            return result
        options = replace(push, name=push_name())  # the answer may have taken a long time
        try:
            pushed, failed = switches.push(project, plan, drifts, options, progress), {}
        except PushStoppedError as error:
            pushed, failed = error.pushed, error.failed
            progress(str(error))
        kept = options.name if pushed else None
        return replace(result, pushed=sorted(pushed), failed=failed, kept=kept)

    return Operation(work)


def _report(drifts: list[Drift], progress: Progress) -> SwitchesResult:
    differing = {drift.state.name: drift.diff for drift in drifts if drift.diff}
    unreadable = {drift.state.name: drift.error for drift in drifts if drift.error}
    for name, diff in differing.items():
        progress(SwitchDiffers(name, diff))
    for name, error in unreadable.items():
        progress(SwitchUnreadable(name, error))
    return SwitchesResult(len(drifts), differing, unreadable)


def _question(result: SwitchesResult) -> Question:
    diffs = "\n".join(str(SwitchDiffers(name, diff)) for name, diff in result.drift.items())
    text = f"Push to {counted(len(result.drift), 'switch', 'switches')}?"
    return Question(text, tuple(diffs.splitlines()))
