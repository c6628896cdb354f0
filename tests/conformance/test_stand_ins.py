"""The lab's simulated tools, which are written from the vendors' facts, pass the checks."""

import json
import subprocess
import sys

import pytest

from rackwright.agent.check import checks_for
from rackwright.agent.facts import Facts
from rackwright.agent.parsers import rocm_smi
from rackwright.core.files import write_atomic
from rackwright.lab.hardware.generic import generic
from rackwright.lab.hardware.pci import write_tree
from rackwright.lab.images.recipes import SIMULATED
from rackwright.plan.nodes.state import node_state

from support import gpus, planned


class Machine:
    def __init__(self, root, server):
        plan = planned({"gpu": gpus(1, server)}, None)
        self.root, self.state = root, node_state(plan, plan.nodes[0])
        self.described, self.facts = generic(plan, "gpu"), Facts({})
        model, buses = self.described.gpu_model, [gpu.address for gpu in self.described.gpus]
        hardware = {"gpus": len(buses), "gpu_name": model.name, "memory_mib": model.memory_mib}
        hardware |= {"nvlinks": model.nvlinks, "gpu_buses": buses}
        write_atomic(root / "dev/simulated-hardware.json", json.dumps(hardware))

    def run(self, command, *words):
        said = subprocess.run(words, capture_output=True, text=True, check=False).stdout
        self.facts = self.facts.with_output(command, said)

    def install(self, source, name):
        text = (SIMULATED / source).read_text().replace("@VERSION@", "580.178.04")
        text = text.replace('Path("/', f'Path("{self.root}/').replace(
            " /dev/", f" {self.root}/dev/"
        )
        write_atomic(self.root / name, text.replace("/usr/bin/python3", sys.executable, 1), 0o755)
        return self.root / name

    def faults(self, *names):
        checks = [check for name in names for check in checks_for(self.state, name)]
        return [str(fault) for check in checks for fault in check.faults(self.state, self.facts)]


@pytest.mark.parametrize("server", ["v100-sxm2-8x", "t4-4x", "dgx-a100", "h800-8x", "dgx-b200"])
def test_nvidia_smi(tmp_path, server):
    machine = Machine(tmp_path, server)
    write_atomic(tmp_path / "run/simulated-nvidia/module", "580.178.04")
    tool = machine.install("nvidia.py", "nvidia-smi")
    machine.run("nvidia-smi", tool, "-q", "-x")
    machine.run("nvlink", tool, "nvlink", "--status")
    assert machine.faults("gpu-inventory", "gpu-ecc", "gpu-remap", "gpu-nvlink", "gpu-mode") == []


def test_rocm_smi_and_amdgpus_counters(tmp_path):
    machine = Machine(tmp_path, "mi300x-8x")
    write_atomic(tmp_path / "sys/module/amdgpu/version", "6.12.12")
    machine.run("rocm-smi", machine.install("rocm_smi.py", "rocm-smi"))
    modes = {port.address: port.mode for port in machine.described.ports}
    write_tree(tmp_path / "sys/bus/pci", machine.described, modes, [])
    machine.run("amdgpu ras", *(w.replace("/sys/", f"{tmp_path}/sys/") for w in rocm_smi.COUNTERS))
    assert machine.faults("amd-") == []


def test_npu_smi(tmp_path):
    machine = Machine(tmp_path, "ascend-910b-8x")
    tool = machine.install("ascend.sh", "npu-smi")
    machine.run("npu-smi", tool, "info", "-m")
    machine.run("npu-smi info", tool, "info")
    assert machine.faults("npu-inventory", "npu-health", "npu-warning") == []
