"""Runs a node's nginx for its cache group. Usage: rackwright_cache_group.py serve|wait|empty

nginx.conf has what the plan decides. This adds what only the node knows, which is the disks that
work and the bucket's addresses, and reloads nginx when any of that or of its files has changed.
"""

from __future__ import annotations

import base64
import contextlib
import hashlib
import http.client
import ipaddress
import itertools
import json
import os
import re
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .rackwright_cache_disk import ACCOUNT, FOLDER, Disk
else:
    sys.path.insert(0, os.path.dirname(__file__))
    from rackwright_cache_disk import ACCOUNT, FOLDER, Disk

SETTINGS, RUN = Path("/etc/rackwright/cache-group"), Path("/run/rackwright-cache-group")
NGINX = "/usr/sbin/nginx"
SYSTEM_TRUST = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt")
TICK, MOST_WORKERS = 1, 16
WEIGHT = 8
"""nginx puts 160 points on its ring for each unit. More points spread the blocks more evenly."""
SMALLEST_MEAN_BLOCK, KEY_BYTES = 512 << 10, 128


def log(text: str) -> None:
    """Write a line to standard error, which is the unit's journal."""
    sys.stderr.write(f"{text}\n")


def read_settings() -> dict[str, Any]:
    """Return the settings that the role has written, read afresh on each call."""
    return dict(json.loads((SETTINGS / "settings.json").read_text()))


def write(path: Path, text: str) -> None:
    """Replace a file atomically."""
    draft = path.with_name(f".{path.name}")
    draft.write_text(text)
    draft.replace(path)


def repeat(work: Callable[[], None], seconds: float) -> None:
    """Run the work at intervals in a thread, so that a hung disk or name server stops no other."""

    def loop() -> None:
        while True:
            try:
                work()
            except (OSError, subprocess.CalledProcessError) as error:
                log(str(error))
            time.sleep(seconds)

    threading.Thread(target=loop, daemon=True).start()


def mount_points() -> list[Path]:
    """Return the mount points that fstab lists, mounted or not."""
    rows = [line.split() for line in Path("/etc/fstab").read_text().splitlines()]
    return sorted({Path(row[1]) for row in rows if len(row) > 1 and row[0][0] != "#"})


class Disks:
    def __init__(self) -> None:
        self.planned: list[Disk] = []
        self.tended = threading.Event()

    def tend(self) -> None:
        """Prepare each cache disk in fstab, or empty the disks if the node is no member."""
        share, known = read_settings()["share"], {disk.point: disk for disk in self.planned}
        points = [path for path in mount_points() if share and str(path.parent) == share["mount"]]
        self.planned = [known.get(point) or Disk(point) for point in points]
        for disk in self.planned:
            disk.tend()
        is_first = not self.tended.is_set()
        self.tended.set()
        if not share and (known or is_first):
            empty()

    def sync(self) -> None:
        """Flush every planned disk, and record that its blocks are whole."""
        for disk in self.planned:
            disk.sync()

    def sweep(self) -> None:
        """Remove abandoned drafts of blocks from every mounted disk, a full one too."""
        for disk in self.planned:
            if os.path.ismount(disk.point):
                disk.sweep()

    def limits(self, share: dict[str, Any] | None) -> dict[Disk, int]:
        """Map each planned disk to the bytes that it may hold."""
        planned = self.planned
        if not (share and planned):
            return {}
        each = (share["size"] or 0) // len(planned)
        return {d: each or int(d.size * share["fraction"]) if d.size else 0 for d in planned}


def empty() -> None:
    """Remove the blocks of a node that is no member any more."""
    for point in filter(os.path.ismount, mount_points()):
        if (point / FOLDER / "synced").exists():
            shutil.rmtree(point / FOLDER / "blocks", ignore_errors=True)
            shutil.rmtree(point / FOLDER)


class Bucket:
    """The bucket's current addresses.

    nginx looks a name up only once. A change of line shows in /etc/hosts.
    """

    _LOOK_UP, _KEEP = 60, 900

    def __init__(self) -> None:
        self.addresses: list[str] = []
        self.tended = threading.Event()
        self._source, self._looked, self._taken = ("", 0, ""), 0.0, 0.0

    def tend(self) -> None:
        """Look the bucket's name up again, once a minute or when /etc/hosts has changed."""
        origin, now = read_settings()["origin"], time.monotonic()
        source = (origin["host"], origin["port"], Path("/etc/hosts").read_text())
        if source == self._source and now < self._looked + self._LOOK_UP:
            return
        with contextlib.suppress(socket.gaierror):  # as before the client has chosen a line
            entries = socket.getaddrinfo(*source[:2], socket.AF_INET, socket.SOCK_STREAM)
            # A cloud's name gives other addresses every time, which is no reason for a reload.
            if source != self._source or now > self._taken + self._KEEP or not self._answers():
                self.addresses = sorted({f"{entry[4][0]!s}:{source[1]}" for entry in entries})
                self._taken = now
            self._source, self._looked = source, now
        self.tended.set()

    def _answers(self) -> bool:
        try:
            for address, _, port in (text.partition(":") for text in self.addresses):
                socket.create_connection((address, int(port)), 5).close()
        except OSError:
            return False
        return True


def trust_for_bucket() -> str:
    """Return the certificates that nginx is to trust for the bucket.

    JuiceFS takes any certificate in `ca` for an anchor. OpenSSL takes only a root, unless the
    certificate is followed by the purposes that it is trusted for.
    """
    system = next((Path(path) for path in SYSTEM_TRUST if Path(path).exists()), None)
    texts, bucket_ca = [system.read_text("utf-8") if system else ""], SETTINGS / "bucket-ca.crt"
    for_servers = bytes.fromhex("300c300a06082b06010505070301")
    listed = bucket_ca.read_text("utf-8") if bucket_ca.exists() else ""
    for body in re.findall(r"-BEGIN CERTIFICATE-+(.*?)-+END", listed, re.S):
        trusted = base64.encodebytes(base64.b64decode(body) + for_servers).decode()
        texts.append(
            f"-----BEGIN TRUSTED CERTIFICATE-----\n{trusted}-----END TRUSTED CERTIFICATE-----"
        )
    return "\n".join([*texts, ""])


def addresses_in(ranges: str) -> Iterator[str]:
    """Yield every address in ranges of the form `FIRST-LAST`, which spaces separate."""
    for text in ranges.split():
        first, last = (int(ipaddress.IPv4Address(end)) for end in text.split("-"))
        yield from (str(ipaddress.IPv4Address(number)) for number in range(first, last + 1))


def members_upstream(ranges: str, port: int) -> Iterator[str]:
    """Yield nginx's upstream block for the ring of members.

    A member that has failed twice is passed over, and its blocks go to the next on the ring.
    """
    yield "upstream members {\n    zone members 32m;\n    hash $block consistent;"
    for address in addresses_in(ranges):
        yield f"    server {address}:{port} weight={WEIGHT} max_fails=2 fail_timeout=30s;"
    yield "    keepalive 512;\n    keepalive_requests 100000;\n    keepalive_timeout 5m;\n}"


def bucket_upstream(addresses: list[str]) -> Iterator[str]:
    """Yield nginx's upstream block for the bucket. Without an address, its server is down."""
    yield "upstream bucket {"
    yield from (f"    server {address} max_fails=0;" for address in addresses)
    yield "" if addresses else f"    server unix:{RUN}/nowhere down;"
    yield "    keepalive 64;\n    keepalive_timeout 15s;\n}"


def caches(limits: dict[Disk, int]) -> Iterator[str]:
    """Yield nginx's settings that spread the blocks over the cache disks.

    Each planned disk has its part of the blocks. Only a lost disk's part moves to the rest.
    """
    zones = {disk: f"disk{disk.point.name}" for disk, limit in limits.items() if limit}
    for disk, zone in zones.items():
        index = max(limits[disk] // SMALLEST_MEAN_BLOCK * KEY_BYTES, 4 << 20)
        yield (
            f"proxy_cache_path {disk.blocks} levels=1:2 keys_zone={zone}:{index} use_temp_path=off"
            f" max_size={limits[disk]} inactive=10y manager_files=2000 loader_files=2000;"
        )
    parts: list[tuple[str, float]] = []
    for disk in limits:
        takers = [zones[disk]] if disk in zones else list(zones.values())
        parts += [(zone, 10_000 / len(limits) / len(takers)) for zone in takers]
    ends = [0, *map(round, itertools.accumulate(width for _, width in parts))]
    yield "split_clients $block $disk {"
    for (zone, _), start, end in zip(parts[:-1], ends, ends[1:]):
        yield f"    {(end - start) / 100:.2f}% {zone};"
    yield f"    * {parts[-1][0] if parts else 'off'};\n}}"


def proxy_user() -> str:
    """Return the proxy's user name, which is derived from its key.

    Its length, with the colon, is a multiple of 3. So in base64 it ends between two characters, and
    the rest of the credential is the password alone, which is the store's UUID.
    """
    return hashlib.sha256((SETTINGS / "proxy.key").read_bytes()).hexdigest()[:62]


def digest_of_files() -> str:
    """Return one digest of all the files in the settings folder."""
    files = sorted(path for path in SETTINGS.rglob("[!.]*") if path.is_file())
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in files)).hexdigest()


def http_settings(disks: Disks, bucket: Bucket) -> str:
    """Return the part of nginx's configuration that depends on the disks and the bucket."""
    files, settings = digest_of_files(), read_settings()
    limits = disks.limits(settings["share"])
    state = {
        "files": files,
        "members": hashlib.sha256(settings["members"].encode()).hexdigest(),
        "disks": [str(disk.point) for disk, limit in limits.items() if limit],
        "size": sum(limits.values()),
    }
    user = base64.b64encode(f"{proxy_user()}:".encode()).decode()
    lines = [
        *members_upstream(settings["members"], settings["member_port"]),
        *bucket_upstream(bucket.addresses),
        *caches(limits),
        f'map $http_proxy_authorization $store {{ "~^Basic \\Q{user}\\E(?<uuid>.+)$" $uuid; }}',
        f"map '' $group_key {{ default {(SETTINGS / 'group.key').read_text()}; }}",
        f"map '' $state {{ default '{json.dumps(state)}'; }}",
    ]
    return "\n".join([*lines, ""])


def close_dead_connections() -> None:
    """Close nginx's connections to the members that no longer answer.

    A member that has lost power closes nothing, and each connection to it would time out in turn. A
    short time-out in nginx would also give up on a member that is only busy.
    """
    to_members = ["dport", "=", f":{read_settings()['member_port']}"]
    listing = ["ss", "-Htno", "state", "established", "state", "syn-sent", *to_members]
    listed = subprocess.run(listing, capture_output=True, text=True, check=True).stdout
    sent = re.findall(r"^(\S+) .* (\S+) +timer:\(on,[^,]*,(\d+)", listed, re.M)
    most = {"SYN-SENT": 2, "ESTAB": 4}  # either is unanswered for about 3 s
    for member in {member for state, member, tries in sent if int(tries) >= most[state]}:
        log(f"closing the connections to {member}, which does not answer")
        subprocess.run(["ss", "--kill", "dst", member], capture_output=True, check=False)


def forget_damaged() -> None:
    """Remove the marks on damaged blocks that are over 15 s old.

    The client's service marks a block that has arrived damaged, and the proxy has it fetched again
    while the mark is there. The client tries again within 10 s.
    """
    for mark in (RUN / "damaged").iterdir():
        if abs(time.time() - mark.stat().st_mtime) > 15:
            mark.unlink()


class Line:
    """Counts the bytes that this nginx has fetched from the bucket for jobs."""

    def __init__(self) -> None:
        self.fetched, path = 0, RUN / "line"
        path.unlink(missing_ok=True)
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.bind(str(path))
        shutil.chown(path, ACCOUNT)

    def receive(self) -> None:
        """Add up the sizes that nginx logs to the socket, for ever."""
        while True:
            figures = self._socket.recv(1024).partition(b"nginx: ")[2]
            self.fetched += sum(map(int, re.findall(rb"\d+", figures)))

    def publish(self) -> None:
        """Write the count to the file from which warming reads it."""
        write(RUN / "fetched", str(self.fetched))


def serve() -> None:
    """Run nginx until it ends, and reload it whenever its configuration has to change."""
    os.umask(0o077)
    for folder in (RUN, RUN / "damaged"):
        folder.mkdir(exist_ok=True)
        folder.chmod(0o711)
    disks, bucket, line = Disks(), Bucket(), Line()
    for work in (disks.tend, bucket.tend, line.receive, line.publish):
        repeat(work, TICK)
    repeat(close_dead_connections, TICK)
    repeat(forget_damaged, TICK)
    repeat(disks.sweep, 10)
    repeat(disks.sync, 60)
    for first_look in (disks.tended, bucket.tended):
        first_look.wait(5)
    workers = min(len(os.sched_getaffinity(0)), MOST_WORKERS)
    write(RUN / "main.conf", f"worker_processes {workers};\n")

    def configure(text: str) -> str:
        write(RUN / "bucket-trust.crt", trust_for_bucket())
        write(RUN / "http.conf", text)
        return text

    running = configure(http_settings(disks, bucket))
    nginx = subprocess.Popen([NGINX, "-c", SETTINGS / "nginx.conf"], umask=0o022)
    signal.signal(signal.SIGTERM, lambda *_: nginx.terminate())
    while True:
        with contextlib.suppress(subprocess.TimeoutExpired):
            nginx.wait(TICK)
            break
        with contextlib.suppress(FileNotFoundError):  # a file that is being replaced
            if (wanted := http_settings(disks, bucket)) != running:
                running = configure(wanted)
                nginx.send_signal(signal.SIGHUP)
    disks.sync()
    sys.exit(nginx.returncode)


def connect(timeout: float = 150) -> http.client.HTTPSConnection:
    """Return a TLS connection to this node's own proxy."""
    context = ssl.create_default_context(cafile=SETTINGS / "proxy/proxy.crt")
    port = read_settings()["proxy_port"]
    return http.client.HTTPSConnection("127.0.0.1", port, timeout=timeout, context=context)


def credential(store: str) -> dict[str, str]:
    """Return the header that authorises a request to the proxy for the store with this UUID."""
    encoded = base64.b64encode(f"{proxy_user()}:{store}".encode()).decode()
    return {"Proxy-Authorization": f"Basic {encoded}"}


def running_state() -> dict[str, Any]:
    """Return the state that nginx runs with. It keeps the old one if it refuses a new one."""
    with contextlib.closing(connect(10)) as connection:
        connection.request("GET", "/.state", headers=credential("none"))
        return dict(json.loads(connection.getresponse().read()))


def wait() -> None:
    """Wait until nginx runs with the present files, or exit with an error after a minute."""
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError, ValueError):
            if running_state()["files"] == digest_of_files():
                return
        time.sleep(0.5)
    sys.exit("nginx has not taken up its settings; see: journalctl -u cache-group")


if __name__ == "__main__":
    {"serve": serve, "wait": wait, "empty": empty}[sys.argv[1]]()
