"""One of a GPU node's checks notices that cuInit fails."""

import os
import shutil

from rackwright.agent import probe
from rackwright.agent.check import checks_for, needs_of
from rackwright.agent.facts import Facts, probe_request
from rackwright.core.files import write_atomic
from rackwright.plan.nodes.state import pool_states
from rackwright.runners.tools.cache import run
from rackwright.runners.tools.debian import debian_program

from support import planned

LIBCUDA = """
int cuInit(unsigned flags) { return 3; }
int cuGetErrorName(int code, const char **name) { *name = "CUDA_ERROR_NOT_INITIALIZED"; return 0; }
"""
SMI = """#!/bin/sh
case $1 in --query-gpu=*) echo '00000000:1B:00.0, GPU-1, Default, Disabled';; esac
"""


def test_a_failing_cuinit_is_a_fault(tmp_path, monkeypatch):
    write_atomic(tmp_path / "libcuda.c", LIBCUDA)
    compiler = shutil.which("cc") or debian_program("tcc", "tcc", print)
    run(
        [compiler, "-shared", "-fPIC", "-nostdlib", "-o", "libcuda.so.1", "libcuda.c"], cwd=tmp_path
    )
    write_atomic(tmp_path / "nvidia-smi", SMI, 0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    state = pool_states(planned(1))["gpu"]
    checks = checks_for(state, "gpu-")
    facts = Facts(probe.gather(probe_request(needs_of(state, checks))))
    found = [fault.found for check in checks for fault in check.faults(state, facts)]
    assert any("cuInit: CUDA_ERROR_NOT_INITIALIZED" in text for text in found), found
