"""The stage `verify`."""

from collections.abc import Mapping

from rackwright.agent.faults import Fault
from rackwright.conformance import verify
from rackwright.core.events import Warned
from rackwright.operations.up.context import Context
from rackwright.operations.up.outcome import NothingToDoError, StageFailedError, StageResult

_SLOW_TO_PASS = (
    "kubernetes-devices",
    "gpu-access",
    "rail-neighbour",
    "time-sync",
    "storage-mount",
    "storage-cache",
    "switch-sessions",
    "switch-links",
    "rdma-resources",
    "platform-pods",
    "platform-job",
)
"""The checks that may fail for a while after a change, and then pass by themselves."""


def verify_all(context: Context) -> StageResult:
    """Compare each node, switch and platform with its desired state."""
    options = context.options
    switches = "switches" not in options.skip
    platform = "pulumi" not in options.skip and "platform" not in options.skip
    if not verify.has_work(context.plan, options.selection, switches=switches):
        raise NothingToDoError("there is no node")

    def read() -> verify.Verdict:
        return verify.verify(
            context.project, options.selection, options.junit, switches=switches, platform=platform
        )

    def may_pass(verdict: verify.Verdict) -> bool:
        faults = _faults_of_live_devices(context, verdict)
        return bool(faults) and all(fault.check in _SLOW_TO_PASS for fault in faults)

    reason = "a device plugin, LLDP, NTP, a switch, a store or a pod has not reported yet"
    verdict = context.settle(read, may_pass, reason)
    for fault in verdict.warnings:
        context.progress(Warned(str(fault)))
    for fault in verdict.untested:
        context.progress(f"not tested: {fault}")
    dead = verdict.unreachable
    lines = [f"{name}: {why}" for name, why in dead.items()]
    lines += [str(fault) for fault in verdict.faults if dead.get(fault.node) != fault.found]
    if _faults_of_live_devices(context, verdict) or not _go_on_without_dead(context, dead):
        raise StageFailedError("\n  ".join([verdict.summary(), *lines]), verdict)
    return StageResult(verdict.summary(), verdict, remarks=lines)


def _faults_of_live_devices(context: Context, verdict: verify.Verdict) -> list[Fault]:
    """Return the faults that neither a lost node nor its link to a switch accounts for."""
    switches = {switch.name for cluster in context.clusters for switch in cluster.switches}
    gone = _lost_names(context) | (verdict.unreachable.keys() - switches)
    return [f for f in verdict.faults if not gone & {f.node, f.subject.rpartition(" to ")[2]}]


def _go_on_without_dead(context: Context, dead: Mapping[str, str]) -> bool:
    """Leave the devices that gave no answer behind, and return whether all can be spared."""
    adopted = [(c, context.lost.not_ready(c)) for c in context.clusters if c.spec.adopt and dead]
    is_spared = context.go_on_without(dead) and all(context.lost.add(*loss) for loss in adopted)
    return is_spared and dead.keys() <= _lost_names(context)


def _lost_names(context: Context) -> set[str]:
    return {name for cluster in context.clusters for name in context.lost.of(cluster.name)}
