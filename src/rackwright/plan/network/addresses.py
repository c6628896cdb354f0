"""Gives a designed network its address blocks and AS numbers.

Each rail has a series of its prefixes, with one range for each group of leaves. A leaf's hosts are
therefore one prefix, and so is a rail until the fabric outgrows what `grow_to` reserved.
"""

from rackwright.core.errors import Key
from rackwright.plan.lock.model import NetworkLock
from rackwright.plan.network.address_space import AddressSpace, power_of_two
from rackwright.plan.network.switch_layout import SwitchLayout
from rackwright.spec import Cluster

FIRST_HOST = 4
"""In a subnet: the network, the gateway and two switches come first."""


def rail_series(lock: NetworkLock, rail: int, plane: int) -> str:
    """Return the name of the series from which a rail's nodes get their addresses."""
    return "hosts" if lock.type == "ethernet" else f"rail{rail}{'b' if plane else ''}"


def address_network(
    name: str,
    lock: NetworkLock,
    cluster: Cluster,
    locked: NetworkLock | None,
    space: AddressSpace,
    key: Key,
) -> NetworkLock:
    """Return the network's lock with its address blocks and AS numbers filled in."""
    layout = SwitchLayout(name, lock)
    fabric = cluster.fabrics.rdma().get(name)
    prefixes = (fabric or cluster.fabrics.access()[name]).prefixes
    pods = fabric.pods_per_rail if fabric and lock.type == "roce" and cluster.has_kubernetes else 0
    wanted = _host_series(layout, pods if name == "compute" else 0)
    asns = {}
    if lock.type != "infiniband":
        wanted |= _switch_series(layout, bool(fabric and fabric.switch_links == "numbered"))
        for level, tier in enumerate(layout.tiers):
            before = locked.asns.get(tier, "") if locked else ""
            asns[tier] = space.asns(str(key[1]), layout.graph.as_count(level) * lock.planes, before)
    blocks = {
        series: space.blocks(
            f"{key[1]}'s {name} range '{series}'",
            items,
            size,
            locked.blocks.get(series) if locked else None,
            prefixes,
            key,
        )
        for series, (items, size) in wanted.items()
    }
    return lock.model_copy(update={"blocks": blocks, "asns": asns})


def _host_series(layout: SwitchLayout, pods: int) -> dict[str, tuple[int, int]]:
    lock, slots = layout.lock, layout.leaf.slots
    if lock.host_links == "none":
        return {}
    last = 2 if lock.type == "ethernet" else 1  # the broadcast address, and a VIP before it
    sizes = {"p2p": 2 * slots, "subnet": FIRST_HOST + slots + last, "ipoib": slots + 2}
    size = sizes[lock.host_links]
    names = [rail_series(lock, r, p) for p in range(lock.planes) for r in range(layout.rails)]
    series = dict.fromkeys(names, (len(layout.groups), power_of_two(size)))
    if pods:
        pod_size = power_of_two(slots) * power_of_two(pods)
        series |= {f"{name}.pods": (len(layout.groups), pod_size) for name in names}
    return series


def _switch_series(layout: SwitchLayout, numbered: bool) -> dict[str, tuple[int, int]]:
    graph, series = layout.graph, {}
    for level, tier in enumerate(layout.tiers):
        switches = graph.counts[level] * layout.lock.planes
        series[f"{tier}.loopbacks"] = (switches, 1)
        if numbered and (links := graph.most_links(level)):
            series[f"{tier}.links"] = (switches, power_of_two(2 * links))
        if level == layout.top_level and graph.border:
            series["border"] = (switches, power_of_two(2 * graph.border))
    return series
