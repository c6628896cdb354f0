"""Prints what a stack would declare, with no engine and no cluster: `python -m` this, SPEC STACK.

It needs a process of its own, since Pulumi's mocks cannot be taken back.
"""

import asyncio
import json
import logging
import os
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import pulumi
from google.protobuf.json_format import MessageToDict
from pulumi.runtime import stack
from pulumi.runtime.mocks import MockMonitor

from rackwright.project import Project
from rackwright.runners.pulumi_project import PREVIEW_UNLOCKED

from .program import declare_stack

_MARK = "4dabf18193072939515e22adb298388d"
"""How the SDK marks a secret."""


class _Echo(pulumi.runtime.Mocks):
    def new_resource(self, args: pulumi.runtime.MockResourceArgs) -> tuple[str, dict[str, Any]]:
        if args.typ == "pulumi:pulumi:StackReference":
            return args.name, {"outputs": {}, "secretOutputNames": []}
        return args.name, args.inputs

    def call(self, args: pulumi.runtime.MockCallArgs) -> tuple[dict[str, Any], None]:
        return {}, None


class _Recorder(MockMonitor):
    """Records each resource from its request.

    Mocks would not do, since they are shown a whole mapping as secret if one of its values is.
    """

    def __init__(self) -> None:
        super().__init__(_Echo())
        self.releases: dict[str, Any] = {}
        self.objects: list[Any] = []
        self.secrets: set[str] = set()

    def RegisterResource(self, request: Any) -> Any:  # noqa: N802
        """Record a Helm release or a Kubernetes object, other than a Secret or a ConfigMap."""
        kind = request.type.rpartition(":")[2]
        if kind == "Release":
            self.releases[request.name] = self._plain(MessageToDict(request.object))
        elif "apiVersion" in request.object and kind not in ("Secret", "ConfigMap"):
            self.objects.append(self._plain(MessageToDict(request.object)))
        return super().RegisterResource(request)  # type: ignore[no-untyped-call]

    def _plain(self, value: Any, *, secret: bool = False) -> Any:
        """Return the value as the provider gives it to Helm, which is without nulls."""
        if isinstance(value, dict) and _MARK in value:
            return self._plain(value.get("value"), secret=True)
        if isinstance(value, dict):
            return {k: self._plain(v, secret=secret) for k, v in value.items() if v is not None}
        if isinstance(value, list):
            return [self._plain(item, secret=secret) for item in value]
        if isinstance(value, str) and value and secret:
            self.secrets.add(value)
        return int(value) if isinstance(value, float) and value.is_integer() else value


async def _rehearse(spec: Path, name: str) -> dict[str, Any]:
    recorder, quiet = _Recorder(), logging.Logger("rehearsal", logging.CRITICAL)
    os.environ[PREVIEW_UNLOCKED] = "1"
    pulumi.runtime.set_mocks(_Echo(), "rackwright", name, True, quiet, recorder)
    try:
        declare_stack(Project(spec), name)
        await stack.wait_for_rpcs()
    except pulumi.RunError as error:
        # Every output that waited for the failed one has the error too, and nobody asks it.
        asyncio.get_running_loop().set_exception_handler(lambda *_: None)
        return {"error": str(error)}
    declared = {"releases": recorder.releases, "objects": recorder.objects}
    return declared | {"secrets": sorted(recorder.secrets)}


if __name__ == "__main__":
    with redirect_stdout(sys.stderr):  # a site's own rule may print
        result = asyncio.run(_rehearse(Path(sys.argv[1]), sys.argv[2]))
    json.dump(result, sys.stdout)
