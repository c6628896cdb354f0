"""Chooses the number of tiers and the tree of a compute or storage fabric."""

from math import ceil

from rackwright.core.progress import counted
from rackwright.plan.lock.model import CLOS, Leaf
from rackwright.plan.lock.slots import assign_slots
from rackwright.plan.network.fabric_request import Capacity, Design, FabricRequest
from rackwright.plan.network.topologies.clos import trees
from rackwright.plan.network.topologies.clos.trees import Tree

MOST_TIERS = 3


def design(request: FabricRequest) -> Design | None:
    """Return the design with the fewest tiers that holds every node, but never with fewer than
    are already built."""
    built, stated = _built_tree(request), request.spec.tiers
    for tiers in [stated] if stated else range(built.tiers if built else 1, MOST_TIERS + 1):
        if result := _one_switch(request) if tiers == 1 else _fat_tree(request, tiers, built):
            return result
    return None


def capacity(request: FabricRequest) -> Capacity:
    """Return how many nodes the spec's tiers hold, or three tiers if it states none."""
    tiers, leaf = request.spec.tiers or MOST_TIERS, request.divide_leaf()
    if tiers == 1:
        nodes = request.switch.ports * request.host_split // request.rails
    elif leaf is None:
        nodes = 0
    else:
        leaves = request.radix if tiers == 2 else request.radix * _pod_size(request)
        nodes = request.nodes_under(leaves, leaf)
    fixes = ("remove 'tiers'",) if tiers < MOST_TIERS else ()
    return Capacity(nodes, counted(tiers, "tier"), fixes)


def _built_tree(request: FabricRequest) -> Tree | None:
    locked = request.locked
    return Tree.model_validate(locked.shape) if locked and locked.topology == CLOS else None


def _one_switch(request: FabricRequest) -> Design | None:
    down = request.switch.ports * request.host_split
    if sum(demand.devices * demand.nics for demand in request.demands.values()) > down:
        return None
    for stride in (request.stride, 1):
        leaf = Leaf(down=down, host_split=request.host_split, stride=stride)
        if not request.holds_a_node(leaf):
            continue
        slots = assign_slots(request.demands, leaf, False, request.locked)
        if slots.leaves <= 1:
            return Design(False, leaf, slots, Tree(tiers=1))
    return None


def _fat_tree(request: FabricRequest, tiers: int, built: Tree | None) -> Design | None:
    leaf = request.divide_leaf()
    if leaf is None:
        return None
    slots, ratio = request.assign_slots(leaf), request.spec.oversubscription.spine
    kept = built if built and _still_suits(request, built, tiers, leaf) else None
    tree: Tree | None
    if kept and slots.leaves <= kept.leaves:
        tree = kept
    elif tiers == 2:
        tree = trees.two_tiers(slots.leaves, leaf, request.radix)
    else:
        pod = kept.pod if kept else _pod_size(request)
        tree = trees.three_tiers(slots.leaves, leaf, request.radix, ratio, pod)
    if tree is None:
        return None
    cage = request.switch.ports_per_cage * request.link_split
    return Design(request.spread, leaf, slots, trees.bundled(tree, leaf, cage, built))


def _still_suits(request: FabricRequest, built: Tree, tiers: int, leaf: Leaf) -> bool:
    same_leaf = request.locked is not None and request.locked.leaf == leaf
    spine_up = ceil(built.pod / request.spec.oversubscription.spine)
    same_ratio = tiers == 2 or built.spine_up == spine_up
    return same_leaf and same_ratio and (built.tiers, built.radix) == (tiers, request.radix)


def _pod_size(request: FabricRequest) -> int:
    width = request.rails if request.spread else 1
    return trees.pod_size(request.radix, request.spec.oversubscription.spine, width)
