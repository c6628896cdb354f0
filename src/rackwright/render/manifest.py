"""The list of files that earlier renders wrote into a folder, with a digest of each."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from rackwright.core.files import write_atomic

FOLDER = ".rendered"
_LINE = re.compile(r"(?:([0-9a-f]{64})  )?(.+)")


def digest(path: Path) -> str:
    """Return a file's SHA-256 in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Manifest:
    """One file for each group of rendered files, in the format of `sha256sum`.

    Rackwright 0.1 listed paths without digests. Such a file counts as ours whatever it holds.
    """

    def __init__(self, out: Path) -> None:
        self._out = out
        self._groups: dict[str, list[tuple[str, str]]] = {}
        self._digests: dict[str, set[str]] = {}
        for record in (out / FOLDER).glob("[!.]*"):
            lines = self._groups[record.name] = _LINE.findall(record.read_text(encoding="utf-8"))
            for known, path in lines:
                self._digests.setdefault(path, set()).add(known)

    def paths(self, group: str) -> set[str]:
        """Return the paths that a group listed when the manifest was read."""
        return {path for _, path in self._groups.get(group, ())}

    def lists(self, path: str) -> bool:
        """Return whether an earlier render wrote this path, changed since or not."""
        return path in self._digests

    def is_ours(self, path: str) -> bool:
        """Return whether the file is still as a render left it."""
        file, known = self._out / path, self._digests.get(path)
        if not known or file.is_symlink() or not file.is_file():
            return False
        return "" in known or digest(file) in known

    def add(self, group: str, digests: Mapping[str, str]) -> None:
        """List new content beside the old, so that a render that is killed can be run again."""
        self._write(group, [*self._groups.get(group, ()), *((d, p) for p, d in digests.items())])

    def replace(self, group: str, digests: Mapping[str, str]) -> None:
        """List only these files for a group, once they are all in place."""
        self._write(group, ((known, path) for path, known in digests.items()))

    def _write(self, group: str, lines: Iterable[tuple[str, str]]) -> None:
        text = "".join(f"{known}  {path}\n".lstrip() for known, path in lines)
        write_atomic(self._out / FOLDER / group, text)
