"""The machine that an agent examines: its own, or the one that is mounted in its pod."""

import json
import os
import sys
from dataclasses import dataclass
from typing import Any

from rackwright.agent import probe

_READER = "files of the node"
_ENTER = """
import os, sys, warnings
os.chroot(sys.argv[1])
os.chdir("/")
try:
    os.execvp(sys.argv[2], sys.argv[2:])
except OSError as error:
    sys.stderr.write(error.strerror)
    os._exit(127)
"""
"""`execvp` imports `warnings`, which is out of reach once the root has changed."""


@dataclass(frozen=True)
class Host:
    root: str = ""
    """Where the node's root is mounted. Empty for an agent that runs on the node itself."""

    def has(self, path: str) -> bool:
        """Return whether this path exists on the node."""
        return os.path.exists(self.root + path)

    def command(self, words: list[str]) -> list[str]:
        """Return the command, made to run in the node's root. The agent keeps its pod's root."""
        if not self.root:
            return words
        command = probe.from_operator(words, self.root)
        return [sys.executable, "-IS", "-c", _ENTER, self.root, *command]

    def gather(self, request: dict[str, Any]) -> dict[str, Any]:
        """Run the probe on the node, and return its facts with paths as the node sees them."""
        if not self.root:
            return probe.gather(request)
        commands = {name: self.command(list(words)) for name, words in request["commands"].items()}
        if request["files"] or request["links"]:  # a link may name a path from the node's root
            reading = {"root": self.root, "files": request["files"], "links": request["links"]}
            commands[_READER] = [sys.executable, "-IS", probe.__file__, json.dumps(reading)]
        facts = probe.gather({"commands": commands, "omit": request["omit"]})
        if result := facts["commands"].pop(_READER, None):
            if result["status"] != 0:
                raise OSError(f"the node's files cannot be read: {result['err'][-200:]}")
            read = json.loads(result["out"].removeprefix("facts: "))
            facts |= {key: read[key] for key in ("files", "errors", "links")}
        return facts


THIS_MACHINE = Host()
