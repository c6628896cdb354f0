"""A node closes its client's connections to a database that has gone silent, and no others."""

import runpy
import select
import socket
import subprocess
import time
from pathlib import Path

import pytest

from rackwright.agent.storage import script
from rackwright.core import assets

from simulated_kubelet import network_of, nft_environment, sh

CLIENT = assets.locate("roles", "storage_clients", "files", "rackwright_juicefs.py")


@pytest.fixture
def own_network():
    nft_environment()  # which may have to be downloaded
    holder = ["unshare", "--net", "sh", "-c", "echo; cat"]
    with subprocess.Popen(holder, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as own:
        own.stdout.readline()
        with network_of(own.pid):
            sh("ip link set lo up")
            yield


def silence(ports):
    rules = f"table ip t {{ chain c {{ type filter hook input priority 0; tcp sport {{ {ports} }} drop; }}; }}"
    subprocess.run(["nft", rules], env=nft_environment(), check=True)


def test_a_mount_pod_gives_up_a_silent_database_and_leaves_a_hosts_network_alone(own_network):
    hook, retries = ["perl", "-e", script("tcp_timeout.pl")], "/proc/sys/net/ipv4/tcp_retries2"
    before = Path(retries).read_text()
    host = ["unshare", "--pid", "--fork", "--mount-proc"]  # its process 1 is the host's
    subprocess.run([*host, *hook], check=True)
    assert Path(retries).read_text() == before

    with Path("/proc/thread-self/ns/net").open() as pods:
        in_pod = ["sh", "-c", 'nsenter --net=/dev/stdin "$@"; exit', "-"]
        subprocess.run([*host, "--net", *in_pod, *hook], stdin=pods, check=True)
    address = ("127.0.0.1", 5432)
    with socket.create_server(address), socket.create_connection(address, 60) as client:
        silence(client.getsockname()[1])
        client.sendall(b"query")
        with pytest.raises(TimeoutError, match="Connection timed out"):
            client.recv(1)


def test_only_a_connection_to_the_database_that_gets_no_answer_is_closed(own_network):
    close = runpy.run_path(str(CLIENT))["close_dead_connections"]
    with socket.create_server(("127.0.0.1", 5432)), socket.create_server(("127.0.0.1", 9000)):
        ports = {"dead": 5432, "waiting": 5432, "other": 9000}
        ends = {name: socket.create_connection(("127.0.0.1", at)) for name, at in ports.items()}
        silent = ", ".join(str(ends[name].getsockname()[1]) for name in ("dead", "other"))
        silence(silent)
        for end in ends.values():
            end.sendall(b"query")

        def closed():
            close("postgres://juicefs@localhost/juicefs")
            return [name for name, end in ends.items() if select.select([end], [], [], 0)[0]]

        assert closed() == []
        deadline = time.monotonic() + 60
        while not closed() and time.monotonic() < deadline:
            time.sleep(1)
        assert closed() == ["dead"]
        for end in ends.values():
            end.close()
