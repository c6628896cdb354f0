"""Fills a node's cache with a folder. Usage: warm.py MOUNT FOLDER BYTES_PER_SECOND

It prints `DONE TOTAL FETCHED` in bytes as it goes. What is cached already costs nothing, so a
second run takes up where the first stopped. It runs on the nodes, with Python 3.9.
"""

from __future__ import annotations

import os
import re
import stat
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

CLIENT = "/usr/local/bin/juicefs"
BLOCK, MOST_FILES, WAIT_FOR_MOUNT = 4 << 20, 10_000, 90
_FETCHED = re.compile(r"^juicefs_object_request_data_bytes_GET\S* (\S+)$", re.M)


class RateLimiter:
    """Counts all that the node's client fetches, so jobs that are reading slow this down."""

    def __init__(self, mount: str, rate: float) -> None:
        self._stats, self._rate = f"{mount}/.stats", rate
        self._last, self._due, self.fetched = self._counter(), time.monotonic(), 0

    def _counter(self) -> int:
        with open(self._stats) as file:
            return int(sum(map(float, _FETCHED.findall(file.read()))))

    def keep(self) -> None:
        """Sleep for long enough to keep the client's fetches within the rate."""
        now = self._counter()
        new, self._last = max(now - self._last, 0), now
        self.fetched += new
        if self._rate:
            self._due = max(self._due, time.monotonic() - 1) + new / self._rate
            time.sleep(max(self._due - time.monotonic(), 0))


def files(folder: str) -> Iterator[tuple[str, int]]:
    """Yield the path and the size of each regular file under the folder."""
    for parent, _, names in os.walk(folder, onerror=lambda error: sys.exit(str(error))):
        for path in (os.path.join(parent, name) for name in names):
            try:
                status = os.lstat(path)
            except FileNotFoundError:
                continue
            if stat.S_ISREG(status.st_mode):
                yield path, status.st_size


def warmup(paths: list[str], *options: str) -> str:
    """Run `juicefs warmup` on these paths and return its log, or exit if it fails."""
    listed = [path for path in paths if path.isprintable() and path == path.strip()]
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        file.write("\n".join(listed))
        file.flush()
        odd = set(paths) - set(listed)
        command = [CLIENT, "warmup", "--no-color", *options, f"--file={file.name}", *odd]
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", check=False
        )
    if done.returncode:
        sys.exit(done.stderr.strip().splitlines()[-1])
    return done.stderr


def missing(path: str) -> str | None:
    """Return JuiceFS's words for how much of the path is cached, or None if all of it is."""
    output = warmup([path], "--check")
    match = re.search(r"checked, ((.+) of (.+) \((.+)%\) cached)", output)
    if not match:
        sys.exit(f"juicefs warmup --check said: {output.strip()[-200:]}")
    whole = match[2] == match[3] and (match[4] == "100.0" or match[3] == "0 B")
    return None if whole else match[1]


def read_slowly(path: str, limiter: RateLimiter) -> Iterator[int]:
    """Read a file within the rate, and yield the size of each block.

    `warmup` takes a file whole and at full speed, so a large one is read first.
    """
    with open(path, "rb", buffering=0) as file:
        while block := file.read(BLOCK):
            limiter.keep()
            yield len(block)
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def steps(folder: str, limiter: RateLimiter, most: float) -> Iterator[int]:
    """Warm the folder in batches of about `most` bytes, and yield the bytes of each step."""
    batch: list[str] = []
    batch_bytes = 0
    for path, size in files(folder):
        if batch and (batch_bytes + size > most or len(batch) >= MOST_FILES):
            warmup(batch)
            limiter.keep()
            yield batch_bytes
            batch, batch_bytes = [], 0
        if size > most and missing(path):
            yield from read_slowly(path, limiter)
        else:
            batch_bytes += size
        batch.append(path)  # a read may drop blocks, and this does not
    if batch:
        warmup(batch)
        limiter.keep()
    yield batch_bytes


def main(mount: str, relative: str, rate: float) -> None:
    """Wait for the mount, warm the folder, and exit with an error unless all of it is cached."""
    deadline, folder = time.monotonic() + WAIT_FOR_MOUNT, f"{mount}/{relative}"
    while not os.path.ismount(mount):
        if time.monotonic() > deadline:
            sys.exit(
                f"{mount} is not mounted; see: journalctl -u storage-{os.path.basename(mount)}"
            )
        time.sleep(1)
    if not os.path.isdir(folder):
        sys.exit(f"{folder} does not exist")
    total, done, shown, limiter = (
        sum(size for _, size in files(folder)),
        0,
        0.0,
        RateLimiter(mount, rate),
    )
    for size in steps(folder, limiter, max(rate, BLOCK) if rate else float("inf")):
        done += size
        if time.monotonic() > shown + 1:
            shown = time.monotonic()
            print(done, total, limiter.fetched, flush=True)
    for _ in range(10):  # the last blocks are still on their way to the disk
        if not (part := missing(folder)):
            print(total, total, limiter.fetched)
            return
        time.sleep(1)
    sys.exit(f"only {part}: the cache is too small, or a disk of it is not mounted")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], float(sys.argv[3]))
