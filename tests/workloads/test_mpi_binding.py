"""Open MPI's default binding is off, unless the job asks for a binding."""

import subprocess
from pathlib import Path

import pytest

from rackwright.plan.nodes.health import screening_command
from rackwright.render import workloads

from support import planned

FOUR, FIVE = "OMPI_MCA_hwloc_base_binding_policy", "PRTE_MCA_hwloc_default_binding_policy"


@pytest.mark.parametrize(
    ("command", "own", "policies"),
    [
        ("mpirun train --DTYPE=bf16", {}, "none none"),
        ("mpirun train", {FOUR: "numa"}, "numa numa"),
        ("mpirun --map-by slot:PE=8 train", {}, "unset unset"),
    ],
)
def test_a_jobs_ranks_are_not_bound(command, own, policies):
    script = Path(workloads.__file__).with_name("scripts").joinpath("mpi.sh").read_text()
    settings = script[: script.index("mkdir ")]  # the rest needs a pod
    shown = f"sh -c 'echo ${{{FOUR}-unset}} ${{{FIVE}-unset}}'"
    words = ["/bin/sh", "-c", settings + shown, "mpi", "host-%d", "sh", "-c", command]
    assert subprocess.check_output(words, env=own, text=True).strip() == policies


def test_nor_are_those_of_a_screening_over_ssh():
    assert " --bind-to none " in screening_command(planned(2, health={"screen": {}}), "gpu", "ab")
