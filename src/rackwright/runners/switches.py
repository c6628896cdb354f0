"""Compares switches with their planned configuration, and pushes it one switch at a time."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from rackwright.errors import StepFailedError
from rackwright.plan import ClusterPlan, Plan
from rackwright.plan.network import Switch
from rackwright.plan.switch_state import SwitchState, switch_states
from rackwright.project import Project, Selection
from rackwright.runners.ssh import run_over_ssh, ssh_options
from rackwright.switch_systems import Shell, system_for

_PARALLEL_READS = 32


def switch_shell(project: Project, cluster: ClusterPlan, switch: Switch) -> Shell:
    """By its management port, or by its loopback where it has none on a network."""
    address = (cluster.management_of(switch)[0] or str(switch.loopback)).partition("/")[0]
    system = system_for(cluster.networks[switch.fabric].hardware.nos)
    user = cluster.spec.access.switch_user or system.administrator
    ssh = ["ssh", *ssh_options(project, cluster)]

    def shell(command: str, stdin: str = "") -> str:
        try:
            return run_over_ssh(ssh, user, address, command, stdin)
        except StepFailedError as error:
            raise StepFailedError(f"{switch.name} at {error}") from None

    return shell


@dataclass(frozen=True)
class Drift:
    state: SwitchState
    shell: Shell
    diff: str = ""
    error: str | None = None


def read_drift(project: Project, plan: Plan, selection: Selection) -> list[Drift]:
    """Each selected Ethernet switch, with its difference from the plan. Changes nothing."""

    def read(drift: Drift) -> Drift:
        try:
            diff = system_for(drift.state.nos).diff(drift.state, drift.shell)
        except StepFailedError as error:
            return Drift(drift.state, drift.shell, error=str(error))
        return Drift(drift.state, drift.shell, diff)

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
    with ThreadPoolExecutor(_PARALLEL_READS) as pool:
        return list(pool.map(read, targets))


def push(drifts: list[Drift]) -> Iterator[str]:
    """Yields each switch once it matches. Stops at the first that does not, to spare the rest."""
    if unreachable := [drift.error for drift in drifts if drift.error]:
        raise StepFailedError(
            "\n  ".join(["No switch was changed, because some could not be read:", *unreachable])
        )
    for drift in (drift for drift in drifts if drift.diff):
        system = system_for(drift.state.nos)
        system.apply(drift.state, drift.shell)
        if left := system.diff(drift.state, drift.shell):
            raise StepFailedError(
                f"{drift.state.name} still differs after the push, so the rest were left:\n{left}"
            )
        yield drift.state.name
