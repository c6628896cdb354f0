"""Puts the plan's names on discovered devices.

A name that the device reports is believed. One that reports none, such as an unmanaged switch, is
whatever most of its neighbours were planned to see there.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from rackwright.agent.parsers.discovered import Discovery, Link, Seen
from rackwright.agent.parsers.lldp import is_spelt_like
from rackwright.plan import ClusterPlan
from rackwright.plan.network.port_aliases import port_aliases

Plug = tuple[str, str]


def planned_peers(cluster: ClusterPlan) -> dict[Plug, Plug]:
    """Map each end of each planned cable to the other end."""
    peers = {cable.a[:2]: cable.b[:2] for cable in cluster.cables}
    return peers | {far: near for near, far in peers.items()}


def name_reporter(clusters: Sequence[ClusterPlan], discovery: Discovery) -> Discovery | None:
    """Return the discovery with its reporter's planned name.

    For LLDP in a file that is not named after a device, the reporter is taken to be the device that
    should see most of those links.
    """
    if discovery.reporter is None or any(_short(discovery.reporter) in c.places for c in clusters):
        return discovery
    peers = {near: far for cluster in clusters for near, far in planned_peers(cluster).items()}
    seen = {link.b[:2] for cluster in clusters for link in identify(cluster, discovery).links}
    votes = Counter(peers[plug][0] for plug in seen if plug in peers)
    if not votes or 2 * max(votes.values()) <= votes.total():
        return None
    name = votes.most_common(1)[0][0]
    links = tuple(link._replace(a=link.a._replace(device=name)) for link in discovery.links)
    note = (
        f"{discovery.source}: taken to be from {name}, by its neighbours; --device overrides that"
    )
    return replace(discovery, links=links, reporter=name, notes=(*discovery.notes, note))


def _short(device: str) -> str:
    return device.lower().partition(".")[0]


def identify(cluster: ClusterPlan, discovery: Discovery) -> Discovery:
    """Return the discovery with the plan's names on the devices and ports that it can identify."""

    def by_name(end: Seen) -> Seen:
        name = _short(end.device)
        return end._replace(device=name, planned=True) if name in cluster.places else end

    links = [link._replace(a=by_name(link.a), b=by_name(link.b)) for link in discovery.links]
    if discovery.infiniband:
        peers = planned_peers(cluster)
        links = _name_switches(links, peers)
        links = _name_adapters(links, peers, cluster)
    else:
        links = _name_ports(links, cluster)
    reporter = discovery.reporter and by_name(Seen(discovery.reporter, "")).device
    return replace(discovery, links=tuple(links), reporter=reporter)


def _name_ports(links: list[Link], cluster: ClusterPlan) -> list[Link]:
    """Give each switch port that a neighbour has heard its planned name.

    A switch may announce a port by an alias, and with the description that we gave the port.
    """
    far_devices = {link.b.device for link in links}
    switches = {switch.name: switch for switch in cluster.switches if switch.name in far_devices}

    @cache
    def names(fabric: str, level: int) -> dict[str, str]:
        network = cluster.networks[fabric]
        planned = [port.name for port in network.ports(level)]
        aliases = {alias: name for name in planned for alias in port_aliases(network, level, name)}
        return aliases | {name: name for name in planned}

    @cache
    def peers() -> dict[Plug, Plug]:
        return planned_peers(cluster)

    def named(end: Seen) -> Seen:
        if not (switch := switches.get(end.device)):
            return end
        known = names(switch.fabric, switch.level)
        if end.port in known or is_spelt_like(end.port, known):
            return end._replace(port=known.get(end.port, end.port))
        if end.description in known:
            return end._replace(port=known[end.description])
        device, _, port = end.description.partition(":")
        described = peers().get((device, port)) if device in cluster.places else None
        return end._replace(port=described[1]) if described and described[0] == end.device else end

    return [link._replace(b=named(link.b)) for link in links]


def _both_ways(links: list[Link]) -> list[tuple[Seen, Seen]]:
    return [pair for link in links for pair in ((link.a, link.b), (link.b, link.a))]


def _name_switches(links: list[Link], peers: dict[Plug, Plug]) -> list[Link]:
    # A host whose NIC is not named still narrows its leaf down, by the port that it arrives on.
    arrivals: dict[Plug, list[str]] = defaultdict(list)
    for (switch, port), (far_device, _) in peers.items():
        arrivals[far_device, port].append(switch)
    while True:  # leaves by their hosts, then each further switch by those that have been named
        ends = _both_ways(links)
        taken = {near.device for near, _ in ends if near.planned}
        names = _best_names(_switch_votes(ends, peers, arrivals), taken)
        if not names:
            return links

        def named(end: Seen, names: dict[str, str] = names) -> Seen:
            return end._replace(device=names[end.key], planned=True) if end.key in names else end

        links = [link._replace(a=named(link.a), b=named(link.b)) for link in links]


def _switch_votes(
    ends: list[tuple[Seen, Seen]], peers: dict[Plug, Plug], arrivals: dict[Plug, list[str]]
) -> dict[str, Counter[str]]:
    """Count, for each unnamed switch, the links that agree with each planned switch."""
    unnamed = [(near, far) for near, far in ends if near.is_switch and not near.planned]
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for near, far in (pair for pair in unnamed if pair[1].planned):
        planned = peers.get(far[:2])
        votes[near.key].update(planned[:1] if planned else arrivals[far.device, near.port])
    for near, far in (pair for pair in unnamed if pair[1].is_switch and not pair[1].planned):
        # Among a host's leaves, the port numbers at both ends of the uplinks tell which.
        tally = votes[near.key]
        tally.update([n for n in tally if peers.get((n, near.port), ("", ""))[1] == far.port])
    return votes


def _best_names(votes: dict[str, Counter[str]], taken: set[str]) -> dict[str, str]:
    """Give each switch the name with the most votes that is not taken, and take that name."""
    names: dict[str, str] = {}
    ballots = [(n, key, name) for key, tally in votes.items() for name, n in tally.items()]
    for _, key, name in sorted(ballots, reverse=True):
        if key not in names and name not in taken:
            names[key] = name
            taken.add(name)
    return names


def _name_adapters(links: list[Link], peers: dict[Plug, Plug], cluster: ClusterPlan) -> list[Link]:
    """Give each InfiniBand adapter its planned name.

    `HCA-3` counts in an order of the driver's, so it is whichever NIC it is on most nodes.
    """
    pools = {node.name: node.pool for node in cluster.nodes}
    votes: dict[tuple[str | None, str], Counter[str]] = defaultdict(Counter)
    for near, far in _both_ways(links):
        planned = peers.get((far.device, far.port))
        if near.planned and near.port.startswith("HCA-") and planned:
            votes[pools.get(near.device), near.port][planned[1]] += 1
    seen = {(near.device, near.port) for near, _ in _both_ways(links)}

    def named(near: Seen, far: Seen) -> Seen:
        planned = peers.get((far.device, far.port))
        if near.is_switch:
            return near
        if tally := votes.get((pools.get(near.device), near.port)):
            best = tally.most_common(1)[0]
            tied = planned and tally[planned[1]] == best[1]
            return near._replace(port=planned[1] if planned and tied else best[0])
        # With no name, or no NIC's name, nothing says that it is not the planned one.
        unnamed = not near.device or (near.port.isdigit() and planned and planned[0] == near.device)
        if planned and unnamed and planned not in seen:
            return near._replace(device=planned[0], port=planned[1], planned=True)
        return near

    return [link._replace(a=named(link.a, link.b), b=named(link.b, link.a)) for link in links]
