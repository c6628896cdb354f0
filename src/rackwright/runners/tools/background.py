"""Installs the Pulumi engine in a process of its own, while other stages run."""

import os
import signal
import subprocess
import sys
from typing import Self

from rackwright.core.errors import StepFailedError
from rackwright.runners.tools.pulumi import ensure_engine


class EngineInstall:
    """Installs the engine during a `with` block, whose end stops an unfinished install."""

    def __enter__(self) -> Self:
        self._process = subprocess.Popen(
            [sys.executable, "-m", __name__],
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        return self

    def failure(self) -> str | None:
        """Return why the install failed, if it has."""
        return self._process.communicate()[0].strip() if self._process.poll() else None

    def __exit__(self, *_: object) -> None:
        if self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGTERM)
        self._process.wait()
        if self._process.stdout:
            self._process.stdout.close()


def _report(line: object) -> None:
    sys.stderr.write(f"    meanwhile: {line}\n")


if __name__ == "__main__":
    try:
        ensure_engine(_report)
    except StepFailedError as error:
        sys.stdout.write(str(error))
        sys.exit(1)
