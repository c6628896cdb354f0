"""`up`: every stage from a spec to a verified cluster, in order.

Each stage compares before it changes, so running it again is harmless. A run that ends, well or
badly, leaves no journal: the next starts from the top and repairs whatever has drifted.

A stage that fails on a few nodes alone ends as `partial`, and the later ones go on without them.
"""

import hashlib
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Literal, TypeVar

from rackwright.agent.faults import Fault
from rackwright.conformance import verify
from rackwright.core.errors import BadInputError, StepFailedError
from rackwright.core.files import exclusive
from rackwright.core.progress import Progress, counted
from rackwright.design_rules import require_sound
from rackwright.operations import switches
from rackwright.operations.bringup.precheck import PrecheckResult
from rackwright.operations.bringup.rollout import BringupResult, Permissions, Scope, bring_up
from rackwright.operations.cabling import gather
from rackwright.operations.recovery.copies import Copies
from rackwright.operations.recovery.keys import Recipients
from rackwright.operations.recovery.saving import save_after_failure, save_with_backups
from rackwright.operations.sources.credentials import missing_kubeconfigs, unset_variables
from rackwright.operations.sources.review import review_images, review_stacks, reviewed
from rackwright.operations.storage import warm
from rackwright.operations.storage.executors import Site
from rackwright.operations.switch_push.rollout import PushOptions
from rackwright.operations.up.approval import Approval, Ask
from rackwright.operations.up.lost_nodes import LostNodes
from rackwright.plan import ClusterPlan
from rackwright.plan.cabling.compare import Comparison, compare
from rackwright.plan.lock.runs import hostlist
from rackwright.project import Project, Selection
from rackwright.project.journal import Journal
from rackwright.project.lockfile import dumps
from rackwright.project.tls.store import KEYS_FOLDER
from rackwright.spec.storage import CENTRAL

STAGES = (
    "check",
    "lock",
    "switches",
    "boot",
    "bringup",
    "cabling",
    "pulumi",
    "backup",
    "platform",
    "screen",
    "warm",
    "verify",
)
_MACHINES = ("switches", "boot", "bringup", "cabling")
_RESUMABLE = (*_MACHINES, "pulumi", "screen", "warm")
_WRITE_STATE = ("bringup", "cabling", "pulumi")
"""If one of these fails, the state folder may hold keys and resources that have no copy yet."""
SETTLE_SECONDS = 90
"""For LLDP to be heard, and for a device plugin to start and report."""
_SLOW = (
    *("kubernetes-devices", "gpu-access", "rail-neighbour", "time-sync"),
    *("storage-mount", "storage-cache", "switch-sessions", "switch-links"),
    *("rdma-resources", "platform-pods", "platform-job"),
)

T = TypeVar("T")


@dataclass(frozen=True)
class Options:
    selection: Selection = field(default_factory=Selection)
    permissions: Permissions = field(default_factory=Permissions)
    allow_moves: bool = False
    dry_run: bool = False
    skip: tuple[str, ...] = ()
    junit: Path | None = None
    scope: Scope = field(default_factory=Scope)
    skip_images: bool = False


@dataclass(frozen=True)
class Outcome:
    stage: str
    status: Literal["done", "partial", "resumed", "skipped", "failed"]
    summary: str
    changes: int = 0
    seconds: float = 0
    steps: dict[str, list[str]] = field(default_factory=dict)
    """By stack, what Pulumi did or would do."""
    lost: dict[str, str] = field(default_factory=dict)
    """The nodes that this stage had to go on without, and why."""


class _NothingToDoError(Exception):
    """The spec has nothing for this stage."""


class ColdStart:
    def __init__(
        self, project: Project, options: Options, progress: Progress, ask: Ask | None
    ) -> None:
        """`ask` comes before each change to what is in service. None agrees to them all."""
        self.project, self.options, self.progress, self.ask = project, options, progress, ask
        self.plan = project.plan()
        self.nodes = options.selection.nodes(self.plan)
        self.clusters = options.selection.clusters(self.plan)
        if not set(options.skip) >= {"switches", "bringup", "cabling", "verify"}:
            project.require_ssh_files(self.plan, self.clusters)
        self.backs_up = bool(self.plan.spec.fleet.recovery) and "backup" not in options.skip
        self.lost = LostNodes(project, options.selection)

    def run(self, starting: Callable[[str], None]) -> Iterator[Outcome]:
        busy = f"Another 'rackwright up' is running for {self.project.spec_path}."
        with exclusive(self.project.state("up.lock"), busy=busy), reviewed():
            inputs = repr((self.plan.spec.fleet, dumps(self.plan.lock), self.options.selection))
            name = "dry-run.json" if self.options.dry_run else "up.json"
            journal = Journal(self.project.state(name), hashlib.sha256(inputs.encode()).hexdigest())
            self.approval = Approval(self.ask, journal, self.progress)
            for stage in STAGES:
                if stage in self.options.skip:
                    yield Outcome(stage, "skipped", "left out with --skip")
                elif stage in journal.finished:
                    yield Outcome(stage, "resumed", "finished before the interruption")
                else:
                    starting(stage)
                    outcome = self._run(stage)
                    if outcome.status == "failed":
                        journal.close()
                    elif stage in _RESUMABLE and not (self.options.dry_run or self.lost):
                        journal.record(stage)
                    yield outcome
                    # A dry run goes on past machines that are not there yet.
                    if outcome.status == "failed" and not (
                        self.options.dry_run and stage in _MACHINES
                    ):
                        if stage in _WRITE_STATE and self.backs_up and not self.options.dry_run:
                            save_after_failure(self.project, self.plan, self.progress)
                        return
            journal.close()

    def _run(self, stage: str) -> Outcome:
        started = time.monotonic()
        self._steps: dict[str, list[str]] = {}
        self._remarks: list[str] = []
        """What the lost nodes have kept from working."""
        self.lost.news = {}
        try:
            if self.options.dry_run and stage in ("cabling", "platform", "verify"):
                raise _NothingToDoError("a dry run changes nothing to look at")
            if self.options.dry_run and stage in _MACHINES and not self.plan.is_locked:
                raise _NothingToDoError("needs the lock, which a dry run does not write")
            summary, changes = getattr(self, f"_{stage}")()
        except _NothingToDoError as reason:
            return Outcome(stage, "skipped", str(reason))
        except StepFailedError as error:
            seconds = time.monotonic() - started
            return Outcome(stage, "failed", str(error), 0, seconds, lost=self.lost.news)
        seconds, lost = time.monotonic() - started, self.lost.news
        if not (lost or self._remarks):
            return Outcome(stage, "done", summary, changes, seconds, self._steps)
        head = f"{summary}; without {hostlist(list(lost))}" if lost else summary
        lines = [head, *(self._remarks or [f"{name}: {why}" for name, why in lost.items()])]
        return Outcome(stage, "partial", "\n  ".join(lines), changes, seconds, self._steps, lost)

    def _go_on_without(self, reasons: Mapping[str, str]) -> bool:
        """Return whether these nodes, of any of the built clusters, can be spared."""
        parts = [
            (cluster, {n.name: reasons[n.name] for n in cluster.nodes if n.name in reasons})
            for cluster in self.clusters
        ]
        if self.options.dry_run or not all(self.lost.can_spare(*part) for part in parts if part[1]):
            return False
        return all(self.lost.add(*part) for part in parts if part[1])

    def _despite_dead_nodes(self, cluster: ClusterPlan, work: Callable[[], T]) -> T:
        """Leave out the nodes that are down, and start again if more die under the work."""
        self.lost.add(cluster, self.lost.not_ready(cluster))
        while True:
            try:
                return work()
            except StepFailedError:
                dead = self.lost.not_ready(cluster)
                dead |= self.lost.unreachable(cluster, self.lost.chosen(cluster))
                if not (dead.keys() - self.lost.of(cluster.name) and self.lost.add(cluster, dead)):
                    raise

    def _check(self) -> tuple[str, int]:
        if "pulumi" not in self.options.skip:
            self._survey_sites()
        review = require_sound(self.project, self.plan, self.options.selection.cluster)
        stacks = [] if "pulumi" in self.options.skip else self._stacks
        self._require_credentials(stacks)
        if self.backs_up:
            self._require_recovery()
        self._require_sources(stacks)
        for finding in review.findings:
            self.progress(f"warning: {finding.cluster}: {finding.message}")
        return f"no errors, {counted(len(review.findings), 'warning')}", 0

    def _survey_sites(self) -> None:
        """From here on, the plan leaves alone what the owner of an adopted cluster runs."""
        if not (names := [cluster.name for cluster in self.clusters if cluster.spec.adopt]):
            return
        from rackwright.operations.adoption.reader import UnreachableError
        from rackwright.operations.adoption.review import require_no_errors, review_sites

        reviews = []
        for name in names:
            try:
                reviews += review_sites(self.project, [name])
            except UnreachableError as error:  # its stack's update tries again, and fails
                self.progress(f"warning: {error}")
        self.plan = self.project.plan()
        self.clusters = self.options.selection.clusters(self.plan)
        for review in reviews:
            if theirs := ", ".join(sorted(review.site.components)):
                self.progress(
                    f"{review.cluster}: the site runs these, which are left alone: {theirs}"
                )
            for warning in review.warnings:
                self.progress(f"warning: {review.cluster}: {warning}")
        require_no_errors(reviews)

    def _require_credentials(self, stacks: list[str]) -> None:
        """Now, and not an hour into the bring-up."""
        skip = self.options.skip
        if unset := unset_variables(self.plan, self.clusters, self.nodes, stacks, skip):
            raise StepFailedError(f"The spec needs these variables: {', '.join(unset)}.")

    def _require_sources(self, stacks: list[str]) -> None:
        options = self.options
        found = review_stacks(self.project, self.plan, stacks, self.progress)
        found.missing += missing_kubeconfigs(self.project, self.plan, stacks)
        if not options.skip_images:
            review_images(self.plan, found, [] if "bringup" in options.skip else self.clusters)
        found.require_sound(lambda text: self.progress(f"warning: {text}"), dry_run=options.dry_run)

    def _require_recovery(self) -> None:
        """Before anything is installed: a key to encrypt to, and the fleet's own state folder."""
        try:
            Recipients(self.project, self.plan.spec.fleet)
        except BadInputError as error:
            if not self.options.dry_run:
                raise
            self.progress(f"warning: {error}")
        if self.project.lock_path.exists() and not self.options.dry_run:
            copies = Copies(self.project, self.plan, self.progress)
            copies.require_current(copies.held())

    def _lock(self) -> tuple[str, int]:
        plan = self.project.lock(allow_moves=self.options.allow_moves, dry_run=self.options.dry_run)
        for changes in plan.changes:
            for text in changes.left:
                self.progress(f"{changes.cluster} leaves {text}")
        if plan.is_locked:
            return "up to date", 0
        added = sum(len(changes.added) for changes in plan.changes)
        return f"{counted(added, 'new device')}, {counted(len(plan.moves), 'move')}", 1

    def _switches(self) -> tuple[str, int]:
        selection = self.options.selection
        if not self.options.dry_run:
            switches.roll_back_interrupted(self.project, self.plan, selection, self.progress)
        drifts = switches.read_drift(self.project, self.plan, selection)
        if not drifts:
            raise _NothingToDoError("no Ethernet switch is planned")
        changed = [drift for drift in drifts if drift.diff]
        log = self.project.state("switches.diff")
        log.write_text("".join(f"=== {drift.state.name}\n{drift.diff}\n" for drift in changed))
        for drift in changed:
            self.progress(
                f"{drift.state.name}: {counted(drift.diff.count(chr(10)), 'line')} differ"
            )
        if changed:
            self.progress(f"the differences are in {log}")
        switches.require_readable(drifts)
        if not self.options.dry_run:
            self.approval.for_switches(changed, log)
            for name in switches.push(
                self.project, self.plan, drifts, PushOptions(), self.progress
            ):
                self.progress(f"{name}: configured")
        return f"{counted(len(drifts), 'switch', 'switches')}, {len(changed)} changed", len(changed)

    def _boot(self) -> tuple[str, int]:
        specs = {cluster.name: cluster.spec for cluster in self.clusters}
        booted = [node for node in self.nodes if specs[node.cluster].boot]
        capped = [node for node in self.nodes if specs[node.cluster].pools[node.pool].power_cap]
        if not (booted or capped):
            raise _NothingToDoError("the spec has no network boot or power cap")
        from rackwright.operations.boot.install import InstallOptions, install
        from rackwright.operations.boot.power import power

        allowed = self.options.permissions
        dry_run, leave = (
            self.options.dry_run,
            InstallOptions(False, allowed.wipe_disks, allowed.reboot),
        )
        if self.approval.asks and not dry_run:
            self.approval.for_boot(self.project, self.plan, booted, capped, leave)
        caps = power(self.project, self.plan, capped, "cap", dry_run=dry_run)
        changed = {cap.node for cap in caps if cap.changed}
        # A node that cannot be capped is not started: its rack may not have the power for it.
        refused = [cap for cap in caps if cap.error and not cap.needs_power]
        held = {cap.node for cap in refused}
        starting = [node for node in booted if node.name not in held]
        result = install(self.project, self.plan, starting, self.progress, leave, dry_run=dry_run)
        for line in result.stragglers():  # bring-up goes on without them, and lists them again
            self.progress(f"warning: {line}")
        if result.started:  # the GPUs' limits can be set only while a node is on
            again = [] if dry_run else [node for node in capped if node.name not in held]
            caps = refused + power(self.project, self.plan, again, "cap")
            changed |= {cap.node for cap in caps if cap.changed}
        uncapped = {cap.node: f"no power cap: {cap.error}" for cap in caps if cap.error}
        if uncapped and not self._go_on_without(uncapped):
            lines = [f"{cap.node}: {cap.error}" for cap in caps if cap.error]
            raise StepFailedError("\n  ".join(["Some power caps could not be set:", *lines]))
        parts = [result.summary()] * bool(booted) + [f"{len(changed)} caps set"] * bool(capped)
        return "; ".join(parts), result.started + len(changed)

    def _bringup(self) -> tuple[str, int]:
        if not self.nodes:
            raise _NothingToDoError("there is no node for Rackwright to build")
        options = self.options
        settings = options.permissions, options.scope
        chosen = [node for node in self.nodes if node.name not in self.lost.of(node.cluster)]

        def check_mode(names: set[str]) -> BringupResult:
            nodes = [node for node in self.nodes if node.name in names]
            return bring_up(self.project, self.plan, nodes, lambda _: None, *settings, dry_run=True)

        def approve(work: list[tuple[PrecheckResult, list[str]]]) -> None:
            if not options.dry_run:
                self.approval.for_nodes(work, check_mode)

        result = bring_up(
            *(self.project, self.plan, chosen, self.progress, *settings),
            dry_run=options.dry_run,
            approve=approve,
        )
        if result.failed and not (self._is_harmless(result) and self._go_on_without(result.failed)):
            raise result.failure()
        return result.summary(), result.changes

    def _is_harmless(self, result: BringupResult) -> bool:
        """A node that is still at work with its old settings may not suit the updated stack."""
        if result.held_back or self.options.dry_run:
            return False
        failed = {name for name, why in result.failed.items() if not why.startswith("unreachable")}
        failed -= set(result.new)
        return failed <= {name for c in self.clusters for name in self.lost.unreachable(c, failed)}

    def _cabling(self) -> tuple[str, int]:
        clusters = [cluster for cluster in self.clusters if cluster.cables]
        if not clusters:
            raise _NothingToDoError("no cable is planned")
        results = [self._compare_cables(cluster) for cluster in clusters]
        rack = self.options.selection.rack
        if faults := [f for result in results for f in result.faults if rack in (None, f.rack)]:
            lines = [f"{fault.kind}: {fault.instruction}" for fault in faults]
            raise StepFailedError(
                "\n  ".join([f"{counted(len(faults), 'cabling fault')}:", *lines])
            )
        return f"{counted(sum(result.checked for result in results), 'cable')} as planned", 0

    def _compare_cables(self, cluster: ClusterPlan) -> Comparison:
        asked: set[str] = set()

        def look() -> Comparison:
            discoveries = gather(self.project, cluster)
            result = compare(cluster, discoveries, self.lost.of(cluster.name))
            dead = self.lost.unreachable(cluster, result.unheard - asked)
            asked.update(result.unheard)
            if dead and self.lost.add(cluster, dead):
                return compare(cluster, discoveries, self.lost.of(cluster.name))
            return result

        return self._settle(
            look,
            lambda result: {fault.kind for fault in result.faults} == {"missing"},
            "some links have not announced themselves yet",
        )

    def _pulumi(self) -> tuple[str, int]:
        from rackwright.runners.pulumi import update_stack

        if not (names := self._stacks):
            raise _NothingToDoError("no cluster has a control plane")
        results = {
            name: update_stack(
                *(self.project, name, self.progress),
                dry_run=self.options.dry_run,
                approve=partial(self.approval.for_stack, name, self.plan.home_of(name)),
            )
            for name in names
        }
        self._steps = {name: result.steps for name, result in results.items()}
        summaries = [f"{name}: {result.summary()}" for name, result in results.items()]
        return "; ".join(summaries), sum(result.changes for result in results.values())

    @cached_property
    def _stacks(self) -> list[str]:
        names = [cluster.name for cluster in self.clusters if cluster.has_api]
        return names + [CENTRAL] * self._includes_central([c.name for c in self.clusters])

    def _includes_central(self, chosen: list[str]) -> bool:
        central = self.plan.spec.fleet.central
        members = [central.cluster, *central.queue] if central else []
        stored = central and central.store.objects
        users = [name for name in chosen if stored and self.plan.clusters[name].spec.central]
        if not ((users or set(members) & set(chosen)) and self.plan.clusters[members[0]].has_api):
            return False
        missing = [
            name
            for name in members
            if name not in chosen
            and not self.project.kubeconfig_of(self.plan.clusters[name]).exists()
        ]
        if missing:
            self.progress(f"the stack {CENTRAL} waits for {', '.join(missing)} to be brought up")
        return not missing

    def _backup(self) -> tuple[str, int]:
        if not self.backs_up:
            if self.project.state(KEYS_FOLDER).exists():
                self.progress("warning: with no 'recovery', the fleet authority's key has no copy")
            raise _NothingToDoError("the spec has no 'recovery'")
        if self.options.dry_run:
            return "would copy the state folder off this machine", 0
        return save_with_backups(self.project, self.plan, self.clusters, self.progress), 0

    def _platform(self) -> tuple[str, int]:
        from rackwright.conformance.platform.readiness import await_components
        from rackwright.conformance.platform.session import PODS, PlatformChecks

        if "pulumi" in self.options.skip:
            raise _NothingToDoError("the stacks were left out with --skip")
        every = [PlatformChecks(self.project, cluster) for cluster in self.clusters]
        if not (count := sum(len(checks.components) for checks in every)):
            raise _NothingToDoError("no cluster has a component")
        lines, works = [], True
        for checks in (checks for checks in every if checks.components):
            cluster, nodes = checks.cluster, dict[str, str]()
            for finding in await_components(checks, self.progress):
                fault = finding.as_fault(cluster.name, PODS)
                if finding.level != "fault":
                    self.progress(f"warning: {cluster.name}: {fault.detail}")
                    continue
                lines.append(f"{fault.node}: {fault.detail}")
                nodes |= {finding.node: fault.detail} if finding.node else {}
                works &= bool(finding.node)
            works = works and (not nodes or self.lost.add(cluster, nodes))
        if not works:
            raise StepFailedError("\n  ".join(["The platform is not ready:", *lines]))
        self._remarks = lines
        state = f", {counted(len(lines), 'fault')}" if lines else " ready"
        return counted(count, "component") + state, 0

    def _screen(self) -> tuple[str, int]:
        from rackwright.agent.screening.diagnosis import Screening, together
        from rackwright.operations.screening import Screener, screened_clusters

        if not (clusters := screened_clusters(self.clusters)):
            raise _NothingToDoError("the spec has no screening")
        if self.options.dry_run:
            return f"would screen the idle nodes of {', '.join(c.name for c in clusters)}", 0
        parts: dict[str, Screening] = {}

        def screen_pools(cluster: ClusterPlan) -> None:
            screener = Screener(self.project, cluster, self.lost.selection(cluster), self.progress)
            for pool, nodes in screener.idle_nodes().items():
                if (key := f"{cluster.name}/{pool}") not in parts:
                    parts[key] = screener.screen(pool, nodes)

        can_go_on = True
        for cluster in clusters:
            self._despite_dead_nodes(cluster, partial(screen_pools, cluster))
            own = together({k: v for k, v in parts.items() if k.startswith(f"{cluster.name}/")})
            doubted = {node: f"screening: {why}" for node, why in (own.unsure | own.bad).items()}
            can_go_on &= own.passed or (not own.fabric and self.lost.add(cluster, doubted))
        found = together(parts)
        if not can_go_on:
            raise StepFailedError("\n  ".join([found.summary(), *found.lines()]))
        return found.summary(), 0

    def _warm(self) -> tuple[str, int]:
        pending = {c.name: len(warm.pending(self._site(c))) for c in self.clusters}
        if not (count := sum(pending.values())):
            raise _NothingToDoError("the spec has no dataset to warm")
        if self.options.dry_run:
            return f"would warm {counted(count, 'dataset')}", 0

        def fill(cluster: ClusterPlan) -> list[warm.Warmed]:
            return warm.warm(self._site(cluster))

        clusters = [cluster for cluster in self.clusters if pending[cluster.name]]
        done = [own for c in clusters for own in self._despite_dead_nodes(c, partial(fill, c))]
        return "; ".join(map(str, done)), sum(bool(warmed.fetched) for warmed in done)

    def _site(self, cluster: ClusterPlan) -> Site:
        selection, counts = self.lost.selection(cluster), self.lost.by_pool(cluster)
        return Site(self.project, cluster, self.progress, selection, counts)

    def _verify(self) -> tuple[str, int]:
        options, with_switches = self.options, "switches" not in self.options.skip
        if not verify.has_work(self.plan, options.selection, switches=with_switches):
            raise _NothingToDoError("there is no node")
        parts = {
            "switches": with_switches,
            "platform": not {"pulumi", "platform"} & {*options.skip},
        }

        def is_slow(found: verify.Verdict) -> bool:
            faults = self._of_the_living(found)
            return bool(faults) and all(fault.check in _SLOW for fault in faults)

        verdict = self._settle(
            lambda: verify.verify(self.project, options.selection, options.junit, (), **parts),
            is_slow,
            "a device plugin, LLDP, NTP, a switch, a store or a pod has not reported yet",
        )
        for kind, faults in (("warning", verdict.warnings), ("not tested", verdict.untested)):
            for fault in faults:
                self.progress(f"{kind}: {fault}")
        dead = verdict.unreachable
        lines = [f"{name}: {why}" for name, why in dead.items()]
        lines += [str(fault) for fault in verdict.faults if dead.get(fault.node) != fault.found]
        if self._of_the_living(verdict) or not self._can_spare_the_dead(dead):
            raise StepFailedError("\n  ".join([verdict.summary(), *lines]))
        self._remarks = lines
        return verdict.summary(), 0

    def _of_the_living(self, verdict: verify.Verdict) -> list[Fault]:
        """Return the faults that neither a lost node nor its link to a switch accounts for."""
        switches = {switch.name for cluster in self.clusters for switch in cluster.switches}
        gone = {name for cluster in self.clusters for name in self.lost.of(cluster.name)}
        gone |= verdict.unreachable.keys() - switches
        return [f for f in verdict.faults if not gone & {f.node, f.subject.rpartition(" to ")[2]}]

    def _can_spare_the_dead(self, dead: Mapping[str, str]) -> bool:
        adopted = [(c, self.lost.not_ready(c)) for c in self.clusters if c.spec.adopt and dead]
        is_spared = self._go_on_without(dead) and all(self.lost.add(*part) for part in adopted)
        return is_spared and dead.keys() <= {n for c in self.clusters for n in self.lost.of(c.name)}

    def _settle(self, look: Callable[[], T], may_pass: Callable[[T], bool], why: str) -> T:
        deadline = time.monotonic() + SETTLE_SECONDS
        result = look()
        if may_pass(result):
            self.progress(f"waiting: {why}")
        while may_pass(result) and time.monotonic() < deadline:
            time.sleep(2)
            result = look()
        return result
