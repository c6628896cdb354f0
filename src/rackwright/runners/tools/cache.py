"""The cache of installed programs and lab images, outside any checkout."""

import logging
import os
import shutil
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from rackwright.core.errors import StepFailedError
from rackwright.core.files import exclusive

_log = logging.getLogger(__name__)


class ToolUnavailableError(StepFailedError):
    """A program is not installed, and could not be had."""


def cache_root() -> Path:
    """Return $RACKWRIGHT_CACHE, or else `rackwright` in the user's cache folder."""
    if chosen := os.environ.get("RACKWRIGHT_CACHE"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rackwright"


def cached(name: str, build: Callable[[Path], None]) -> Path:
    """Return the cache's folder `name`, built once. A second caller waits for the first."""
    folder = cache_root() / name
    done = folder.with_name(f"{folder.name}.done")
    if not (done.exists() and folder.is_dir()):
        folder.parent.mkdir(parents=True, exist_ok=True)
        with exclusive(folder.with_name(f"{folder.name}.lock")):
            if not (done.exists() and folder.is_dir()):
                done.unlink(missing_ok=True)
                if folder.exists():  # an interrupted build; rm stays out of mounts left in it
                    run(["rm", "-rf", "--one-file-system", folder])
                folder.mkdir()
                _log.debug("building %s", folder)
                build(folder)
                done.touch()
    return folder


def run(command: Sequence[object], **options: Any) -> str:
    """Run a program and return its output; a failure carries the end of its output."""
    words = list(map(str, command))
    if not shutil.which(words[0], path=options.get("env", os.environ).get("PATH")):
        raise ToolUnavailableError(f"{words[0]} is not installed")
    done = subprocess.run(words, capture_output=True, text=True, check=False, **options)
    _log.debug("%s ended with status %d", words[0], done.returncode)
    if done.returncode:
        output = (done.stderr.strip() or done.stdout.strip())[-1500:]
        raise ToolUnavailableError(f"{' '.join(words[:4])} failed: {output}")
    return str(done.stdout)
