"""Gives each device a slot of leaf ports: the locked one, or else the first that is free."""

from collections.abc import Mapping
from math import ceil
from typing import NamedTuple

from rackwright.plan.lock.model import Leaf, Members, NetworkLock
from rackwright.plan.lock.runs import pack_numbers, unpack_numbers


class Demand(NamedTuple):
    devices: int
    nics: int


class Slots(NamedTuple):
    groups: list[int]
    members: dict[str, Members]

    @property
    def leaves(self) -> int:
        return sum(self.groups)


def assign_slots(
    demands: Mapping[str, Demand],
    leaf: Leaf,
    spread: bool,
    locked: NetworkLock | None,
    *,
    share: bool = True,
) -> Slots:
    """Return each device's slot, and how many leaves each group has.

    Without `share`, a set takes no free slot in a group that another set is in.
    """
    if locked and (locked.spread, locked.leaf.slots) != (spread, leaf.slots):
        locked = None
    table = _SlotTable(leaf, spread, unpack_numbers(locked.groups) if locked else [])
    chosen = {
        name: table.keep(demand, locked.members.get(name) if locked else None)
        for name, demand in demands.items()
    }
    for name, demand in demands.items():
        others = () if share else (slots for other, slots in chosen.items() if other != name)
        closed = {slot // leaf.slots for slots in others for slot in slots}
        chosen[name] += table.take(demand, demand.devices - len(chosen[name]), closed)
    members = {
        name: Members(nics=demands[name].nics, slots=pack_numbers(slots))
        for name, slots in chosen.items()
    }
    return Slots(table.groups_in_use(), members)


class _SlotTable:
    def __init__(self, leaf: Leaf, spread: bool, groups: list[int]) -> None:
        self._leaf, self._spread, self._groups = leaf, spread, groups
        self._taken: set[int] = set()

    def _span(self, demand: Demand) -> int:
        return 1 if self._spread else ceil(demand.nics / self._leaf.stride)

    def keep(self, demand: Demand, locked: Members | None) -> list[int]:
        """Take the set's locked slots again, unless its number of NICs has changed."""
        if locked is None or locked.nics != demand.nics:
            return []
        slots, span = unpack_numbers(locked.slots)[: demand.devices], self._span(demand)
        self._taken.update(slot + n for slot in slots for n in range(span))
        return slots

    def take(self, demand: Demand, count: int, closed: set[int]) -> list[int]:
        """Take the first free slots outside the `closed` groups, adding groups as needed."""
        per_group, groups = self._leaf.slots, self._groups
        width, span, slot = demand.nics if self._spread else 1, self._span(demand), 0
        slots: list[int] = []
        while len(slots) < count:
            group, position = divmod(slot, per_group)
            if group == len(groups):
                groups.append(width)
            if groups[group] != width or group in closed or position + span > per_group:
                slot = (group + 1) * per_group
            elif self._taken.isdisjoint(range(slot, slot + span)):
                slots.append(slot)
                self._taken.update(range(slot, slot + span))
                slot += span
            else:
                slot += 1
        return slots

    def groups_in_use(self) -> list[int]:
        return self._groups[: max(self._taken, default=-1) // self._leaf.slots + 1]
