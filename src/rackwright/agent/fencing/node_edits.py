"""Writes to a Node."""

from rackwright.agent.fencing.cluster_state import Node
from rackwright.agent.kube import Api, Item


def edit(api: Api, node: Node, notes: Item, own_labels: Item | None = None, **spec: object) -> None:
    """Patch the node, unless it has changed since it was read."""
    about = {"resourceVersion": node.version, "annotations": notes, "labels": own_labels or {}}
    api.request("PATCH", f"/api/v1/nodes/{node.name}", {"metadata": about, "spec": spec})


def taints_with(node: Node, key: str, *, present: bool) -> list[Item]:
    """Return the node's taints with or without the one of this key."""
    others = [taint for taint in node.taints if taint["key"] != key]
    return [*others, {"key": key, "effect": "NoSchedule"}] if present else others
