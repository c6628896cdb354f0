"""The `rackwright` command. Exit 0: fine. 1: findings, drift or a failed step. 2: bad input.

Commands import what they need when they run, so that `--help` and small commands start quickly.
"""

import atexit
import gc
import importlib
import io
import os
import sys
from typing import Annotated

import typer

from rackwright import __version__
from rackwright.cli.output import note, show_diagnostics
from rackwright.core.errors import BadInputError, StepFailedError

_MODULES = {
    "starting": ["init", "doctor", "hosts", "discover", "schema"],
    "catalog": ["catalog"],
    "size": ["size"],
    "design": ["plan", "lock", "check", "render"],
    "adoption": ["adopt"],
    "switches": ["switches"],
    "network": ["cabling"],
    "machines": ["bringup", "verify", "up", "env"],
    "metal": ["boot", "power", "downloads"],
    "kubernetes": ["kubernetes"],
    "recovery": ["recovery"],
    "authority": ["authority"],
    "job": ["job"],
    "storage": ["storage"],
    "health": ["screen", "status", "repaired", "stopped"],
    "lab": ["lab"],
}


def _version(asked: bool) -> None:
    if asked:
        print(f"rackwright {__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
    debug: Annotated[
        bool, typer.Option("--debug", help="Log each connection, request and program on stderr.")
    ] = False,
) -> None:
    """Infrastructure as code for GPU training clusters."""
    if debug:
        show_diagnostics()


def _application(asked: str | None) -> typer.Typer:
    """Return the Typer application with only the command that was asked for, or else with all.

    Typer builds every command that it is given, which takes time.
    """
    app = typer.Typer(
        callback=_options,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    commands = {name: module for module, names in _MODULES.items() for name in names}
    for name in [asked] if asked in commands else commands:
        command = getattr(importlib.import_module(f"{__name__}.{commands[name]}"), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command()(command)
    return app


def main() -> None:
    """Run the command line, and turn each kind of error into a message and an exit status."""
    # A plan is up to millions of small objects that live to the end. Looking for cycles among them,
    # as often as Python does by default and again at exit, is much of the run.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    # Looking for pydantic's plugins reads the metadata of every installed package.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):  # the locale may lack a description's letters
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
    try:
        _application(sys.argv[1] if sys.argv[1:] else None)(prog_name="rackwright")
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
