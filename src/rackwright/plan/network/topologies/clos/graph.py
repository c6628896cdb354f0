"""The switches and links of a locked Clos."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from math import ceil

from rackwright.plan.lock.model import NetworkLock
from rackwright.plan.network.graph import (
    CORE,
    LEAF,
    SPINE,
    Graph,
    SubnetRouting,
    SwitchLink,
    middle_of,
)
from rackwright.plan.network.topologies.clos.trees import Tree


class Clos(Graph[Tree]):
    def __init__(self, lock: NetworkLock, shape: Tree) -> None:
        super().__init__(lock, shape)
        self.radix, self.border = shape.radix, shape.border
        self._pods = ceil(self.leaves / shape.pod)

    @cached_property
    def counts(self) -> tuple[int, ...]:
        tree = self.shape
        return (self.leaves, self._pods * tree.spines, tree.spines * tree.cores)[: tree.tiers]

    def built(self, leaves: Sequence[int]) -> Sequence[Sequence[int]]:
        tree = self.shape
        pods = sorted({leaf // tree.pod for leaf in leaves})
        spines = [pod * tree.spines + n for pod in pods for n in range(tree.spines)]
        cores = range(tree.spines * tree.cores if leaves else 0)
        return [leaves, spines, cores][: tree.tiers]

    def links_from(self, level: int, index: int) -> Iterator[SwitchLink]:
        tree = self.shape
        if level + 1 == tree.tiers:
            return
        if level == LEAF:
            pod, place = divmod(index, tree.pod)
            dealt = _deal(self.lock.leaf.up, tree.spines, tree.pod, place, tree.bundle)
            for port, (spine, far_port) in enumerate(dealt):
                yield SwitchLink(port, SPINE, pod * tree.spines + spine, far_port)
        else:
            pod, spine = divmod(index, tree.spines)
            dealt = _deal(tree.spine_up, tree.cores, tree.pods, pod, tree.spine_bundle)
            for port, (core, far_port) in enumerate(dealt, tree.pod):
                yield SwitchLink(port, CORE, core * tree.spines + spine, far_port)

    def most_links(self, level: int) -> int:
        return (self.lock.leaf.up, self.shape.spine_up, 0)[level]

    @property
    def oversubscription(self) -> tuple[Fraction, ...]:
        lock, tree = self.lock, self.shape
        if tree.tiers == 1:
            return ()
        leaf = Fraction(lock.leaf.down * lock.speed, lock.leaf.up * lock.link_speed)
        return (leaf,) if tree.tiers == 2 else (leaf, Fraction(tree.pod, tree.spine_up))

    def describe(self) -> str:
        if self.shape.tiers == 1:
            return "one switch a plane" if self.lock.planes > 1 else "one switch"
        layout = "rail-optimised" if self.lock.spread else "top-of-rack"
        return f"{self.shape.tiers} tiers, {layout}"

    def subnet_routing(self, *, adaptive: bool) -> SubnetRouting:
        if self.shape.tiers == 1:
            return SubnetRouting(("minhop",))
        fallback = "If a fault breaks the fat tree, updn keeps the routes free of credit loops."
        if not adaptive:
            return SubnetRouting(("ftree", "updn"), (fallback,))
        only_nvidia = (
            "ar_updn routes adaptively. Only NVIDIA's OpenSM and UFM have it; "
            "others log that and take the next."
        )
        return SubnetRouting(("ar_updn", "ftree", "updn"), (fallback, only_nvidia))

    def as_count(self, level: int) -> int:
        """Give a pod's spines one AS, and the cores one, so that no path dips through a leaf."""
        return (self.leaves, self._pods, 1)[level]

    def as_index(self, level: int, index: int) -> int:
        if level == SPINE:
            return index // self.shape.spines
        return index if level == LEAF else 0

    def pod_of(self, level: int, index: int) -> int | None:
        if level == LEAF:
            return index // self.shape.pod
        return None if level + 1 == self.shape.tiers else index // self.shape.spines

    def rack_anchors(self, leaves: Sequence[int]) -> Iterator[tuple[int, int, int]]:
        tree, middle = self.shape, middle_of(leaves)
        pods: dict[int, list[int]] = defaultdict(list)
        for leaf in leaves:
            pods[leaf // tree.pod].append(leaf)
        for pod, members in pods.items():
            # An access network has few spines. Standing together, one 1G switch reaches them all.
            near = middle if self.lock.type == "ethernet" else middle_of(members)
            yield from ((SPINE, pod * tree.spines + n, near) for n in range(tree.spines))
        yield from ((CORE, n, middle) for n in range(tree.spines * tree.cores))

    def unused_keys(self) -> Iterator[tuple[str, str]]:
        if self.shape.tiers < 3:
            yield "oversubscription.spine", "the fabric has under three tiers"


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
