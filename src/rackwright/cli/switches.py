"""The command that compares switches with the plan, pushes to them and takes them back."""

import shlex
import sys
from collections import defaultdict
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from rackwright.cli import arguments as arg
from rackwright.cli.output import note, say, say_json, table
from rackwright.core.errors import BadInputError
from rackwright.core.events import SwitchDiffers, SwitchUnreadable
from rackwright.core.progress import Event, counted

if TYPE_CHECKING:
    from rackwright.core.operation import Question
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
    from rackwright.operations.switch_push.operation import sync_switches
    from rackwright.operations.switch_push.rollout import PushOptions
    from rackwright.operations.switches import read_history
    from rackwright.project import Project, Selection

    if history and (push or restore is not None):
        raise BadInputError.of("--history", "only lists", "leave out --push and --restore")
    project, selection = Project(spec), Selection(cluster, rack, limit)
    if history:
        _show_history(
            read_history(project, project.reachable_plan(selection), selection), json=json
        )
        return
    options = PushOptions(rollback_after, parallel, allow_outage) if push and not dry_run else None
    operation = sync_switches(project, selection, options, None if yes else _ask, restore)
    result = operation.run(note if json else _show_event)
    if result.kept:
        scope = {"--cluster": cluster, "--rack": rack, "--limit": limit}
        words = shlex.join([str(spec), *(f"{key}={name}" for key, name in scope.items() if name)])
        note(f"To go back: rackwright switches {words} --restore {result.kept} --push")
    if json:
        say_json(asdict(result))
    else:
        say(
            f"{counted(result.checked, 'switch', 'switches')}: {len(result.drift)} differed, "
            f"{len(result.pushed)} pushed, {len(result.unreadable)} unreadable."
        )
    if not result.passed:
        raise typer.Exit(1)


def _show_event(event: Event) -> None:
    """Print a diff on stdout, since it is the command's result, and the rest as progress."""
    if isinstance(event, SwitchDiffers):
        say(str(event))
    else:
        note(event)


def _ask(question: "Question") -> bool:
    if not sys.stdin.isatty():
        raise BadInputError.of("--push", "there is no terminal to ask on", "add --yes")
    return typer.confirm(question.text, err=True)


def _show_history(history: list[tuple["Drift", list[str]]], *, json: bool) -> None:
    from rackwright.plan.lock.runs import pack_names

    holders = defaultdict(list)
    for drift, names in history:
        for name in names:
            holders[name].append(drift.state.name)
    kept = dict(sorted(holders.items()))
    unreadable = {drift.state.name: drift.error for drift, _ in history if drift.error}
    for name, error in unreadable.items():
        note(SwitchUnreadable(name, error))
    if json:
        say_json({"history": kept, "unreadable": unreadable})
    elif kept:
        say(table(((name, " ".join(pack_names(on))) for name, on in kept.items()), indent=""))
    elif not unreadable:
        say("No switch has kept an earlier configuration.")
    if unreadable:
        raise typer.Exit(1)
