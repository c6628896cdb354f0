"""Copies a folder into a volume, then compares every byte.

Usage: copy_tree.py FROM MOUNT TO ORIGIN BYTES_A_SECOND yes|no, where `yes` allows a target that
holds other files. It runs as root on a bare Python, in folders that tenants can change meanwhile,
so it opens each path one name at a time and follows no link.

rsync would do this one file at a time, and `juicefs sync` and rclone part hard links.
"""

from __future__ import annotations

import errno
import hashlib
import os
import shutil
import stat
import subprocess
import sys
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

MARK = ".rackwright-copy"
THREADS, BLOCK = 16, 4 << 20
_ACLS = ("system.posix_acl_access", "system.posix_acl_default")
_KINDS = (stat.S_IFDIR, stat.S_IFREG, stat.S_IFLNK, stat.S_IFIFO)
Parts = tuple[str, ...]


class CopyError(Exception):
    pass


class Tree:
    """A folder whose contents are opened one name at a time, without following any link."""

    def __init__(self, path: str) -> None:
        self.top = os.open(path, os.O_DIRECTORY)

    @contextmanager
    def folder(self, parts: Parts) -> Iterator[int]:
        """Yield a file descriptor of the folder at this path."""
        handle = os.dup(self.top)
        try:
            for name in parts:
                inner = os.open(name, os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=handle)
                os.close(handle)
                handle = inner
            yield handle
        finally:
            os.close(handle)

    def enter(self, name: str) -> None:
        """Make the folder of this name the tree's top, after creating it if need be."""
        with suppress(FileExistsError):
            os.mkdir(name, dir_fd=self.top)
        self.top = os.open(name, os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=self.top)

    def status(self, parts: Parts) -> os.stat_result | None:
        """Return the status of the entry itself, even if it is a link, or None if it is absent."""
        with self.folder(parts[:-1]) as folder, suppress(FileNotFoundError):
            return os.stat(parts[-1], dir_fd=folder, follow_symlinks=False)
        return None

    def open(self, parts: Parts, flags: int = os.O_RDONLY) -> BinaryIO:
        """Open a file without following a link or waiting on a pipe, and return it."""
        with self.folder(parts[:-1]) as folder:
            flags |= os.O_NOFOLLOW | os.O_NONBLOCK
            handle = os.open(parts[-1], flags, 0o600, dir_fd=folder)
        return open(handle, "wb" if flags & os.O_WRONLY else "rb")

    def walk(self, parts: Parts = ()) -> Iterator[tuple[Parts, os.stat_result]]:
        """Yield each entry, a folder before what it holds, in the same order every time."""
        with self.folder(parts) as folder:
            for name in sorted(os.listdir(folder)):
                status = os.stat(name, dir_fd=folder, follow_symlinks=False)
                yield (*parts, name), status
                if stat.S_ISDIR(status.st_mode):
                    yield from self.walk((*parts, name))


def attributes(handle: int) -> dict[str, bytes]:
    """Return a file's user attributes and ACLs.

    The other attributes belong to the file system, such as Lustre's layout.
    """
    try:
        names = os.listxattr(handle)
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
        return {}
    return {n: os.getxattr(handle, n) for n in names if n.startswith("user.") or n in _ACLS}


def copy_attributes(source: int, target: int, status: os.stat_result) -> None:
    """Give the target the source's extended attributes, owner, mode and times."""
    wanted, present = attributes(source), attributes(target)
    for name in present.keys() - wanted.keys():
        os.removexattr(target, name)
    for name, value in wanted.items() - present.items():
        try:
            os.setxattr(target, name, value)
        except OSError as error:
            if error.errno != errno.ENOTSUP:
                raise
            fix = "Restart the store's client on this node, which turns extended attributes on"
            raise CopyError(f"the volume cannot keep its attribute {name}. {fix}") from None
    now = os.fstat(target)
    if _identity(now) != _identity(status):
        os.fchown(target, status.st_uid, status.st_gid)
        os.fchmod(target, stat.S_IMODE(status.st_mode))
        os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))


def _identity(status: os.stat_result) -> tuple[int, ...]:
    return status.st_mode, status.st_uid, status.st_gid, status.st_mtime_ns


class Copy:
    def __init__(self, source: Tree, target: Tree, rate: float) -> None:
        self.source, self.target, self.rate = source, target, rate
        self.counts: Counter[str] = Counter()
        self.stage, self._lock, self._free_at = "copying", threading.Lock(), 0.0

    def count(self, what: str, amount: int = 1) -> None:
        """Add to one of the counts, from any thread."""
        with self._lock:
            self.counts[what] += amount

    def read(self, file: BinaryIO) -> bytes:
        """Read a block of the source, no faster than the rate allows all threads together."""
        block = file.read(BLOCK)
        self.count(self.stage, len(block))
        if self.rate and block:
            with self._lock:
                start = max(self._free_at, time.monotonic())
                self._free_at = start + len(block) / self.rate
            time.sleep(max(start - time.monotonic(), 0))
        return block

    def each(self, work: Callable[[Parts, os.stat_result], None]) -> None:
        """Work on each file once, whatever its number of names, and on each folder first."""
        seen: set[tuple[int, int]] = set()
        running: deque[Future[None]] = deque()
        with ThreadPoolExecutor(THREADS) as pool:
            try:
                for parts, status in self.source.walk():
                    if stat.S_ISDIR(status.st_mode):
                        naming(work, parts, status)
                    elif (key := (status.st_dev, status.st_ino)) not in seen:
                        seen |= {key} if status.st_nlink > 1 else set()
                        running.append(pool.submit(naming, work, parts, status))
                    while running and (running[0].done() or len(running) > 1000 * THREADS):
                        running.popleft().result()
                for task in running:
                    task.result()
            finally:
                pool.shutdown(cancel_futures=True)

    @contextmanager
    def replacing(self, parts: Parts) -> Iterator[tuple[int, str]]:
        """Yield a folder and a draft's name in it. A later run uses the same name again."""
        draft = f"{MARK}.{hashlib.sha256(os.fsencode(parts[-1])).hexdigest()[:16]}"
        with self.target.folder(parts[:-1]) as folder:
            with suppress(FileNotFoundError):
                os.unlink(draft, dir_fd=folder)
            yield folder, draft
            os.rename(draft, parts[-1], src_dir_fd=folder, dst_dir_fd=folder)

    def write(self, parts: Parts) -> None:
        """Copy a regular file and its attributes to a draft, and rename that into place."""
        with self.source.open(parts) as old, self.replacing(parts) as (_, draft):
            status = os.fstat(old.fileno())
            with self.target.open(
                (*parts[:-1], draft), os.O_WRONLY | os.O_CREAT | os.O_EXCL
            ) as new:
                while block := self.read(old):
                    new.write(block)
                new.flush()
                os.fsync(new.fileno())
                copy_attributes(old.fileno(), new.fileno(), status)

    def write_special(self, parts: Parts, status: os.stat_result) -> None:
        """Copy a symbolic link or a named pipe, with its owner and times."""
        with self.source.folder(parts[:-1]) as old, self.replacing(parts) as (folder, draft):
            if stat.S_ISLNK(status.st_mode):
                os.symlink(os.readlink(parts[-1], dir_fd=old), draft, dir_fd=folder)
            else:
                os.mkfifo(draft, stat.S_IMODE(status.st_mode), dir_fd=folder)
            os.chown(draft, status.st_uid, status.st_gid, dir_fd=folder, follow_symlinks=False)
            times = (status.st_atime_ns, status.st_mtime_ns)
            os.utime(draft, ns=times, dir_fd=folder, follow_symlinks=False)

    def copy(self, parts: Parts, status: os.stat_result) -> None:
        """Copy one entry, unless it is a file whose copy has the same size and time."""
        kind, present = stat.S_IFMT(status.st_mode), self.target.status(parts)
        if kind not in _KINDS:
            self.count("left out")
        elif present and stat.S_IFMT(present.st_mode) != kind:
            raise CopyError("the volume has another kind of file there. Remove it first")
        elif kind == stat.S_IFDIR:
            with self.target.folder(parts[:-1]) as folder, suppress(FileExistsError):
                os.mkdir(parts[-1], 0o700, dir_fd=folder)
        elif kind != stat.S_IFREG:
            self.write_special(parts, status)
        elif not present or (present.st_size, present.st_mtime_ns) != (
            status.st_size,
            status.st_mtime_ns,
        ):
            self.write(parts)

    def is_same(self, parts: Parts) -> bool:
        """Return whether the copy has the source's bytes, and if so update its attributes."""
        with self.source.open(parts) as old, self.target.open(parts) as new:
            while (block := self.read(old)) == new.read(BLOCK):
                if not block:
                    copy_attributes(old.fileno(), new.fileno(), os.fstat(old.fileno()))
                    return True
        return False

    def compare(self, parts: Parts, status: os.stat_result) -> None:
        """Compare a file with its copy, and copy it once more if they differ."""
        if not self.target.status(parts) and stat.S_IFMT(status.st_mode) in _KINDS:
            self.copy(parts, status)  # it is new in the source
        if stat.S_ISREG(status.st_mode):
            self.count("files")
            if not self.is_same(parts):
                self.count("again")
                self.write(parts)
                if not self.is_same(parts):
                    raise CopyError("it differs after a second copy. Is it being written?")

    def finish(self) -> None:
        """Give files their further names, and then folders their times, which that would change."""
        first: dict[tuple[int, int], Parts] = {}
        folders = []
        for parts, status in self.source.walk():
            if stat.S_ISDIR(status.st_mode):
                folders.append((parts, status))
            elif status.st_nlink > 1 and stat.S_IFMT(status.st_mode) in _KINDS:
                original = first.setdefault((status.st_dev, status.st_ino), parts)
                if original != parts:
                    self.link(original, parts)
        for parts, status in folders:
            naming(self.close_folder, parts, status)

    def link(self, original: Parts, parts: Parts) -> None:
        """Make `parts` a hard link to the copy of `original`, unless it is one already."""
        self.count("links")
        wanted, present = self.target.status(original), self.target.status(parts)
        if not (wanted and present and os.path.samestat(wanted, present)):
            with self.target.folder(original[:-1]) as old, self.replacing(parts) as (new, draft):
                os.link(original[-1], draft, src_dir_fd=old, dst_dir_fd=new, follow_symlinks=False)

    def close_folder(self, parts: Parts, status: os.stat_result) -> None:
        """Give a folder's copy its attributes, once nothing more is written into it."""
        with self.source.folder(parts) as old, self.target.folder(parts) as new:
            copy_attributes(old, new, status)


def naming(
    work: Callable[[Parts, os.stat_result], None], parts: Parts, status: os.stat_result
) -> None:
    """Do the work on one entry, and put the entry's path in any error that it raises."""
    try:
        work(parts, status)
    except (OSError, CopyError) as error:
        raise CopyError(f"{'/'.join(parts)!r}: {getattr(error, 'strerror', error)}") from None


def open_target(mount: str, path: str, origin: str, overwrite: bool) -> Tree:
    """Make the target's folder, and mark it as this copy's, so that a later run may resume."""
    target = Tree(mount)
    try:
        for name in Path(path).relative_to(mount).parts:
            target.enter(name)
    except NotADirectoryError:
        raise CopyError(f"{path} goes through a link or a file") from None
    marked = b""
    with suppress(OSError), target.open((MARK,)) as mark:
        marked = mark.read(BLOCK).strip()
    if os.listdir(target.top) and not overwrite and marked != os.fsencode(origin):
        raise CopyError(
            f"{path} holds files already. To replace those that differ, pass --overwrite"
        )
    with suppress(FileNotFoundError):
        os.unlink(MARK, dir_fd=target.top)
    with target.open((MARK,), os.O_WRONLY | os.O_CREAT | os.O_EXCL) as mark:
        mark.write(os.fsencode(origin))
    return target


def run(old: str, mount: str, new: str, origin: str, rate: str, overwrite: str) -> str:
    """Copy the folder `old` to `new`, compare the two, and return a summary."""
    if not os.path.ismount(mount):
        raise CopyError(f"{mount} is not mounted")
    if not (os.path.isdir(old) and os.listdir(old)):
        raise CopyError(f"{old} is no folder with anything in it. Is it mounted?")
    if Path(new).resolve().is_relative_to(Path(old).resolve()):
        raise CopyError(f"{new} is inside {old}")
    job = Copy(Tree(old), open_target(mount, new, origin, overwrite == "yes"), float(rate))
    ended = threading.Event()

    def report() -> None:
        while not ended.wait(5):
            os.write(1, f"{job.stage} {job.counts[job.stage]}\n".encode())

    threading.Thread(target=report, daemon=True).start()
    try:
        job.each(job.copy)
        # What is read back has to come from the store. Only the host's root may ask for that.
        if shutil.which("juicefs"):
            subprocess.run(["juicefs", "warmup", "--evict", new], capture_output=True, check=False)
        job.stage = "comparing"
        job.each(job.compare)
        job.finish()
    finally:
        ended.set()
    os.unlink(MARK, dir_fd=job.target.top)
    counts = job.counts
    summary = (
        f"files: {counts['files']}, copied again: {counts['again']}, hard links: {counts['links']}"
    )
    left_out = counts["left out"]
    return summary + (f", sockets and devices left out: {left_out}" if left_out else "")


if __name__ == "__main__":
    try:
        sys.stdout.write(f"{run(*sys.argv[1:])}\n")
    except (CopyError, OSError) as error:
        sys.exit(str(error))
