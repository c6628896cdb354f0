"""Commands that reach the nodes."""

import shlex
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rackwright.cli import arguments as arg
from rackwright.cli.output import note, say, say_json, step, table
from rackwright.core.errors import BadInputError, StepFailedError, spelled, suggest
from rackwright.core.progress import clock

if TYPE_CHECKING:
    from rackwright.agent.faults import Fault


def bringup(
    spec: arg.Spec,
    dry_run: arg.DryRun = False,
    cluster: arg.Cluster = None,
    rack: arg.Rack = None,
    limit: arg.Limit = None,
    roles: Annotated[
        str | None, typer.Option(metavar="NAMES", help="Only these roles, by comma.")
    ] = None,
    wipe_disks: arg.WipeDisks = False,
    drain: arg.Drain = False,
    allow_reboot: arg.AllowReboot = False,
    allow_moves: Annotated[
        bool, typer.Option("--allow-moves", help="Move a live management address onto its bond.")
    ] = False,
    upgrade_os: Annotated[
        bool,
        typer.Option("--upgrade-os", help="Upgrade the kernel, containerd and other packages."),
    ] = False,
    full: arg.Full = False,
    batch: arg.Batch = None,
    mitogen: arg.Mitogen = False,
    json: arg.Json = False,
) -> None:
    """Probe the nodes, and run the Ansible roles that have something to change."""
    from rackwright.operations.bringup.rollout import Permissions, Scope, bring_up
    from rackwright.operations.recovery.saving import saving_new_keys
    from rackwright.project import Project, Selection
    from rackwright.render.roles import ROLES

    chosen = _choices("--roles", [roles] if roles else [], list(ROLES))
    scope = Scope(chosen, full, batch, mitogen, upgrade_os)
    if upgrade_os and not allow_reboot:
        raise BadInputError.of("--upgrade-os", "drains and reboots nodes", "add --allow-reboot")
    if upgrade_os and roles:
        raise BadInputError.of("--upgrade-os", "a new kernel needs every role", "remove --roles")
    project, selection = Project(spec), Selection(cluster, rack, limit)
    plan = project.reachable_plan(selection)
    if not dry_run and project.record_stated_versions(plan):
        note(f"Recorded the spec's versions in {project.lock_path}.")
    permissions = Permissions(wipe_disks, allow_reboot, drain, allow_moves)
    with saving_new_keys(project, plan, selection.clusters(plan), note):
        result = bring_up(
            project, plan, selection.nodes(plan), note, permissions, scope, dry_run=dry_run
        )
        if json:
            say_json(asdict(result) | {"changes": result.changes})
        if result.failed:
            raise result.failure()
    if not json:
        say(f"{'Dry run' if dry_run else 'Bring-up'}: {result.summary()}.")


def _choices(option: str, given: Sequence[str], known: Sequence[str]) -> tuple[str, ...]:
    """Return the names in these comma-separated lists, as `known` spells them."""
    names = tuple(spelled(name.strip(), known) for entry in given for name in entry.split(","))
    for name in names:
        if name not in known:
            raise BadInputError.of(option, f"'{name}' is not a choice", suggest(name, known))
    return names


def verify(
    spec: arg.Spec,
    cluster: arg.Cluster = None,
    rack: arg.Rack = None,
    limit: arg.Limit = None,
    junit: arg.Junit = None,
    tests: Annotated[
        list[Path] | None,
        typer.Option(metavar="PATH", exists=True, help="Run your own testinfra tests too."),
    ] = None,
    skip_switches: Annotated[
        bool, typer.Option("--skip-switches", help="Do not log in to the Ethernet switches.")
    ] = False,
    skip_platform: Annotated[
        bool, typer.Option("--skip-platform", help="Do not check pods, claims or the queue.")
    ] = False,
    json: arg.Json = False,
) -> None:
    """Check each node, Ethernet switch and platform against the plan. A difference exits 1."""
    from rackwright.conformance import verify as runner
    from rackwright.project import Project, Selection

    project, selection = Project(spec), Selection(cluster, rack, limit)
    plan = project.reachable_plan(selection)
    if not runner.has_work(plan, selection, switches=not skip_switches):
        raise BadInputError.of(spec, "there is no node to verify")
    parts = {"switches": not skip_switches, "platform": not skip_platform}
    verdict = runner.verify(project, selection, junit, tests or (), **parts)
    if json:
        say_json(asdict(verdict))
    else:
        if verdict.faults:
            say(_fault_table(verdict.faults))
        if verdict.excused:
            say(f"In maintenance, so not counted:\n{_fault_table(verdict.excused)}")
        if verdict.warnings:
            say(f"Warnings:\n{_fault_table(verdict.warnings)}")
        if verdict.untested:
            say(f"Not tested:\n{_fault_table(verdict.untested)}")
        say(f"{verdict.summary()}.")
    if verdict.faults:
        raise typer.Exit(1)


def _fault_table(faults: Sequence["Fault"]) -> str:
    """A line for each fault, with the nodes that have it."""
    from rackwright.plan.lock.runs import pack_names

    nodes: dict[tuple[str, ...], dict[str, None]] = {}
    for fault in sorted(faults):
        # A node that could not be probed fails every check in the same words.
        check = "all" if fault.found.startswith("unreachable") else fault.check
        nodes.setdefault((check, fault.subject, fault.expected, fault.found), {})[fault.node] = None
    rows = [(*key, " ".join(pack_names(list(names)))) for key, names in sorted(nodes.items())]
    return table([("CHECK", "SUBJECT", "EXPECTED", "FOUND", "NODES"), *rows], indent="")


def up(
    spec: arg.Spec,
    dry_run: arg.DryRun = False,
    cluster: arg.Cluster = None,
    rack: arg.Rack = None,
    limit: arg.Limit = None,
    skip: Annotated[
        list[str] | None, typer.Option(metavar="STAGE", help="Leave a stage out.")
    ] = None,
    skip_images: Annotated[
        bool, typer.Option("--skip-images", help="Do not ask registries for the images first.")
    ] = False,
    yes: Annotated[
        bool, typer.Option("--yes", help="Change live switches and nodes in service unasked.")
    ] = False,
    allow_moves: arg.AllowMoves = False,
    wipe_disks: arg.WipeDisks = False,
    drain: arg.Drain = False,
    allow_reboot: arg.AllowReboot = False,
    full: arg.Full = False,
    batch: arg.Batch = None,
    mitogen: arg.Mitogen = False,
    junit: arg.Junit = None,
    json: arg.Json = False,
) -> None:
    """Cold start: every stage from check to verify. Resumes if killed."""
    from rackwright.conformance.verify import require_report_path
    from rackwright.operations.bringup.rollout import Permissions, Scope
    from rackwright.operations.up.stages import STAGES, ColdStart, Options
    from rackwright.plan.lock.runs import hostlist
    from rackwright.project import Project, Selection

    skipped = _choices("--skip", skip or (), STAGES[2:])
    require_report_path(junit)  # now, and not after the last stage
    selection, scope = Selection(cluster, rack, limit), Scope((), full, batch, mitogen)
    permissions = Permissions(wipe_disks, allow_reboot, drain, allow_moves)
    options = Options(
        selection, permissions, allow_moves, dry_run, skipped, junit, scope, skip_images
    )
    outcomes = []
    cold_start = ColdStart(Project(spec), options, step, None if yes else _ask)
    for outcome in cold_start.run(lambda stage: note(f"==> {stage}")):
        outcomes.append(outcome)
        step(f"{outcome.stage} {outcome.status}: {outcome.summary}")
    if json:
        say_json({"stages": list(map(asdict, outcomes))})
    else:
        rows = [
            (o.stage, o.status, clock(o.seconds), o.summary.partition("\n")[0]) for o in outcomes
        ]
        total = ("total", "", clock(sum(outcome.seconds for outcome in outcomes)), "")
        say(f"\n{table([*rows, total], indent='')}")
        if lost := [name for outcome in outcomes for name in outcome.lost]:
            say(
                f"It went on without {hostlist(lost)}. Repair what is reported above and run it "
                "again, or set a node's state to maintenance."
            )
    if any(outcome.status in ("failed", "partial") for outcome in outcomes):
        raise typer.Exit(1)


def _ask(question: str) -> None:
    if not (sys.stdin and sys.stdin.isatty()):
        raise StepFailedError(f"{question} There is no terminal to ask on. To agree, pass --yes.")
    # Typer's own prompt writes to stdout, where --json promises one document.
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise StepFailedError(f"{question} The answer was no.")


def env(spec: arg.Spec, cluster: arg.Cluster = None) -> None:
    """Print the shell variables with which plain pulumi, ansible-playbook and kubectl work."""
    from rackwright.project import Project, Selection
    from rackwright.runners.native import native_environment

    project = Project(spec)
    clusters = Selection(cluster).clusters(project.plan())
    only = clusters[0] if len(clusters) == 1 else None
    for name, value in native_environment(project, only).items():
        say(f"export {name}={shlex.quote(value)}")
