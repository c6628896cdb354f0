"""Lists the claims of a cluster's devices. An index that is only reserved claims nothing."""

from collections.abc import Iterable, Iterator

from netaddr import IPNetwork

from rackwright.plan.lock.claims import ADDRESS_ON, API_ADDRESS, FLEET, INDEX, PORT_PARTS, Claim
from rackwright.plan.lock.runs import unpack_numbers
from rackwright.plan.network.address_space import power_of_two
from rackwright.plan.network.addresses import FIRST_HOST, rail_series
from rackwright.plan.network.graph import LEAF, SwitchLink
from rackwright.plan.network.model import Network, Switch
from rackwright.plan.network.ports import Port
from rackwright.plan.network.wiring import Wiring


def all_claims(wiring: Wiring) -> Iterator[Claim]:
    """Yield every claim, those of retired nodes included."""
    cluster, lock = wiring.name, wiring.lock
    heights = lock.installed.heights if lock.installed else {}
    for members, places in wiring.places.items():
        for index, name in _named(wiring, members):
            rack, unit = places[index]
            height = heights.get(members, 1)
            yield Claim(name, "rack slot", "rack", f"{cluster}.{rack}", unit, height)
            if members in lock.pools:
                yield Claim(name, INDEX, INDEX, f"{cluster}.{members}", index)
    for network in wiring.networks.values():
        yield from _host_ports(wiring, network)
        yield from _switch_ports(network)
        yield from _as_numbers(network)
        for pool, number in network.lock.partitions.items():
            if any(wiring.sets[pool]):
                yield Claim(f"{cluster}.{pool}", "partition", "partition", cluster, number)
    yield from existing_addresses(wiring)
    yield from planned_addresses(wiring)


def existing_addresses(wiring: Wiring) -> Iterator[Claim]:
    """Yield the addresses that are held in the site's subnets."""
    for network, record in wiring.lock.existing.items():
        first = IPNetwork(record.prefix).first
        for members, runs in record.members.items():
            offsets = unpack_numbers(runs)
            for index, name in _named(wiring, members):
                yield _address(name, ADDRESS_ON[network], first + offsets[index])
    if "management" in wiring.lock.existing:
        yield from _api_address(wiring)


def planned_addresses(wiring: Wiring) -> Iterator[Claim]:
    """Yield the addresses and ranges that are held in the plan's own blocks."""
    for name, series in wiring.series.items():
        if name.startswith("pods."):
            for index, node in _named(wiring, name.removeprefix("pods.")):
                yield _address(node, "pod range", series.start(index), series.size)
        else:
            yield _address(wiring.name, f"range for {name}", series.start(0), series.size)
    for network in wiring.networks.values():
        yield from _host_addresses(wiring, network)
        for switch in network.switches:
            yield from _switch_addresses(network, switch)
    if "management" in wiring.networks:
        yield from _api_address(wiring)


def _address(holder: str, use: str, start: int, size: int = 1) -> Claim:
    return Claim(holder, use, "address", FLEET, start, size)


def _api_address(wiring: Wiring) -> Iterator[Claim]:
    if wiring.api_vip:
        yield _address(wiring.name, API_ADDRESS, int(IPNetwork(wiring.api_vip).ip))


def _named(wiring: Wiring, members: str) -> list[tuple[int, str]]:
    return [(index, name) for index, name in enumerate(wiring.sets.get(members, ())) if name]


def _link_name(network: Network, nic: int, plane: int) -> str:
    if network.lock.type == "ethernet":
        return f"{network.name} link {nic}"
    return f"{network.name} rail {nic}{'b' if plane else ''}"


def _span(port: Port, link: int) -> tuple[int, int]:
    """Return the start and size of a port's link. `link` counts from a whole port's first."""
    start = port.number * PORT_PARTS + link % port.split * PORT_PARTS // port.split
    return start, max(PORT_PARTS // port.split, 1)


def _host_ports(wiring: Wiring, network: Network) -> Iterator[Claim]:
    spans = [_span(port, link) for link, port in enumerate(network.host_ports)]
    for members, slots in network.slots.items():
        # The UFM appliances share one slot, which is counted as the first one's.
        named = _named(wiring, members)[: len(slots)]
        for plane in range(network.lock.planes):
            for nic in range(network.lock.members[members].nics):
                use = f"{_link_name(network, nic, plane)} port"
                for index, name in named:
                    leaf, link = network.attachment(slots[index], nic)
                    switch = network.switch_name(LEAF, leaf, plane)
                    yield Claim(name, use, "port", switch, *spans[link])


def _switch_ports(network: Network) -> Iterator[Claim]:
    """Yield each switch's claims on both ends of the links that start at it."""
    spans = [
        [_span(port, link) for link, port in enumerate(network.link_ports(level))]
        for level in range(len(network.tiers))
    ]
    for switch in network.switches:
        name, links = switch.name, list(network.graph.links_from(switch.level, switch.index))
        if near := _near_ports(network, switch, links):
            start, end = spans[switch.level][near[0]][0], sum(spans[switch.level][near[-1]])
            yield Claim(name, "uplink ports", "port", name, start, end - start)
        for number, link in enumerate(links, 1):
            if network.is_cabled(link):
                far = network.switch_name(link.level, link.switch, switch.plane)
                yield Claim(
                    name, f"uplink {number}", "port", far, *spans[link.level][link.far_port]
                )


def _near_ports(network: Network, switch: Switch, links: Iterable[SwitchLink]) -> list[int]:
    """Return a switch's ports for its own links, then those to its peer or to the border."""
    leaf, graph = network.leaf, network.graph
    ports = [link.port for link in links]
    if switch.level == LEAF:
        ports += range(leaf.up, leaf.up + leaf.peers)
    if switch.level == network.top_level:
        ports += range(graph.radix - graph.border, graph.radix)
    return ports


def _as_numbers(network: Network) -> Iterator[Claim]:
    """Yield a claim for each AS number, in the name of the first switch that has it."""
    first = {switch.asn: switch.name for switch in reversed(network.switches) if switch.asn}
    return (Claim(name, "AS number", "asn", FLEET, asn) for asn, name in first.items())


def _host_addresses(wiring: Wiring, network: Network) -> Iterator[Claim]:
    lock, per_leaf = network.lock, network.leaf.slots
    if lock.host_links == "none":
        return
    # A node on a routed link holds both of the link's addresses.
    first, size = {"p2p": (0, 2), "subnet": (FIRST_HOST, 1), "ipoib": (1, 1)}[lock.host_links]
    groups, ethernet = range(len(network.groups)), lock.type == "ethernet"
    for members in network.attached:
        slots = network.slots[members]
        placed = [
            (name, *divmod(slots[index], per_leaf)) for index, name in _named(wiring, members)
        ]
        for plane in range(lock.planes):
            for nic in range(1 if ethernet else lock.members[members].nics):
                link, series = _link_name(network, nic, plane), rail_series(lock, nic, plane)
                use = ADDRESS_ON[network.name] if ethernet else f"{link} address"
                wanted = [(use, network.series[series], first, size)]
                if pods := network.series.get(f"{series}.pods"):
                    wanted += [(f"{link} pod range", pods, 0, pods.size // power_of_two(per_leaf))]
                for use, ranges, offset, each in wanted:
                    starts = [ranges.start(group) + offset for group in groups]
                    for name, group, position in placed:
                        start = starts[group] + position * each
                        yield Claim(name, use, "address", FLEET, start, each)


def _switch_addresses(network: Network, switch: Switch) -> Iterator[Claim]:
    lock = network.lock
    uses = {f"{switch.tier}.loopbacks": "loopback", f"{switch.tier}.links": "uplink addresses"}
    if switch.level == network.top_level:
        uses["border"] = "border addresses"
    for name, use in uses.items():
        if series := network.series.get(name):
            yield _address(switch.name, use, series.start(switch.set_index), series.size)
    if switch.group is None or lock.host_links != "subnet":
        return
    if lock.type == "ethernet":  # a pair shares its subnet
        rails = [0] if switch.index == network.first_leaf[switch.group] else []
    else:
        rails = list(range(network.rails)) if switch.rail is None else [switch.rail]
    for rail in rails:
        start = network.series[rail_series(lock, rail, switch.plane)].start(switch.group)
        yield _address(switch.name, f"gateway {rail}", start, FIRST_HOST)
