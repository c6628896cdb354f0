"""Writes to a Node."""

import json
from collections.abc import Mapping

from rackwright.agent.fencing.cluster_state import Node, Taint
from rackwright.agent.kube import Api
from rackwright.core import labels

Changes = Mapping[str, str | None]
"""New values of labels or annotations. None removes a key."""


def edit(
    api: Api, node: Node, annotations: Changes, node_labels: Changes | None = None, **spec: object
) -> None:
    """Patch the node, unless it has changed since it was read."""
    metadata = {
        "resourceVersion": node.version,
        "annotations": annotations,
        "labels": node_labels or {},
    }
    api.request("PATCH", f"/api/v1/nodes/{node.name}", {"metadata": metadata, "spec": spec})


def annotate(api: Api, name: str, annotations: Changes) -> None:
    """Patch the node's annotations, whether or not it has changed since it was read."""
    api.request("PATCH", f"/api/v1/nodes/{name}", {"metadata": {"annotations": annotations}})


def mark_failed_screening(api: Api, name: str, why: str, now: float) -> None:
    """Leave the annotation for which the controller fences the node."""
    annotate(api, name, {labels.FAILED_SCREENING: json.dumps({"why": why, "at": round(now)})})


def taints_with(node: Node, key: str, *, present: bool) -> list[Taint]:
    """Return the node's taints with or without the one of this key."""
    others = [taint for taint in node.taints if taint["key"] != key]
    return [*others, Taint(key=key, effect="NoSchedule")] if present else others
