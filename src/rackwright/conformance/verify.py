"""Runs the conformance suite under pytest and reads its report."""

import json
import logging
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rackwright.agent.faults import Fault
from rackwright.core.errors import BadInputError, StepFailedError
from rackwright.core.progress import counted
from rackwright.plan import Plan
from rackwright.project import Project, Selection

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Verdict:
    nodes: int
    checks: int
    faults: tuple[Fault, ...]
    excused: tuple[Fault, ...]
    """Faults of nodes in maintenance."""
    switches: int = 0
    warnings: tuple[Fault, ...] = ()
    """Parts of a platform that work, though not in full."""
    untested: tuple[Fault, ...] = ()
    """Tests of a platform that could not be made, each with the reason."""

    @property
    def passed(self) -> bool:
        """Whether there is no fault. Warnings, excused faults and untested cases do not count."""
        return not self.faults

    @property
    def unreachable(self) -> dict[str, str]:
        """The devices that did not answer, each with the reason."""
        return {
            fault.node: fault.found
            for fault in self.faults
            if fault.found.startswith("unreachable")
        }

    def summary(self) -> str:
        """Return one line with the numbers of nodes, switches, checks and faults."""
        switches = f"{counted(self.switches, 'switch', 'switches')}, " if self.switches else ""
        untested = f"{len(self.untested):,} not tested, " if self.untested else ""
        warnings = f"{counted(len(self.warnings), 'warning')}, " if self.warnings else ""
        return (
            f"{counted(self.nodes, 'node')}, {switches}{counted(self.checks, 'check')}, "
            f"{untested}{warnings}{counted(len(self.faults), 'fault')}"
        )


def require_report_path(junit: Path | None) -> None:
    """Refuse a path that holds anything but an earlier report, since pytest will replace it."""
    if junit and junit.is_file():
        with junit.open("rb") as file:
            start = file.read(500)
        if start and b'<testsuite name="conformance"' not in start:
            raise BadInputError.of(junit, "was not written by verify", "give --junit another path")


def has_work(plan: Plan, selection: Selection, *, switches: bool) -> bool:
    """Return whether the selection has a node, an adopted cluster or a switch to verify."""
    clusters = selection.clusters(plan)
    if selection.nodes(plan) or any(cluster.spec.adopt for cluster in clusters):
        return True
    return switches and any(
        selection.takes(switch.name, cluster.places[switch.name].rack.name)
        for cluster in clusters
        for switch in cluster.switches
        if cluster.networks[switch.fabric].lock.type != "infiniband"
    )


def verify(
    project: Project,
    selection: Selection,
    junit: Path | None = None,
    tests: Sequence[Path] = (),
    *,
    switches: bool = True,
    platform: bool = True,
) -> Verdict:
    """Run the suite in a process of its own, and return what it found.

    `tests` are a site's own, which may use any pytest plugin that is installed.
    """
    require_report_path(junit)
    plugins = [] if tests else ["-ptestinfra.plugin", "-prackwright.conformance.plugin"]
    lean = (
        {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYDANTIC_DISABLE_PLUGINS": "1"} if plugins else {}
    )
    with tempfile.TemporaryDirectory(prefix="rackwright-") as work:
        report_path = Path(work, "report.json")
        Path(work, "pytest.ini").write_text("[pytest]\njunit_suite_name = conformance\n")
        options = {
            "--fleet": project.spec_path.absolute(),
            "--fleet-cluster": selection.cluster,
            "--fleet-rack": selection.rack,
            "--fleet-limit": selection.limit,
            "--fleet-report": report_path,
            "--junitxml": junit and junit.absolute(),
        }
        command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider"]
        command += ["-c", "pytest.ini", *plugins, "--pyargs", "rackwright.conformance.suite"]
        command += [str(path.absolute()) for path in tests]
        command += [f"{option}={value}" for option, value in options.items() if value]
        if not switches:
            command.append("--fleet-skip-switches")
        if not platform:
            command.append("--fleet-skip-platform")
        _log.debug("running %s", shlex.join(command))
        done = subprocess.run(
            command,
            cwd=work,
            # A -k or -x meant for another project would silently leave checks out.
            env=os.environ | lean | {"PYTEST_ADDOPTS": ""},
            capture_output=True,
            text=True,
            check=False,
        )
        report = json.loads(report_path.read_text()) if report_path.exists() else {}
    faults = tuple(Fault(**fault) for fault in report.get("faults", ()))
    if not report.get("checks") or done.returncode != int(bool(faults)):
        raise StepFailedError(f"The suite did not finish:\n{(done.stdout + done.stderr)[-3000:]}")
    excused, warnings, untested = (
        tuple(Fault(**fault) for fault in report[kind])
        for kind in ("excused", "warnings", "untested")
    )
    counts = report["nodes"], report["checks"]
    return Verdict(*counts, faults, excused, report["switches"], warnings, untested)
