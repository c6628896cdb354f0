"""Binds each tenant's volumes into a folder that only the tenant's accounts can enter.

Run by systemd as `rackwright_volumes.py SETTINGS TOP`. It follows the settings, the stores' mounts
and the site's directory of accounts as they change, and removes its binds when it is stopped.
"""

from __future__ import annotations

import contextlib
import grp
import json
import os
import pwd
import signal
import struct
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

TICK = 2
# The kernel's form of a POSIX ACL, from linux/posix_acl_xattr.h and linux/posix_acl.h.
_VERSION, _NO_ID = 2, 0xFFFFFFFF
_OWNER, _USER, _OWNING_GROUP, _GROUP, _MASK, _OTHERS = 1, 2, 4, 8, 16, 32
_ALL, _ENTER = 0o7, 0o5


def admit(folder: Path, accounts: list[str]) -> None:
    """Let only root and these accounts into the folder. `@NAME` is a group."""
    entries = {(_OWNER, _NO_ID, _ALL), (_OWNING_GROUP, _NO_ID, 0), (_OTHERS, _NO_ID, 0)}
    entries.add((_MASK, _NO_ID, _ENTER))
    for name in accounts:
        with contextlib.suppress(KeyError):  # the site's directory may not know it yet
            if name.startswith("@"):
                entries.add((_GROUP, grp.getgrnam(name[1:]).gr_gid, _ENTER))
            else:
                entries.add((_USER, pwd.getpwnam(name).pw_uid, _ENTER))
    packed = [struct.pack("<HHI", tag, rights, who) for tag, who, rights in sorted(entries)]
    folder.mkdir(0o700, exist_ok=True)
    os.setxattr(folder, "system.posix_acl_access", struct.pack("<I", _VERSION) + b"".join(packed))


def mounted_devices() -> dict[str, str]:
    """Map each mount point to its device. This asks no file system, so a hung one cannot block."""
    rows = map(str.split, Path("/proc/self/mountinfo").read_text().splitlines())
    return {row[4]: row[2] for row in rows}


class Binds:
    def __init__(self, top: Path) -> None:
        self.top = top
        self.bound: dict[Path, dict[str, Any]] = {}

    def update(self, folders: list[dict[str, Any]]) -> None:
        """Bind each volume whose store is mounted, and remove every other bind under the top."""
        devices = mounted_devices()
        wanted = {
            self.top / folder["name"] / bind["name"]: bind | {"device": devices[bind["mount"]]}
            for folder in folders
            for bind in folder["binds"]
            if bind["mount"] in devices
        }
        present = {Path(path) for path in devices if Path(path).parent.parent == self.top}
        current = {p for p in present if p in wanted and self.bound.get(p) == wanted[p]}
        for path in present - current:
            subprocess.run(["umount", "--lazy", path], check=True)
            # Without its mount point, a write fails instead of landing on the root disk.
            path.rmdir()
        for folder in folders:
            admit(self.top / folder["name"], folder["accounts"])
        for path in wanted.keys() - current:
            try:
                self._bind(path, wanted[path])
            except (OSError, subprocess.CalledProcessError) as error:
                sys.stderr.write(f"{path} cannot be mounted: {error}\n")

    def _bind(self, path: Path, bind: dict[str, Any]) -> None:
        source = Path(bind["mount"]).resolve() / bind["folder"]
        if source.resolve() != source:
            raise OSError(f"{source} goes through a link")
        source.mkdir(parents=True, exist_ok=True)
        path.mkdir(0o555, exist_ok=True)
        options = "bind,nosuid,nodev,ro" if bind["read_only"] else "bind,nosuid,nodev"
        subprocess.run(["mount", "--options", options, source, path], check=True)
        self.bound[path] = bind


def serve(settings: Path, top: Path) -> None:
    """Follow the settings until stopped, and then remove every bind."""
    os.umask(0)  # a volume's folder is open to its pods, whichever user they run as
    top.mkdir(0o755, exist_ok=True)
    binds = Binds(top.resolve())
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        while True:
            binds.update(json.loads(settings.read_text()))
            time.sleep(TICK)
    finally:
        binds.update([])


if __name__ == "__main__":
    serve(Path(sys.argv[1]), Path(sys.argv[2]))
