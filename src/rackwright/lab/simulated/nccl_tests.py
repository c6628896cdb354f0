#!/usr/bin/python3
"""SIMULATED nccl-tests. Under the real mpirun, the ranks meet and report the least speed."""

import json
import os
import socket
import sys
import time
from pathlib import Path

FAULTS = Path("/run/simulated-nvidia/faults")
PORT, BUSBW = 29400, 2.4


def own_speed() -> float:
    faults = json.loads(FAULTS.read_text()) if FAULTS.exists() else {}
    if not faults.get("present", True):
        sys.exit("Test CUDA failure 'invalid device ordinal' (simulated)")
    return BUSBW * float(faults.get("speed", 1))


def main() -> None:
    rank, size = (int(os.environ[f"OMPI_COMM_WORLD_{part}"]) for part in ("RANK", "SIZE"))
    speed = own_speed()
    if rank:
        host = f"{socket.gethostname().rpartition('-')[0]}-0.screen"
        while (connection := socket.socket()).connect_ex((host, PORT)):
            time.sleep(0.2)
        connection.sendall(str(speed).encode())
        return
    with socket.create_server(("", PORT)) as server:
        speed = min([speed, *(float(server.accept()[0].recv(99)) for _ in range(size - 1))])
    print(
        "# simulated\n# size count type redop root time algbw busbw #wrong time algbw busbw #wrong"
    )
    print(1 << 33, 1 << 31, "float sum -1", *[f"1000 {speed} {speed} 0"] * 2)


if __name__ == "__main__":
    main()
