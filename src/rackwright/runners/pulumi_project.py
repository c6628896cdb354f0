"""Where a fleet's Pulumi project, state and passphrase are."""

import json
import os
import secrets
import socket
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.parse import unquote

import yaml

from rackwright.core import assets
from rackwright.core.errors import BadInputError, StepFailedError
from rackwright.core.files import write_atomic
from rackwright.core.progress import Progress
from rackwright.core.waiting import wait_until
from rackwright.document.text import read_text
from rackwright.project import Project

PREVIEW_UNLOCKED = "RACKWRIGHT_PREVIEW_UNLOCKED"
"""Set by `up --dry-run`, which previews what it would have locked."""
PASSPHRASE = "pulumi-passphrase"
_WAIT_FOR_ENGINE = 120


def project_folder(project: Project) -> Path:
    """Return the folder of the Pulumi.yaml beside the spec or above it, else one that we keep."""
    for folder in (project.folder, *project.folder.parents):
        if settings(folder).get("name") == "rackwright":
            return folder
    folder = project.state("project")
    document = {"name": "rackwright", "runtime": "python", "main": "program/"}
    write_atomic(folder / "Pulumi.yaml", yaml.safe_dump(document))
    write_atomic(folder / "program/__main__.py", assets.locate("stacks/__main__.py").read_bytes())
    return folder


def settings(folder: Path) -> dict[str, object]:
    """Return the content of a folder's Pulumi.yaml, or {} if it is missing or broken."""
    try:
        document = yaml.safe_load(read_text(folder / "Pulumi.yaml"))
    except (BadInputError, ValueError, yaml.YAMLError):
        return {}
    return document if isinstance(document, dict) else {}


def pulumi_environment(project: Project) -> dict[str, str]:
    """Return variables for what the user has not chosen: a file back end and its passphrase."""
    env = {"PULUMI_SKIP_UPDATE_CHECK": "true"}
    if not (os.environ.get("PULUMI_BACKEND_URL") or "backend" in settings(project_folder(project))):
        project.state("pulumi").mkdir(exist_ok=True)
        env["PULUMI_BACKEND_URL"] = project.state("pulumi").as_uri()
    if not {"PULUMI_CONFIG_PASSPHRASE", "PULUMI_CONFIG_PASSPHRASE_FILE"} & os.environ.keys():
        passphrase = project.state(PASSPHRASE)
        if not passphrase.exists():
            write_atomic(passphrase, secrets.token_urlsafe(32), 0o600)
        env["PULUMI_CONFIG_PASSPHRASE_FILE"] = str(passphrase)
    return env


def backend_of(project: Project) -> str:
    """Return the back end's URL. A file back end's is made absolute, as the engine would."""
    folder = project_folder(project)
    section = settings(folder).get("backend")
    if section is None:
        section = {"url": project.state("pulumi").as_uri()}
    url = os.environ.get("PULUMI_BACKEND_URL") or str(
        section.get("url", "") if isinstance(section, dict) else ""
    )
    return (folder / path).as_uri() if (path := _file_root(url)) else url


def file_backend(project: Project) -> Path | None:
    """Return the back end's folder, or None if the state is not kept in files."""
    return _file_root(backend_of(project))


def user_passphrase() -> str | None:
    """Return the passphrase that the user has given to Pulumi, if any."""
    if "PULUMI_CONFIG_PASSPHRASE" in os.environ:
        return os.environ["PULUMI_CONFIG_PASSPHRASE"]
    path = os.environ.get("PULUMI_CONFIG_PASSPHRASE_FILE")
    return Path(path).read_text() if path and Path(path).is_file() else None


def _file_root(backend: str) -> Path | None:
    if not backend.startswith("file://"):
        return None
    return Path(unquote(backend.removeprefix("file://").partition("?")[0])).expanduser()


def clear_torn_writes(backend: str, stack: str) -> None:
    """Remove what an engine that was killed within a write leaves, and would stumble over.

    Neither kind of file holds state, and removing one under a running engine loses none.
    """
    if not (root := _file_root(backend)):
        return
    root /= ".pulumi"
    # A checkpoint is renamed into place, but the attributes beside it are rewritten where they
    # are. The engine does without them, yet fails with "EOF" on empty ones.
    for path in (*root.glob("*.attrs"), *root.glob("stacks/rackwright/*.attrs")):
        with suppress(FileNotFoundError):
            if not path.stat().st_size:
                path.unlink()
    # The draft of a lock that was never taken counts as a lock.
    for path in root.glob(f"locks/*/rackwright/{stack}/*.tmp"):
        path.unlink(missing_ok=True)


def clear_dead_locks(backend: str, stack: str, progress: Progress) -> None:
    """Remove the locks that this host's killed engines have left in a file back end."""
    if not (root := _file_root(backend)):
        return
    for path in root.glob(f".pulumi/locks/*/rackwright/{stack}/*.json"):
        try:
            holder = json.loads(path.read_text())
        except (OSError, ValueError):
            continue
        if holder.get("hostname") != socket.gethostname():
            continue
        if _is_running(pid := holder["pid"]):
            progress(f"waiting for pulumi (process {pid}), which holds stack {stack}")
        if not wait_until(partial(_is_released, path, pid), timeout=_WAIT_FOR_ENGINE, interval=0.5):
            raise StepFailedError(f"Process {pid} is still updating stack {stack}.")
        path.unlink(missing_ok=True)


def _is_released(lock: Path, pid: int) -> bool:
    return not (_is_running(pid) and lock.exists())


def _is_running(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        return True
    status = Path(f"/proc/{pid}/status")
    return not (status.exists() and "zombie" in status.read_text())
