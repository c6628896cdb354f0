"""Arguments that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from rackwright.core.errors import BadInputError, SpecError

T = TypeVar("T")

Spec = Annotated[Path, typer.Argument(metavar="SPEC", help="The fleet's spec, such as fleet.yaml.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document on stdout.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what would change; change nothing.")]
Cluster = Annotated[str | None, typer.Option(metavar="NAME", help="Only this cluster.")]
Rack = Annotated[str | None, typer.Option(metavar="NAME", help="Only this rack.")]
Limit = Annotated[
    str | None, typer.Option(metavar="NAMES", help="Only these, by comma; wildcards work.")
]
AllowMoves = Annotated[
    bool, typer.Option("--allow-moves", help="Accept moving locked cables, slots and addresses.")
]
WipeDisks = Annotated[bool, typer.Option("--wipe-disks", help="Erase disks that hold other data.")]
AllowReboot = Annotated[
    bool,
    typer.Option("--allow-reboot", help="Drain and reboot a node, busy or not, if need be."),
]
Junit = Annotated[Path | None, typer.Option(metavar="FILE", help="Write JUnit XML there.")]
Drain = Annotated[
    bool, typer.Option("--drain", help="Evict workloads from a node that has to be empty.")
]
Batch = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="Nodes to work on at once, after the control nodes."),
]
Full = Annotated[bool, typer.Option("--full", help="Run every role, whatever the probe finds.")]
Mitogen = Annotated[bool, typer.Option("--mitogen", help="Speed Ansible up with Mitogen.")]


def parsed(option: str, text: str | None, parse: Callable[[str], T]) -> T | None:
    """Return an option's parsed value, or None if it is not given. A mistake names the option."""
    try:
        return None if text is None else parse(text)
    except SpecError as mistake:
        raise BadInputError.of(option, mistake.message, mistake.fix) from None
