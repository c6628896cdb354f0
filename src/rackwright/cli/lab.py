"""`rackwright lab`: the hardware-free cluster."""

import os
from pathlib import Path
from typing import Annotated

import typer

from rackwright.cli import arguments as arg
from rackwright.cli.output import note, say, say_json, table
from rackwright.core.progress import counted

lab = typer.Typer(help="A cluster without hardware, in namespaces.", no_args_is_help=True)

LabSpec = Annotated[
    Path | None, typer.Argument(metavar="[SPEC]", help="By default, inventories/lab/fleet.yaml.")
]


@lab.command()
def up(spec: LabSpec = None) -> None:
    """Boot blank machines for a lab spec, and install Pulumi if it is missing."""
    from rackwright.lab.control import Lab, default_spec
    from rackwright.project import Project
    from rackwright.runners.tools.cache import ToolUnavailableError
    from rackwright.runners.tools.pulumi import ensure_engine

    layout = Lab().up(Project(spec or default_spec()), note)
    try:
        ensure_engine(note)  # `up` cannot fetch it from inside the lab's network
    except ToolUnavailableError as error:
        note(f"Pulumi could not be installed, so `up` will stop at that stage: {error}")
    say(f"{counted(len(layout.machines), 'machine')} running. To make them a cluster:")
    say(f"  rackwright lab exec -- rackwright up {os.path.relpath(layout.spec)}")


@lab.command()
def down() -> None:
    """Remove the lab and the state of its clusters, also after a crash."""
    from rackwright.lab.control import Lab

    say("The lab is removed." if Lab().down() else "There is no lab.")


@lab.command()
def status(json: arg.Json = False) -> None:
    """List the lab's machines. Exits 1 if it is not running."""
    from rackwright.lab.control import Lab

    running = Lab()
    machines = running.status() if running.pid else []
    if json:
        say_json({"running": bool(running.pid), "machines": machines})
    else:
        rows = [list(machine.values()) for machine in machines]
        say(table(rows, indent="") if running.pid else "The lab is not running.")
    if not running.pid:
        raise typer.Exit(1)


@lab.command("exec", context_settings={"allow_interspersed_args": False})
def execute(command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...")]) -> None:
    """Run a command in the lab's network, set up for pulumi, ansible-playbook and kubectl."""
    from rackwright.lab.control import Lab
    from rackwright.lab.workstation import environment

    running = Lab()
    words = running.inside(command)
    os.execvpe(words[0], words, environment(running))


@lab.command(context_settings={"allow_interspersed_args": False})
def ssh(machine: str, command: Annotated[list[str] | None, typer.Argument()] = None) -> None:
    """Log in to a machine, or run a command on it."""
    from rackwright.lab.control import Lab

    running = Lab()
    words = [*running.ssh_client(), "-l", "root", running.address(machine), *(command or ())]
    os.execvp(words[0], words)


@lab.command()
def inject(
    fault: Annotated[
        str,
        typer.Argument(
            help="driver-version, drop-gpu, slow-gpu, break-cuda, rail-mtu, unmount-cache, "
            "swap-cables, pull-cable, power-off, power-on, reboot or replace."
        ),
    ],
    machine: str,
) -> None:
    """Break something, as it breaks on real clusters."""
    from rackwright.lab import faults
    from rackwright.lab.control import Lab

    say(faults.inject(Lab(), fault.lower(), machine))


@lab.command()
def job() -> None:
    """Run a two-node GPU job whose ranks talk over every pair of rails."""
    from rackwright.lab.control import Lab
    from rackwright.lab.job import run_job

    say(run_job(Lab()))


@lab.command()
def demo(
    keep: Annotated[bool, typer.Option("--keep", help="Leave the lab running.")] = False,
) -> None:
    """Cold-start the lab from blank machines to a finished job."""
    from rackwright.cli.demo import run_demo

    raise typer.Exit(run_demo(keep=keep))
