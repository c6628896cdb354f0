"""The `rackwright` command. Exit 0: fine. 1: findings, drift or a failed step. 2: bad input.

Commands import what they need when they run, so that `--help` and small commands start quickly.
"""

import os
import sys
from typing import Annotated

import typer

from rackwright import __version__
from rackwright.cli import design, lab, machines, network, size
from rackwright.cli.output import note
from rackwright.errors import BadInputError, StepFailedError

app = typer.Typer(
    help="Infrastructure as code for GPU training clusters.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    *(size.size, design.plan, design.lock, design.check, design.render),
    *(network.switches, network.cabling),
    *(machines.bringup, machines.verify, machines.up, machines.env),
):
    app.command()(command)
app.add_typer(lab.app, name="lab")


def _version(asked: bool) -> None:
    if asked:
        print(f"rackwright {__version__}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    try:
        app(prog_name="rackwright")
    except BadInputError as error:
        note(str(error))
        if len(error.problems) > 1:
            note(f"{len(error.problems)} mistakes. Nothing was written.")
        sys.exit(2)
    except StepFailedError as error:
        note(str(error))
        sys.exit(1)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except OSError as error:
        note(f"{error.filename or 'rackwright'}: {error.strerror or error}")
        sys.exit(1)
