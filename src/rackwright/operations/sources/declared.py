"""What a stack would declare, from a rehearsal of its program."""

import json
import subprocess
import sys
from dataclasses import dataclass, field
from typing import Any

from rackwright.core.errors import StepFailedError
from rackwright.project import Project

Manifest = dict[str, Any]


@dataclass(frozen=True)
class Release:
    component: str
    name: str
    namespace: str
    chart: str
    """A path, an OCI reference, or a name in `repository`."""
    repository: str | None
    version: str | None
    values: Manifest = field(repr=False)

    @property
    def source(self) -> str:
        parts = (self.chart, self.version, self.repository and f"from {self.repository}")
        return " ".join(filter(None, parts))


@dataclass(frozen=True)
class Declared:
    releases: list[Release]
    objects: list[Manifest] = field(repr=False)
    """The stack's own objects, other than Secrets and ConfigMaps."""
    secrets: list[str] = field(repr=False)
    """The texts in the releases and objects that Pulumi holds as secrets."""


def declared(project: Project, stack: str) -> Declared:
    """Return what a stack would declare.

    Nothing is written, and the lock may be behind the spec.
    """
    module = "rackwright.stacks.rehearsal"
    command = [sys.executable, "-P", "-m", module, str(project.spec_path.absolute()), stack]
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )
    if done.returncode:
        raise StepFailedError(f"The stack {stack} cannot be declared:\n{done.stderr[-3000:]}")
    rehearsal = json.loads(done.stdout)
    if "error" in rehearsal:
        raise StepFailedError(rehearsal["error"])
    releases = [
        Release(
            component=component,
            name=inputs["name"],
            namespace=inputs["namespace"],
            chart=inputs["chart"],
            repository=inputs.get("repositoryOpts", {}).get("repo"),
            version=inputs.get("version"),
            values=inputs.get("values", {}),
        )
        for component, inputs in sorted(rehearsal["releases"].items())
    ]
    return Declared(releases, rehearsal["objects"], rehearsal["secrets"])
