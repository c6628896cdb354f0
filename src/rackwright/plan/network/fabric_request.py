"""What a topology is asked to design and what it answers, with the arithmetic of a leaf's ports."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

from rackwright.plan.lock.model import Leaf, NetworkLock, Record
from rackwright.plan.lock.slots import Demand, Slots, assign_slots
from rackwright.spec.catalog.entries import Switch
from rackwright.spec.networks import RdmaFabric


class Design(NamedTuple):
    """What the lock records of a topology's answer."""

    spread: bool
    """A node's NICs go to a leaf each, and not all to one."""
    leaf: Leaf
    slots: Slots
    shape: Record


class Capacity(NamedTuple):
    """The most that a topology holds with one model of switch, for the message refusing more."""

    nodes: int
    subject: str
    """Such as `3 tiers`, in `3 tiers of qm9700 can hold 8,192 nodes`."""
    fixes: tuple[str, ...] = ()


@dataclass(frozen=True)
class FabricRequest:
    """A compute or storage fabric whose speeds are settled, and the nodes that it has to hold."""

    spec: RdmaFabric
    switch: Switch
    """Not always the spec's: other models are tried, to suggest one that is large enough."""
    speed: int
    host_split: int
    """How many links to nodes one port carries."""
    link_speed: int
    link_split: int
    """How many links to switches one port carries."""
    demands: Mapping[str, Demand]
    """By set, with the room that `grow_to` reserves."""
    rails: int
    """The most NICs that a node has."""
    stride: int
    """Links to a slot, where a node's NICs all go to one leaf."""
    locked: NetworkLock | None
    """The fabric as it is built, perhaps in another topology."""

    @property
    def spread(self) -> bool:
        return self.spec.layout == "rail"

    @property
    def radix(self) -> int:
        """The links of a switch that has no nodes on it."""
        return self.switch.ports * self.link_split

    def divide_leaf(self) -> Leaf | None:
        """Return the leaf with the most links to nodes that its other ports can carry onwards
        at the spec's oversubscription, or None if not even one node fits."""
        ports, stride = self.switch.ports, 1 if self.spread else self.stride
        for host_ports in range(ports - 1, 0, -1):
            down = host_ports * self.host_split // stride * stride
            up = ceil(down * self.speed / (self.spec.oversubscription.leaf * self.link_speed))
            if down and up <= (ports - host_ports) * self.link_split:
                leaf = Leaf(
                    down=down,
                    host_split=self.host_split,
                    stride=stride,
                    up=up,
                    link_split=self.link_split,
                    first_uplink=host_ports,
                )
                return leaf if self.spread or self.holds_a_node(leaf) else None
        return None

    def holds_a_node(self, leaf: Leaf) -> bool:
        """Return whether one leaf has room for all the NICs of any node."""
        return all(ceil(d.nics / leaf.stride) <= leaf.slots for d in self.demands.values())

    def assign_slots(self, leaf: Leaf) -> Slots:
        """Return each node's slot on leaves of this kind. A locked node keeps its own."""
        return assign_slots(self.demands, leaf, self.spread, self.locked)

    def nodes_under(self, leaves: int, leaf: Leaf) -> int:
        """Return how many of the widest nodes so many leaves hold."""
        if self.spread:
            return leaves // self.rails * leaf.down
        return leaves * (leaf.down // self.rails)
