"""Puts the plan's names on discovered devices.

A name that the device reports is believed. One that reports none, such as an unmanaged switch, is
whatever most of its neighbours were planned to see there.
"""

from collections import Counter, defaultdict
from dataclasses import replace

from rackwright.cabling.discovered import Discovery, Link, Seen
from rackwright.plan import ClusterPlan

Plug = tuple[str, str]


def planned_peers(cluster: ClusterPlan) -> dict[Plug, Plug]:
    peers = {cable.a[:2]: cable.b[:2] for cable in cluster.cables}
    return peers | {far: near for near, far in peers.items()}


def identify(cluster: ClusterPlan, discovery: Discovery) -> Discovery:
    def by_name(end: Seen) -> Seen:
        name = end.device.lower().partition(".")[0]
        return end._replace(device=name, planned=True) if name in cluster.places else end

    links = [link._replace(a=by_name(link.a), b=by_name(link.b)) for link in discovery.links]
    if discovery.infiniband:
        peers = planned_peers(cluster)
        links = _name_switches(links, peers)
        links = _name_adapters(links, peers, cluster)
    reporter = discovery.reporter and by_name(Seen(discovery.reporter, "")).device
    return replace(discovery, links=tuple(links), reporter=reporter)


def _both_ways(links: list[Link]) -> list[tuple[Seen, Seen]]:
    return [pair for link in links for pair in ((link.a, link.b), (link.b, link.a))]


def _name_switches(links: list[Link], peers: dict[Plug, Plug]) -> list[Link]:
    # A host whose NIC is not named is still known by the port number that it arrives on.
    arrivals: dict[Plug, list[str]] = defaultdict(list)
    for (switch, port), (far_device, _) in peers.items():
        arrivals[far_device, port].append(switch)
    while True:  # leaves by their hosts, then spines by their leaves, then cores
        ends = _both_ways(links)
        taken = {near.device for near, _ in ends if near.planned}
        votes = Counter(
            (near.key, name)
            for near, far in ends
            if near.is_switch and not near.planned and far.planned
            for name in _expected(near, far, peers, arrivals)
            if name not in taken
        )
        if not votes:
            return links
        names: dict[str, str] = {}
        for (key, name), _ in votes.most_common():
            if key not in names and name not in taken:
                names[key] = name
                taken.add(name)

        def named(end: Seen, names: dict[str, str] = names) -> Seen:
            return end._replace(device=names[end.key], planned=True) if end.key in names else end

        links = [link._replace(a=named(link.a), b=named(link.b)) for link in links]


def _expected(
    near: Seen, far: Seen, peers: dict[Plug, Plug], arrivals: dict[Plug, list[str]]
) -> list[str]:
    if planned := peers.get((far.device, far.port)):
        return [planned[0]]
    candidates = arrivals.get((far.device, near.port), [])
    return candidates if len(candidates) == 1 else []


def _name_adapters(links: list[Link], peers: dict[Plug, Plug], cluster: ClusterPlan) -> list[Link]:
    """`HCA-3` counts in an order of the driver's, so it is whichever NIC it is on most nodes."""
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
