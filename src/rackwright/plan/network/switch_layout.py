"""A locked network of any topology as numbered switches and ports, without names or addresses."""

from functools import cached_property
from math import ceil

from rackwright.plan.lock.model import NetworkLock
from rackwright.plan.lock.runs import unpack_numbers
from rackwright.plan.network.graph import LEAF
from rackwright.plan.network.topologies import graph_of

UFM = "ufm"
UFM_LINKS = 4
"""Two appliances with two ports each, in the slot of one node."""
_FABRIC_TIERS = ("leaf", "spine", "core")
_ACCESS_TIERS = ("access", "aggregation", "backbone")


class SwitchLayout:
    """A switch's `index` counts within its plane. In its set, it is `index * planes + plane`."""

    def __init__(self, name: str, lock: NetworkLock) -> None:
        self.name, self.lock, self.leaf = name, lock, lock.leaf
        self.graph = graph_of(lock)
        self.groups, self.first_leaf = self.graph.groups, self.graph.first_leaf
        self.slots = {name: unpack_numbers(members.slots) for name, members in lock.members.items()}
        self.rails = max(members.nics for members in lock.members.values())
        names = _ACCESS_TIERS if lock.type == "ethernet" else _FABRIC_TIERS
        self.tiers = names[: len(self.graph.counts)]
        self.top_level = len(self.tiers) - 1
        self.oversubscription = self.graph.oversubscription

    @property
    def has_switch_links(self) -> bool:
        """False where each plane is a single switch."""
        return self.leaf.up > 0

    def set_of(self, level: int) -> str:
        """Return the name of a level's set, such as `compute.leaf`."""
        return f"{self.name}.{self.tiers[level]}"

    def model_of(self, level: int) -> str:
        """Return the catalogue's id of a level's switches."""
        return self.lock.switch if level == LEAF else self.lock.upper_switch

    @property
    def ufm_set(self) -> str:
        return f"{self.name}.{UFM}"

    def set_sizes(self) -> dict[str, int]:
        """Return how many devices each of the network's own sets has, with the reserved ones."""
        counts = enumerate(self.graph.counts)
        sizes = {self.set_of(level): count * self.lock.planes for level, count in counts}
        if ufm := self.lock.members.get(self.ufm_set):
            sizes[self.ufm_set] = ceil(min(ufm.nics, UFM_LINKS) / 2)
        return sizes

    @cached_property
    def subnets(self) -> dict[tuple[int, int], str]:
        """The name of each InfiniBand subnet, by its first rail and its plane.

        Each plane is a subnet, and so is each rail if the topology does not join them.
        """
        names, planes, is_joined = {}, self.lock.planes, self.graph.joins_rails
        for plane in range(planes if self.lock.type == "infiniband" else 0):
            stem = f"{self.name}-{'ab'[plane]}" if planes > 1 else self.name
            for rail in range(1 if is_joined else self.rails):
                names[rail, plane] = stem if is_joined else f"{stem}-rail{rail}"
        return names

    def leaves_of(self, group: int) -> range:
        """Return the indexes of a group's leaves."""
        return range(self.first_leaf[group], self.first_leaf[group + 1])

    def pod_of(self, group: int) -> int:
        """Return the pod that a group's leaves are in."""
        return self.graph.pod_of(LEAF, self.first_leaf[group]) or 0

    def attachment(self, slot: int, nic: int) -> tuple[int, int]:
        """Return the leaf on which a slot's NIC lands, and the link's number there."""
        group, position = divmod(slot, self.leaf.slots)
        if self.lock.spread:
            return self.first_leaf[group] + nic, position
        return self.first_leaf[group], position * self.leaf.stride + nic
