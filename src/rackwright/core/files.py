"""Writing files so that a crash, Ctrl-C or a full disk leaves the old content or the new."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rackwright.core.errors import StepFailedError


def write_atomic(path: Path, content: str | bytes, mode: int = 0o644) -> None:
    """Write a temporary file and rename it into place, creating its folders if need be.

    If the path is a symbolic link, the file that it points to is replaced.
    """
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    handle, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        Path(draft).chmod(mode)
        Path(draft).replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None  # not the draft's name
    finally:
        Path(draft).unlink(missing_ok=True)


@contextmanager
def exclusive(path: Path, *, busy: str | None = None) -> Iterator[None]:
    """Hold a lock on a file or folder. Wait for it, or fail with `busy` if that is given.

    The kernel drops the lock with the process, so a killed holder leaves nothing stale.
    """
    import fcntl

    handle = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR | os.O_CREAT, 0o600)
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | (fcntl.LOCK_NB if busy else 0))
        except BlockingIOError:
            raise StepFailedError(busy) from None
        yield
    finally:
        os.close(handle)
