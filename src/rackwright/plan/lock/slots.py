"""Which leaf ports each seat gets. A locked seat keeps its slot; a new one takes the first free."""

from collections.abc import Mapping
from math import ceil
from typing import NamedTuple

from rackwright.plan.lock.model import Leaf, Members, NetworkLock
from rackwright.plan.lock.runs import pack_numbers, unpack_numbers


class Demand(NamedTuple):
    seats: int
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
    """Without `share`, a set takes no free slot in a group that another set is in."""
    if locked and (locked.spread, locked.leaf.slots) != (spread, leaf.slots):
        locked = None
    groups = unpack_numbers(locked.groups) if locked else []
    taken: set[int] = set()
    chosen: dict[str, list[int]] = {}

    def span(demand: Demand) -> int:
        return 1 if spread else ceil(demand.nics / leaf.stride)

    for name, demand in demands.items():
        before = locked.members.get(name) if locked else None
        same = before is not None and before.nics == demand.nics
        chosen[name] = unpack_numbers(before.slots)[: demand.seats] if before and same else []
        taken.update(slot + n for slot in chosen[name] for n in range(span(demand)))

    for name, demand in demands.items():
        width, length, slot = demand.nics if spread else 1, span(demand), 0
        others = () if share else (slots for other, slots in chosen.items() if other != name)
        closed = {held // leaf.slots for slots in others for held in slots}
        while len(chosen[name]) < demand.seats:
            group, position = divmod(slot, leaf.slots)
            if group == len(groups):
                groups.append(width)
            if groups[group] != width or group in closed or position + length > leaf.slots:
                slot = (group + 1) * leaf.slots
            elif taken.isdisjoint(range(slot, slot + length)):
                chosen[name].append(slot)
                taken.update(range(slot, slot + length))
                slot += length
            else:
                slot += 1

    del groups[max(taken, default=-1) // leaf.slots + 1 :]
    members = {
        name: Members(nics=demands[name].nics, slots=pack_numbers(slots))
        for name, slots in chosen.items()
    }
    return Slots(groups, members)
