"""What the probe is asked for, and what it brought back."""

import base64
import json
import shlex
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any


class UnreadableError(Exception):
    """A fact could not be had. That is a fault, never a pass."""


@dataclass(frozen=True)
class Needs:
    """Commands by name, file patterns to read, and link patterns to resolve."""

    commands: Mapping[str, Sequence[str]] = field(default_factory=dict)
    files: Sequence[str] = ()
    links: Sequence[str] = ()


@cache
def _packed_probe() -> str:
    source = Path(__file__).with_name("probe.py").read_bytes()
    return base64.b64encode(zlib.compress(source)).decode()


def probe_command(needs: Iterable[Needs]) -> str:
    """One shell command that carries the probe with it, so nothing is left on the node."""
    request: dict[str, Any] = {"commands": {}, "files": [], "links": []}
    for need in needs:
        request["commands"] |= need.commands
        request["files"] += need.files
        request["links"] += need.links
    loader = f"import base64,zlib;exec(zlib.decompress(base64.b64decode('{_packed_probe()}')))"
    return shlex.join(["python3", "-c", loader, json.dumps(request)])


class Facts:
    def __init__(self, gathered: Mapping[str, Any], failure: str | None = None) -> None:
        self._gathered, self._failure = gathered, failure

    @classmethod
    def from_output(cls, text: str) -> "Facts":
        try:
            # A login script may print before the probe does.
            return cls(json.loads(text[text.index('{"hostname"') :]))
        except ValueError:
            return cls.unreachable(f"the probe printed no facts: {text.strip()[-200:]}")

    @classmethod
    def unreachable(cls, why: str) -> "Facts":
        return cls({}, why)

    def _section(self, name: str) -> Any:
        if self._failure:
            raise UnreadableError(self._failure)
        return self._gathered[name]

    @property
    def hostname(self) -> str:
        return str(self._section("hostname"))

    def output(self, command: str) -> str:
        result = self._section("commands")[command]
        if result["status"] != 0:
            said = " ".join((result["err"].strip() or result["out"]).split())[:200]
            raise UnreadableError(f"{command}: {said or 'exit status ' + str(result['status'])}")
        return str(result["out"])

    def json(self, command: str) -> Any:
        try:
            return json.loads(self.output(command))
        except ValueError:
            raise UnreadableError(f"{command}: its output is not JSON") from None

    def file(self, path: str) -> str | None:
        text: str | None = self._section("files").get(path)
        return text

    def targets(self, pattern: str) -> list[str]:
        return list(self._section("links")[pattern])
