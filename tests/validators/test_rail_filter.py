"""Our CNI plugin closes a pod's rail to other pods' connections. Two namespaces play the pods."""

import runpy
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from rackwright.core import assets
from rackwright.runners.tools.debian import debian_program

LISTEN = """
import socket, sys
tcp = socket.create_server(("", 29500))
udp = [socket.socket(type=socket.SOCK_DGRAM) for _ in range(2)]
for own, port in zip(udp, (5000, 4791)):
    own.bind(("", port))
print(flush=True)
for line in sys.stdin:
    heard = []
    for own in udp:
        own.settimeout(0.5)
        try:
            heard.append(own.recv(99).decode())
        except TimeoutError:
            pass
    print(*heard, flush=True)
"""
CALL = """
import socket, sys
for port in (5000, 4791):
    socket.socket(type=socket.SOCK_DGRAM).sendto(str(port).encode(), (sys.argv[1], port))
tcp = socket.socket()
tcp.settimeout(20)
print("refused" if tcp.connect_ex((sys.argv[1], 29500)) else "connected")
"""


class Pod:
    def __init__(self, stack):
        command = ["unshare", "--net", sys.executable, "-c", LISTEN]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.process = stack.enter_context(subprocess.Popen(command, **pipes))
        self.process.stdout.readline()
        self.namespace = f"/proc/{self.process.pid}/ns/net"

    def run(self, *words):
        command = ["nsenter", f"--net={self.namespace}", *words]
        return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout

    def reaches(self, other, address):
        connection = self.run(sys.executable, "-c", CALL, address).strip()
        print(file=other.process.stdin, flush=True)
        return connection, other.process.stdout.readline().split()


@pytest.fixture
def pods():
    """Joined by the pod network, eth0, and by a rail."""
    with ExitStack() as stack:
        owner, other = Pod(stack), Pod(stack)
        for link, prefix in (("eth0", "192.0.2"), ("rail0", "198.51.100")):
            owner.run(
                *f"ip link add {link} type veth peer {link} netns {other.process.pid}".split()
            )
            for number, pod in enumerate((owner, other), 1):
                pod.run("ip", "address", "add", f"{prefix}.{number}/24", "dev", link)
                pod.run("ip", "link", "set", link, "up")
        yield owner, other


def test_a_rail_takes_roce_alone_and_the_pod_network_stays_open(pods, tmp_path, monkeypatch):
    (owner, other), everything = pods, ("connected", ["5000", "4791"])
    assert other.reaches(owner, "198.51.100.1") == everything

    nft = Path(debian_program("nft", "nftables", print))
    libraries = ":".join(map(str, nft.parents[2].glob("**/lib/*-linux-gnu"))) * (
        "tools" in nft.parts
    )
    (tmp_path / "nft").write_text(f'#!/bin/sh\nLD_LIBRARY_PATH={libraries} exec {nft} "$@"\n')
    (tmp_path / "nft").chmod(0o755)
    add = runpy.run_path(assets.locate("roles/containerd/files/rail_routes.py"))["add"]
    add.__globals__["_PATH"] += f":{tmp_path}"
    monkeypatch.setenv("CNI_NETNS", owner.namespace)
    monkeypatch.setenv("CNI_IFNAME", "rail0")
    rail = {"gateway": "198.51.100.2", "range": "198.51.100.0/24", "table": 101, "peers": []}
    add(rail | {"prevResult": {"ips": [{"address": "198.51.100.1/24"}]}})

    assert other.reaches(owner, "198.51.100.1") == ("refused", ["4791"])
    assert other.reaches(owner, "192.0.2.1") == everything
    assert owner.reaches(other, "198.51.100.2") == everything
