"""Reaches the selected switches, compares them with a configuration, and pushes it."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

from rackwright.core.errors import BadInputError, StepFailedError
from rackwright.core.events import SwitchRolledBack
from rackwright.core.files import exclusive
from rackwright.core.progress import Progress
from rackwright.operations.switch_push.drift import Drift
from rackwright.operations.switch_push.rollout import PushOptions, abandon, roll_out
from rackwright.plan import Plan
from rackwright.plan.network.switch_state import switch_states
from rackwright.project import Project, Selection
from rackwright.render.nos.secrets import with_secrets
from rackwright.runners.switch_shell import switch_shell

_PARALLEL_READS = 32
_STARTED = "switches.started"
_BUSY = "Another push to this fleet's switches is running. Wait until it ends."


def _targets(project: Project, plan: Plan, selection: Selection) -> list[Drift]:
    targets = []
    for cluster in selection.clusters(plan):
        switches = {switch.name: switch for switch in cluster.switches}
        # A new rack's nodes need their ports, on switches that stand in other racks.
        racked = {
            n.name for n in cluster.nodes if selection.rack and selection.takes(n.name, n.rack)
        }
        serving = {c.b.device for c in cluster.cables if c.a.device in racked} if racked else set()
        targets += [
            Drift(state, switch_shell(project, cluster, switches[state.name]))
            for state in switch_states(cluster)
            if state.name in serving
            or selection.takes(state.name, cluster.places[state.name].rack.name)
        ]
    return targets


def read_drift(project: Project, plan: Plan, selection: Selection) -> list[Drift]:
    """Return each selected Ethernet switch with its difference from the plan. Changes nothing."""
    targets = _targets(project, plan, selection)
    states = with_secrets(drift.state for drift in targets)
    targets = [replace(drift, state=state) for drift, state in zip(targets, states, strict=True)]
    with ThreadPoolExecutor(_PARALLEL_READS) as pool:
        return list(pool.map(Drift.read, targets))


def read_history(
    project: Project, plan: Plan, selection: Selection
) -> list[tuple[Drift, list[str]]]:
    """Return each selected switch with the names of its earlier configurations, oldest first."""

    def read(drift: Drift) -> tuple[Drift, list[str]]:
        try:
            return drift, drift.system.history.names(drift.shell)
        except StepFailedError as error:
            return drift.failed(error), []

    with ThreadPoolExecutor(_PARALLEL_READS) as pool:
        return list(pool.map(read, _targets(project, plan, selection)))


def read_drift_since(project: Project, plan: Plan, selection: Selection, push: str) -> list[Drift]:
    """Return each selected switch with its difference from what it ran before the named push.

    A switch that this push left alone ran what the next push to it has kept.
    """
    history = read_history(project, plan, selection)
    if not any(drift.error or push in names for drift, names in history):
        message = f"no selected switch has kept a configuration named '{push}'"
        raise BadInputError.of("--restore", message, "--history lists them")

    def read(drift: Drift, names: list[str]) -> Drift:
        earlier = next((name for name in names if name >= push), None)
        return replace(drift, earlier=earlier).read() if earlier else drift

    with ThreadPoolExecutor(_PARALLEL_READS) as pool:
        return list(pool.map(lambda pair: read(*pair), history))


def require_readable(drifts: list[Drift]) -> None:
    """Raise `StepFailedError` if any switch could not be read, so that none is changed."""
    if unreachable := [drift.error for drift in drifts if drift.error]:
        raise StepFailedError(
            "\n  ".join(["No switch was changed, because some could not be read:", *unreachable])
        )


def roll_back_interrupted(
    project: Project, plan: Plan, selection: Selection, progress: Progress
) -> None:
    """Roll back what a killed push left unconfirmed, so that the next need not await the timer."""
    started = project.state(_STARTED)

    def roll_back(drift: Drift) -> None:
        record = started / drift.state.name
        with suppress(StepFailedError):  # reading the switch will report it
            if record.exists() and abandon(drift, record):
                progress(SwitchRolledBack(drift.state.name))

    if any(started.glob("*")):
        with (
            exclusive(project.state("switches.lock"), busy=_BUSY),
            ThreadPoolExecutor(_PARALLEL_READS) as pool,
        ):
            list(pool.map(roll_back, _targets(project, plan, selection)))


def push(
    project: Project, plan: Plan, drifts: list[Drift], options: PushOptions, progress: Progress
) -> list[str]:
    """Push to each switch that differs, and return their names. A failed wave raises."""
    require_readable(drifts)
    with exclusive(project.state("switches.lock"), busy=_BUSY):
        differing = [drift for drift in drifts if drift.diff]
        started = project.state(_STARTED)
        return roll_out(plan.clusters.values(), differing, options, started, progress)
