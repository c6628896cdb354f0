"""What a topology has to say about a locked network: its switches, and the links between them.

In every topology the nodes attach to leaves, which are level 0. A switch is known by its level and
its index in that level. Planes are identical, so a graph describes one.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import accumulate
from typing import Generic, NamedTuple, TypeVar

from rackwright.plan.lock.model import NetworkLock, Record
from rackwright.plan.lock.runs import unpack_numbers

LEAF, SPINE, CORE = range(3)

Shape = TypeVar("Shape", bound=Record)


class SwitchLink(NamedTuple):
    """A link from `port` of a switch to `far_port` of the one with index `switch` at `level`.

    Ports are counted in links, after breakout: on a leaf from its first uplink, and on any other
    switch from its first port.
    """

    port: int
    level: int
    switch: int
    far_port: int


class SubnetRouting(NamedTuple):
    """OpenSM's routing engines in the order to try them, and comments for its configuration."""

    engines: tuple[str, ...]
    comments: tuple[str, ...] = ()


class Graph(ABC, Generic[Shape]):
    """One plane of a locked network. It may read only the lock, so that an old lock can be
    expanded beside a new one and compared."""

    radix = 0
    """The links of a switch above the leaves."""
    border = 0
    """How many of each top switch's last ports go to the site's routers."""
    joins_rails = True
    """Whether the switches carry traffic from one rail to another."""

    def __init__(self, lock: NetworkLock, shape: Shape) -> None:
        self.lock, self.shape = lock, shape
        self.groups = unpack_numbers(lock.groups)
        self.first_leaf = [0, *accumulate(self.groups)]
        self.leaves = self.first_leaf[-1]

    @property
    @abstractmethod
    def counts(self) -> tuple[int, ...]:
        """The number of switches at each of one to three levels, with those kept for growth."""

    @abstractmethod
    def built(self, leaves: Sequence[int]) -> Sequence[Sequence[int]]:
        """Return the switches of each level that are installed when these leaves have nodes."""

    @abstractmethod
    def links_from(self, level: int, index: int) -> Iterator[SwitchLink]:
        """Yield the links that start at a switch, on consecutive ports.

        Each link starts at one of its two ends: the lower, or within a level the one that is
        built later. Its position here fixes its addresses. It is cabled once both ends are built.
        """

    @abstractmethod
    def most_links(self, level: int) -> int:
        """Return how many links can ever start at a switch of this level."""

    @property
    @abstractmethod
    def oversubscription(self) -> tuple[Fraction, ...]:
        """Bandwidth towards the nodes over bandwidth onwards, for each level that passes traffic
        on, from the leaves up."""

    @abstractmethod
    def describe(self) -> str:
        """Return a few words for the plan's summary, such as `2 tiers, rail-optimised`."""

    @abstractmethod
    def subnet_routing(self, *, adaptive: bool) -> SubnetRouting:
        """Return how OpenSM routes this graph without credit loops."""

    def is_root(self, level: int, index: int) -> bool:
        """Return whether a switch belongs in OpenSM's file of root GUIDs."""
        return level == len(self.counts) - 1

    def as_count(self, level: int) -> int:
        """Return how many AS numbers a level needs. By default each switch has its own."""
        return self.counts[level]

    def as_index(self, level: int, index: int) -> int:
        """Return which of its level's AS numbers a switch has."""
        return index

    def pod_of(self, level: int, index: int) -> int | None:
        """Return a switch's pod, or None if it serves every pod.

        Schedulers keep a job inside a pod where they can. Every leaf is in one.
        """
        return 0 if level == LEAF else None

    def rack_anchors(self, leaves: Sequence[int]) -> Iterator[tuple[int, int, int]]:
        """Yield the level and index of each upper switch, and which of `leaves` it stands near."""
        for level, count in enumerate(self.counts[1:], 1):
            yield from ((level, index, middle_of(leaves)) for index in range(count))

    def unused_keys(self) -> Iterator[tuple[str, str]]:
        """Yield each key of the fabric's section that has no effect here, with the reason."""
        yield "tiers", f"it does not apply to the topology {self.lock.topology}"


def middle_of(leaves: Sequence[int]) -> int:
    """Return the middle leaf, or the earlier of the two in the middle."""
    return leaves[(len(leaves) - 1) // 2]
