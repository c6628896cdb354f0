"""The machines' cgroups. They outlive every process, so they are recorded before they are made."""

import contextlib
import os
import signal
from pathlib import Path
from typing import NamedTuple

from rackwright.core.waiting import wait_until

ROOT = Path("/sys/fs/cgroup")
VISITORS = "lab.visitors"
"""Commands that run in the lab's network. No machine's name has a dot."""
CONTROLLERS = ("cpu", "cpuset", "memory", "pids")


class Hierarchy(NamedTuple):
    mount: Path
    type: str
    options: str
    own: Path
    """The cgroup that this process is in."""


def is_unified() -> bool:
    """Return whether the host has cgroup v2 alone."""
    return (ROOT / "cgroup.controllers").exists()


def hierarchies() -> list[Hierarchy]:
    """Return each mounted cgroup hierarchy, with the cgroup under which the lab makes its own."""
    if is_unified():
        # Our own cgroup holds processes, so it cannot hand controllers down. The root can.
        return [Hierarchy(ROOT, "cgroup2", "rw", ROOT)]
    rows = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    result = []
    for line in Path("/proc/self/mounts").read_text().splitlines():
        _, mount, kind, options, *_ = line.split()
        if kind not in ("cgroup", "cgroup2") or Path(mount).parent != ROOT:
            continue
        for _, controllers, path in rows:
            mounted = set(controllers.split(",")) <= set(options.split(","))
            if mounted if kind == "cgroup" else not controllers:
                cgroup = Path(mount + path)
                how = f"none,{controllers}" if controllers.startswith("name=") else controllers
                result.append(
                    Hierarchy(
                        Path(mount), kind, how or "rw", cgroup if cgroup.is_dir() else Path(mount)
                    )
                )
    return result


def missing_controllers() -> list[str]:
    """Return the controllers that the machines need and the host does not offer."""
    if is_unified():
        offered = (ROOT / "cgroup.subtree_control").read_text().split()
    else:
        offered = [name for hierarchy in hierarchies() for name in hierarchy.options.split(",")]
    return [name for name in CONTROLLERS if name not in offered]


def make(path: Path) -> None:
    """Create a cgroup. In a v1 cpuset, give it its parent's CPUs and memory nodes."""
    path.mkdir(exist_ok=True)
    if not is_unified() and (path / "cpuset.cpus").exists():
        for name in ("cpuset.cpus", "cpuset.mems"):  # a v1 cpuset starts with no CPU at all
            (path / name).write_text((path.parent / name).read_text())


def delegate(path: Path) -> None:
    """Enable all of a cgroup's controllers for its children. Only cgroup v2 needs this."""
    if is_unified():
        offered = (path / "cgroup.controllers").read_text().split()
        (path / "cgroup.subtree_control").write_text(" ".join(f"+{name}" for name in offered))


def end_members(path: Path) -> None:
    """Kill every process in a cgroup, if the cgroup exists."""
    for pid in (path / "cgroup.procs").read_text().split() if path.exists() else ():
        with contextlib.suppress(ProcessLookupError):
            os.kill(int(pid), signal.SIGKILL)


def remove(path: Path, patience: float = 20) -> None:
    """Remove a tree whose processes have been killed. They take a moment to leave it."""

    def attempt() -> OSError | None:
        try:
            for folder in sorted(path.glob("**/"), key=lambda p: len(p.parts), reverse=True):
                folder.rmdir()
        except OSError as error:
            return error
        return None

    error = wait_until(attempt, lambda _: not path.exists(), timeout=patience, interval=0.1)
    if error and path.exists():
        raise error
