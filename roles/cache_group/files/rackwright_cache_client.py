"""Asks the node's cache group for blocks, as root. Usage: rackwright_cache_client.py COMMAND

  status                        how the proxy, the group and the bucket answer, as JSON
  fill FOLDER RATE ADDRESS...   have the group fetch what it lacks of this node's part of a folder
  check FOLDER RATE ADDRESS...  see how much of that part the group has

The addresses are those of the nodes that share the work, and RATE is in bytes a second for all of
them. The last two print `DONE FETCHED MISSING` in bytes as they go.
"""

from __future__ import annotations

import contextlib
import hashlib
import hmac
import http.client
import json
import os
import ssl
import stat
import struct
import sys
import threading
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlsplit

if TYPE_CHECKING:
    from . import rackwright_cache_group as service
else:
    sys.path.insert(0, os.path.dirname(__file__))
    import rackwright_cache_group as service

T = TypeVar("T")
U = TypeVar("U")
CLIENTS, MOUNTS = Path("/etc/rackwright/storage"), Path("/run/rackwright/storage")
THREADS, TRIES, WAIT_FOR_MOUNT = 32, 6, 90
LISTING_THREADS = 4
"""Each holds a connection to the database, and jobs' file operations fail once it has none left."""
LARGE = 64 << 20
"""The blocks of a larger file are shared out, and a smaller file is one node's."""
FAILURES = (OSError, http.client.HTTPException)


class Proxy:
    """Signs requests as the node's JuiceFS client does, and sends them the same way."""

    def __init__(self, storage: str) -> None:
        def read(suffix: str) -> Any:
            return json.loads((CLIENTS / f"{storage}.{suffix}").read_text())

        self._secrets, self._region = read("secret"), read("json")["variables"]["MINIO_REGION"]
        self._bucket, self._thread = urlsplit(read("group.json")["bucket"]), threading.local()
        used = MOUNTS / storage / "cache-group"
        self.store = used.read_text() if used.exists() else None
        self._credential = service.credential(self.store or "none")

    def _signed(self, method: str, path: str) -> dict[str, str]:
        """Return the headers of AWS's Signature Version 4. The paths here need no escaping."""
        now, payload = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime()), "UNSIGNED-PAYLOAD"
        headers = {"host": self._bucket.netloc, "x-amz-content-sha256": payload, "x-amz-date": now}
        names, scope = ";".join(headers), f"{now[:8]}/{self._region}/s3/aws4_request"
        listed = "".join(f"{name}:{value}\n" for name, value in headers.items())
        request = hashlib.sha256(f"{method}\n{path}\n\n{listed}\n{names}\n{payload}".encode())
        key = f"AWS4{self._secrets['MINIO_SECRET_KEY']}".encode()
        for part in (*scope.split("/"), f"AWS4-HMAC-SHA256\n{now}\n{scope}\n{request.hexdigest()}"):
            key = hmac.digest(key, part.encode(), "sha256")
        who = f"Credential={self._secrets['MINIO_ACCESS_KEY']}/{scope}"
        return headers | {
            "Authorization": f"AWS4-HMAC-SHA256 {who}, SignedHeaders={names}, Signature={key.hex()}"
        }

    def ask(self, method: str, path: str, **more: str) -> http.client.HTTPResponse:
        """Send a request through the proxy, and return the response.

        A path that does not start with a slash is an object's name.
        """
        path = path if path.startswith("/") else f"{self._bucket.path}/{path}"
        if not hasattr(self._thread, "connection"):
            self._thread.connection = service.connect()
        connection: http.client.HTTPSConnection = self._thread.connection
        headers = self._signed(method, path) | self._credential | more
        try:
            connection.request(method, path, headers=headers)
            response = connection.getresponse()
            response.read()
        except FAILURES:
            connection.close()
            raise
        return response

    def last_byte(self, block: str, purpose: str) -> str:
        """Return HIT or MISS from the member that has the block, `absent`, or `deleted`."""
        for attempt in range(TRIES):
            time.sleep(2**attempt - 1)
            try:
                more = {"Range": "bytes=-1", "Rackwright-Purpose": purpose}
                response = self.ask("GET", block, **more)
            except FAILURES as error:
                why = repr(error)
                continue
            if header := response.getheader("Rackwright-Cache"):
                return header
            if response.status in (404, 412):
                return "deleted" if response.status == 404 else "absent"
            why = "no member took it" if response.status < 300 else f"HTTP {response.status}"
        raise OSError(f"{block} could not be cached: {why}; see: journalctl -u cache-group")


def blocks_of(mount: str, inode: int) -> list[tuple[str, int]]:
    """Return the name and the size of each block of a file. It is what `juicefs info` asks."""
    info, progress, data = 1005, b"\xfe", b"\xff"
    with open(f"{mount}/.control", "r+b", buffering=0) as control:
        control.write(struct.pack(">IIQBBB", info, 11, inode, 0, 0, 0))

        def take(count: int) -> bytes:
            taken, pause = bytearray(), 0.001
            while len(taken) < count:
                taken += (more := control.read(min(count - len(taken), 1 << 17)))
                pause = 0.001 if more else min(pause * 1.5, 0.1)
                time.sleep(0 if more else pause)
            return bytes(taken)

        while (kind := take(1)) == progress:
            take(16)
        if kind != data:
            raise OSError(
                f"JuiceFS cannot list the blocks of inode {inode}: {os.strerror(kind[0])}"
            )
        answer = json.loads(take(struct.unpack(">I", take(4))[0]))
    if answer["Failed"] and answer["Reason"] != "no such file or directory":
        raise OSError(f"JuiceFS cannot list the blocks of inode {inode}: {answer['Reason']}")
    return list({o["Key"]: o["Size"] for o in answer["Objects"] or () if o["Key"]}.items())


def files(folder: str) -> Iterator[os.stat_result]:
    """Yield the status of each regular file under a folder that is not empty."""

    def fail(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            raise error

    for parent, _, names in os.walk(folder, onerror=fail):
        for name in names:
            with contextlib.suppress(FileNotFoundError):
                info = os.lstat(os.path.join(parent, name))
                if stat.S_ISREG(info.st_mode) and info.st_size:
                    yield info


def in_threads(work: Callable[[T], U], items: Iterable[T], count: int = THREADS) -> Iterator[U]:
    """Yield the work's result for each item, in any order, reading few items ahead."""
    with ThreadPoolExecutor(count) as pool:
        running: set[Future[U]] = set()
        for item in items:
            running.add(pool.submit(work, item))
            if len(running) >= count:
                done, running = wait(running, return_when=FIRST_COMPLETED)
                yield from (future.result() for future in done)
        yield from (future.result() for future in running)


def part_of(mount: str, folder: str, index: int, count: int) -> Iterator[tuple[str, int]]:
    """Yield the name and size of each block of a folder that falls to node `index` of `count`."""

    def is_mine(name: object) -> bool:
        return zlib.crc32(str(name).encode()) % count == index

    def blocks(file: os.stat_result) -> list[tuple[str, int]]:
        file_blocks = blocks_of(mount, file.st_ino)
        return [block for block in file_blocks if file.st_size <= LARGE or is_mine(block[0])]

    mine = (file for file in files(folder) if file.st_size > LARGE or is_mine(file.st_ino))
    for file_blocks in in_threads(blocks, mine, LISTING_THREADS):
        yield from file_blocks


class RateLimiter:
    """Keeps warming and the jobs' own fetches together within a rate.

    Blocks are spread evenly, so what jobs draw through this member shows what all members draw.
    """

    def __init__(self, rate: float, members_each: float) -> None:
        self._rate, self._members_each, self._lock = rate, members_each, threading.Lock()
        self._last, self._due = self._by_jobs(), time.monotonic()

    @staticmethod
    def _by_jobs() -> int:
        return int((service.RUN / "fetched").read_text())

    def admit(self, size: int) -> None:
        """Sleep until `size` more bytes can be fetched within the rate."""
        if self._rate:
            with self._lock:
                now = self._by_jobs()
                cost, self._last = size + max(now - self._last, 0) * self._members_each, now
                self._due = max(self._due, time.monotonic() - 1) + cost / self._rate
                time.sleep(max(self._due - time.monotonic(), 0))


def report(results: Iterable[tuple[int, int, int]]) -> None:
    """Print the running totals of the results about once a second, and at the end."""
    totals, shown = [0, 0, 0], 0.0
    for result in results:
        totals = [total + figure for total, figure in zip(totals, result)]
        if time.monotonic() > shown + 1:
            shown = time.monotonic()
            print(*totals, flush=True)
    print(*totals)


def mounted(storage: str) -> str:
    """Wait for a store to be mounted through the cache group, and return its mount point."""
    mount = json.loads((CLIENTS / f"{storage}.json").read_text())["path"]
    deadline = time.monotonic() + WAIT_FOR_MOUNT
    while not os.path.ismount(mount):
        if time.monotonic() > deadline:
            raise OSError(f"{mount} is not mounted; see: journalctl -u storage-{storage}")
        time.sleep(1)
    if not (MOUNTS / storage / "cache-group").exists():
        raise OSError("the client does not use the cache group yet; run bringup with --drain")
    return str(mount)


def warm(step: str, relative: str, rate: str, *nodes: str) -> None:
    """Fill or check this node's part of a folder, as `step` says, and print the progress."""
    settings = service.read_settings()
    mount = mounted(settings["storage"])
    if not os.path.isdir(folder := f"{mount}/{relative}"):
        raise OSError(f"{folder} does not exist")
    proxy, members = Proxy(settings["storage"]), list(service.addresses_in(settings["members"]))
    limiter = RateLimiter(float(rate) / len(nodes), len(members) / len(nodes))

    def look(block: tuple[str, int]) -> tuple[int, int, int]:
        name, size = block
        if proxy.last_byte(name, "check") == "HIT":
            return size, 0, 0
        if step == "check":
            return size, 0, size
        limiter.admit(size)
        return size, size * (proxy.last_byte(name, "fill") not in ("HIT", "deleted")), 0

    report(in_threads(look, part_of(mount, folder, nodes.index(settings["address"]), len(nodes))))


def status() -> None:
    """Print the proxy's state as JSON, with the answers of the group and the bucket."""
    settings = service.read_settings()
    proxy = Proxy(settings["storage"])

    def as_stranger() -> http.client.HTTPResponse:
        context = ssl.create_default_context(cafile=service.SETTINGS / "fleet-ca.crt")
        place = settings["address"], settings["member_port"]
        connection = http.client.HTTPSConnection(*place, timeout=10, context=context)
        connection.request("GET", "/.member")
        return connection.getresponse()

    def answer(ask: Callable[[], http.client.HTTPResponse]) -> str:
        try:
            return f"HTTP {ask().status}"
        except FAILURES as error:
            return str(error) or repr(error)

    file_system = settings["origin"]["blocks"].removesuffix("chunks/")
    state = service.running_state() | {
        "store": proxy.store,
        "group": answer(lambda: proxy.ask("GET", "/.member")),
        "bucket": answer(lambda: proxy.ask("HEAD", f"{file_system}juicefs_uuid")),
        "stranger": answer(as_stranger) if settings["share"] else None,
    }
    print(json.dumps(state))


if __name__ == "__main__":
    try:
        status() if sys.argv[1] == "status" else warm(*sys.argv[1:])
    except OSError as error:
        sys.exit(str(error))
