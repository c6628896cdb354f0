"""Keeps one disk of a cache group's member usable: with room, and with only whole blocks."""

from __future__ import annotations

import contextlib
import itertools
import os
import pwd
import re
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

ACCOUNT, FOLDER = "rackwright-cache", "cache-group"
FREE, LEAST_FREE = 0.10, 0.05
"""With less of a disk free, blocks are removed; and if that does not help, none are added."""
ABANDONED_AFTER = 150
"""In seconds, which is longer than nginx waits for a block."""
NAMES_A_SWEEP = 20_000
_DRAFT, _STARTED = re.compile(r"[0-9a-f]{32}\.[0-9]{10}"), time.time()
BOOT = Path("/proc/sys/kernel/random/boot_id")


class Disk:
    """A cache disk, with the folder in which nginx keeps blocks.

    nginx's account cannot write to a bare mount point, so nothing lands on the root disk.
    """

    def __init__(self, point: Path) -> None:
        self.point, self.folder = point, point / FOLDER
        self.blocks, self._synced = self.folder / "blocks", self.folder / "synced"
        self.size, self._is_recovered = 0, False
        """`size` is the disk's in bytes, or 0 while the disk cannot be used."""
        self._turn = itertools.cycle(f"{n % 16:x}/{n // 16:02x}" for n in range(4096))
        self._unswept: list[Path] = []

    def tend(self) -> None:
        """Prepare the disk and free space on it, and set `size` to 0 if it cannot be used."""
        try:
            self.size = self._prepare()
        except OSError as error:
            if self.size:
                sys.stderr.write(f"{self.point} is passed over: {error}\n")
            self.size = 0

    def _prepare(self) -> int:
        if not os.path.ismount(self.point):
            raise OSError("it is not mounted")
        account = pwd.getpwnam(ACCOUNT)
        for folder in (self.folder, self.blocks):
            folder.mkdir(0o700, exist_ok=True)
            os.chown(folder, account.pw_uid, account.pw_gid)
        if not self._is_recovered:
            self._recover()
        for _ in range(4096):
            usage = shutil.disk_usage(self.point)
            if usage.free >= usage.total * FREE:
                break
            for path in self.blocks.glob(f"{next(self._turn)}/" + "?" * 32):
                path.unlink(missing_ok=True)  # nginx takes a missing file for a miss
        if usage.free < usage.total * (LEAST_FREE if self.size else FREE):
            raise OSError("it is full")
        return usage.total

    def _recover(self) -> None:
        """Remove the blocks that were written after the last sync of an earlier boot.

        nginx syncs nothing, so what it wrote just before a loss of power may not be whole.
        """
        is_marked = self._synced.exists()
        if not is_marked or self._synced.read_bytes() != BOOT.read_bytes():
            since = self._synced.stat().st_mtime if is_marked else 0
            for folder in self._folders():
                for path in folder.iterdir() if folder.stat().st_mtime >= since else ():
                    if path.stat().st_ctime >= since:
                        path.unlink()
        self._is_recovered = True
        self.sync()

    def sync(self) -> None:
        """Flush the disk, and record the time before which its blocks are known to be whole."""
        if self._is_recovered and os.path.ismount(self.point):
            began = time.time() - 0.02  # the kernel's times of files lag by a tick
            if subprocess.run(["sync", "--file-system", self.folder], check=False).returncode:
                return
            draft = self.folder / f".synced-{threading.get_ident()}"
            draft.write_bytes(BOOT.read_bytes())
            os.utime(draft, (began, began))
            draft.replace(self._synced)

    def sweep(self) -> None:
        """Remove abandoned drafts of blocks from the next few folders.

        An nginx that is stopped leaves its drafts behind, and the next neither counts nor removes
        them. Nor does one that has given up on a block always remove its draft.
        """
        before = max(_STARTED, time.time() - ABANDONED_AFTER)
        self._unswept, seen = self._unswept or self._folders(), 0
        while self._unswept and seen < NAMES_A_SWEEP:
            folder = self._unswept.pop()
            with contextlib.suppress(FileNotFoundError):  # the next round sees the rest of it
                seen += len(names := os.listdir(folder))
                for draft in (folder / name for name in filter(_DRAFT.fullmatch, names)):
                    if draft.lstat().st_mtime < before:
                        draft.unlink()

    def _folders(self) -> list[Path]:
        """Return the folders that hold blocks. nginx's account could put a link among them."""
        found = self.blocks.glob("?/??")
        return [f for f in found if f.is_dir() and not (f.is_symlink() or f.parent.is_symlink())]
