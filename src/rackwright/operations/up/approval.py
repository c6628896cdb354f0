"""What `up` is about to change on devices that are in service, and the operator's answer."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from rackwright.agent.facts import Facts, UnreadableError, probe_command
from rackwright.core.errors import StepFailedError
from rackwright.core.operation import Ask, Question
from rackwright.core.progress import Progress, counted, silent
from rackwright.operations.bringup import usage
from rackwright.operations.bringup.precheck import PrecheckResult
from rackwright.operations.bringup.rollout import BringupResult
from rackwright.operations.switch_push.drift import Drift
from rackwright.plan import ClusterPlan, Node, Plan
from rackwright.plan.lock.runs import pack_names
from rackwright.project import Project
from rackwright.project.journal import Journal
from rackwright.runners.ssh import root_shell

if TYPE_CHECKING:
    from rackwright.operations.boot.install import InstallOptions

SHOWN_DIFF_LINES = 300
_PARALLEL = 32


class Approval:
    """Asks before a change to what is in service.

    With no `ask`, the operator has agreed beforehand, and changes are only shown.
    """

    def __init__(self, ask: Ask | None, journal: Journal, progress: Progress) -> None:
        self._ask, self._journal, self._progress = ask, journal, progress

    @property
    def asks(self) -> bool:
        return self._ask is not None

    def live(self, in_service: Mapping[str, bool]) -> list[str]:
        """Return the names that are in service, and record the others as blank.

        A name that was blank before an interruption is still blank when that run is resumed.
        """
        self._journal.record_blank(name for name, used in in_service.items() if not used)
        return [name for name in in_service if name not in self._journal.blank]

    def require(self, changes: Iterable[str], question: str) -> None:
        """Show the changes, and stop unless the operator agrees to them."""
        for line in (lines := tuple(changes)):
            self._progress(line)
        if self._ask and not self._ask(Question(question, lines)):
            raise StepFailedError(f"{question} The answer was no.")

    def for_switches(self, drifts: Sequence[Drift], log: Path) -> None:
        """Show the diffs of the live switches, and ask before they are pushed. `log` has all."""
        with ThreadPoolExecutor(_PARALLEL) as pool:
            used = {
                d.state.name: u for d, u in zip(drifts, pool.map(_is_live, drifts), strict=True)
            }
        if not (live := set(self.live(used))):
            return
        diffs = (f"=== {d.state.name}\n{d.diff}" for d in drifts if d.state.name in live)
        lines = "\n".join(diffs).splitlines()
        if rest := len(lines[SHOWN_DIFF_LINES:]):
            lines[SHOWN_DIFF_LINES:] = [f"and {counted(rest, 'more line')}, which are in {log}"]
        self.require(lines, f"Change {counted(len(live), 'live switch', 'live switches')}?")

    def for_nodes(
        self,
        work: Sequence[tuple[PrecheckResult, list[str]]],
        check_mode: Callable[[set[str]], BringupResult],
    ) -> None:
        """Ask before roles run on nodes in service.

        `work` has the roles that will run on each node, and `check_mode` tries them on some.
        """
        live = set(self.live({precheck.node.name: precheck.in_service for precheck, _ in work}))
        if not live:
            return
        changes = {
            precheck.node.name: [f"roles to run: {', '.join(roles)}"]
            for precheck, roles in work
            if precheck.node.name in live
        }
        if self.asks:
            self._progress(f"trying the roles in check mode on {counted(len(live), 'node')}")
            tried = check_mode(live)
            for name, lines in changes.items():
                lines.extend(dict.fromkeys(tried.changed.get(name, ())))
                if why := tried.failed.get(name):
                    lines.append(f"check mode stopped at: {why}")
        self.require(by_nodes(changes), f"Change {counted(len(live), 'node')} in service?")

    def for_boot(
        self,
        project: Project,
        plan: Plan,
        booted: list[Node],
        capped: list[Node],
        allowed: "InstallOptions",
    ) -> None:
        """Ask before a node in service gets a new power cap or becomes the boot server."""
        from rackwright.operations.boot.install import install
        from rackwright.operations.boot.power import power

        caps = power(project, plan, capped, "cap", dry_run=True)
        due = {cap.node for cap in caps if cap.changed and cap.power != "off"}
        changes = {
            node: [f"cap its power at {watts:,} W"]
            for node in capped
            if node.name in due
            and (watts := plan.clusters[node.cluster].spec.pools[node.pool].power_cap)
        }
        for cluster in (plan.clusters[name] for name in {node.cluster for node in booted}):
            members = [node for node in booted if node.cluster == cluster.name]
            for server in (node for node in cluster.nodes if node.ip == cluster.boot_server):
                if new := install(project, plan, members, silent, allowed, dry_run=True).started:
                    line = f"serve DHCP and installers to {counted(new, 'new node')}"
                    changes.setdefault(server, []).append(line)
        with ThreadPoolExecutor(_PARALLEL) as pool:
            used = pool.map(lambda n: _is_at_work(project, plan.clusters[n.cluster], n), changes)
            live = self.live({node.name: u for node, u in zip(changes, used, strict=True)})
        if live:
            shown = {node.name: lines for node, lines in changes.items() if node.name in live}
            self.require(by_nodes(shown), f"Change {counted(len(live), 'node')} in service?")

    def for_stack(
        self, name: str, home: ClusterPlan, deployed: bool, preview: Callable[[], list[str]]
    ) -> None:
        """Ask before a stack that is in service changes.

        An adopted cluster is in service before it has a stack, and so is the host of a `central`
        that is added later.
        """
        hosted = name != home.name and f"stack {home.name}" not in self._journal.blank
        used = deployed or hosted or bool(home.spec.adopt)
        if self.live({f"stack {name}": used}) and self.asks and (changes := preview()):
            self.require(changes, f"Make {counted(len(changes), 'change')} to the stack {name}?")


def _is_at_work(project: Project, cluster: ClusterPlan, node: Node) -> bool:
    """Return whether a node is in service. A silent one is, unless it awaits its install."""
    from rackwright.operations.boot.known_hosts import is_enrolled

    keys = cluster.spec.access.known_hosts
    if cluster.spec.boot and not is_enrolled(project.resolve(str(keys)), node.ip):
        return False
    try:
        shell = root_shell(project, cluster, node.ip)
        facts = Facts.from_output(shell(probe_command([usage.NEEDS]), ""), time.time())
    except (StepFailedError, UnreadableError):
        return True
    return usage.usage(facts, node.role).in_service


def by_nodes(changes: Mapping[str, Sequence[str]]) -> Iterator[str]:
    """Yield the lines that list each node's changes, with like nodes under one heading."""
    groups: dict[tuple[str, ...], list[str]] = {}
    for name, lines in changes.items():
        groups.setdefault(tuple(lines), []).append(name)
    for lines, names in groups.items():
        yield f"{' '.join(pack_names(names))}:"
        yield from (f"  {line}" for line in lines)


def _is_live(drift: Drift) -> bool:
    try:
        return not drift.system.is_blank(drift.shell)
    except StepFailedError:
        return True
