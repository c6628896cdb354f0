"""The command that compares switches with the plan, pushes to them and takes them back."""

import shlex
import sys
from collections import defaultdict
from typing import TYPE_CHECKING, Annotated

import typer

from rackwright.cli import arguments as arg
from rackwright.cli.output import note, say, say_json, table
from rackwright.core.errors import BadInputError
from rackwright.core.progress import counted

if TYPE_CHECKING:
    from rackwright.operations.switch_push.drift import Drift


def switches(
    spec: arg.Spec,
    push: Annotated[bool, typer.Option("--push", help="Apply, after showing the diff.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="With --push, do not ask first.")] = False,
    history: Annotated[
        bool, typer.Option("--history", help="List the configurations that pushes have kept.")
    ] = False,
    restore: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Use this kept configuration in place of the plan."),
    ] = None,
    rollback_after: Annotated[
        int,
        typer.Option(
            metavar="SECONDS", min=10, max=3600, help="When an unconfirmed change rolls back."
        ),
    ] = 300,
    parallel: Annotated[
        int, typer.Option(metavar="N", min=1, max=256, help="The most switches in one wave.")
    ] = 32,
    allow_outage: Annotated[
        bool,
        typer.Option("--allow-outage", help="Confirm even if BGP sessions or links are lost."),
    ] = False,
    dry_run: arg.DryRun = False,
    cluster: arg.Cluster = None,
    rack: arg.Rack = None,
    limit: arg.Limit = None,
    json: arg.Json = False,
) -> None:
    """Show how switches differ from the plan, and with --push put that right. Drift exits 1."""
    from rackwright.operations import switches as runner
    from rackwright.operations.switch_push.rollout import PushOptions, PushStoppedError
    from rackwright.project import Project, Selection

    if history and (push or restore is not None):
        raise BadInputError.of("--history", "only lists", "leave out --push and --restore")
    project, selection = Project(spec), Selection(cluster, rack, limit)
    plan = project.reachable_plan(selection)
    if history:
        _show_history(runner.read_history(project, plan, selection), json=json)
        return
    if push and not dry_run:
        runner.roll_back_interrupted(project, plan, selection, note)
    if restore is None:
        drifts = runner.read_drift(project, plan, selection)
    else:
        drifts = runner.read_drift_since(project, plan, selection, restore)
    differing = {drift.state.name: drift.diff for drift in drifts if drift.diff}
    show = note if json else say
    for name, diff in differing.items():
        show(f"=== {name}\n{diff}")
    unreadable = _note_unreadable(drifts)
    pushed, failed, kept = [], {}, None
    if push and differing and not (dry_run or unreadable) and (yes or _agrees(len(differing))):
        options = PushOptions(rollback_after, parallel, allow_outage)
        try:
            for name in runner.push(project, plan, drifts, options, note):
                pushed.append(name)
                note(f"{name}: configured")
        except PushStoppedError as error:
            failed = error.failed
            note(str(error))
        if pushed:
            kept = options.name
            scope = {"--cluster": cluster, "--rack": rack, "--limit": limit}
            words = [str(spec), *(f"{key}={value}" for key, value in scope.items() if value)]
            note(f"To go back: rackwright switches {shlex.join(words)} --restore {kept} --push")
    if json:
        read = {"checked": len(drifts), "drift": differing, "unreadable": unreadable}
        say_json(read | {"pushed": sorted(pushed), "failed": failed, "kept": kept})
    else:
        total = counted(len(drifts), "switch", "switches")
        counts = f"{len(differing)} differed, {len(pushed)} pushed, {len(unreadable)} unreadable"
        say(f"{total}: {counts}.")
    if unreadable or len(pushed) < len(differing):
        raise typer.Exit(1)


def _agrees(count: int) -> bool:
    if not sys.stdin.isatty():
        raise BadInputError.of("--push", "there is no terminal to ask on", "add --yes")
    return typer.confirm(f"Push to {counted(count, 'switch', 'switches')}?", err=True)


def _note_unreadable(drifts: list["Drift"]) -> dict[str, str]:
    unreadable = {drift.state.name: drift.error for drift in drifts if drift.error}
    for error in unreadable.values():
        note(f"Cannot read {error}")
    return unreadable


def _show_history(history: list[tuple["Drift", list[str]]], *, json: bool) -> None:
    from rackwright.plan.lock.runs import pack_names

    holders = defaultdict(list)
    for drift, names in history:
        for name in names:
            holders[name].append(drift.state.name)
    kept = dict(sorted(holders.items()))
    unreadable = _note_unreadable([drift for drift, _ in history])
    if json:
        say_json({"history": kept, "unreadable": unreadable})
    elif kept:
        say(table(((name, " ".join(pack_names(on))) for name, on in kept.items()), indent=""))
    elif not unreadable:
        say("No switch has kept an earlier configuration.")
    if unreadable:
        raise typer.Exit(1)
