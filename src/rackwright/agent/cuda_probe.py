"""Runs a tiny kernel on each NVIDIA GPU, and prints the outcomes as JSON, by PCI address.

Usage: python3 cuda_probe.py [--unattended]

It is sent to nodes as it stands, so it uses the standard library only and runs on Python 3.9. The
driver compiles the PTX, so the node needs no toolkit.

A context takes hundreds of MiB and shares the GPU's time, so a GPU in use gets none: CUDA is only
initialised there. With --unattended a GPU in use is not touched, and a GPU in exclusive mode gets
no context either, since a job that started in that moment would be refused its own.
"""

from __future__ import annotations

import contextlib
import ctypes
import json
import os
import re
import signal
import subprocess
import sys
import time
from array import array
from collections.abc import Callable

PASSED, IN_USE, RESERVED, CLOSED = "a right result", "in use", "exclusive", "closed to work"
SECONDS = 25
"""For all GPUs together. The probe waits for 30."""
_PROCESS_NAME = "rackwright-cuda"
_TAKEN = ("CUDA_ERROR_OUT_OF_MEMORY", "UNAVAILABLE")
_BLOCKS, _THREADS, _FACTOR = 256, 256, 2654435761
_PTX = f"""
.version 6.0
.target sm_50
.address_size 64
.visible .entry scramble(.param .u64 words)
{{
    .reg .u32 %block, %thread, %index, %word;
    .reg .u64 %base, %address;
    ld.param.u64 %base, [words];
    cvta.to.global.u64 %base, %base;
    mov.u32 %block, %ctaid.x;
    mov.u32 %thread, %tid.x;
    mad.lo.u32 %index, %block, {_THREADS}, %thread;
    mad.wide.u32 %address, %index, 4, %base;
    ld.global.u32 %word, [%address];
    mad.lo.u32 %word, %word, {_FACTOR}, %index;
    st.global.u32 [%address], %word;
    ret;
}}
""".encode()


class CudaError(Exception):
    pass


def _driver(announce: Callable[[str], object]) -> Callable[..., None]:
    """Return a function that calls the driver's API by name, and raises its errors."""
    announce("libcuda.so.1")
    library = ctypes.CDLL("libcuda.so.1")

    def call(function: str, *arguments: object) -> None:
        announce(function)
        if status := getattr(library, function)(*arguments):
            name = ctypes.c_char_p()
            library.cuGetErrorName(status, ctypes.byref(name))
            raise CudaError(f"{function}: {(name.value or b'error').decode()} ({status})")

    return call


def _run_kernel(call: Callable[..., None], device: ctypes.c_int) -> str:
    context, module, kernel = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
    sent = os.urandom(4 * _BLOCKS * _THREADS)
    memory, size = ctypes.c_uint64(), ctypes.c_size_t(len(sent))
    received = ctypes.create_string_buffer(len(sent))
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
    call("cuCtxSetCurrent", context)
    call("cuModuleLoadData", ctypes.byref(module), _PTX)
    call("cuModuleGetFunction", ctypes.byref(kernel), module, b"scramble")
    call("cuMemAlloc_v2", ctypes.byref(memory), size)
    call("cuMemcpyHtoD_v2", memory, sent, size)
    parameters = (ctypes.c_void_p * 1)(ctypes.addressof(memory))
    call("cuLaunchKernel", kernel, _BLOCKS, 1, 1, _THREADS, 1, 1, 0, None, parameters, None)
    call("cuCtxSynchronize")
    call("cuMemcpyDtoH_v2", received, memory, size)
    call("cuDevicePrimaryCtxRelease_v2", device)
    results = array("I", received.raw)
    wrong = sum(
        results[index] != (word * _FACTOR + index) & 0xFFFFFFFF
        for index, word in enumerate(array("I", sent))
    )
    return f"{wrong} of {len(results)} values wrong" if wrong else PASSED


def _try_gpu(uuid: str, spared: str | None, announce: Callable[[str], object]) -> str:
    """Test one GPU in this process, and return the outcome.

    `spared` is the reason to run no kernel, if there is one.
    """
    os.environ.update(CUDA_VISIBLE_DEVICES=uuid, CUDA_CACHE_DISABLE="1")
    with contextlib.suppress(OSError), open("/proc/self/comm", "w") as name:
        name.write(_PROCESS_NAME)
    try:
        call, device = _driver(announce), ctypes.c_int()
        call("cuInit", 0)
        call("cuDeviceGet", ctypes.byref(device), 0)
        return spared or _run_kernel(call, device)
    except (CudaError, OSError, AttributeError) as error:
        return str(error)


def _start(uuid: str, spared: str | None, deadline: float) -> Callable[[], str]:
    """Start a GPU's test in its own process, and return a function that waits for its outcome.

    A crash or a hang then names the GPU that caused it.
    """
    reader, writer = os.pipe()
    if not (pid := os.fork()):
        status = 1
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.setitimer(signal.ITIMER_REAL, max(deadline - time.monotonic(), 1))

            def announce(line: str) -> None:
                os.write(writer, f"{line}\n".encode())

            announce(_try_gpu(uuid, spared, announce))
            status = 0
        finally:
            os._exit(status)
    os.close(writer)

    def outcome() -> str:
        with open(reader, errors="replace") as lines:
            last = lines.read().strip().rpartition("\n")[2]
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        if status == -signal.SIGALRM:
            return f"{last}: no answer in {SECONDS} s"
        return f"{last}: crashed with status {status}" if status else last

    return outcome


def _smi(*arguments: str) -> str:
    done = subprocess.run(["nvidia-smi", *arguments], capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"nvidia-smi: {done.stderr or done.stdout}")
    return done.stdout


def _rows(query: str) -> list[list[str]]:
    return [line.split(", ") for line in _smi(query, "--format=csv,noheader").splitlines() if line]


def _is_ours(pid: str) -> bool:
    with contextlib.suppress(OSError), open(f"/proc/{pid}/comm") as name:
        return name.read().strip() == _PROCESS_NAME
    return False


def _users() -> list[list[str]]:
    return _rows("--query-compute-apps=gpu_uuid,pid")


def _first_instance(uuid: str) -> str | None:
    """Return the UUID of the GPU's first MIG instance, or None if it has none.

    CUDA sees a GPU in MIG mode only through one of its instances.
    """
    match = re.search(rf"{uuid}\)\n\s+MIG .*UUID: (MIG-[^)]+)\)", _smi("-L"))
    return match[1] if match else None


def try_gpus(unattended: bool) -> dict[str, str]:
    """Test all GPUs side by side, and return each one's outcome by its PCI address."""
    deadline = time.monotonic() + SECONDS
    gpus = _rows("--query-gpu=pci.bus_id,uuid,compute_mode,mig.mode.current")
    # Another run of this program is no job, and proves nothing.
    used = {uuid for uuid, pid in _users() if not _is_ours(pid)}
    outcomes, started = {}, {}
    for bus, uuid, mode, mig in gpus:
        device = _first_instance(uuid) if mig == "Enabled" else uuid
        if device is None or mode == "Prohibited":
            outcomes[bus] = CLOSED
        elif uuid in used and unattended:
            outcomes[bus] = IN_USE
        else:
            reserved = RESERVED if unattended and mode != "Default" else None
            started[bus] = _start(device, IN_USE if uuid in used else reserved, deadline)
    outcomes.update({bus: outcome() for bus, outcome in started.items()})
    refused = [gpu for gpu in gpus if any(error in outcomes[gpu[0]] for error in _TAKEN)]
    used = {uuid for uuid, _ in _users()} if refused else set()  # a job may have started since
    outcomes.update({bus: IN_USE for bus, uuid, *_ in refused if uuid in used})
    return outcomes


if __name__ == "__main__":
    sys.stdout.write(json.dumps(try_gpus("--unattended" in sys.argv), sort_keys=True))
