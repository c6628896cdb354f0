"""kubectl, with whatever login the user's kubeconfig has."""

import json
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rackwright.errors import StepFailedError
from rackwright.progress import Progress

VERSION = "1.34.3"


def find_kubectl(progress: Progress) -> str:
    if found := shutil.which("kubectl"):
        return found
    from rackwright.tools.conda import conda_programs

    specs = [f"kubernetes-client =={VERSION}"]
    return str(conda_programs(f"kubectl-{VERSION}", specs, progress) / "kubectl")


@dataclass(frozen=True)
class Kubectl:
    program: str
    kubeconfig: Path | None = None
    context: str | None = None
    namespace: str | None = None

    def command(self, *words: object) -> list[str]:
        options = {name: getattr(self, name) for name in ("kubeconfig", "context", "namespace")}
        return [self.program, *(f"--{k}={v}" for k, v in options.items() if v), *map(str, words)]

    def run(self, *words: object, stdin: str = "") -> str:
        done = subprocess.run(
            self.command(*words), input=stdin, capture_output=True, text=True, check=False
        )
        if done.returncode:
            # Its own log lines, which start like E1225, repeat the last line many times over.
            said = [line for line in done.stderr.splitlines() if not line[1:5].isdigit()]
            raise StepFailedError("\n".join(said) or f"kubectl {words[0]} failed")
        return done.stdout

    def items(self, kinds: str, *options: str) -> list[dict[str, Any]]:
        found: list[dict[str, Any]] = json.loads(self.run("get", kinds, *options, "-ojson"))[
            "items"
        ]
        return found
