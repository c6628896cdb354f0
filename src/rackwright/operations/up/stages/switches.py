"""The stage `switches`."""

from rackwright.core.progress import counted
from rackwright.operations import switches
from rackwright.operations.switch_push.rollout import PushOptions
from rackwright.operations.up.context import Context
from rackwright.operations.up.outcome import NothingToDoError, StageResult, SwitchFigures


def push_switches(context: Context) -> StageResult:
    """Bring each selected Ethernet switch to its planned configuration."""
    project, plan, progress = context.project, context.plan, context.progress
    selection, dry_run = context.options.selection, context.options.dry_run
    if not dry_run:
        switches.roll_back_interrupted(project, plan, selection, progress)
    drifts = switches.read_drift(project, plan, selection)
    if not drifts:
        raise NothingToDoError("no Ethernet switch is planned")
    changed = [drift for drift in drifts if drift.diff]
    log = project.state("switches.diff")
    log.write_text("".join(f"=== {drift.state.name}\n{drift.diff}\n" for drift in changed))
    for drift in changed:
        lines = drift.diff.count("\n")
        progress(f"{drift.state.name}: {counted(lines, 'line')} differ")
    if changed:
        progress(f"the differences are in {log}")
    switches.require_readable(drifts)
    if not dry_run:
        context.approval.for_switches(changed, log)
        switches.push(project, plan, drifts, PushOptions(), progress)
    summary = f"{counted(len(drifts), 'switch', 'switches')}, {len(changed)} changed"
    return StageResult(summary, SwitchFigures(len(drifts), len(changed)), len(changed))
