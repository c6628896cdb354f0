"""The files that Ansible takes from an inventory's folder, `group_vars` and `host_vars`."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from rackwright.core.errors import BadInputError
from rackwright.document.text import MAX_BYTES, decode, read_bytes
from rackwright.document.tree import Mapping
from rackwright.spec.hosts.inventory.groups import Variables, variables_of
from rackwright.spec.hosts.inventory.nested import parse_yaml
from rackwright.spec.hosts.records import addresses_in

_NOT_A_SOURCE = re.compile(
    r"^\.|^(host_vars|group_vars|vars_plugins)$"
    r"|(~|\.(pyc|pyo|swp|bak|rpm|md|txt|rst|orig|cfg|retry))$"
)
_SUFFIXES = ("", ".yml", ".yaml", ".json")


class Files:
    def __init__(self, folder: Path, encoding: str | None) -> None:
        self.folder, self._encoding, self._size = folder, encoding, 0
        self.addresses: set[str] = set()
        """The addresses in the files of variables that have been read."""
        self.vaults: dict[tuple[str, str], Path] = {}
        """The files that could not be opened, by kind and the name of their host or group."""
        self._entries = {
            kind: {path.name for path in _entries(folder / kind)}
            for kind in ("group_vars", "host_vars")
            if (folder / kind).is_dir()
        }

    def sources(self) -> list[Path]:
        """Return the files that Ansible would read as inventories, in its order."""
        paths = list(_walk(self.folder, lambda path: not _NOT_A_SOURCE.search(path.name)))
        self._require_small(sum(path.stat().st_size for path in paths))
        return paths

    def text(self, path: Path) -> str:
        """Return a file's text, and count its size against the limit for the whole inventory."""
        data = read_bytes(path)
        self._size += len(data)
        self._require_small(self._size)
        return decode(data, str(path), self._encoding) if data else ""

    def _require_small(self, size: int) -> None:
        if size > MAX_BYTES:
            message = f"is over the limit of {MAX_BYTES // 10**6} MB an inventory"
            raise BadInputError.of(self.folder, message)

    def variables(self, kind: str, name: str, is_read: Callable[[str], bool]) -> Variables:
        """Return what `group_vars` or `host_vars` holds for a name, under its first spelling."""
        entries = self._entries.get(kind)
        entry = entries and next((name + end for end in _SUFFIXES if name + end in entries), None)
        merged: Variables = {}
        if not entry:
            return merged
        top = self.folder / kind / entry
        for path in _walk(top, _has_variables) if top.is_dir() else [top]:
            if (text := self.text(path)).startswith("$ANSIBLE_VAULT"):
                self.vaults[kind, name] = path
                continue
            self.addresses.update(addresses_in(text))
            document = parse_yaml(text, str(path))
            # Such as a key that is there twice, which matters only if it is one of ours.
            problems = [
                problem
                for problem in document.problems
                if not problem.key or is_read(re.split(r"[.\[]", problem.key)[0])
            ]
            if problems:
                raise BadInputError(problems)
            if not isinstance(tree := document.tree or Mapping(), Mapping):
                raise BadInputError.of(path, "does not hold variables", "write 'key: value'", 1)
            merged |= variables_of(tree, str(path))
        return merged


def _has_variables(path: Path) -> bool:
    is_hidden = path.name.startswith(".") or path.name.endswith("~")
    return not is_hidden and path.suffix in (("",) if path.is_dir() else _SUFFIXES)


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir(), key=lambda path: path.name)
    except OSError as error:
        raise BadInputError.of(folder, f"cannot be read: {error.strerror}") from None


def _walk(
    folder: Path, wanted: Callable[[Path], bool], above: tuple[Path, ...] = ()
) -> Iterator[Path]:
    if folder.resolve() in above:
        raise BadInputError.of(folder, "is a link to a folder that holds it", "remove the link")
    for path in filter(wanted, _entries(folder)):
        if path.is_dir():
            yield from _walk(path, wanted, (*above, folder.resolve()))
        elif path.is_file():
            yield path
        else:
            raise BadInputError.of(path, "is neither a file nor a folder", "mend or remove it")
