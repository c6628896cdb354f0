"""Prints what a stack would declare, with no engine and no cluster: `python -m` this, SPEC STACK.

It needs a process of its own, since Pulumi's mocks cannot be taken back.
"""

import asyncio
import json
import logging
import os
import sys
from pathlib import Path
from typing import Any

import pulumi
from pulumi.output import Unknown
from pulumi.runtime import stack

from rackwright.project import Project
from rackwright.runners.pulumi_project import PREVIEW_UNLOCKED

from .program import declare_stack

_MARK = "4dabf18193072939515e22adb298388d"
"""How the SDK marks a secret."""


class _Recorder(pulumi.runtime.Mocks):
    def __init__(self) -> None:
        self.releases: dict[str, Any] = {}
        self.objects: list[Any] = []
        self.secrets: set[str] = set()

    def new_resource(self, args: pulumi.runtime.MockResourceArgs) -> tuple[str, dict[str, Any]]:
        kind = args.typ.rpartition(":")[2]
        if kind == "StackReference":
            return args.name, {"outputs": {}, "secretOutputNames": []}
        if kind == "Release":
            self.releases[args.name] = self._plain(args.inputs)
        elif "apiVersion" in args.inputs and kind not in ("Secret", "ConfigMap"):
            self.objects.append(self._plain(args.inputs))
        return args.name, args.inputs

    def call(self, args: pulumi.runtime.MockCallArgs) -> tuple[dict[str, Any], None]:
        return {}, None

    def _plain(self, value: Any, *, secret: bool = False) -> Any:
        """As the provider gives it to Helm, which is without nulls."""
        if isinstance(value, dict) and _MARK in value:
            return self._plain(value.get("value"), secret=True)
        if isinstance(value, dict):
            return {k: self._plain(v, secret=secret) for k, v in value.items() if v is not None}
        if isinstance(value, list):
            return [self._plain(item, secret=secret) for item in value]
        if isinstance(value, str) and value and secret:
            self.secrets.add(value)
        if isinstance(value, float) and value.is_integer():
            return int(value)
        return "unknown" if isinstance(value, Unknown) else value


async def _rehearse(spec: Path, name: str) -> dict[str, Any]:
    recorder, quiet = _Recorder(), logging.Logger("rehearsal", logging.CRITICAL)
    os.environ[PREVIEW_UNLOCKED] = "1"
    pulumi.runtime.set_mocks(recorder, "rackwright", name, preview=True, logger=quiet)
    try:
        declare_stack(Project(spec), name)
        await stack.wait_for_rpcs()
    except pulumi.RunError as error:
        # Every output that waited for the failed one has the error too, and nobody asks it.
        asyncio.get_running_loop().set_exception_handler(lambda *_: None)
        return {"error": str(error)}
    found = {"releases": recorder.releases, "objects": recorder.objects}
    return found | {"secrets": sorted(recorder.secrets)}


if __name__ == "__main__":
    json.dump(asyncio.run(_rehearse(Path(sys.argv[1]), sys.argv[2])), sys.stdout)
