"""Checks a fleet against its plan, as an operation."""

from collections.abc import Sequence
from pathlib import Path

from rackwright.conformance import verify as suite
from rackwright.core.errors import BadInputError
from rackwright.core.events import ChecksStarted
from rackwright.core.operation import Operation
from rackwright.core.progress import Progress
from rackwright.project import Project, Selection


def verify(
    project: Project,
    selection: Selection,
    junit: Path | None = None,
    tests: Sequence[Path] = (),
    *,
    switches: bool = True,
    platform: bool = True,
) -> Operation[suite.Verdict]:
    """Return the operation that runs the conformance suite. The faults are in its result."""

    def work(progress: Progress) -> suite.Verdict:
        plan = project.reachable_plan(selection)
        if not suite.has_work(plan, selection, switches=switches):
            raise BadInputError.of(project.spec_path, "there is no node to verify")
        progress(ChecksStarted(tuple(cluster.name for cluster in selection.clusters(plan))))
        return suite.verify(project, selection, junit, tests, switches=switches, platform=platform)

    return Operation(work)
