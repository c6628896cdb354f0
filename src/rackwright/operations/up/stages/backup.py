"""The stage `backup`."""

from rackwright.core.events import Warned
from rackwright.operations.recovery.saving import describe_copies, save_with_backups
from rackwright.operations.up.context import Context
from rackwright.operations.up.outcome import BackupFigures, NothingToDoError, StageResult
from rackwright.project.tls.store import KEYS_FOLDER


def back_up(context: Context) -> StageResult:
    """Copy the state folder and a backup of etcd off this machine."""
    if not context.backs_up:
        if context.project.state(KEYS_FOLDER).exists():
            context.progress(Warned("with no 'recovery', the fleet authority's key has no copy"))
        raise NothingToDoError("the spec has no 'recovery'")
    if context.options.dry_run:
        return StageResult("would copy the state folder off this machine")
    places = save_with_backups(context.project, context.plan, context.clusters, context.progress)
    return StageResult(describe_copies(places), BackupFigures(places))
