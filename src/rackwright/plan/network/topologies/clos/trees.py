"""Fat-tree arithmetic: how many switches stand above the leaves."""

from fractions import Fraction
from math import ceil, floor, gcd
from typing import Literal

from pydantic import NonNegativeInt, PositiveInt, SerializerFunctionWrapHandler, model_serializer

from rackwright.plan.lock.model import Leaf, Record

BORDER_LINKS = 2
ACCESS_UPLINKS = 2


class Tree(Record):
    """The tiers above the leaves."""

    tiers: Literal[1, 2, 3]
    radix: NonNegativeInt = 0
    pod: PositiveInt = 1
    """Leaves that one set of spines can serve."""
    spines: NonNegativeInt = 0
    """In each pod."""
    pods: PositiveInt = 1
    spine_up: NonNegativeInt = 0
    cores: NonNegativeInt = 0
    """For each spine of a pod."""
    border: NonNegativeInt = 0
    """Each top switch's last ports, for the site's routers."""
    bundle: PositiveInt = 1
    """A leaf's uplinks are dealt this many at a time, so that a cage's links end in one cage."""
    spine_bundle: PositiveInt = 1
    """The same for a spine's uplinks."""

    @model_serializer(mode="wrap")
    def _without_single_bundles(self, whole: SerializerFunctionWrapHandler) -> dict[str, int]:
        return {k: v for k, v in whole(self).items() if v != 1 or not k.endswith("bundle")}

    @property
    def leaves(self) -> int:
        return self.pod * self.pods


def _fewest_above(lower: int, uplinks: int, radix: int) -> int | None:
    """Return the fewest switches over which `lower` switches can spread their uplinks evenly.

    That is at least two where the uplinks allow it, so that losing one does not cut the fabric.
    """
    for count in range(min(2, uplinks), uplinks + 1):
        if uplinks % count == 0 and lower * (uplinks // count) <= radix:
            return count
    return None


def two_tiers(leaves: int, leaf: Leaf, radix: int) -> Tree | None:
    """Return the tree with the fewest spines that holds the leaves, or None if none does."""
    spines = _fewest_above(leaves, leaf.up, radix)
    if spines is None:
        return None
    return Tree(tiers=2, radix=radix, spines=spines, pod=radix // (leaf.up // spines))


def pod_size(radix: int, ratio: Fraction, width: int) -> int:
    """Return how many leaves share spines: whole scalable units, if a spine has room for one."""
    down = floor(radix * ratio / (1 + ratio))
    return down // width * width or down


def three_tiers(leaves: int, leaf: Leaf, radix: int, ratio: Fraction, pod: int) -> Tree | None:
    """Return the tree with the fewest cores that holds the leaves, or None if none does."""
    spine_up = ceil(pod / ratio)
    cores = _fewest_above(ceil(leaves / pod), spine_up, radix)
    if cores is None:
        return None
    return Tree(
        tiers=3,
        radix=radix,
        pod=pod,
        spines=leaf.up,
        pods=radix // (spine_up // cores),
        spine_up=spine_up,
        cores=cores,
    )


def bundled(tree: Tree, leaf: Leaf, cage: int, locked: Tree | None) -> Tree:
    """Return the tree with as many of a cage's links going to one switch as can.

    A cage holds `cage` links. A tier that is cabled keeps its bundles, so that its cables stay.
    """
    built = locked or Tree(tiers=1)

    def size(tier: int, before: int, uplinks: int, first: int, above: int, below: int) -> int:
        if tree.tiers < tier:
            return 1
        each = uplinks // above
        spreads = before % each == uplinks % before == 0 and below * each % before == 0
        is_kept = built.tiers >= tier and (each % before == 0 or spreads)
        return before if is_kept else gcd(cage, each, first)

    first = leaf.first_uplink * leaf.link_split
    sizes = {
        "bundle": size(2, built.bundle, leaf.up, first, tree.spines, tree.pod),
        "spine_bundle": size(3, built.spine_bundle, tree.spine_up, tree.pod, tree.cores, tree.pods),
    }
    return tree.model_copy(update=sizes)


def access_tree(leaves: int, radix: int) -> Tree:
    """Return the upper tiers of a management or out-of-band network.

    Every switch has one link to each switch above it, and aggregation switches keep ports free for
    a backbone, so growth adds switches and leaves the access cabling alone.
    """
    pod = max(2, radix * 3 // 8 * 2)
    two = Tree(tiers=2, radix=radix, pod=pod, spines=ACCESS_UPLINKS, border=BORDER_LINKS)
    if leaves <= pod:
        return two
    up = min(4, radix - pod)
    more = {"tiers": 3, "pods": radix - BORDER_LINKS, "spine_up": up, "cores": up}
    return two.model_copy(update=more)
