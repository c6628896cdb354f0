"""One rank of the lab's job. Usage: rank.py POOL FIRST_RANKS_HOST

The ranks meet by DNS and exchange their rail addresses. Then each connects from every rail of its
own to every rail of the other, and sends more than a frame holds.
"""

import fcntl
import json
import os
import socket
import struct
import subprocess
import sys
import threading
import time
from pathlib import Path

MEETING_PORT, RAIL_PORT = 29500, 29501
PAYLOAD = 1 << 20
SIOCGIFADDR = 0x8915


def address_of(interface: str) -> str:
    """Return an interface's IPv4 address."""
    with socket.socket() as any_socket:
        reply = fcntl.ioctl(any_socket, SIOCGIFADDR, struct.pack("256s", interface.encode()))
    return socket.inet_ntoa(reply[20:24])


def meet(rank: int, first: str) -> socket.socket:
    """Return a connection between the two ranks. Rank 0 listens, and the other calls `first`."""
    if rank == 0:
        return socket.create_server(("", MEETING_PORT)).accept()[0]
    for _ in range(120):  # the name takes a moment to appear
        try:
            return socket.create_connection((first, MEETING_PORT), timeout=60)
        except OSError:
            time.sleep(1)
    sys.exit(f"rank {rank}: {first} never answered")


def answer(server: socket.socket) -> None:
    """Tell each caller how much arrived, and from which address."""
    while True:
        connection, (source, _) = server.accept()
        with connection:
            received = len(connection.makefile("rb").read(PAYLOAD))
            connection.sendall(f"{source} {received}".encode())


def main(pool: str, first: str) -> None:
    """Send data over every pair of rails, and exit with an error if any of it goes astray."""
    rank = int(os.environ["JOB_COMPLETION_INDEX"])
    gpus = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, check=True).stdout
    print(f"rank {rank} has {len(gpus.splitlines())} GPUs (simulated) on {socket.gethostname()}")
    rails = json.loads(Path("/fabric/pools.json").read_text())[pool]["rails"]
    addresses = [address_of(rail["interface"]) for rail in rails]
    server = socket.create_server(("", RAIL_PORT))
    threading.Thread(target=answer, args=(server,), daemon=True).start()
    peer = meet(rank, first).makefile("rw", buffering=1)
    print(json.dumps(addresses), file=peer, flush=True)
    theirs = json.loads(peer.readline())
    for near, source in enumerate(addresses):
        for far, target in enumerate(theirs):
            with socket.create_connection((target, RAIL_PORT), 20, (source, 0)) as link:
                link.sendall(bytes(PAYLOAD))
                if (reply := link.recv(100).decode()) != f"{source} {PAYLOAD}":
                    sys.exit(f"rank {rank}: {target} saw {reply!r} and not {source}")
            print(f"rank {rank} reached rail {far} at {target} from rail {near} at {source}")
    Path(f"/scratch/rank-{rank}.done").write_text("done\n")
    print("done", file=peer, flush=True)
    peer.readline()  # stay up until the other rank has finished too


if __name__ == "__main__":
    main(*sys.argv[1:])
