"""Lists the claims of a cluster's devices. A seat that is only reserved claims nothing."""

from collections.abc import Iterator

from netaddr import IPNetwork

from rackwright.plan.lock.claims import ADDRESS_ON, API_ADDRESS, FLEET, PORT_PARTS, SEAT, Claim
from rackwright.plan.lock.runs import unpack_numbers
from rackwright.plan.network.address_space import power_of_two
from rackwright.plan.network.addresses import FIRST_HOST, rail_series
from rackwright.plan.network.clos import LEAF
from rackwright.plan.network.model import Network, Switch
from rackwright.plan.network.ports import Port
from rackwright.plan.network.wiring import Wiring


def all_claims(wiring: Wiring) -> Iterator[Claim]:
    """Yield every claim, those of retired nodes included."""
    cluster, lock = wiring.name, wiring.lock
    heights = lock.installed.heights if lock.installed else {}
    for members, places in wiring.places.items():
        for seat, name in _named(wiring, members):
            rack, unit = places[seat]
            height = heights.get(members, 1)
            yield Claim(name, "rack slot", "rack", f"{cluster}.{rack}", unit, height)
            if members in lock.pools:
                yield Claim(name, SEAT, "seat", f"{cluster}.{members}", seat)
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
            for seat, name in _named(wiring, members):
                yield _address(name, ADDRESS_ON[network], first + offsets[seat])
    if "management" in wiring.lock.existing:
        yield from _api_address(wiring)


def planned_addresses(wiring: Wiring) -> Iterator[Claim]:
    """Yield the addresses and ranges that are held in the plan's own blocks."""
    for name, series in wiring.series.items():
        if name.startswith("pods."):
            for seat, node in _named(wiring, name.removeprefix("pods.")):
                yield _address(node, "pod range", series.start(seat), series.size)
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
    return [(seat, name) for seat, name in enumerate(wiring.sets.get(members, ())) if name]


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
                for seat, name in named:
                    leaf, link = network.attachment(slots[seat], nic)
                    switch = network.switch_name(LEAF, leaf, plane)
                    yield Claim(name, use, "port", switch, *spans[link])


def _switch_ports(network: Network) -> Iterator[Claim]:
    tree = network.tree
    spans = [_span(port, link) for link, port in enumerate(network.upper_ports)]
    for switch in network.switches:
        name, top = switch.name, switch.level + 1 == tree.tiers
        if top:
            own = spans[len(spans) - tree.border :]
        elif switch.level == LEAF:
            own = [_span(port, link) for link, port in enumerate(network.uplink_ports)]
        else:
            own = spans[tree.pod : tree.pod + tree.spine_up]
        if own:
            yield Claim(name, "uplink ports", "port", name, own[0][0], sum(own[-1]) - own[0][0])
        uplinks = () if top else network.uplinks(switch.level, switch.index)
        for number, (index, link) in enumerate(uplinks, 1):
            upper = network.switch_name(switch.level + 1, index, switch.plane)
            yield Claim(name, f"uplink {number}", "port", upper, *spans[link])


def _as_numbers(network: Network) -> Iterator[Claim]:
    """Switches that share an AS are represented by the first of them."""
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
        placed = [(name, *divmod(slots[seat], per_leaf)) for seat, name in _named(wiring, members)]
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
    if switch.level + 1 == network.tree.tiers:
        uses["border"] = "border addresses"
    for name, use in uses.items():
        if series := network.series.get(name):
            yield _address(switch.name, use, series.start(switch.seat), series.size)
    if switch.group is None or lock.host_links != "subnet":
        return
    if lock.type == "ethernet":  # a pair shares its subnet
        rails = [0] if switch.index == network.first_leaf[switch.group] else []
    else:
        rails = list(range(network.rails)) if switch.rail is None else [switch.rail]
    for rail in rails:
        start = network.series[rail_series(lock, rail, switch.plane)].start(switch.group)
        yield _address(switch.name, f"gateway {rail}", start, FIRST_HOST)
