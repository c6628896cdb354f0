"""Keeps one JuiceFS file system mounted. Run by systemd as `rackwright_juicefs.py NAME`.

The client is mounted in private, and shown at its place only when it is guarded and its cache is
known to be good. Until the file system can be reached, the client is started again and again.
"""

from __future__ import annotations

import contextlib
import ctypes
import errno
import fcntl
import hashlib
import json
import os
import re
import shutil
import signal
import socket
import struct
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import IO, Any
from urllib.parse import urlsplit

SETTINGS, RUN = Path("/etc/rackwright/storage"), Path("/run/rackwright/storage")
GROUP, GROUP_RUN = Path("/etc/rackwright/cache-group"), Path("/run/rackwright-cache-group")
CLIENT = "/usr/local/bin/juicefs"
TICK = 2
Client = subprocess.Popen[bytes]


def log(text: str) -> None:
    """Write a line to standard error, which is the unit's journal."""
    sys.stderr.write(f"{text}\n")


class Guard:
    """Keeps JuiceFS's control file for the host's root.

    The file is in every folder, and anyone may write to it. Its commands copy and remove by inode
    number, so with it one tenant's pod could reach every other tenant's files.
    """

    _CLASS_CONTENT, _MARK_ADD, _OPEN_PERM, _ALLOW, _DENY = 0x4, 0x1, 0x10000, 1, 2
    _EVENT = struct.Struct("IBBHQii")

    def __init__(self) -> None:
        self._libc = ctypes.CDLL(None, use_errno=True)
        self.handle = self._checked(self._libc.fanotify_init(self._CLASS_CONTENT, os.O_RDONLY))

    def _checked(self, result: int) -> int:
        if result < 0:
            sys.exit(f"fanotify cannot guard the mount: {os.strerror(ctypes.get_errno())}")
        return result

    def watch(self, path: Path) -> None:
        """Have the kernel ask this process before anyone opens the file."""
        mask = ctypes.c_uint64(self._OPEN_PERM)
        self._checked(self._libc.fanotify_mark(self.handle, self._MARK_ADD, mask, -1, bytes(path)))

    def answer(self) -> None:
        """Allow the host's root to open the file and deny everyone else, for ever."""
        while True:
            # The kernel denies an opening that it could not tell us of.
            with contextlib.suppress(OSError):
                *_, file, pid = self._EVENT.unpack(os.read(self.handle, self._EVENT.size))
                verdict = self._ALLOW if self._is_hosts_root(pid) else self._DENY
                os.write(self.handle, struct.pack("iI", file, verdict))
                os.close(file)

    @staticmethod
    def _is_hosts_root(pid: int) -> bool:
        try:
            same = os.readlink(f"/proc/{pid}/ns/pid") == os.readlink("/proc/self/ns/pid")
            return same and b"\nUid:\t0\t0\t" in Path(f"/proc/{pid}/status").read_bytes()
        except OSError:
            return False


class Caches:
    """The client's cache folders, which it reaches through links.

    The link to an unmounted disk dangles, so nothing lands on the root disk.
    """

    def __init__(self, settings: dict[str, Any], run: Path, share: float) -> None:
        rows = [line.split() for line in Path("/etc/fstab").read_text().splitlines()]
        points = sorted({Path(row[1]) for row in rows if len(row) > 1 and row[0][0] != "#"})
        planned = [path for path in points if str(path.parent) == settings["cache_mount"]]
        # Given a disk that is missing at its start, the client never caches that disk's share.
        self.disks = list(filter(os.path.ismount, planned))
        self.folder, self.share = f"juicefs-{settings['name']}", share
        self.size = (settings["cache_size"] or 0) * len(self.disks) // max(len(planned), 1)
        self.links = [run / f"cache-{disk.name}" for disk in self.disks]
        for link, disk in zip(self.links, self.disks):
            link.unlink(missing_ok=True)
            link.symlink_to(disk / self.folder)
        self.generation: str | None = None

    def options(self) -> list[str]:
        """Return the client's cache options, which are for memory if no disk is mounted."""
        if not self.disks:
            return ["--cache-dir=memory", "--cache-size=256M"]
        whole = sum(shutil.disk_usage(disk).total for disk in self.disks)
        size = self.size or int(whole * 0.8 * self.share)
        return [f"--cache-dir={':'.join(map(str, self.links))}", f"--cache-size={size >> 20}M"]

    def learn(self, mount: Path) -> None:
        """Read from the mounted store which restore of its metadata was the last."""
        restores = mount / "restores"
        self.generation = max(os.listdir(restores), default="0") if restores.is_dir() else "0"

    def tend(self) -> None:
        """Make each disk's cache folder, and empty it if the metadata has since been restored.

        Restored metadata gives out block numbers again, so older blocks must not be read.
        """
        for disk in filter(os.path.ismount, self.disks):
            folder = disk / self.folder
            mark = folder / "generation"
            try:
                folder.mkdir(0o700, exist_ok=True)
                if self.generation and (not mark.exists() or mark.read_text() != self.generation):
                    for blocks in folder.glob("*/raw/*"):
                        shutil.rmtree(blocks)
                    mark.write_text(self.generation)
            except OSError as error:
                log(f"the cache on {disk} cannot be used: {error}")


class Lines:
    """Points the store's host names at the first line that answers."""

    _LOST_AFTER, _BACK_AFTER = 2, 15

    def __init__(self, settings: dict[str, Any]) -> None:
        self.lines, self.tag = settings["lines"], f"# rackwright {settings['name']}"
        self.streaks = [0] * len(self.lines)
        self.current: int | None = None

    @staticmethod
    def _answers(end: dict[str, Any]) -> bool:
        try:
            socket.create_connection((end["address"], end["port"]), TICK).close()
        except OSError:
            return False
        return True

    def tend(self) -> None:
        """Try each line, and change over if the one in use is lost or a preferred one is back."""
        for index, line in enumerate(self.lines):
            streak = self.streaks[index]
            up = all(map(self._answers, line))
            self.streaks[index] = max(streak, 0) + 1 if up else min(streak, 0) - 1
        lost = self.current is None or self.streaks[self.current] <= -self._LOST_AFTER
        good = [n for n, s in enumerate(self.streaks) if s >= (1 if lost else self._BACK_AFTER)]
        if good and (lost or good[0] < (self.current or 0)):
            self._use(good[0])

    def follow(self) -> None:
        """Try the lines at intervals, for ever."""
        while self.lines:
            time.sleep(TICK)
            with contextlib.suppress(OSError):
                self.tend()

    def _use(self, index: int) -> None:
        log(f"using line {index + 1}")
        self.write([f"{end['address']} {end['host']} {self.tag}" for end in self.lines[index]])
        if self.current is not None and self.streaks[self.current] < 0:
            for end in self.lines[self.current]:  # or requests would wait for their time-outs
                target = f"{end['address']}:{end['port']}"
                subprocess.run(["ss", "--kill", "dst", target], capture_output=True, check=False)
        self.current = index

    def write(self, entries: list[str]) -> None:
        """Replace this store's entries in /etc/hosts."""
        with Path("/etc/hosts").open("r+") as file:  # in place, which keeps its SELinux label
            fcntl.flock(file, fcntl.LOCK_EX)
            before = file.read().splitlines()
            after = [line for line in before if not line.endswith(self.tag)] + entries
            if after != before:
                file.seek(0)
                file.write("\n".join([*after, ""]))
                file.truncate()


class Group:
    """The client's way through the cluster's cache group, where there is one."""

    _DAMAGED = re.compile(rb"/(\d+_\d+_\d+): (verify checksum failed|unexpected EOF|Decrypt)")

    def __init__(self, name: str) -> None:
        path = SETTINGS / f"{name}.group.json"
        self.settings = json.loads(path.read_text()) if path.exists() else {}
        self.store, self.mark = "", RUN / name / "cache-group"
        self.mark.unlink(missing_ok=True)

    def start(self, command: list[Any], env: dict[str, str], **more: Any) -> Client:
        """Start the client, through the cache group's proxy if there is one, and return it.

        The group keeps blocks by the store's UUID, which the client gives as its password.
        """
        if not self.settings:
            return subprocess.Popen(command, env=env, **more)
        printed = subprocess.run(
            [CLIENT, "config", command[-2]], env=env, stdout=subprocess.PIPE, check=False
        )
        self.store = "none" if printed.returncode else json.loads(printed.stdout)["UUID"]
        user = hashlib.sha256((GROUP / "proxy.key").read_bytes()).hexdigest()[:62]
        proxy = f"https://{user}:{self.store}@127.0.0.1:{self.settings['proxy_port']}"
        env = {name: value for name, value in env.items() if not name.lower().endswith("_proxy")}
        env |= {"HTTP_PROXY": proxy, "SSL_CERT_DIR": f"{GROUP}/proxy:{env['SSL_CERT_DIR']}"}
        command = [*command[:2], f"--bucket={self.settings['bucket']}", *command[2:]]
        client = subprocess.Popen(command, env=env, stderr=subprocess.PIPE, **more)
        threading.Thread(target=self._follow, args=[client.stderr], daemon=True).start()
        return client

    def _follow(self, stderr: IO[bytes]) -> None:
        """Pass the client's log on, and tell the proxy of each block that has arrived damaged.

        The client would otherwise be given the damaged copy again and again.
        """
        for line in stderr:
            with contextlib.suppress(OSError):
                os.write(sys.stderr.fileno(), line)
            if match := self._DAMAGED.search(line):
                with contextlib.suppress(OSError):
                    (GROUP_RUN / "damaged" / match[1].decode()).touch()

    def has_its_store(self, mount: Path) -> bool:
        """Return whether the client has the store whose UUID it gave the proxy.

        It has not if the store was formatted just as the client started.
        """
        if not self.settings:
            return True
        if json.loads((mount / ".config").read_text())["Format"]["UUID"] != self.store:
            return False
        self.mark.write_text(self.store)
        return True


def close_dead_connections(metadata: str) -> None:
    """Close the client's connections to a database that no longer answers.

    A primary whose node has lost power closes nothing, and the client has no time-out. Its calls
    would wait for TCP to give up, a quarter of an hour after another member has taken over.
    """
    url, most = urlsplit(metadata), {"on": 6, "keepalive": 2}  # unanswered for 13 s, or for 30 s
    to_database = ["dst", f"{url.hostname}:{url.port or 5432}"]
    listing = ["ss", "-Htno", "state", "established", *to_database]
    listed = subprocess.run(listing, capture_output=True, text=True, check=False).stdout
    for source, timer, tries in re.findall(
        r"(\S+) +\S+ +timer:\((on|keepalive),[^,]*,(\d+)", listed
    ):
        if int(tries) >= most[timer]:
            log(f"closing the database's dead connection from {source}")
            kill = ["ss", "--kill", "src", source, *to_database]
            subprocess.run(kill, capture_output=True, check=False)


def watch_database(metadata: str) -> None:
    """Close dead connections to a PostgreSQL database, for ever. For any other, return."""
    while metadata.startswith("postgres:"):
        time.sleep(TICK)
        close_dead_connections(metadata)


def start_client(settings: dict[str, Any], more: list[str], guard: Guard, group: Group) -> Client:
    """Start the JuiceFS client on the private mount point, and return its process."""
    name = settings["name"]
    secrets = json.loads((SETTINGS / f"{name}.secret").read_text())
    trust = {"SSL_CERT_DIR": f"{SETTINGS}/{name}.authority:/etc/ssl/certs"}
    options = [
        "--no-agent",
        "--no-usage-report",
        "--no-syslog",
        "--hide-internal",
        "--backup-meta=0",
        "--enable-xattr",
        f"--max-readahead={settings['read_ahead']}B",
        "--io-retries=60",  # a reader then waits out a change of line
        *more,
    ]
    # While the client holds the guard's handle too, our own end cannot leave it unguarded.
    return group.start(
        [CLIENT, "mount", *options, settings["metadata"], RUN / name / "mount"],
        env={**os.environ, **settings["variables"], **trust, **secrets},
        pass_fds=[guard.handle],
    )


def close(top: Path) -> None:
    """Close a new store's top folder, which with its trash is open to all.

    The mode alone does not close it: when the database takes over 0.3 s to answer for the top,
    JuiceFS reports 0777. The kernel then asks for the ACL, and for that JuiceFS does wait.
    """
    name, nobody = "system.posix_acl_access", 2**32 - 1
    owner, root, group, mask, others = 0x01, 0x02, 0x04, 0x10, 0x20
    entries = [
        (owner, 7, nobody),
        (root, 0, 0),
        *((tag, 0, nobody) for tag in (group, mask, others)),
    ]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
    with contextlib.suppress(OSError):
        if os.getxattr(top, name) == acl:
            return
    top.chmod(0o700)
    try:
        os.setxattr(top, name, acl)
    except OSError as error:
        if error.errno != errno.ENOTSUP:  # a store of 0.1 has no ACLs until its stack is updated
            raise


def serve(name: str) -> None:
    """Mount the file system, guard it and show it at its place, and exit when the client does."""
    settings, private = json.loads((SETTINGS / f"{name}.json").read_text()), RUN / name / "mount"
    private.mkdir(parents=True, exist_ok=True)
    guard, group, lines = Guard(), Group(name), Lines(settings)
    caches = Caches(settings, RUN / name, group.settings.get("own_share", 1))
    lines.write([])

    def start() -> Client:
        lines.tend()
        caches.tend()
        return start_client(settings, caches.options(), guard, group)

    stopping = False

    def stop(*_: object) -> None:
        nonlocal stopping
        stopping = True
        subprocess.run(["umount", "--lazy", settings["path"]], capture_output=True, check=False)
        client.terminate()

    client = start()
    signal.signal(signal.SIGTERM, stop)
    # On a cold start the store comes later. The unit stays active, so bring-up finds no drift.
    while not os.path.ismount(private):
        if stopping:
            client.terminate()
            sys.exit()
        if client.poll() is not None:
            log(f"{name} could not be mounted yet")
            time.sleep(TICK)
            client = start()
        time.sleep(0.1)
    guard.watch(private / ".control")
    threading.Thread(target=guard.answer, daemon=True).start()
    threading.Thread(target=lines.follow, daemon=True).start()
    threading.Thread(target=watch_database, args=[settings["metadata"]], daemon=True).start()
    if not group.has_its_store(private):
        client.terminate()
        sys.exit(f"{name} has another UUID than a moment ago")
    caches.learn(private)
    caches.tend()
    close(private)
    Path(settings["path"]).mkdir(0o555, parents=True, exist_ok=True)
    subprocess.run(["mount", "--bind", private, settings["path"]], check=True)
    settled = time.monotonic() + 60  # a restore leaves its mark just after it lets clients in
    while client.poll() is None:
        if time.monotonic() < settled:
            with contextlib.suppress(OSError):
                caches.learn(private)
        caches.tend()
        with contextlib.suppress(subprocess.TimeoutExpired):
            client.wait(TICK)
    group.mark.unlink(missing_ok=True)
    sys.exit(client.returncode)


if __name__ == "__main__":
    serve(sys.argv[1])
