"""The spec's file of SSH host keys."""

import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from rackwright.core.files import exclusive, write_atomic
from rackwright.document.text import read_text


def is_enrolled(path: Path, address: str) -> bool:
    """Return whether the file has a host key for this address, hashed or not."""
    asking = ["ssh-keygen", "-F", address, "-f", str(path)]
    return subprocess.run(asking, capture_output=True, check=False).returncode == 0


def enrol(path: Path, keys: Mapping[str, str]) -> None:
    """Record each address's host key in place of any that it had, hashed entries too."""
    with exclusive(path.parent), tempfile.TemporaryDirectory() as work:
        draft = Path(work, "known_hosts")
        draft.write_text(read_text(path), encoding="utf-8")
        for address in keys:
            if is_enrolled(draft, address):
                subprocess.run(
                    ["ssh-keygen", "-R", address, "-f", draft], capture_output=True, check=True
                )
        lines = [*read_text(draft).splitlines(), *(f"{a} {key}" for a, key in keys.items()), ""]
        write_atomic(path, "\n".join(lines), path.stat().st_mode & 0o777)
