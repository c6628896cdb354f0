"""`up`: every stage from a spec to a verified cluster, in order.

Each stage compares before it changes, so running it again is harmless. A run that ends, well or
badly, leaves no journal: the next starts from the top and repairs whatever has drifted.
"""

import hashlib
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Literal, TypeVar

from rackwright.approval import Approval, Ask
from rackwright.bringup.rollout import BringupResult, Permissions, Scope, bring_up
from rackwright.bringup.survey import Survey
from rackwright.cabling.compare import Comparison, compare
from rackwright.cabling.sources import gather
from rackwright.design_rules import require_sound
from rackwright.errors import BadInputError, StepFailedError
from rackwright.files import exclusive
from rackwright.journal import Journal
from rackwright.lockfile import dumps
from rackwright.plan import ClusterPlan
from rackwright.progress import Progress, counted
from rackwright.project import Project, Selection
from rackwright.recovery.copies import Copies
from rackwright.recovery.keys import Recipients
from rackwright.recovery.saving import save_after_failure, save_with_backups
from rackwright.runners import switches, verify
from rackwright.sources.credentials import missing_kubeconfigs, unset_variables
from rackwright.sources.review import review_images, review_stacks, reviewed
from rackwright.spec.storage import CENTRAL
from rackwright.storage import warm
from rackwright.storage.places import Site
from rackwright.switch_push.rollout import PushOptions
from rackwright.tls.store import KEYS_FOLDER

STAGES = (
    "check",
    "lock",
    "switches",
    "boot",
    "bringup",
    "cabling",
    "pulumi",
    "backup",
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
    "rdma-resources",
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
    status: Literal["done", "resumed", "skipped", "failed"]
    summary: str
    changes: int = 0
    seconds: float = 0
    steps: dict[str, list[str]] = field(default_factory=dict)
    """By stack, what Pulumi did or would do."""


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
                    elif stage in _RESUMABLE and not self.options.dry_run:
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
        try:
            if self.options.dry_run and stage in ("cabling", "verify"):
                raise _NothingToDoError("a dry run changes nothing to look at")
            if self.options.dry_run and stage in _MACHINES and not self.plan.is_locked:
                raise _NothingToDoError("needs the lock, which a dry run does not write")
            summary, changes = getattr(self, f"_{stage}")()
        except _NothingToDoError as reason:
            return Outcome(stage, "skipped", str(reason))
        except StepFailedError as error:
            return Outcome(stage, "failed", str(error), 0, time.monotonic() - started)
        return Outcome(stage, "done", summary, changes, time.monotonic() - started, self._steps)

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
        from rackwright.adoption.reader import UnreachableError
        from rackwright.adoption.review import require_no_errors, review_sites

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
        from rackwright.boot.install import Leave, install
        from rackwright.boot.power import power

        allowed = self.options.permissions
        dry_run, leave = self.options.dry_run, Leave(False, allowed.wipe_disks, allowed.reboot)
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
        if uncapped := [f"{cap.node}: {cap.error}" for cap in caps if cap.error]:
            raise StepFailedError("\n  ".join(["Some power caps could not be set:", *uncapped]))
        parts = [result.summary()] * bool(booted) + [f"{len(changed)} caps set"] * bool(capped)
        return "; ".join(parts), result.started + len(changed)

    def _bringup(self) -> tuple[str, int]:
        if not self.nodes:
            raise _NothingToDoError("there is no node for Rackwright to build")
        options = self.options
        settings = options.permissions, options.scope

        def check_mode(names: set[str]) -> BringupResult:
            nodes = [node for node in self.nodes if node.name in names]
            return bring_up(self.project, self.plan, nodes, lambda _: None, *settings, dry_run=True)

        def approve(work: list[tuple[Survey, list[str]]]) -> None:
            if not options.dry_run:
                self.approval.for_nodes(work, check_mode)

        result = bring_up(
            *(self.project, self.plan, self.nodes, self.progress, *settings),
            dry_run=options.dry_run,
            approve=approve,
        )
        if result.failed:
            raise result.failure()
        return result.summary(), result.changes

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
        return self._settle(
            lambda: compare(cluster, gather(self.project, cluster)),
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

    def _screen(self) -> tuple[str, int]:
        from rackwright.screen.cluster import Screener, screened_clusters
        from rackwright.screen.diagnosis import together

        if not (clusters := screened_clusters(self.clusters)):
            raise _NothingToDoError("the spec has no screening")
        if self.options.dry_run:
            return f"would screen the idle nodes of {', '.join(c.name for c in clusters)}", 0
        parts = {}
        for cluster in clusters:
            screener = Screener(self.project, cluster, self.options.selection, self.progress)
            for pool, nodes in screener.idle_nodes().items():
                parts[f"{cluster.name}/{pool}"] = screener.screen(pool, nodes)
        if not (found := together(parts)).passed:
            raise StepFailedError("\n  ".join([found.summary(), *found.lines()]))
        return found.summary(), 0

    def _warm(self) -> tuple[str, int]:
        sites = [
            Site(self.project, c, self.progress, self.options.selection) for c in self.clusters
        ]
        if not (count := sum(len(warm.pending(site)) for site in sites)):
            raise _NothingToDoError("the spec has no dataset to warm")
        if self.options.dry_run:
            return f"would warm {counted(count, 'dataset')}", 0
        done = [warmed for site in sites for warmed in warm.warm(site)]
        return "; ".join(map(str, done)), sum(bool(warmed.fetched) for warmed in done)

    def _verify(self) -> tuple[str, int]:
        options, with_switches = self.options, "switches" not in self.options.skip
        if not verify.has_work(self.plan, options.selection, switches=with_switches):
            raise _NothingToDoError("there is no node")
        verdict = self._settle(
            lambda: verify.verify(
                self.project, options.selection, options.junit, switches=with_switches
            ),
            lambda found: bool(found.faults) and all(f.check in _SLOW for f in found.faults),
            "a device plugin, LLDP, NTP, a switch or a store has not reported yet",
        )
        if verdict.faults:
            raise StepFailedError("\n  ".join([verdict.summary(), *map(str, verdict.faults)]))
        return verdict.summary(), 0

    def _settle(self, look: Callable[[], T], may_pass: Callable[[T], bool], why: str) -> T:
        deadline = time.monotonic() + SETTLE_SECONDS
        result = look()
        if may_pass(result):
            self.progress(f"waiting: {why}")
        while may_pass(result) and time.monotonic() < deadline:
            time.sleep(2)
            result = look()
        return result
