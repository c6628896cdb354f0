"""The CUDA check, through the probe, against the lab's simulated nvidia-smi and libcuda."""

import ast
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from rackwright.agent import cuda_probe, probe
from rackwright.agent.check import checks_for, needs_of
from rackwright.agent.checks.cuda import UNATTENDED
from rackwright.agent.facts import Facts, probe_request
from rackwright.core.files import write_atomic
from rackwright.lab.images.cuda import compile_libcuda
from rackwright.lab.images.recipes import SIMULATED
from rackwright.plan.nodes.state import node_state

from support import planned

VERSION, FIRST, LAST = "580.178.04", "00000000:1B:00.0", "00000000:DF:00.0"
RIGHT = "a right result"


class Node:
    def __init__(self, root):
        self.root, plan = root, planned(1)
        self.state = node_state(plan, plan.nodes[0])
        hardware = {"gpus": 2, "gpu_name": "NVIDIA H100 80GB HBM3", "memory_mib": 81559}
        hardware |= {"nvlinks": 18, "gpu_buses": ["0000:1b:00.0", "0000:df:00.0"]}
        self.write("dev/simulated-hardware.json", json.dumps(hardware))
        self.write("run/simulated-nvidia/module", VERSION)
        tool = (SIMULATED / "nvidia.py").read_text().replace('Path("/', f'Path("{root}/')
        tool = tool.replace("@VERSION@", VERSION).replace("/usr/bin/python3", sys.executable, 1)
        self.write("nvidia-smi", tool)
        self.install(VERSION)

    def install(self, version):
        compile_libcuda(self.root, version, print, str(self.root))

    def write(self, path, text):
        write_atomic(self.root / path, text, 0o755)

    def fault(self, **faults):
        self.write("run/simulated-nvidia/faults", json.dumps(faults))

    def start_job(self, pid=1):
        self.write("run/simulated-nvidia/processes", f"{pid}\n")

    def look(self, *more):
        """What the script says of each GPU, and the faults that the checks make of it."""
        checks = [*checks_for(self.state, "gpu-cuda"), *checks_for(self.state, "gpu-mode")]
        facts = Facts(probe.gather(probe_request([*needs_of(self.state, checks), *more])))
        faults = [(f.check, f.found) for one in checks for f in one.faults(self.state, facts)]
        return facts.output("cuda", statuses=(0, 1)), faults

    def outcomes(self, *more):
        said, faults = self.look(*more)
        assert faults == []
        return list(json.loads(said).values())

    def faults(self, *more):
        return self.look(*more)[1]


@pytest.fixture
def node(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    return Node(tmp_path)


def test_the_kernel_runs_on_each_idle_gpu(node):
    said, faults = node.look()
    assert (json.loads(said), faults) == ({FIRST: RIGHT, LAST: RIGHT}, [])
    assert node.outcomes(UNATTENDED) == [RIGHT, RIGHT]


def test_cuda_that_fails_beside_a_healthy_nvidia_smi_is_a_fault_with_its_cure(node):
    node.fault(cuda="no-init")
    said = "cuInit: CUDA_ERROR_NOT_INITIALIZED (3); try the option uvm_disable_hmm=1 of nvidia_uvm"
    assert node.faults() == [("gpu-cuda", said)] * 2


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("wrong-result", "1 of 65536 values wrong"),
        ("no-memory", "cuDevicePrimaryCtxRetain: CUDA_ERROR_OUT_OF_MEMORY (2)"),
    ],
)
def test_one_bad_gpu_is_named(node, fault, said):
    node.fault(cuda=fault)
    outcomes, faults = node.look()
    assert (json.loads(outcomes), faults) == ({FIRST: RIGHT, LAST: said}, [("gpu-cuda", said)])


def test_a_gpu_that_hangs_is_named_with_the_call(node):
    node.fault(cuda="hang")
    code = "import cuda_probe as p, json; p.SECONDS = 5; print(json.dumps(p.try_gpus(False)))"
    path = f"import sys; sys.path.append({str(Path(cuda_probe.__file__).parent)!r}); "
    said = subprocess.check_output([sys.executable, "-BISc", path + code], timeout=60)
    assert json.loads(said) == {FIRST: RIGHT, LAST: "cuCtxSynchronize: no answer in 5 s"}


def test_the_library_must_load_and_match_the_module_and_the_fabric_must_be_up(node):
    node.write("usr/bin/nv-fabricmanager", "")
    assert "Fabric Manager has not set the GPU up" in node.faults()[0][1]
    node.write("run/nvidia-fabricmanager/on", "")
    assert node.faults() == []
    node.install("580.95.05")
    assert "differ in version" in node.faults()[0][1]
    node.write("libcuda.so.1", "broken")
    assert "libcuda.so.1: file too short" in node.faults()[0][1]


def test_a_driver_that_fails_or_lists_no_gpu_is_no_pass(node):
    node.write("run/simulated-nvidia/module", "580.95.05")
    assert "Driver/library version mismatch" in dict(node.faults())["gpu-cuda"]
    node.write("nvidia-smi", "#!/bin/sh\n")
    assert dict(node.faults())["gpu-cuda"] == "cuda: nvidia-smi lists no GPU"


def test_a_gpu_in_use_gets_no_context_and_the_agent_does_not_touch_it(node):
    node.start_job()
    node.fault(cuda="wrong-result")
    assert node.outcomes() == ["in use"] * 2
    node.fault(cuda="no-init")
    assert len(node.faults()) == 2
    assert node.outcomes(UNATTENDED) == ["in use"] * 2


def test_a_job_that_starts_in_between_and_takes_the_memory_is_no_fault(node):
    node.fault(cuda="no-memory")
    start = f"echo 1 >{node.root}/run/simulated-nvidia/processes"
    wrapper = f'{node.root}/real/nvidia-smi "$@"'
    node.write("real/nvidia-smi", (node.root / "nvidia-smi").read_text())
    node.write("nvidia-smi", f'#!/bin/sh\n{wrapper}\ncase "$1" in *-apps=*) {start};; esac\n')
    assert node.outcomes() == [RIGHT, "in use"]


def test_another_run_of_the_check_does_not_count_as_a_job(node):
    node.fault(cuda="wrong-result")
    (node.root / "rackwright-cuda").symlink_to("/bin/sleep")
    with subprocess.Popen(["sleep", "60"], executable=node.root / "rackwright-cuda") as other:
        node.start_job(other.pid)
        faults = node.faults()
        other.kill()
    assert faults == [("gpu-cuda", "1 of 65536 values wrong")]


def test_the_agent_never_takes_an_exclusive_gpus_one_context(node):
    node.fault(compute_mode="Exclusive_Process")
    assert node.outcomes(UNATTENDED) == [RIGHT, "exclusive"]
    assert node.outcomes() == [RIGHT, RIGHT]


def test_a_gpu_in_mig_mode_is_tried_through_an_instance(node):
    node.fault(mig="Enabled", instances=2)
    assert node.outcomes() == [RIGHT, RIGHT]
    node.fault(mig="Enabled", instances=2, cuda="wrong-result")
    assert node.faults() == [("gpu-cuda", "1 of 65536 values wrong")]


@pytest.mark.parametrize(
    ("fault", "found"), [({"mig": "Enabled"}, "0"), ({"compute_mode": "Prohibited"}, "Prohibited")]
)
def test_a_gpu_that_is_closed_to_work_is_a_fault_of_its_mode_alone(node, fault, found):
    node.fault(**fault)
    assert node.faults() == [("gpu-mode", found)]


def test_the_script_fits_python_3_9():
    ast.parse(Path(cuda_probe.__file__).read_text(), feature_version=(3, 9))
