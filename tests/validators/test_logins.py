"""The web shell before the real ttyd, and Dragonfly's logins in the real MySQL and Redis."""

import base64
import json
import os
import socket
import threading
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import bcrypt
import pytest
from local_pods import LocalCluster

from rackwright.operations.jobs.web_shell import WebShell
from rackwright.runners.tools.conda import conda_programs
from rackwright.runners.tools.debian import debian_program

from lab_support import eventually
from stack_support import declare_fleet
from support import CONTROL, cluster, fleet, gpus


@pytest.fixture
def shell(tmp_path):
    """nsenter takes the place of `kubectl exec`."""
    ttyd = conda_programs("dev-machine", ("crane ==0.21.6", "ttyd ==1.7.7"), print) / "ttyd"
    with LocalCluster(tmp_path, {}) as pod:
        pod.start(
            ttyd, "--interface", "127.0.0.1", "--port", 7681, "--writable", "--check-origin", "sh"
        )
        pod.until_listening("127.0.0.1", 7681)
        relay = pod.command(
            debian_program("busybox", "busybox-static", print), "nc", "127.0.0.1", 7681
        )
        with WebShell(0, relay) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            yield server
            server.shutdown()


def get(shell, path, **headers):
    with closing(HTTPConnection("127.0.0.1", shell.server_port, timeout=60)) as connection:
        connection.request("GET", path, headers=headers)
        answer = connection.getresponse()
        return answer.status, answer.headers, answer.read()


def typed(shell, path, cookie, origin=None):
    """What comes back for a command that is typed into the terminal."""
    host = f"127.0.0.1:{shell.server_port}"
    headers = {
        "Host": host,
        "Origin": origin or f"http://{host}",
        "Cookie": cookie,
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Version": 13,
        "Sec-WebSocket-Protocol": "tty",
        "Sec-WebSocket-Key": base64.b64encode(os.urandom(16)).decode(),
    }
    with socket.create_connection(shell.server_address, 60) as connection:
        connection.sendall(
            "\r\n".join(
                [f"GET {path} HTTP/1.1", *(f"{k}: {v}" for k, v in headers.items()), "", ""]
            ).encode()
        )
        if b" 101 " not in (said := connection.recv(4096)):
            return said
        for message in (json.dumps({"columns": 80, "rows": 24}), "0echo =$((6 * 7))=\n"):
            connection.sendall(bytes([0x82, 0x80 | len(message), 0, 0, 0, 0]) + message.encode())
        while b"=42=" not in said and (more := connection.recv(4096)):
            said += more
        return said


def test_the_link_lets_one_browser_into_the_shell(shell):
    link = f"/?{urlsplit(shell.link).query}"
    assert [get(shell, path)[0] for path in ("/", "/token", "/ws", link[:-1], "//token")] == [
        403
    ] * 5
    status, headers, _ = get(shell, link)
    home, cookie = headers["Location"], headers["Set-Cookie"].partition(";")[0]
    assert (status, get(shell, link)[0]) == (303, 403)

    status, _, page = get(shell, home, Cookie=f"other=1; {cookie}")
    assert (status, page.rstrip().endswith(b"</html>")) == (200, True)
    assert json.loads(get(shell, f"{home}token", Cookie=cookie)[2]) == {"token": ""}
    assert b"=42=" in typed(shell, f"{home}ws", cookie)

    assert (get(shell, home)[0], get(shell, "/", Cookie=cookie)[0]) == (403, 403)
    assert b" 403 " in typed(shell, f"{home}ws", cookie[:-1])
    assert b"=42=" not in typed(shell, f"{home}ws", cookie, "http://127.0.0.1:1")


def test_dragonflys_manager_finds_a_root_that_has_the_fleets_password(tmp_path):
    """The manager makes its own `root` only if it counts no user (manager/permission/rbac)."""
    stack = declare_fleet(tmp_path, fleet(cluster({"control": CONTROL, "gpu": gpus(1)})))["a"]
    primary, console = (
        stack["Release", "dragonfly"]["values"]["mysql"]["primary"],
        stack["Secret", "dragonfly-system/console"]["stringData"],
    )
    programs = conda_programs("mysql-8.4", ["mysql-server =8.4", "mysql-client =8.4"], print)
    for folder in ("console", "data", "pods"):
        (tmp_path / folder).mkdir()
    (tmp_path / "console/users.sql").write_text(console["users.sql"])
    with LocalCluster(
        tmp_path / "pods", {name: programs / name for name in ("mysql", "mysqld")}
    ) as local:
        (mounted,) = primary["extraVolumeMounts"]
        inside = local.pod().container(
            "mysql", {mounted["mountPath"]: tmp_path / "console", "/data": tmp_path / "data"}
        )
        server = (
            *inside,
            programs / "mysqld",
            "--no-defaults",
            "--user=root",
            "--datadir=/data",
            "--socket=/tmp/socket",
            "--innodb-redo-log-capacity=8M",
        )

        def ask(statement):
            return local.run(
                *inside, "mysql", "--no-defaults", "-NB", "-uroot", "-S/tmp/socket", "-e", statement
            ).stdout

        def start():
            local.start(*server, *primary["extraFlags"].split())
            assert eventually(lambda: ask("SELECT 1"), 240), (local.folder / "log").read_text()
            (user,) = ask(
                "SELECT id, name, encrypted_password FROM manager.user WHERE is_del = 0"
            ).splitlines()
            number, name, hashed = user.split()
            assert ask("SELECT ptype, v0, v1 FROM manager.casbin_rule").split() == [
                "g",
                number,
                "root",
            ]
            return name, [
                bcrypt.checkpw(p.encode(), hashed.encode())
                for p in (console["password"], "dragonfly")
            ]

        assert local.run(*server, "--initialize-insecure").returncode == 0
        assert start() == ("root", [True, False])
        published = bcrypt.hashpw(b"dragonfly", bcrypt.gensalt(4)).decode()  # as 0.1 could leave it
        assert (
            ask(
                f"UPDATE manager.user SET encrypted_password = '{published}'; SELECT ROW_COUNT(); SHUTDOWN"
            )
            == "1\n"
        )
        assert eventually(lambda: "Shutdown complete" in (local.folder / "log").read_text(), 120)
        assert start() == ("root", [True, False])


def test_dragonflys_redis_needs_a_password_that_is_on_no_command_line(tmp_path):
    stack = declare_fleet(tmp_path, fleet(cluster({"control": CONTROL, "gpu": gpus(1)})))["a"]
    redis = stack["Release", "dragonfly"]["values"]["redis"]
    password, chart = redis["auth"]["password"], tmp_path / "chart"
    programs = conda_programs("redis-7.2", ["redis-server 7.2.*"], print)
    for folder in (chart, tmp_path / "pods"):
        folder.mkdir()
    # Redis would otherwise write over its arguments once it is up.
    (chart / "redis.conf").write_text("set-proc-title no\n")
    (chart / "master.conf").write_text("dir /tmp\n")
    with LocalCluster(tmp_path / "pods", {"redis-server": programs / "redis-server"}) as local:
        pod = local.pod()
        inside = pod.container("redis", {"/opt/bitnami/redis/mounted-etc": chart})
        env = ("REDIS_PORT=6379", f"REDIS_PASSWORD={password}")
        local.start(*inside, "env", *env, "bash", *redis["master"]["args"])
        local.until_listening(pod.address, 6379)

        def ping(**env):
            return local.run(programs / "redis-cli", "-h", pod.address, "ping", env=env).stdout

        assert (ping()[:6], ping(REDISCLI_AUTH=password)) == ("NOAUTH", "PONG\n")
        namespace = os.readlink(pod.namespace)
        lines = []
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if os.readlink(process / "ns/net") == namespace:
                    lines.append((process / "cmdline").read_text())
        assert "redis-server\0-\0" in lines
        assert password not in "".join(lines)
