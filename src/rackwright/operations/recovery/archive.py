"""What a copy holds: the state folder, Pulumi's file back end, and each stack's settings.

It is a tar file, so `age --decrypt` and `tar` open it without Rackwright.
"""

import io
import json
import os
import tarfile
import time
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import IO

from rackwright.core.errors import StepFailedError
from rackwright.core.files import write_atomic
from rackwright.plan import Plan
from rackwright.project import Project
from rackwright.runners.pulumi_project import (
    PASSPHRASE,
    file_backend,
    project_folder,
    user_passphrase,
)

FORMAT = 1
_ABOUT = "about.json"
_STACKS = ".pulumi/stacks/rackwright"
_LEFT_OUT = ("home", "pulumi", "replaced-*", "up.*", "dry-run.json", "*.log", "switches.*")
"""What a run makes anew, and the default back end, which is packed as any other would be."""


def etcd_backups(project: Project, cluster: str) -> list[Path]:
    """Return the encrypted backups of etcd in the state folder, oldest first."""
    backups = project.state_path.glob(f"clusters/{cluster}/etcd-*.age")
    return sorted(backups, key=lambda path: path.stat().st_mtime)


def has_stacks(project: Project) -> bool:
    """Return whether Pulumi has a file back end that holds any stack."""
    backend = file_backend(project)
    return bool(backend and any(backend.glob(f"{_STACKS}/*.json*")))


def keeps_stacks(project: Project) -> bool:
    """Return whether the back end is in the state folder. Operators may share any other."""
    backend = file_backend(project)
    return bool(backend and backend.is_relative_to(project.state_path))


def _is_left_out(name: str) -> bool:
    return any(fnmatchcase(name.lower(), pattern) for pattern in _LEFT_OUT)


def _state_files(project: Project, plan: Plan) -> Iterator[Path]:
    newest = {path for name in plan.clusters for path in etcd_backups(project, name)[-1:]}
    for top in sorted(project.state_path.iterdir()):
        if _is_left_out(top.name):
            continue
        for path in (top, *sorted(top.rglob("*"))):
            is_older_backup = path.match("clusters/*/etcd-*") and path not in newest
            if path.is_file() and not is_older_backup:
                yield path


def _places(project: Project, plan: Plan) -> dict[str, str]:
    """Return this machine's paths that Pulumi's state may hold. A folder ends with a slash."""
    kubeconfigs = {
        f"kubeconfig of {name}": str(project.kubeconfig_of(cluster).resolve())
        for name, cluster in plan.clusters.items()
    }
    return kubeconfigs | {"folder": f"{project.folder.resolve()}/"}


def pack(project: Project, plan: Plan, into: IO[bytes]) -> None:
    """Write the state folder, Pulumi's files and its passphrase into a tar file, unencrypted."""
    files = {
        f"state/{path.relative_to(project.state_path)}": path
        for path in _state_files(project, plan)
    }
    if backend := file_backend(project):
        # Without the history, which grows with every update and which no update reads.
        for pattern in (".pulumi/meta.yaml", f"{_STACKS}/*.json", f"{_STACKS}/*.json.gz"):
            files |= {f"backend/{p.relative_to(backend)}": p for p in backend.glob(pattern)}
    folder = project_folder(project)
    files |= {f"stacks/{path.name}": path for path in folder.glob("Pulumi.*.yaml")}
    metadata = {"format": FORMAT, "fleet": plan.spec.fleet.name, "places": _places(project, plan)}
    generated = {_ABOUT: json.dumps(metadata).encode()}
    if (passphrase := user_passphrase()) is not None:
        generated[f"state/{PASSPHRASE}"] = passphrase.encode()
    with tarfile.open(fileobj=into, mode="w:gz", compresslevel=3, dereference=True) as archive:
        for name, content in generated.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode, entry.mtime = len(content), 0o600, int(time.time())
            archive.addfile(entry, io.BytesIO(content))
        for name in sorted(files.keys() - generated.keys()):
            archive.add(files[name], name)


def unpack(
    project: Project, plan: Plan, packed: IO[bytes], *, discard: bool, dry_run: bool
) -> list[Path]:
    """Restore a copy's files, and return the paths that were written.

    A file that is in the way is set aside, never lost. Without `discard`, a back end that has
    stacks is left as it is.
    """
    files = _read(packed)
    if has_stacks(project) and not discard:
        files = {name: file for name, file in files.items() if not name.startswith("backend/")}
    wanted = _destinations(project, plan, files)
    aside = project.state(time.strftime("replaced-%Y%m%dT%H%M%SZ", time.gmtime()))
    written = [p for p, (_, new, _) in wanted.items() if not p.exists() or p.read_bytes() != new]
    for path in () if dry_run else written:
        name, content, changed = wanted[path]
        if path.exists():
            write_atomic(aside / name, path.read_bytes(), 0o600)
        write_atomic(path, content, 0o644 if name.startswith("stacks/") else 0o600)
        os.utime(path, (changed, changed))
        Path(f"{path}.attrs").unlink(missing_ok=True)  # the checksum of what was there
    return written


def _destinations(
    project: Project, plan: Plan, files: dict[str, tuple[bytes, float]]
) -> dict[Path, tuple[str, bytes, float]]:
    """Return each file's name in the copy, content and time, by the path at which it belongs."""
    metadata = json.loads(files.pop(_ABOUT, (b"{}", 0))[0])
    if metadata.get("format") != FORMAT:
        raise StepFailedError("This is not a copy of a state folder that this Rackwright can read.")
    if metadata["fleet"] != plan.spec.fleet.name:
        raise StepFailedError(
            f"This is a copy of the fleet '{metadata['fleet']}', not of this one."
        )
    now = _places(project, plan)
    moved = {old: now[key] for key, old in metadata["places"].items() if now.get(key, old) != old}
    roots = {
        "state": project.state(),
        "backend": file_backend(project) or project.state("pulumi"),
        "stacks": project_folder(project),
    }
    wanted: dict[Path, tuple[str, bytes, float]] = {}
    for name, (content, changed) in files.items():
        part, *inner = PurePosixPath(name).parts
        if not _belongs(part, inner):
            raise StepFailedError(f"The copy holds {name!r}, which Rackwright never puts in one.")
        is_stack = part == "backend" and name.endswith(".json")
        path = roots[part].joinpath(*inner)
        # The settings are committed with the spec, so those that are here may well be newer.
        if not (part == "stacks" and _same_salt(path, content)):
            wanted[path] = name, _relocated(content, moved) if is_stack else content, changed
    return wanted


def _belongs(part: str, inner: list[str]) -> bool:
    if not inner or ".." in inner:
        return False
    if part == "state":  # `home` is a link to Rackwright's own code
        return not _is_left_out(inner[0])
    if part == "stacks":
        return len(inner) == 1 and fnmatchcase(inner[0], "Pulumi.*.yaml")
    return (part, inner[0]) == ("backend", ".pulumi")


def _read(packed: IO[bytes]) -> dict[str, tuple[bytes, float]]:
    """Return each plain file's content and time, by name. Links and devices are passed over."""
    try:
        with tarfile.open(fileobj=packed, mode="r:gz") as archive:
            return {
                entry.name: (file.read(), entry.mtime)
                for entry in archive
                if entry.isfile() and (file := archive.extractfile(entry))
            }
    except (OSError, EOFError, tarfile.TarError) as error:
        raise StepFailedError(f"This is not a copy of a state folder: {error}") from None


def _same_salt(path: Path, content: bytes) -> bool:
    """Return whether a stack's settings here use the same passphrase as those in the copy."""

    def salt(text: bytes) -> list[bytes]:
        return [line for line in text.splitlines() if line.startswith(b"encryptionsalt:")]

    return path.exists() and salt(path.read_bytes()) == salt(content)


def _relocated(checkpoint: bytes, moved: dict[str, str]) -> bytes:
    """Return a stack's checkpoint with the old machine's paths replaced by this one's.

    A refresh reaches the cluster by the kubeconfig path in the state, not by the program's.
    """

    def changed(value: object) -> object:
        if isinstance(value, dict):
            return {key: changed(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(changed, value))
        for old, new in moved.items() if isinstance(value, str) else ():
            if value == old or (old.endswith("/") and str(value).startswith(old)):
                return new + str(value).removeprefix(old)
        return value

    return json.dumps(changed(json.loads(checkpoint)), indent=4).encode() if moved else checkpoint
