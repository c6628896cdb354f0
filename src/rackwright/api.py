"""Rackwright from Python. These names keep working from one release to the next.

Bad input raises `BadInputError`, whose `problems` each have a file, line, key, message and fix.
"""

import sys
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rackwright.core.errors import BadInputError, StepFailedError
from rackwright.design_rules import Finding, Review, review
from rackwright.plan import ClusterPlan, Node, Plan
from rackwright.project import Project, Selection
from rackwright.spec import Spec, load_spec

if TYPE_CHECKING:
    from rackwright.stacks.program import Stack

__all__ = [
    "BadInputError",
    "ClusterPlan",
    "Finding",
    "Node",
    "Plan",
    "Review",
    "Spec",
    "StepFailedError",
    "check",
    "declare",
    "load",
    "plan",
]
_COMPONENTS = ("Cluster", "Fabric", "Storage", "Platform")


def load(spec: str | PathLike[str]) -> Spec:
    """Read a spec, given as its file or its folder."""
    return load_spec(Project(Path(spec)).spec_path)


def plan(spec: str | PathLike[str], *, locked: bool = False) -> Plan:
    """Plan it against its lock, and write nothing. `locked` refuses a lock that is behind."""
    project = Project(Path(spec))
    return project.locked_plan() if locked else project.plan()


def check(spec: str | PathLike[str], cluster: str | None = None) -> Review:
    """Run the design rules, with the site's own."""
    project = Project(Path(spec))
    found = project.plan()
    Selection(cluster).clusters(found)
    return review(project, found, cluster)


def declare(spec: str | PathLike[str], cluster: str | None = None) -> "Stack":
    """In a Pulumi program, declare a cluster: by default the one that the stack is named after."""
    from rackwright.stacks.program import declare_stack

    return declare_stack(Project(Path(spec)), cluster)


def __getattr__(name: str) -> Any:
    """The Pulumi components, which take a second to import."""
    if name not in _COMPONENTS:
        raise AttributeError(name)
    from rackwright.stacks import program

    _enforce_policies()
    return getattr(program, name)


def _enforce_policies() -> None:
    """In a Pulumi program, for its own resources too."""
    if "pulumi" in sys.modules:
        from rackwright.policies.pack.transform import enforce

        enforce()


_enforce_policies()
