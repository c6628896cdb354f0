"""Puts every device, installed or reserved, in a rack, within its units, power, cooling and weight.

Locked devices stay. Servers fill racks from the bottom, switches from the top. With no rack
declared, racks are made as needed, in floor order, so that switches stand among their nodes.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from math import isqrt

from rackwright.core.errors import SpecError, raise_all
from rackwright.document.units import kilowatts
from rackwright.plan.lock.model import RacksLock
from rackwright.plan.lock.runs import pack_names, pack_places, unpack_names, unpack_places
from rackwright.plan.racks.rack_sets import DeviceKey, RackSet
from rackwright.plan.racks.rack_space import BREAKER_LOAD, RackSpace, budget
from rackwright.spec import Cluster
from rackwright.spec.fleet import NETWORK_GEAR
from rackwright.spec.racks import Rack

_USUAL_RACK = Rack()
_USUAL_FILL = {
    "gpu": (float("inf"), 48),
    "server": (12_000, 38),
    "network": (24_000, 38),
    "top-of-rack": (24_000, 38),
}
"""Watts and units to which a made rack is filled. 38 of 48 units leaves a fifth spare."""
_NEARBY_RACKS = 4
_LONGEST_ROW = 96
"""Racks. A 1G copper cable then reaches from anywhere in a row to the rows beside it."""


class Placer:
    """Places a cluster's devices. Its errors are keyed relative to the cluster's section."""

    def __init__(
        self,
        name: str,
        cluster: Cluster,
        sets: Mapping[str, RackSet],
        follow: Mapping[DeviceKey, list[DeviceKey]],
        locked: RacksLock | None,
    ) -> None:
        self.name, self.cluster, self.sets, self.follow = name, cluster, sets, follow
        self.locked = locked
        self.declared = bool(cluster.racks)
        self.racks: list[RackSpace] = []
        self.by_name: dict[str, RackSpace] = {}
        self.placed: dict[DeviceKey, tuple[RackSpace, int]] = {}
        self.cursors: dict[tuple[str, int | None], int] = {}
        for rack, entry in cluster.rack_names().items():
            self._new_rack(rack, cluster.racks[entry])
        if locked and not self.declared:
            for locked_rack in unpack_names(locked.order):
                self._new_rack(locked_rack)

    def place(self) -> RacksLock:
        """Return a rack and a unit for every device. Raise an error if the racks have no room."""
        # A node that is here now, or pinned, has first call on a slot that growth had reserved.
        self._restore(installed=True)
        raise_all(list(self._pin()))
        self._restore(installed=False)
        pools = [group for group in self.sets.values() if group.is_pool]
        if self.declared:  # servers first, or switches would take the power they need
            for group in sorted(pools, key=lambda group: group.kind != "gpu"):
                for index in range(group.size):
                    self._settle(group, index, None)
        visited: set[DeviceKey] = set()
        for group in (*pools, *(group for group in self.sets.values() if not group.is_pool)):
            for index in range(group.size):
                self._visit((group.name, index), None, visited)
        return self._lock()

    def _lock(self) -> RacksLock:
        while not self.declared and self.racks and not self.racks[-1].used:
            self.racks.pop()
        # Rows are about five times as far apart as racks, so this keeps the floor square.
        square = min(max(isqrt(5 * len(self.racks)) // 16 * 16, 16), _LONGEST_ROW)
        chosen = self.locked.row_length if self.locked else square
        places = {
            name: [self.placed[name, index] for index in range(group.size)]
            for name, group in self.sets.items()
        }
        return RacksLock(
            order=tuple(pack_names(rack.name for rack in self.racks)),
            row_length=self.cluster.floor.racks_per_row or chosen,
            places={
                name: tuple(pack_places((rack.name, unit) for rack, unit in positions))
                for name, positions in places.items()
            },
        )

    def _new_rack(self, name: str | None = None, spec: Rack = _USUAL_RACK) -> RackSpace:
        number = len(self.racks) + 1
        while name is None or name in self.by_name:
            name, number = f"{self.name}-r{number:03}", number + 1
        rack = RackSpace(name, len(self.racks), spec.units, *budget(spec), spec.holds)
        self.racks.append(rack)
        self.by_name[name] = rack
        return rack

    def _put(self, group: RackSet, index: int, rack: RackSpace, unit: int) -> None:
        # Its first server says what a made rack is for. With switches alone it is a network rack.
        if not self.declared and (not rack.used or (group.is_pool and self._is_network(rack))):
            rack.holds = (self._purpose(group),)
            watts, units = _USUAL_FILL[group.kind]
            rack.max_watts, rack.max_units = max(watts, group.load.watts), units
        rack.add(group.name, group.load, unit)
        self.placed[group.name, index] = (rack, unit)

    def _purpose(self, group: RackSet) -> str:
        if not group.is_pool:
            return NETWORK_GEAR
        return group.name if self.declared or group.kind == "gpu" else "(servers)"

    def _restore(self, *, installed: bool) -> None:
        for name, group in self.sets.items():
            before = unpack_places(self.locked.places.get(name, ())) if self.locked else []
            for index, (rack_name, unit) in enumerate(before[: group.size]):
                rack, pin = self.by_name.get(rack_name), group.pins.get(index)
                if (
                    installed == (group.installed is None or index in group.installed)
                    and (pin is None or (pin.rack == rack_name and pin.unit in (None, unit)))
                    and rack is not None
                    and rack.is_free(unit, group.load.units)
                    and (installed or not self.declared or rack.can_carry(group.load))
                ):
                    self._put(group, index, rack, unit)

    def _pin(self) -> Iterator[SpecError]:
        """Place the nodes whose rack the spec gives, and yield an error for each that has no room.

        A pin is a fact, so only space can refuse it. `check` judges its power and weight.
        """
        pins = [(g, index, pin) for g in self.sets.values() for index, pin in g.pins.items()]
        for group, index, pin in sorted(pins, key=lambda entry: entry[2].unit is None):
            if (group.name, index) in self.placed:
                continue
            rack = self.by_name.get(pin.rack) or self._new_rack(pin.rack)
            unit = pin.unit or rack.gap(group.load.units, top=False)
            if unit and rack.is_free(unit, group.load.units):
                self._put(group, index, rack, unit)
            else:
                where = f"from unit {pin.unit}" if pin.unit else "in a row"
                yield SpecError(
                    f"{pin.rack} has no {group.load.units} free units {where}",
                    "choose another rack or unit",
                    pin.key,
                )

    def _visit(self, device: DeviceKey, beside: RackSpace | None, visited: set[DeviceKey]) -> None:
        if device not in visited:
            visited.add(device)
            rack = self._settle(self.sets[device[0]], device[1], beside)
            for follower in self.follow.get(device, ()):
                self._visit(follower, rack, visited)

    def _settle(self, group: RackSet, index: int, beside: RackSpace | None) -> RackSpace:
        if (group.name, index) not in self.placed:
            racks = self._for_server(group) if group.is_pool else self._for_switch(group, beside)
            for rack in racks:
                unit = rack.gap(group.load.units, top=not group.is_pool)
                if unit and rack.can_carry(group.load):
                    self._put(group, index, rack, unit)
                    break
            else:
                raise self._no_room(group)
        return self.placed[group.name, index][0]

    def _for_server(self, group: RackSet) -> Iterator[RackSpace]:
        limits = [group.per_rack or group.usual_per_rack]
        if self.declared:
            limits.append(group.per_rack)
        for limit in limits:
            # Racks only fill, so one that was passed over need not be looked at again.
            for index in range(self.cursors.get((group.name, limit), 0), len(self.racks)):
                self.cursors[group.name, limit] = index
                rack = self.racks[index]
                allowed = not rack.holds or self._purpose(group) in rack.holds
                if allowed and (limit is None or rack.counts.get(group.name, 0) < limit):
                    yield rack
        if not self.declared:
            yield self._new_rack()

    def _for_switch(self, group: RackSet, beside: RackSpace | None) -> Iterator[RackSpace]:
        closed = self.declared and beside and beside.holds and not self._is_network(beside)
        if beside and group.kind == "top-of-rack" and not closed:
            yield beside
        centre = beside.index if beside else len(self.racks) - 1
        if self.declared:  # racks for switches alone, then those that name them, then any
            wanted: tuple[Callable[[RackSpace], bool], ...] = (
                lambda rack: group.kind == "network" and rack.holds == (NETWORK_GEAR,),
                self._is_network,
                lambda rack: not rack.holds,
            )
            for suits in wanted:
                yield from filter(suits, self._outward(centre, len(self.racks)))
            return
        yield from (r for r in self._outward(centre, _NEARBY_RACKS) if self._is_network(r))
        yield from filter(self._is_network, self.racks[-1:])
        yield self._new_rack()

    @staticmethod
    def _is_network(rack: RackSpace) -> bool:
        return NETWORK_GEAR in rack.holds

    def _outward(self, centre: int, reach: int) -> Iterable[RackSpace]:
        for distance in range(reach + 1):
            for index in dict.fromkeys((centre + distance, centre - distance)):
                if 0 <= index < len(self.racks):
                    yield self.racks[index]

    def _no_room(self, group: RackSet) -> SpecError:
        left = sum((group.name, index) not in self.placed for index in range(group.size))
        load = group.load
        what = f"pool '{group.name}'" if group.is_pool else group.name.replace(".", " ")
        return SpecError(
            f"the racks have no room for {left:,} of the {group.size:,} devices of {what}, "
            f"with growth; each takes {load.units}U, {kilowatts(load.watts)} and "
            f"{load.kilograms:g} kg",
            f"declare more racks that can hold '{group.name if group.is_pool else NETWORK_GEAR}': "
            f"these alone need {left * load.units:,}U, {kilowatts(left * load.watts)} of cooling "
            f"and {kilowatts(left * load.watts / BREAKER_LOAD)} of feed",
            ("racks",),
        )
