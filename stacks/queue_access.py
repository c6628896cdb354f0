"""The kubeconfig that a worker's stack hands to the central one, as a secret output."""

import base64
import json
from pathlib import Path
from typing import Any

import pulumi
import yaml

from rackwright.document.text import read_text

OUTPUT = "fleet_queue_kubeconfig"


def worker_kubeconfig(
    operators_file: Path, context: str | None, token: pulumi.Output[dict[str, str]]
) -> pulumi.Output[str]:
    """Return a kubeconfig with the server from the operator's file, and the queue's own token."""

    def build(data: dict[str, str] | None) -> str:
        if not data:  # a preview, in which no controller has issued the token
            return ""
        user = {"token": base64.b64decode(data["token"]).decode()}
        entries = {"cluster": _server(operators_file, context), "user": user}
        entries["context"] = {"cluster": "worker", "user": "worker"}
        named = {f"{kind}s": [{"name": "worker", kind: entry}] for kind, entry in entries.items()}
        return json.dumps(
            {"apiVersion": "v1", "kind": "Config", "current-context": "worker"} | named
        )

    return pulumi.Output.secret(token.apply(build))


def _server(path: Path, context: str | None) -> dict[str, Any]:
    config = yaml.safe_load(read_text(path))

    def entry(kind: str, name: str) -> dict[str, Any]:
        return dict(next(item[kind] for item in config[f"{kind}s"] if item["name"] == name))

    cluster = entry("cluster", entry("context", context or config["current-context"])["cluster"])
    if file := cluster.get("certificate-authority"):
        cluster["certificate-authority-data"] = base64.b64encode(
            (path.parent / file).read_bytes()
        ).decode()
    return {key: cluster[key] for key in ("server", "certificate-authority-data") if key in cluster}
