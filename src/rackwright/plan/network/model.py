"""A locked network with names and addresses: its switches, its cables and each seat's links."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from rackwright.plan.lock.model import NetworkLock
from rackwright.plan.lock.runs import unpack_numbers
from rackwright.plan.network.address_space import Series, dotted, power_of_two, prefix_length
from rackwright.plan.network.addresses import FIRST_HOST, rail_series
from rackwright.plan.network.clos import LEAF, SPINE, UFM, UFM_LINKS, Clos
from rackwright.plan.network.ports import Port, switch_port
from rackwright.spec.catalog.entries import Switch as SwitchModel
from rackwright.spec.catalog.entries import SwitchSystem


class End(NamedTuple):
    device: str
    port: str
    address: str | None


class Cable(NamedTuple):
    """`a` is the node, or the lower switch."""

    fabric: str
    rail: int | None
    plane: int | None
    speed: int
    a: End
    b: End


class HostLink(NamedTuple):
    rail: int
    plane: int
    switch: str
    switch_port: str
    address: str | None
    gateway: str | None
    pods: str | None


@dataclass(frozen=True, slots=True)
class Switch:
    name: str
    fabric: str
    tier: str
    level: int
    index: int
    plane: int
    seat: int
    model: str
    group: int | None
    rail: int | None
    loopback: str | None
    asn: int | None


@dataclass(frozen=True)
class Attached:
    """A set of devices, as one network sees it."""

    names: Sequence[str | None]
    """By seat; None where the seat is only reserved."""
    ports: Sequence[Sequence[str]]
    """By plane, then NIC."""
    speed: int


class Hardware(NamedTuple):
    access: SwitchModel
    upper: SwitchModel
    nos: str
    system: SwitchSystem


def device_name(cluster: str, network: str, tier: str, seat: int, planes: int) -> str:
    index, plane = divmod(seat, planes)
    middle = f"{network}-{'ab'[plane]}" if planes > 1 else network
    return f"{cluster}-{middle}-{tier}-{index + 1:03}"


class Network(Clos):
    def __init__(
        self,
        cluster: str,
        name: str,
        lock: NetworkLock,
        hardware: Hardware,
        attached: Mapping[str, Attached],
        retired: frozenset[str],
    ) -> None:
        super().__init__(name, lock)
        self.cluster, self.hardware, self.attached = cluster, hardware, attached
        self.retired = retired
        self.series = {name: Series(blocks) for name, blocks in lock.blocks.items()}
        leaf, (access, upper, _, system) = self.leaf, hardware
        hosts, links = leaf.host_split, leaf.link_split
        finest = max(hosts, links)
        self.host_ports = [
            switch_port(access, system, 0, n, hosts, finest) for n in range(leaf.down)
        ]
        self.uplink_ports = [
            switch_port(access, system, leaf.first_uplink, n, links, finest)
            for n in range(leaf.up + leaf.peers)
        ]
        self.upper_ports = [
            switch_port(upper, system, 0, n, links, links) for n in range(self.tree.radix)
        ]

    def ports(self, level: int) -> list[Port]:
        return self.host_ports + self.uplink_ports if level == LEAF else self.upper_ports

    @cached_property
    def _names(self) -> list[list[str]]:
        planes = self.lock.planes
        return [
            [
                device_name(self.cluster, self.name, tier, seat, planes)
                for seat in range(self.count(level) * planes)
            ]
            for level, tier in enumerate(self.tiers)
        ]

    def switch_name(self, level: int, index: int, plane: int) -> str:
        return self._names[level][index * self.lock.planes + plane]

    @cached_property
    def appliances(self) -> list[str]:
        count = self.seats().get(self.ufm_set, 0)
        return [device_name(self.cluster, self.name, UFM, seat, 1) for seat in range(count)]

    @cached_property
    def built_groups(self) -> list[int]:
        """Groups with a named seat. A retired node still counts: retiring takes no switch away."""
        slots = [
            slot
            for name, devices in self.attached.items()
            for slot, device in zip(self.slots[name], devices.names, strict=False)
            if device
        ]
        slots += self.slots.get(self.ufm_set, [])
        return sorted({slot // self.leaf.slots for slot in slots})

    @cached_property
    def switches(self) -> tuple[Switch, ...]:
        planes, rails = self.lock.planes, self.lock.spread and self.lock.type != "ethernet"
        group_of = {leaf: group for group in self.built_groups for leaf in self.leaves_of(group)}
        switches = []
        for level, indexes in enumerate(self.built(self.built_groups)):
            tier = self.tiers[level]
            loopbacks = self.series.get(f"{tier}.loopbacks")
            asns = unpack_numbers(self.lock.asns.get(tier, ""))
            for plane in range(planes):
                for index in indexes:
                    seat = index * planes + plane
                    group = group_of[index] if level == LEAF else None
                    system = (index, index // (self.tree.spines or 1), 0)[level]
                    switch = Switch(
                        name=self._names[level][seat],
                        fabric=self.name,
                        tier=tier,
                        level=level,
                        index=index,
                        plane=plane,
                        seat=seat,
                        model=self.lock.upper_switch if level else self.lock.switch,
                        group=group,
                        rail=index - self.first_leaf[group]
                        if rails and group is not None
                        else None,
                        loopback=dotted(loopbacks.start(seat)) if loopbacks else None,
                        asn=asns[system * planes + plane] if asns else None,
                    )
                    switches.append(switch)
        return tuple(switches)

    def rail_prefixes(self, rail: int, plane: int) -> tuple[str, ...]:
        """Everything on one rail: its hosts' prefixes, then its pods'."""
        name = rail_series(self.lock, rail, plane)
        found = (self.series.get(name), self.series.get(f"{name}.pods"))
        return tuple(prefix for series in found if series for prefix in series.prefixes)

    def links(self, members: str, seat: int) -> list[HostLink]:
        slot, nics = self.slots[members][seat], self.lock.members[members].nics
        group, position = divmod(slot, self.leaf.slots)
        links = []
        for plane in range(self.lock.planes):
            for nic in range(nics):
                leaf, link = self.attachment(slot, nic)
                links.append(
                    HostLink(
                        nic,
                        plane,
                        self.switch_name(LEAF, leaf, plane),
                        self.host_ports[link].name,
                        *self._addresses(rail_series(self.lock, nic, plane), group, position),
                    )
                )
        return links

    def _addresses(
        self, name: str, group: int, position: int
    ) -> tuple[str | None, str | None, str | None]:
        series, kind = self.series.get(name), self.lock.host_links
        if series is None:
            return None, None, None
        start, length = series.locate(group)
        if kind == "ipoib":
            return f"{dotted(start + 1 + position)}/{length}", None, None
        pods = None
        if ranges := self.series.get(f"{name}.pods"):
            size = ranges.size // power_of_two(self.leaf.slots)
            pods = f"{dotted(ranges.start(group) + position * size)}/{prefix_length(size)}"
        if kind == "p2p":
            start += 2 * position
            return f"{dotted(start + 1)}/31", dotted(start), pods
        address = f"{dotted(start + FIRST_HOST + position)}/{prefix_length(series.size)}"
        return address, dotted(start + 1), pods

    def installed(self) -> Iterator[tuple[str, int, str]]:
        """The set, seat and name of each device that is plugged in now."""
        for members, devices in self.attached.items():
            for seat, name in enumerate(devices.names):
                if name and name not in self.retired:
                    yield members, seat, name

    @cached_property
    def cables(self) -> tuple[Cable, ...]:
        return (*self._host_cables(), *self._ufm_cables(), *self.switch_cables)

    def _plane(self, plane: int) -> int | None:
        return plane if self.lock.planes > 1 else None

    def _host_cables(self) -> Iterator[Cable]:
        lock = self.lock
        # A bond holds the address, not its members. IPoIB is not the link's own address.
        addressed = lock.type == "roce" or (lock.type == "ethernet" and not lock.spread)
        for members, seat, name in self.installed():
            devices = self.attached[members]
            for link in self.links(members, seat):
                near = link.address if addressed else None
                far = f"{link.gateway}/31" if lock.host_links == "p2p" else None
                yield Cable(
                    self.name,
                    None if lock.type == "ethernet" else link.rail,
                    self._plane(link.plane),
                    devices.speed,
                    End(name, devices.ports[link.plane][link.rail], near),
                    End(link.switch, link.switch_port, far),
                )

    def _ufm_cables(self) -> Iterator[Cable]:
        for link in self.links(self.ufm_set, 0) if self.appliances else ():
            if link.rail < UFM_LINKS:
                appliance, port = divmod(link.rail, 2)
                yield Cable(
                    self.name,
                    link.rail,
                    self._plane(link.plane),
                    self.lock.speed,
                    End(self.appliances[appliance], f"mlx5_{port + 2 * link.plane}", None),
                    End(link.switch, link.switch_port, None),
                )

    @cached_property
    def switch_cables(self) -> tuple[Cable, ...]:
        return tuple(self._between_switches())

    def _between_switches(self) -> Iterator[Cable]:
        speed, above = self.lock.link_speed, [port.name for port in self.upper_ports]
        uplinks = {LEAF: [port.name for port in self.uplink_ports], SPINE: above[self.tree.pod :]}
        for switch in self.switches:
            if switch.level + 1 == self.tree.tiers:
                continue
            plane, ports = self._plane(switch.plane), uplinks[switch.level]
            series = self.series.get(f"{switch.tier}.links")
            start = series.start(switch.seat) if series else 0
            for n, (index, link) in enumerate(self.uplinks(switch.level, switch.index)):
                near = f"{dotted(start + 2 * n + 1)}/31" if series else None
                far = f"{dotted(start + 2 * n)}/31" if series else None
                upper = self.switch_name(switch.level + 1, index, switch.plane)
                ends = End(switch.name, ports[n], near), End(upper, above[link], far)
                yield Cable(self.name, None, plane, speed, *ends)
            if switch.level == LEAF and switch.index % 2 == 0:
                for port in ports[self.leaf.up :]:
                    peer = self.switch_name(LEAF, switch.index + 1, switch.plane)
                    ends = End(switch.name, port, None), End(peer, port, None)
                    yield Cable(self.name, None, plane, speed, *ends)

    @cached_property
    def border_links(self) -> tuple[Cable, ...]:
        """Uplinks to the site's routers, which are outside the plan."""
        links = []
        for switch in self.switches:
            for n in range(self.tree.border if switch.level + 1 == self.tree.tiers else 0):
                start = self.series["border"].start(switch.seat) + 2 * n
                port = self.upper_ports[n - self.tree.border].name
                near = End(switch.name, port, f"{dotted(start + 1)}/31")
                far = End(f"site-border-{n + 1}", "", f"{dotted(start)}/31")
                links.append(Cable(self.name, None, None, self.lock.link_speed, near, far))
        return tuple(links)
