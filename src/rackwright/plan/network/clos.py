"""A locked network as a graph of numbered switches and ports. Names and addresses come later."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import accumulate
from math import ceil

from rackwright.plan.lock.model import NetworkLock
from rackwright.plan.lock.runs import unpack_numbers

LEAF, SPINE, CORE = range(3)
UFM = "ufm"
UFM_LINKS = 4
"""Two appliances with two ports each, in the slot of one node."""


class Clos:
    """Switch indexes count within a plane. A switch's seat is `index * planes + plane`."""

    def __init__(self, name: str, lock: NetworkLock) -> None:
        self.name, self.lock, self.leaf, self.tree = name, lock, lock.leaf, lock.tree
        self.groups = unpack_numbers(lock.groups)
        self.first_leaf = [0, *accumulate(self.groups)]
        self.slots = {name: unpack_numbers(members.slots) for name, members in lock.members.items()}
        self.rails = max(members.nics for members in lock.members.values())
        rdma = lock.type != "ethernet"
        names = ("leaf", "spine", "core") if rdma else ("access", "aggregation", "backbone")
        self.tiers = names[: self.tree.tiers]

    def set_of(self, level: int) -> str:
        return f"{self.name}.{self.tiers[level]}"

    @property
    def ufm_set(self) -> str:
        return f"{self.name}.{UFM}"

    def count(self, level: int) -> int:
        """Switches of a tier in one plane, those reserved for growth included."""
        leaves = self.first_leaf[-1]
        if level == LEAF:
            return leaves
        if level == SPINE:
            return ceil(leaves / self.tree.pod) * self.tree.spines
        return self.tree.spines * self.tree.cores

    def seats(self) -> dict[str, int]:
        """How many seats each of this network's own sets has."""
        sizes = {self.set_of(n): self.count(n) * self.lock.planes for n in range(self.tree.tiers)}
        if ufm := self.lock.members.get(self.ufm_set):
            sizes[self.ufm_set] = ceil(min(ufm.nics, UFM_LINKS) / 2)
        return sizes

    @property
    def oversubscription(self) -> tuple[Fraction, ...]:
        """Bandwidth down over bandwidth up, for each tier that has one above it."""
        lock, tree = self.lock, self.tree
        if tree.tiers == 1:
            return ()
        leaf = Fraction(self.leaf.down * lock.speed, self.leaf.up * lock.link_speed)
        return (leaf,) if tree.tiers == 2 else (leaf, Fraction(tree.pod, tree.spine_up))

    def leaves_of(self, group: int) -> range:
        return range(self.first_leaf[group], self.first_leaf[group + 1])

    def pod_of(self, group: int) -> int:
        return self.first_leaf[group] // self.tree.pod

    def built(self, groups: Iterable[int]) -> list[list[int]]:
        """The switches, by tier, that these groups need. A partly filled group is built whole."""
        leaves = [leaf for group in sorted(groups) for leaf in self.leaves_of(group)]
        pods = sorted({leaf // self.tree.pod for leaf in leaves})
        spines = [pod * self.tree.spines + n for pod in pods for n in range(self.tree.spines)]
        cores = list(range(self.count(CORE))) if leaves else []
        return [leaves, spines, cores][: self.tree.tiers]

    def attachment(self, slot: int, nic: int) -> tuple[int, int]:
        """The leaf, and the link number on it, where a slot's NIC lands."""
        group, position = divmod(slot, self.leaf.slots)
        if self.lock.spread:
            return self.first_leaf[group] + nic, position
        return self.first_leaf[group], position * self.leaf.stride + nic

    def uplinks(self, level: int, index: int) -> Iterator[tuple[int, int]]:
        """For each uplink in turn, the switch above and the link number there."""
        tree = self.tree
        if level == LEAF:
            pod, place = divmod(index, tree.pod)
            for spine, link in _deal(self.leaf.up, tree.spines, tree.pod, place, tree.bundle):
                yield pod * tree.spines + spine, link
        else:
            pod, spine = divmod(index, tree.spines)
            for core, link in _deal(tree.spine_up, tree.cores, tree.pods, pod, tree.spine_bundle):
                yield core * tree.spines + spine, link


def _deal(
    uplinks: int, above: int, below: int, place: int, bundle: int
) -> Iterator[tuple[int, int]]:
    """Deal one switch's uplinks round the switches above, a bundle at a time.

    `place` is its index among the `below` that they can serve. When the switches above double,
    every other cable stays exactly where it is, which is the least that can move. Once they
    outnumber the bundles, that takes spreading each bundle over several of them.
    """
    spread = max(bundle * above // uplinks, 1)
    above, below = above // spread, below // spread
    late, early = divmod(place, below)
    for uplink in range(uplinks):
        number, within = divmod(uplink, bundle)
        turn, switch = divmod(number, above)
        aside = within % spread
        yield switch + aside * above, (turn * below + early) * bundle + within - aside + late
