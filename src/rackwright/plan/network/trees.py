"""Fat-tree arithmetic: how to divide a leaf's ports, and how many switches stand above."""

from fractions import Fraction
from math import ceil, floor, gcd

from rackwright.plan.lock.model import Leaf, Tree
from rackwright.spec.catalog.entries import Switch

BORDER_LINKS = 2
ACCESS_UPLINKS = 2


def split_for(switch: Switch, speed: int, *, breakout: bool = True) -> int | None:
    """How many links of `speed` one port carries, or None if it cannot run at that speed."""
    for split in switch.splits:
        if split * speed == switch.speed and (breakout or split == 1):
            return split
    return 1 if switch.runs_at(speed) else None


def divide_leaf(
    ports: int, host: tuple[int, int], link: tuple[int, int], ratio: Fraction, stride: int
) -> Leaf | None:
    """The most node links that the remaining ports can carry upward at `ratio`.

    `host` and `link` are each a speed and a split. None if not even one node fits.
    """
    (host_speed, host_split), (link_speed, link_split) = host, link
    for host_ports in range(ports - 1, 0, -1):
        down = host_ports * host_split // stride * stride
        up = ceil(down * host_speed / (ratio * link_speed))
        if down and up <= (ports - host_ports) * link_split:
            return Leaf(
                down=down,
                host_split=host_split,
                stride=stride,
                up=up,
                link_split=link_split,
                first_uplink=host_ports,
            )
    return None


def _fewest_above(lower: int, uplinks: int, radix: int) -> int | None:
    """The fewest switches over which `lower` switches can each spread their uplinks evenly.

    At least two where the uplinks allow it, so that losing one does not cut the fabric.
    """
    for count in range(min(2, uplinks), uplinks + 1):
        if uplinks % count == 0 and lower * (uplinks // count) <= radix:
            return count
    return None


def two_tiers(leaves: int, leaf: Leaf, radix: int) -> Tree | None:
    spines = _fewest_above(leaves, leaf.up, radix)
    if spines is None:
        return None
    return Tree(tiers=2, radix=radix, spines=spines, pod=radix // (leaf.up // spines))


def pod_size(radix: int, ratio: Fraction, width: int) -> int:
    """Leaves under one set of spines: whole scalable units, where a spine has room for one."""
    down = floor(radix * ratio / (1 + ratio))
    return down // width * width or down


def three_tiers(leaves: int, leaf: Leaf, radix: int, ratio: Fraction, pod: int) -> Tree | None:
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
    """An Ethernet access network's upper tiers.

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
