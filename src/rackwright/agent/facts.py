"""What the probe is asked for, and what it brought back."""

import base64
import json
import re
import shlex
import time
import zlib
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any

from rackwright.agent.unknown import Unknown


class UnreadableError(Exception):
    """A fact could not be read. A check counts that as a fault, never as a pass."""


class DriverError(UnreadableError):
    """A fact could not be read, because a driver hangs or reports a broken driver or device."""


@dataclass(frozen=True)
class Needs:
    """Commands by name, file patterns to read, and link patterns to resolve."""

    commands: Mapping[str, Sequence[str]] = field(default_factory=dict)
    files: Sequence[str] = ()
    links: Sequence[str] = ()
    omit: Mapping[str, str] = field(default_factory=dict)
    """By command, a pattern for bulk that is not worth sending."""


@cache
def carried(script: str | Path) -> tuple[str, ...]:
    """Return a command that carries a Python script with it, so nothing is left on the node."""
    packed = base64.b64encode(zlib.compress(Path(script).read_bytes())).decode()
    loader = f"import base64,zlib;exec(zlib.decompress(base64.b64decode('{packed}')))"
    return "python3", "-IS", "-c", loader


def probe_request(needs: Iterable[Needs], root: str | None = None) -> dict[str, Any]:
    """Merge several needs into one request for the probe, and return it.

    `root` is where a container sees the node's own root.
    """
    request: dict[str, Any] = {"commands": {}, "files": [], "links": [], "omit": {}, "root": root}
    for need in needs:
        request["commands"] |= need.commands
        request["files"] += [path for path in need.files if path not in request["files"]]
        request["links"] += need.links
        request["omit"] |= need.omit
    return request


def probe_arguments(needs: Iterable[Needs], root: str | None = None) -> list[str]:
    """Return the arguments of a command that runs the probe for these needs."""
    return [*carried(Path(__file__).with_name("probe.py")), json.dumps(probe_request(needs, root))]


def probe_command(needs: Iterable[Needs]) -> str:
    """Return a shell command that runs the probe and prints the facts for these needs."""
    return shlex.join(probe_arguments(needs))


class Facts:
    """What the probe has gathered on one node: commands' output, files and links."""

    def __init__(self, gathered: Mapping[str, Any], failure: str | None = None) -> None:
        self._gathered, self._failure = gathered, failure

    @classmethod
    def from_output(cls, text: str, sent: float | None = None) -> "Facts":
        """Return the facts that the probe printed.

        `sent` is when the probe was started, by this machine's clock.
        """
        try:
            # A login script may print before the probe does.
            gathered = json.JSONDecoder().raw_decode(text, text.index('{"hostname"'))[0]
        except ValueError:
            return cls.unreachable(f"the probe printed no facts: {text.strip()[-200:]}")
        return cls(gathered | ({"asked": [sent, time.time()]} if sent else {}))

    @classmethod
    def unreachable(cls, why: str) -> "Facts":
        """Return facts of which each read raises `UnreadableError` with this reason."""
        return cls({}, why)

    def _section(self, name: str) -> Any:
        if self._failure:
            raise UnreadableError(self._failure)
        return self._gathered[name]

    @property
    def hostname(self) -> str:
        return str(self._section("hostname"))

    @property
    def clock_offset(self) -> float:
        """Return the least by which the node's clock must be ahead, given when it was asked."""
        (sent, received), (began, ended) = self._section("asked"), self._section("clock")
        return float(max(ended - received, 0) or min(began - sent, 0))

    def with_output(self, command: str, text: str) -> "Facts":
        """Return a copy of the facts in which the command has succeeded and printed this text."""
        commands = {**self._gathered.get("commands", {}), command: {"status": 0, "out": text}}
        return Facts({**self._gathered, "commands": commands}, self._failure)

    def output(self, command: str, statuses: Container[int] = (0,)) -> str:
        """Return what a command printed. Any other exit status raises `UnreadableError`."""
        result = self._section("commands")[command]
        if result["status"] not in statuses:
            printed = " ".join((result["err"].strip() or result["out"]).split())[:200]
            raise UnreadableError(f"{command}: {printed or 'exit status ' + str(result['status'])}")
        return str(result["out"])

    def status(self, command: str) -> int | None:
        """Return a command's exit status, or None if it did not end in time."""
        status: int | None = self._section("commands")[command]["status"]
        return status

    def from_driver(self, command: str, broken: Container[int] = (), words: str = "") -> str:
        """Return the output of a tool that asks a device's driver.

        If the tool hangs, exits with a status in `broken` or prints a match of `words`, the driver
        is at fault. Any other failure, such as a missing tool, says nothing of the driver.
        """
        result = self._section("commands")[command]
        printed = f"{result.get('err', '')}\n{result.get('out', '')}"
        if words and (match := re.search(words, printed)):
            line = printed[printed.rfind("\n", 0, match.start()) + 1 :].partition("\n")[0]
            raise DriverError(f"{command}: {Unknown(line)}")
        try:
            return self.output(command)
        except UnreadableError as error:
            if result["status"] is None or result["status"] in broken:
                raise DriverError(*error.args) from None
            raise

    def json(self, command: str) -> Any:
        """Return a command's output parsed as JSON, or raise `UnreadableError`."""
        try:
            return json.loads(self.output(command))
        except ValueError:
            raise UnreadableError(f"{command}: its output is not JSON") from None

    def file(self, path: str) -> str | None:
        """Return a file's text, or None if the file is absent or could not be read."""
        text: str | None = self._section("files").get(path)
        return text

    def reading(self, path: str) -> str | Unknown | None:
        """Return a file's text, None if it does not exist, or `Unknown` if reading it failed."""
        if error := self._gathered.get("errors", {}).get(path):
            return Unknown(f"{path}: {error}")
        return self.file(path)

    def required(self, path: str) -> str:
        """Return a file's text. One that is absent or unreadable raises `UnreadableError`."""
        if not isinstance(text := self.reading(path), str):
            raise UnreadableError(str(text or f"{path} cannot be read"))
        return text

    def files(self, pattern: str) -> dict[str, str]:
        """Return the text of each matching file. An unreadable one raises `UnreadableError`."""
        for path in self._gathered.get("errors", ()):
            if fnmatchcase(path, pattern):
                self.required(path)
        return {p: text for p, text in self._section("files").items() if fnmatchcase(p, pattern)}

    def targets(self, pattern: str) -> list[str]:
        """Return the real path of each match of a link pattern that the probe was given."""
        return list(self._section("links")[pattern])
