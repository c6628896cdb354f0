#!/usr/bin/python3
"""Serves each armed node its installer, and keeps what it reports. Written by Rackwright.

    rackwright-boot serve PORT
    rackwright-boot arm CLUSTER [--wipe] NODE...
    rackwright-boot disarm CLUSTER NODE...
    rackwright-boot status CLUSTER

A node is known by its address. One that is not armed is told to boot from its disk, so a stray
network boot never reinstalls anything. Another machine can take that address, so nothing that is
served is secret, and a report says only when to look at the node.
"""

from __future__ import annotations

import json
import os
import re
import shutil
import socket
import sys
import threading
import time
from functools import lru_cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

SERVED = Path("/srv/rackwright-boot")
STATE = Path("/var/lib/rackwright-boot")
LEASES = Path("/var/lib/misc/dnsmasq.rackwright.leases")
LEASE_SECONDS = 3600
ARMED_SECONDS = 6 * 3600
ENDINGS = ("installed", "refused", "failed")
FETCHED = {"boot.ipxe": "booting", "before.sh": "installing"}
TURNS = threading.Lock()


@lru_cache(maxsize=32)
def nodes_in(path: Path, changed: int) -> dict[str, Any]:
    """Return a cluster's nodes by address. `changed` is the file's time, for the cache's key."""
    return dict(json.loads(path.read_text()))


def read(cluster: str, node: str) -> dict[str, Any] | None:
    """Return a node's record, or None if it is not armed or its arming has lapsed."""
    try:
        record: dict[str, Any] = json.loads((STATE / cluster / node).read_text())
    except FileNotFoundError:
        return None
    lapsed = record["stage"] not in ENDINGS and time.time() > record["armed"] + ARMED_SECONDS
    return None if lapsed else record


def write(cluster: str, node: str, record: dict[str, Any]) -> None:
    """Replace a node's record atomically."""
    draft = STATE / cluster / f".{node}"
    draft.parent.mkdir(parents=True, exist_ok=True)
    draft.write_text(json.dumps(record))
    draft.replace(draft.with_name(node))


class Handler(BaseHTTPRequestHandler):
    timeout = 120

    def caller(self) -> tuple[str, dict[str, Any], dict[str, Any]] | None:
        """Return the calling node's cluster, entry and record, if the node is armed."""
        for path in SERVED.glob("*/nodes.json"):
            node = nodes_in(path, path.stat().st_mtime_ns).get(self.client_address[0])
            record = read(path.parent.name, node["name"]) if node else None
            if node and record and time.time() <= record["armed"] + ARMED_SECONDS:
                return path.parent.name, node, record
        return None

    def answer(self, status: int, text: str = "", length: int | None = None) -> None:
        """Send a response. With `length`, the caller writes a body of that size afterwards."""
        self.send_response(status)
        self.send_header("Content-Length", str(len(text.encode()) if length is None else length))
        self.end_headers()
        self.wfile.write(text.encode())

    def do_GET(self) -> None:
        """Serve an installer's image to anyone, and a node's own files only while it is armed."""
        image = re.fullmatch(r"/files/([a-z0-9-]+)/(kernel|initrd|installer\.iso)", self.path)
        if image and (path := SERVED / image[1] / "files" / image[2]).is_file():
            with path.open("rb") as file:
                self.answer(200, length=path.stat().st_size)
                shutil.copyfileobj(file, self.wfile, 1 << 20)
            return
        name = self.path.removeprefix("/node/")
        with TURNS:
            caller = self.caller()
            ended = bool(caller and caller[2]["stage"] in ENDINGS)
            if caller and name in FETCHED and not ended:
                write(caller[0], caller[1]["name"], {**caller[2], "stage": FETCHED[name]})
        # An installer that is running may finish, whatever another machine has reported for it.
        if caller and name in caller[1]["files"] and not (ended and name == "boot.ipxe"):
            self.answer(200, caller[1]["files"][name].replace("@WIPE@", caller[2]["wipe"]))
        elif name == "boot.ipxe":
            self.answer(200, "#!ipxe\nexit 1\n")  # the firmware goes on to its next device
        else:
            self.answer(404)

    def do_POST(self) -> None:
        """Record how the calling node's installation has ended, if the node is armed."""
        ending, length = self.path.removeprefix("/node/"), self.headers.get("Content-Length", "")
        posted = self.rfile.read(min(int(length), 1000) if length.isdigit() else 0)
        with TURNS:
            caller = self.caller() if ending in ENDINGS else None
            if caller:
                news = {"stage": ending, "said": posted.decode(errors="replace")}
                write(caller[0], caller[1]["name"], {**caller[2], **news})
        self.answer(200 if caller else 403)


class Server(ThreadingHTTPServer):
    request_queue_size = 1024  # a rack starts at once

    def server_bind(self) -> None:
        """Bind without the base class's look-up of this machine's name, which may hang."""
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.socket.bind(self.server_address)


def serve(port: str) -> None:
    """Serve until stopped, and tell systemd once the port is open."""
    server = Server(("", int(port)), Handler)
    if systemd := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notice:
            notice.sendto(b"READY=1", re.sub("^@", "\0", systemd))
    server.serve_forever()


def status(cluster: str) -> dict[str, Any]:
    """Return the record of each armed node, as `addressed` if it has since taken a lease."""
    leases = [line.split() for line in (LEASES.read_text() if LEASES.exists() else "").splitlines()]
    leased = {row[3]: int(row[0]) - LEASE_SECONDS for row in leases if len(row) > 3}
    records = {}
    for path in (STATE / cluster).glob("[!.]*"):
        if record := read(cluster, path.name):
            addressed = record["stage"] == "armed" and leased.get(path.name, 0) >= record["armed"]
            records[path.name] = {**record, "stage": "addressed"} if addressed else record
    return records


def main(command: str, cluster: str, *words: str) -> None:
    """Arm or disarm the named nodes, and print the cluster's status as JSON."""
    record = {"stage": "armed", "armed": int(time.time()), "said": ""}
    for node in (word for word in words if word != "--wipe"):
        if command == "arm":
            write(cluster, node, {**record, "wipe": "yes" if "--wipe" in words else "no"})
        else:
            (STATE / cluster / node).unlink(missing_ok=True)
    sys.stdout.write(json.dumps(status(cluster)))


if __name__ == "__main__":
    if len(sys.argv) < 3 or sys.argv[1] not in ("serve", "arm", "disarm", "status"):
        sys.exit(__doc__)
    serve(sys.argv[2]) if sys.argv[1] == "serve" else main(*sys.argv[1:])
