"""Keeps one spare standing in for each fenced node that was in service."""

from rackwright.agent.fencing.cluster_state import Node, Snapshot
from rackwright.agent.fencing.node_edits import edit, taints_with
from rackwright.agent.fencing.observer import Observer
from rackwright.agent.kube import Api, attempt, log
from rackwright.core import labels


def reconcile_spares(api: Api, snapshot: Snapshot, observer: Observer) -> None:
    """Stand down the spares that are no longer needed, and call up those that are."""
    nodes, pools = snapshot.nodes, snapshot.pools
    uncovered = {name: node for name, node in nodes.items() if node.fence and not node.is_spare}
    for node in nodes.values():
        if not (name := node.stands_in_for):
            continue
        if node.fence or not uncovered.pop(name, None):
            with attempt(f"standing {node.name} down"):
                stand_down(api, node)
    free = [node for node in nodes.values() if _is_free(node, observer)] if uncovered else []
    for name, node in uncovered.items():
        if candidates := [n for n in free if pools.get(n.name) == pools.get(name)]:
            spare = min(candidates, key=lambda n: (not n.is_clear, n.leaf != node.leaf, n.name))
            free.remove(spare)
            with attempt(f"calling {spare.name} up"):
                taints = taints_with(spare, labels.SPARE, present=False)
                edit(api, spare, {labels.STANDS_IN: name}, taints=taints)
                log(f"{spare.name} stands in for {name}")


def stand_down(api: Api, spare: Node) -> None:
    """Close a spare to new jobs again, unless the spec has since made it an active node."""
    taints = taints_with(spare, labels.SPARE, present=spare.is_spare)
    edit(api, spare, {labels.STANDS_IN: None}, taints=taints)


def _is_free(node: Node, observer: Observer) -> bool:
    """Return whether the node is a spare that can be called up.

    One with an unreadable check counts, as the last choice, since such a node stays in service.
    """
    usable = node.is_clear or (node.is_ready and node.is_unreadable)
    taken = node.cordoned or node.fence or node.in_maintenance or node.failed_screening()
    return node.tainted(labels.SPARE) and usable and observer.is_reporting(node) and not taken
