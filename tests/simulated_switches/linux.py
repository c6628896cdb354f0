"""A simulated switch whose login is a real shell, in a folder that stands for its disk.

Its own programs are methods named `run_PROGRAM`, which a small script calls through a pipe.
"""

import os
import re
import select
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from rackwright.core.errors import StepFailedError
from simulated_switches.base import Switch

_TOOLS = (
    "sh cat cp dirname find grep id ln ls mkdir mkfifo mktemp mv readlink rm sed sync tail timeout"
)
_CALL = """#!/bin/sh
call=$(mktemp -d) && mkfifo "$call/status"
printf '%s\\0' "${0##*/}" "$@" >"$call/words"
echo "$call" >"$CALLS"
read -r status <"$call/status"
cat "$call/output"
rm -r "$call"
exit "$status"
"""


class ProgramError(Exception):
    pass


class LinuxSwitch(Switch):
    def __init__(self):
        super().__init__()
        self.root = Path(tempfile.mkdtemp(prefix="switch"))
        for folder in ("bin", "tmp", "home"):
            (self.root / folder).mkdir()
        for tool in _TOOLS.split():
            (self.root / "bin" / tool).symlink_to(shutil.which(tool))
        programs = {name[4:].replace("_", "-"): _CALL for name in dir(self) if name[:4] == "run_"}
        for name, text in (programs | {"sudo": '#!/bin/sh\nshift\nexec "$@"\n'}).items():
            self.write(f"bin/{name}", text).chmod(0o755)
        os.mkfifo(self.root / "calls")
        self._calls = open(self.root / "calls", "r+b", buffering=0)  # noqa: SIM115
        self._processes = []
        self.programs_run = []
        self.asleep = None
        """A call of `sleep` that has not returned."""

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)
        return self.root / path

    def answer(self, command, stdin):
        self.write("stdin", self._inside(stdin) if command.endswith("sh -s") else stdin)
        with (self.root / "stdin").open() as given, (self.root / "stdout").open("w") as output:
            process = self.spawn(self._inside(command), given, output)
        self.serve(lambda: process.poll() is not None)
        said = (self.root / "stdout").read_text()
        if process.returncode:
            raise StepFailedError(said)
        return said

    def _inside(self, text):
        return re.sub(r"(?<![\w/.])/(etc|var|proc|home|root|usr|run)/", rf"{self.root}/\1/", text)

    def spawn(self, command, stdin=subprocess.DEVNULL, output=subprocess.DEVNULL):
        folders = {"PATH": "bin", "TMPDIR": "tmp", "HOME": "home", "CALLS": "calls"}
        process = subprocess.Popen(
            [self.root / "bin/sh", "-c", command],
            env={name: str(self.root / folder) for name, folder in folders.items()},
            cwd=self.root / "home",
            stdin=stdin,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        self._processes.append(process)
        return process

    def serve(self, is_done):
        while not is_done():
            if select.select([self._calls], [], [], 0.002)[0]:
                call = Path(self._calls.readline().decode().strip())
                program, *words = (call / "words").read_text().split("\0")[:-1]
                if program == "sleep":
                    self.asleep = call
                    continue
                self.programs_run.append(" ".join([program, *words]))
                try:
                    self.reply(call, getattr(self, f"run_{program.replace('-', '_')}")(*words))
                except ProgramError as error:
                    self.reply(call, f"{error}\n", 1)

    def reply(self, call, output, status=0):
        (call / "output").write_text(output or "")
        (call / "status").write_text(f"{status}\n")

    def end_processes(self):
        for process in self._processes:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        self.asleep = None

    def close(self):
        self.end_processes()
        self._calls.close()
        shutil.rmtree(self.root)
