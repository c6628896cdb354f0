#!/usr/bin/python3
"""SIMULATED all_reduce_perf. Under the real mpirun, the ranks meet and report the least speed.

The first rank prints the log in the layout of NVIDIA/nccl-tests 2.19.6 (`src/util.cu`).
"""

import json
import os
import socket
import sys
import time
from pathlib import Path

FAULTS = Path("/run/simulated-nvidia/faults")
PORT = 29400
NIC = 1.2
"""GB/s: 96% of the 10G that a veth reports. A node has one for each of its two GPUs."""
SIZES = (1 << 32, 1 << 33)


def own_speed() -> float:
    """Return this rank's bandwidth in GB/s with any injected fault, or exit if a GPU is gone."""
    faults = json.loads(FAULTS.read_text()) if FAULTS.exists() else {}
    if not faults.get("present", True):
        sys.exit("Test CUDA failure 'invalid device ordinal' (simulated)")
    nics = 1 if os.environ.get("NCCL_P2P_DISABLE") == "1" else 2  # each hop then takes one NIC
    return nics * NIC * float(faults.get("speed", 1))


def device_line(rank: int, device: int) -> str:
    """Return the line of the log that names a rank's host and GPU."""
    host = socket.gethostname().partition(".")[0]
    return (
        f"#  Rank {rank:2} Group  0 Pid {os.getpid():6} on {host:>10} device {device:2} "
        f"[0000:{0x18 + device:02x}:00] NVIDIA H100 80GB HBM3 (simulated)"
    )


def log(devices: list[str], busbw: float) -> str:
    """Return the whole log of a test on these devices that reached this bus bandwidth."""
    algbw = busbw * len(devices) / (2 * len(devices) - 2)

    def line(mark: str, size: object, count: object, words: str, results: str) -> str:
        leading = "".join(f"  {w:>{n}}" for w, n in zip(words.split(","), (8, 6, 6), strict=True))
        each = "".join(f"  {w:>{n}}" for w, n in zip(results.split(), (7, 6, 6, 6), strict=True))
        return f"{mark}{size!s:>{12 - len(mark)}}  {count!s:>12}{leading}{each}{each}"

    lines = [
        "# nccl-tests version 2.19.6 nccl-headers=23007 nccl-library=23007",
        "# Collective test starting: all_reduce_perf",
        f"# nThread 1 nGpus 1 minBytes {SIZES[0]} maxBytes {SIZES[-1]} step: 2(factor) "
        "warmup iters: 1 iters: 20 agg iters: 1 validation: 1 graph: 0 unalign: 0",
        "#",
        "# Using devices",
        *devices,
        "#",
        f"#{'out-of-place':>64}{'in-place':>31}",
        line("# ", "size", "count", "type,redop,root", "time algbw busbw #wrong"),
        line("# ", "(B)", "(elements)", ",,", "(us) (GB/s) (GB/s) _").replace("_", " "),
        *(
            line("", n, n // 4, "float,sum,-1", f"{n / algbw / 1e3:.0f} {algbw:.2f} {busbw:.2f} 0")
            for n in SIZES
        ),
        "# Out of bounds values : 0 OK",
        f"# Avg bus bandwidth    : {busbw:g} ",
        "#",
        "# Collective test concluded: all_reduce_perf",
    ]
    return "\n".join(lines)


def main() -> None:
    """Send this rank's speed to the first rank, which prints the log with the least of them."""
    rank, size, device = (
        int(os.environ[f"OMPI_COMM_WORLD_{part}"]) for part in ("RANK", "SIZE", "LOCAL_RANK")
    )
    reports = [[rank, own_speed(), device_line(rank, device)]]
    if rank:
        host = f"{socket.gethostname().rpartition('-')[0]}-0.screen"
        while (connection := socket.socket()).connect_ex((host, PORT)):
            time.sleep(0.2)
        with connection:
            connection.sendall(json.dumps(reports[0]).encode())
        return
    with socket.create_server(("", PORT)) as server:
        reports += [json.load(server.accept()[0].makefile()) for _ in range(size - 1)]
    _, speeds, devices = zip(*sorted(reports), strict=True)
    print(log(list(devices), min(speeds)))


if __name__ == "__main__":
    main()
