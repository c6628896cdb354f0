"""Each store is mounted and answers, and its client has the settings that the plan gives it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from rackwright.agent.check import LIKE_PEERS, Comparison, check
from rackwright.agent.facts import DriverError, Facts, Needs, UnreadableError
from rackwright.agent.parsers import settings
from rackwright.agent.services import ask_about, is_running
from rackwright.agent.state.node import NodeState
from rackwright.agent.state.storage import JuiceMount, KernelMount
from rackwright.agent.unknown import Unknown

_STRANGER = (
    "setpriv",
    "--reuid=65534",
    "--regid=65534",
    "--clear-groups",
    "sh",
    "-c",
    'cd "$0" 2>/dev/null && echo enters || echo refused',
)
_ROLE = "storage_clients"
_MOUNTS, _MODULES = "/proc/self/mountinfo", "/sys/module/{}"


def _mounts(state: NodeState) -> tuple[JuiceMount | KernelMount, ...]:
    return (*state.storage.file_systems, *state.storage.mounts) if state.storage else ()


def _mount_needs(state: NodeState) -> Needs | None:
    commands: dict[str, list[str]] = {}
    for mount in _mounts(state):
        commands |= ask_about(f"storage-{mount.name}")
    return Needs(commands, [_MOUNTS]) if commands else None


@check("storage-mount", _mount_needs, _ROLE, fences=True)
def mounted(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """Each store is mounted."""
    types = settings.mount_types(settings.mount_table(facts.required(_MOUNTS)))
    for mount in _mounts(state):
        yield from is_running(f"storage-{mount.name}", facts)
        wanted = getattr(mount, "type", "fuse.juicefs")
        yield mount.path, wanted, types.get(mount.path, "not mounted").replace("nfs4", "nfs")


def _answer_needs(state: NodeState) -> Needs | None:
    """Ask each mount through a command, since a read of a hung mount would hang the probe."""
    commands = {m.path: ["stat", "--file-system", "--format=%a", m.path] for m in _mounts(state)}
    return Needs(commands) if commands else None


@check("storage-answers", _answer_needs, fences=True)
def answers(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """Each store answers within 30 s, and has room."""
    for mount in _mounts(state):
        yield mount.path, "room", _room(facts, mount.path)


def _room(facts: Facts, path: str) -> str | Unknown:
    """Return whether the file system has room, or else its error.

    stat exits 1 when the file system gives it an error, such as a stale handle.
    """
    try:
        blocks = facts.from_driver(path, broken=(1,)).strip()
    except DriverError as error:
        return str(error).removeprefix(f"{path}: ")
    except UnreadableError as error:
        return Unknown(str(error).removeprefix(f"{path}: "))
    if not blocks.isdigit():
        return Unknown(blocks)
    return "room" if int(blocks) else "no room"


def _private_needs(state: NodeState) -> Needs | None:
    paths = [folder.path for folder in state.storage.private] if state.storage else []
    commands = {f"mode of {path}": ["stat", "--format=%A", path] for path in paths}
    commands |= {f"a stranger at {path}": [*_STRANGER, path] for path in paths}
    if state.storage and state.storage.login_folders:
        commands |= ask_about("tenant-volumes")
    return Needs(commands) if commands else None


@check("storage-private", _private_needs, _ROLE)
def private(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """Only root can enter the folders that hold tenants' files, and their accounts get theirs."""
    assert state.storage
    if state.storage.login_folders:
        yield from is_running("tenant-volumes", facts)
    for folder in state.storage.private:
        mode = facts.output(f"mode of {folder.path}").strip()
        is_closed = bool(re.fullmatch(r"d.{3}--[-S]--[-T]", mode))
        if mode == "drwxrwxrwx":  # which JuiceFS also says of its top while its database is slow
            is_closed = facts.output(f"a stranger at {folder.path}").strip() == "refused"
        yield folder.path, "closed", "closed" if is_closed else mode


def _juicefs_needs(state: NodeState) -> Needs | None:
    if not (state.storage and state.storage.file_systems):
        return None
    commands = {
        f"{m.path}/.config": ["cat", f"{m.path}/.config"] for m in state.storage.file_systems
    }
    # It has the file system's settings too, which are none of a report's business.
    return Needs(
        commands, [_MOUNTS], omit=dict.fromkeys(commands, r'"(\w*Key|SessionToken)": *".*",')
    )


@check("storage-cache", _juicefs_needs)
def cache(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """The running JuiceFS client's cache and read-ahead, and that its version is its peers'."""
    assert state.storage
    for mount in state.storage.file_systems:
        running = facts.json(f"{mount.path}/.config")
        chunks = running["Chunk"]
        yield f"{mount.name}'s client", LIKE_PEERS, running["Version"]
        yield f"{mount.name}'s read-ahead", mount.read_ahead, chunks["Readahead"]
        place = "in memory" if chunks["CacheDir"] == "memory" else "on disk"
        yield f"{mount.name}'s cache", "on disk" if mount.cache_mount else "in memory", place
        if mount.cache_mount and place == "on disk":
            points = settings.mount_types(settings.mount_table(facts.required(_MOUNTS)))
            disks = sum(path.rpartition("/")[0] == mount.cache_mount for path in points)
            used = chunks["CacheDir"].count(":") + 1
            yield f"{mount.name}'s cache disks, as of its last start", disks, used
        if mount.cache_size:
            yield f"{mount.name}'s cache in MiB", mount.cache_size >> 20, chunks["CacheSize"] >> 20


def _module_paths(state: NodeState) -> dict[str, str]:
    names = state.storage.modules if state.storage else ()
    return {name: _MODULES.format(name.replace("-", "_")) for name in names}


def _module_needs(state: NodeState) -> Needs | None:
    return Needs(links=list(paths.values())) if (paths := _module_paths(state)) else None


@check("storage-modules", _module_needs, _ROLE)
def modules(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """The clients' kernel modules are loaded."""
    for name, path in _module_paths(state).items():
        yield name, "loaded", "loaded" if facts.targets(path) else "not loaded"
