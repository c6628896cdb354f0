"""Commands that reach the nodes."""

import shlex
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rackwright.cli import arguments as arg
from rackwright.cli.output import note, note_json, say, say_json, step, table
from rackwright.core.errors import StepFailedError
from rackwright.core.progress import Event, clock

if TYPE_CHECKING:
    from rackwright.agent.faults import Fault
    from rackwright.core.operation import Question
    from rackwright.operations.up.outcome import UpResult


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
    from rackwright.operations.bringup import operation
    from rackwright.operations.bringup.rollout import Permissions, Scope
    from rackwright.project import Project, Selection

    result = operation.bringup(
        Project(spec),
        Selection(cluster, rack, limit),
        Permissions(wipe_disks, allow_reboot, drain, allow_moves),
        Scope((roles,) if roles else (), full, batch, mitogen, upgrade_os),
        dry_run=dry_run,
    ).run(note)
    if json:
        say_json(asdict(result) | {"changes": result.changes})
    if result.failed:
        raise result.failure()
    if result.backup_error:
        raise StepFailedError(result.backup_error)
    if not json:
        say(f"{'Dry run' if dry_run else 'Bring-up'}: {result.summary()}.")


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
    from rackwright.operations import verify as operation
    from rackwright.project import Project, Selection

    verdict = operation.verify(
        Project(spec),
        Selection(cluster, rack, limit),
        junit,
        tests or (),
        switches=not skip_switches,
        platform=not skip_platform,
    ).run()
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
    """Return a table with a line for each fault, and the nodes that have it."""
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
    events: Annotated[
        bool, typer.Option("--events", help="Print progress as one JSON object a line.")
    ] = False,
) -> None:
    """Cold start: every stage from check to verify. Resumes if killed."""
    from rackwright.operations.bringup.rollout import Permissions, Scope
    from rackwright.operations.up import runner
    from rackwright.operations.up.context import UpOptions
    from rackwright.project import Project, Selection

    options = UpOptions(
        selection=Selection(cluster, rack, limit),
        permissions=Permissions(wipe_disks, allow_reboot, drain, allow_moves),
        scope=Scope(full=full, batch=batch, mitogen=mitogen),
        dry_run=dry_run,
        skip=tuple(skip or ()),
        skip_images=skip_images,
        junit=junit,
    )
    operation = runner.up(Project(spec), options, None if yes else _ask)
    result = operation.run(note_json if events else _show_event)
    if json:
        say_json(asdict(result))
    else:
        _show_stages(result)
    if not result.passed:
        raise typer.Exit(1)


def _show_event(event: Event) -> None:
    from rackwright.core.events import StageStarted

    if isinstance(event, StageStarted):
        note(event)
    else:
        step(event)


def _show_stages(result: "UpResult") -> None:
    from rackwright.plan.lock.runs import hostlist

    stages = result.stages
    rows = [(s.stage, s.status, clock(s.seconds), s.summary.partition("\n")[0]) for s in stages]
    total = ("total", "", clock(sum(stage.seconds for stage in stages)), "")
    say(f"\n{table([*rows, total], indent='')}")
    if result.lost:
        say(
            f"It went on without {hostlist(list(result.lost))}. Repair what is reported above and "
            "run it again, or set a node's state to maintenance."
        )


def _ask(question: "Question") -> bool:
    if not (sys.stdin and sys.stdin.isatty()):
        raise StepFailedError(
            f"{question.text} There is no terminal to ask on. To agree, pass --yes."
        )
    # Typer's own prompt writes to stdout, where --json promises one document.
    print(f"{question.text} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def env(spec: arg.Spec, cluster: arg.Cluster = None) -> None:
    """Print the shell variables with which plain pulumi, ansible-playbook and kubectl work."""
    from rackwright.project import Project, Selection
    from rackwright.runners.native import native_environment

    project = Project(spec)
    clusters = Selection(cluster).clusters(project.plan())
    only = clusters[0] if len(clusters) == 1 else None
    for name, value in native_environment(project, only).items():
        say(f"export {name}={shlex.quote(value)}")
