"""Runs a command in a pod with `kubectl exec`. All else goes through `cluster_api`."""

import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from rackwright.core.errors import StepFailedError
from rackwright.core.progress import Progress

VERSION = "1.34.3"


def find_kubectl(progress: Progress) -> str:
    """Return the kubectl on PATH, or else one that is installed into the cache."""
    if program := shutil.which("kubectl"):
        return program
    from rackwright.runners.tools.conda import conda_programs

    specs = [f"kubernetes-client =={VERSION}"]
    return str(conda_programs(f"kubectl-{VERSION}", specs, progress) / "kubectl")


@dataclass(frozen=True)
class Kubectl:
    program: str
    kubeconfig: Path | None = None
    context: str | None = None
    namespace: str | None = None

    def exec_command(self, target: str, *words: object, stdin: bool = False) -> list[str]:
        """Return the command line that runs `words` in a pod, such as `deployment/NAME`'s."""
        login = {"kubeconfig": self.kubeconfig, "context": self.context}
        options = login | {"namespace": self.namespace}
        command = [self.program, *(f"--{k}={v}" for k, v in options.items() if v), "exec"]
        if stdin:
            command.append("-i")
        return [*command, target, "--", *map(str, words)]

    def exec(self, target: str, *words: object) -> str:
        """Run `words` in a pod, and return the output."""
        command = self.exec_command(target, *words)
        done = subprocess.run(command, input="", capture_output=True, text=True, check=False)
        if done.returncode:
            # Its own log lines, which start like E1225, repeat the last line many times over.
            lines = [line for line in done.stderr.splitlines() if not line[1:5].isdigit()]
            raise StepFailedError("\n".join(lines) or "kubectl exec failed")
        return done.stdout
