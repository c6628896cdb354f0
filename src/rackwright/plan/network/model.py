"""A locked network with names and addresses: its switches, its cables and each node's links."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from rackwright.plan.lock.model import NetworkLock
from rackwright.plan.lock.runs import unpack_numbers
from rackwright.plan.network.address_space import Series, dotted, power_of_two, prefix_length
from rackwright.plan.network.addresses import FIRST_HOST, rail_series
from rackwright.plan.network.graph import LEAF, SwitchLink
from rackwright.plan.network.ports import Port, switch_port
from rackwright.plan.network.switch_layout import UFM, UFM_LINKS, SwitchLayout
from rackwright.spec.catalog.entries import Switch as SwitchModel
from rackwright.spec.catalog.entries import SwitchSystem


class End(NamedTuple):
    device: str
    port: str
    address: str | None


class Cable(NamedTuple):
    """`a` is the node, or the switch at which the link starts: the lower one, between tiers."""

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
    """Within its level and plane."""
    plane: int
    set_index: int
    """Within its level's set, which has every plane."""
    model: str
    group: int | None
    rail: int | None
    loopback: str | None
    asn: int | None


@dataclass(frozen=True)
class Attached:
    """A set of devices, as one network sees it."""

    names: Sequence[str | None]
    """By index; None where the index is only reserved."""
    ports: Sequence[Sequence[str]]
    """By plane, then NIC."""
    speed: int


class Hardware(NamedTuple):
    access: SwitchModel
    upper: SwitchModel
    nos: str
    system: SwitchSystem


def device_name(cluster: str, network: str, tier: str, set_index: int, planes: int) -> str:
    """Return the name of a switch or a UFM appliance."""
    index, plane = divmod(set_index, planes)
    middle = f"{network}-{'ab'[plane]}" if planes > 1 else network
    return f"{cluster}-{middle}-{tier}-{index + 1:03}"


class Network(SwitchLayout):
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
            switch_port(upper, system, 0, n, links, links) for n in range(self.graph.radix)
        ]

    def ports(self, level: int) -> list[Port]:
        """Return the ports that the plan may use on a switch of this level."""
        return self.host_ports + self.uplink_ports if level == LEAF else self.upper_ports

    def link_ports(self, level: int) -> list[Port]:
        """Return a switch's ports for links to other switches, as `SwitchLink` numbers them."""
        return self.uplink_ports if level == LEAF else self.upper_ports

    @cached_property
    def _names(self) -> list[list[str]]:
        planes = self.lock.planes
        return [
            [
                device_name(self.cluster, self.name, tier, index, planes)
                for index in range(self.graph.counts[level] * planes)
            ]
            for level, tier in enumerate(self.tiers)
        ]

    def switch_name(self, level: int, index: int, plane: int) -> str:
        """Return the name of the switch with this index in a level of one plane."""
        return self._names[level][index * self.lock.planes + plane]

    @cached_property
    def appliances(self) -> list[str]:
        count = self.set_sizes().get(self.ufm_set, 0)
        return [device_name(self.cluster, self.name, UFM, index, 1) for index in range(count)]

    @cached_property
    def built_groups(self) -> list[int]:
        """Groups that have a device. A retired node still counts: retiring takes no switch away."""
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
        """The switches that are installed now. A partly filled group has all of its leaves."""
        leaves = [leaf for group in self.built_groups for leaf in self.leaves_of(group)]
        built = self.graph.built(leaves)
        return tuple(s for level, indexes in enumerate(built) for s in self._tier(level, indexes))

    def _tier(self, level: int, indexes: Sequence[int]) -> Iterator[Switch]:
        planes, has_rails = self.lock.planes, self.lock.spread and self.lock.type != "ethernet"
        tier = self.tiers[level]
        loopbacks = self.series.get(f"{tier}.loopbacks")
        asns = unpack_numbers(self.lock.asns.get(tier, ""))
        for plane in range(planes):
            for index in indexes:
                set_index = index * planes + plane
                group = bisect_right(self.first_leaf, index) - 1 if level == LEAF else None
                rail = index - self.first_leaf[group] if has_rails and group is not None else None
                yield Switch(
                    name=self._names[level][set_index],
                    fabric=self.name,
                    tier=tier,
                    level=level,
                    index=index,
                    plane=plane,
                    set_index=set_index,
                    model=self.model_of(level),
                    group=group,
                    rail=rail,
                    loopback=dotted(loopbacks.start(set_index)) if loopbacks else None,
                    asn=asns[self.graph.as_index(level, index) * planes + plane] if asns else None,
                )

    def rail_prefixes(self, rail: int, plane: int) -> tuple[str, ...]:
        """Return the prefixes of one rail: its hosts', then its pods'."""
        name = rail_series(self.lock, rail, plane)
        both = (self.series.get(name), self.series.get(f"{name}.pods"))
        return tuple(prefix for series in both if series for prefix in series.prefixes)

    def links(self, members: str, index: int) -> list[HostLink]:
        """Return the links of one device of the set `members`, by plane and then by NIC."""
        slot, nics = self.slots[members][index], self.lock.members[members].nics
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
        """Yield the set, index and name of each device that is plugged in now."""
        for members, devices in self.attached.items():
            for index, name in enumerate(devices.names):
                if name and name not in self.retired:
                    yield members, index, name

    @cached_property
    def cables(self) -> tuple[Cable, ...]:
        return (*self._host_cables(), *self._ufm_cables(), *self.switch_cables)

    def _plane(self, plane: int) -> int | None:
        return plane if self.lock.planes > 1 else None

    def _host_cables(self) -> Iterator[Cable]:
        lock = self.lock
        # A bond holds the address, not its members. IPoIB is not the link's own address.
        addressed = lock.type == "roce" or (lock.type == "ethernet" and not lock.spread)
        for members, index, name in self.installed():
            devices = self.attached[members]
            for link in self.links(members, index):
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
    def _built(self) -> frozenset[tuple[int, int]]:
        return frozenset((switch.level, switch.index) for switch in self.switches)

    def is_cabled(self, link: SwitchLink) -> bool:
        """Return whether the switch at a link's far end is installed."""
        return (link.level, link.switch) in self._built

    @cached_property
    def switch_cables(self) -> tuple[Cable, ...]:
        return tuple(self._between_switches())

    def _between_switches(self) -> Iterator[Cable]:
        speed = self.lock.link_speed
        ports = [[port.name for port in self.link_ports(n)] for n in range(len(self.tiers))]
        for switch in self.switches:
            plane = self._plane(switch.plane)
            series = self.series.get(f"{switch.tier}.links")
            start = series.start(switch.set_index) if series else 0
            for number, link in enumerate(self.graph.links_from(switch.level, switch.index)):
                if not self.is_cabled(link):
                    continue
                port, level, index, far_port = link
                near = f"{dotted(start + 2 * number + 1)}/31" if series else None
                far = f"{dotted(start + 2 * number)}/31" if series else None
                a = End(switch.name, ports[switch.level][port], near)
                b = End(self.switch_name(level, index, switch.plane), ports[level][far_port], far)
                yield Cable(self.name, None, plane, speed, a, b)
            if switch.level == LEAF and switch.index % 2 == 0:
                for name in ports[LEAF][self.leaf.up :]:
                    peer = self.switch_name(LEAF, switch.index + 1, switch.plane)
                    ends = End(switch.name, name, None), End(peer, name, None)
                    yield Cable(self.name, None, plane, speed, *ends)

    @cached_property
    def border_links(self) -> tuple[Cable, ...]:
        """Uplinks to the site's routers, which are outside the plan."""
        links, border = [], self.graph.border
        for switch in self.switches:
            for n in range(border if switch.level == self.top_level else 0):
                start = self.series["border"].start(switch.set_index) + 2 * n
                port = self.upper_ports[n - border].name
                near = End(switch.name, port, f"{dotted(start + 1)}/31")
                far = End(f"site-border-{n + 1}", "", f"{dotted(start)}/31")
                links.append(Cable(self.name, None, None, self.lock.link_speed, near, far))
        return tuple(links)
