"""Runs the conformance suite under pytest and reads its report."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from rackwright.conformance.faults import Fault
from rackwright.errors import StepFailedError
from rackwright.plan import ClusterPlan
from rackwright.progress import counted
from rackwright.project import Project, Selection


@dataclass(frozen=True)
class Verdict:
    nodes: int
    checks: int
    faults: tuple[Fault, ...]
    excused: tuple[Fault, ...]
    """Faults of nodes in maintenance."""

    def summary(self) -> str:
        return (
            f"{counted(self.nodes, 'node')}, {counted(self.checks, 'check')}, "
            f"{counted(len(self.faults), 'fault')}"
        )


def verify(project: Project, selection: Selection, junit: Path | None = None) -> Verdict:
    with tempfile.TemporaryDirectory(prefix="rackwright-") as work:
        report = Path(work, "report.json")
        Path(work, "pytest.ini").write_text("[pytest]\njunit_suite_name = conformance\n")
        options = {
            "--fleet": project.spec_path.absolute(),
            "--fleet-cluster": selection.cluster,
            "--fleet-rack": selection.rack,
            "--fleet-limit": selection.limit,
            "--fleet-report": report,
            "--junitxml": junit and junit.absolute(),
        }
        done = subprocess.run(
            [
                *(sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider"),
                *("--pyargs", "rackwright.conformance.suite"),
                *(f"{option}={value}" for option, value in options.items() if value),
            ],
            cwd=work,
            capture_output=True,
            text=True,
            check=False,
        )
        found = json.loads(report.read_text()) if report.exists() else {}
    faults = tuple(Fault(**fault) for fault in found.get("faults", ()))
    if not found.get("checks") or done.returncode != int(bool(faults)):
        raise StepFailedError(f"The suite did not finish:\n{(done.stdout + done.stderr)[-3000:]}")
    excused = tuple(Fault(**fault) for fault in found["excused"])
    return Verdict(found["nodes"], found["checks"], faults, excused)


def blind_spots(clusters: Iterable[ClusterPlan]) -> Iterator[str]:
    """What a green verdict says nothing about."""
    for cluster in clusters:
        if cluster.spec.adopt:
            yield f"{cluster.name} is adopted, so its nodes are not verified"
            continue
        for pool in cluster.spec.pools:
            if (gpu := cluster.accelerator(pool)) and gpu.vendor != "nvidia":
                yield f"the {gpu.vendor} GPUs of {cluster.name}'s {pool} are not verified"
