"""Changes switches wave by wave, and stops after the first wave in which one fails."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from pathlib import Path
from time import gmtime, strftime

from rackwright.core.errors import StepFailedError
from rackwright.core.events import SwitchConfigured, WaveStarted
from rackwright.core.files import write_atomic
from rackwright.core.progress import Progress, counted
from rackwright.operations.switch_push.drift import Drift
from rackwright.operations.switch_push.losses import Health, Wanted, read_health
from rackwright.operations.switch_push.trial import Clock, Trial, shortest_timer
from rackwright.operations.switch_push.waves import waves
from rackwright.plan import ClusterPlan


def push_name() -> str:
    """Return the name for a push that starts now. Names sort by time."""
    return strftime("%Y%m%dT%H%M%SZ", gmtime())


@dataclass(frozen=True)
class PushOptions:
    rollback_after: int = 300
    """In seconds. Cumulus Linux holds a pair's bonds down for 180 s when it restarts MLAG."""
    parallel: int = 32
    allow_outage: bool = False
    """Confirm a change even if it costs sessions or links. The switch must still answer."""
    name: str = field(default_factory=push_name)
    """Each switch keeps its earlier configuration under this name."""


class PushStoppedError(StepFailedError):
    def __init__(self, pushed: list[str], failed: dict[str, str], left: int) -> None:
        self.pushed, self.failed = pushed, failed
        lines = [f"{name} {reason}" for name, reason in sorted(failed.items())]
        rest = counted(left, "other switch was", "other switches were")
        super().__init__("\n".join([*lines, f"The push has stopped, and {rest} left alone."]))


def roll_out(
    clusters: Iterable[ClusterPlan],
    drifts: Sequence[Drift],
    options: PushOptions,
    started: Path,
    progress: Progress,
) -> list[str]:
    """Change the switches, and return their names once every change is confirmed and saved.

    While a switch has an unconfirmed change, a file in the folder `started` names it.
    """
    waiting = {drift.state.name: drift for drift in drifts}
    order, clock = waves(clusters, waiting, options.parallel), Clock()
    pushed: list[str] = []
    for number, wave in enumerate(order, 1):
        progress(WaveStarted(number, len(order), tuple(wave)))
        failed = {}
        with ThreadPoolExecutor(len(wave)) as pool:
            try:
                runs = {
                    pool.submit(_attempt, waiting.pop(name), options, started / name, clock): name
                    for name in wave
                }
                for run in as_completed(runs):
                    if reason := run.result():
                        failed[runs[run]] = reason
                    else:
                        pushed.append(runs[run])
                        progress(SwitchConfigured(runs[run]))
            except BaseException:
                # After Ctrl-C nothing more is confirmed, so those switches roll back.
                clock.stop()
                raise
        if failed:
            raise PushStoppedError(pushed, failed, len(waiting))
    return pushed


def abandon(drift: Drift, record: Path) -> bool:
    """Roll back the change that `record` names if it is still live, and return whether it was."""
    change = drift.system.pending(drift.shell)
    is_live = change is not None and change.name == record.read_text()
    if change and is_live:
        Trial(change, Health, Health(), Wanted(), PushOptions.rollback_after, Clock()).abandon()
    record.unlink()
    return is_live


def _attempt(drift: Drift, options: PushOptions, record: Path, clock: Clock) -> str:
    """Change one switch, and return what went wrong, or "" if nothing did."""
    try:
        _change(drift, options, record, clock)
    except StepFailedError as error:
        return drift.masked(str(error))
    return ""


def _change(drift: Drift, options: PushOptions, record: Path, clock: Clock) -> None:
    system, shell = drift.system, drift.shell
    try:
        drift.require_settled()
        # A new switch's links come and go until its neighbours are configured too.
        is_free = options.allow_outage or system.is_blank(shell)
        before = Health() if is_free else read_health(system, shell)
        hold_time = _hold_time(drift, before, options.rollback_after)
        system.history.keep(options.name, shell)
        change = drift.stage()
    except StepFailedError as error:
        raise StepFailedError(f"was not changed: {error}") from None
    wanted = Wanted() if drift.earlier else Wanted.planned(drift.state)
    timer = options.rollback_after
    write_atomic(record, change.name)
    Trial(change, lambda: read_health(system, shell), before, wanted, timer, clock, hold_time).run()
    record.unlink()
    try:
        left = drift.compare()
    except StepFailedError as error:
        raise StepFailedError(f"was changed, but could not be read back: {error}") from None
    if left:
        raise StepFailedError(f"still differs after the push:\n{left}")


def _hold_time(drift: Drift, before: Health, timer: int) -> int:
    """Return the live sessions' hold time. The timer must outlast it, or a loss would go unseen."""
    if not any(session.established for session in before.sessions):
        return 0
    hold_time = drift.system.hold_time(drift.shell)
    if timer < (needed := shortest_timer(hold_time)):
        raise StepFailedError(
            f"its BGP sessions take {hold_time} s to notice a silent peer. "
            f"Push with 'rackwright switches --rollback-after={needed}' or more"
        )
    return hold_time
