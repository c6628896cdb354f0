"""Serves a dev machine's web shell on this machine, to the browser that opens a one-time link.

Every user of a machine can reach its loopback ports. So the shell has no port of its own here:
each request that is let in gets a relay through the Kubernetes API.
"""

import secrets
import select
import shutil
import socket
import subprocess
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_COOKIE = "rackwright-shell"
_NOT_PASSED_ON = ("cookie", "referer")


class WebShell(ThreadingHTTPServer):
    def __init__(self, port: int, relay: Sequence[str]) -> None:
        """`relay` is a command whose input and output are a connection to the shell's server."""
        super().__init__(("127.0.0.1", port), _Request)
        self.relay, self._unused = relay, threading.Lock()
        # A browser sends a host's cookies to all of its ports. A path that nobody else knows keeps
        # this one from another user's server.
        self._token, self.session, self.prefix = (secrets.token_urlsafe(24) for _ in range(3))

    @property
    def link(self) -> str:
        return f"http://127.0.0.1:{self.server_port}/?token={self._token}"

    def redeems(self, path: str) -> bool:
        """Return whether `path` is the one-time link and is still unused. This uses it up."""
        return _same(path, f"/?token={self._token}") and self._unused.acquire(blocking=False)


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(), secret.encode())


class _Request(BaseHTTPRequestHandler):
    server: WebShell
    timeout = 60

    def do_GET(self) -> None:
        prefix, _, rest = self.path.removeprefix("/").partition("/")
        cookie = f"{_COOKIE}={self.server.session}"
        given = self.headers.get("Cookie", "").split(";")
        if self.server.redeems(self.path):
            home = f"/{self.server.prefix}/"
            self.send_response(HTTPStatus.SEE_OTHER)
            self.send_header("Location", home)
            self.send_header("Set-Cookie", f"{cookie}; Path={home}; HttpOnly; SameSite=Lax")
            self.end_headers()
        elif _same(prefix, self.server.prefix) and any(_same(c.strip(), cookie) for c in given):
            with suppress(OSError), self._connection() as shell:
                self._pass_on(shell, f"/{rest}")
        else:
            advice = "A link works once. For another, run 'rackwright job web' again"
            self.send_error(HTTPStatus.FORBIDDEN, explain=advice)

    @contextmanager
    def _connection(self) -> Iterator[socket.socket]:
        ours, theirs = socket.socketpair()
        with theirs:
            relay = subprocess.Popen(
                self.server.relay, stdin=theirs.fileno(), stdout=theirs.fileno()
            )
        with ours, relay:
            try:
                yield ours
            finally:
                relay.terminate()

    def _pass_on(self, shell: socket.socket, path: str) -> None:
        headers = [f"{k}: {v}" for k, v in self.headers.items() if k.lower() not in _NOT_PASSED_ON]
        shell.sendall("\r\n".join([f"GET {path} HTTP/1.1", *headers, "", ""]).encode("latin-1"))
        if self.headers.get("Upgrade", "").lower() == "websocket":
            _join(self.connection, shell)
            return
        with HTTPResponse(shell) as answer:
            try:
                answer.begin()
            except (HTTPException, OSError):
                self.send_error(HTTPStatus.BAD_GATEWAY, explain="The dev machine does not answer")
                return
            self.send_response_only(answer.status)
            for key, value in answer.getheaders():
                self.send_header(key, value)
            self.send_header("Referrer-Policy", "no-referrer")
            self.end_headers()
            shutil.copyfileobj(answer, self.wfile)

    def log_message(self, format: str, *args: object) -> None:
        """Log nothing, since the paths hold secrets."""


def _join(one: socket.socket, other: socket.socket) -> None:
    while True:
        for source in select.select([one, other], [], [])[0]:
            if not (data := source.recv(1 << 16)):
                return
            (other if source is one else one).sendall(data)
