"""Gives a designed network its address blocks and AS numbers.

Each rail has a series of its own, with one range for each group of leaves. A leaf's hosts are
therefore one prefix, and so is a rail until the fabric outgrows what `grow_to` reserved.
"""

from math import ceil

from rackwright.core.errors import Key
from rackwright.plan.lock.model import NetworkLock
from rackwright.plan.network.address_space import AddressSpace, power_of_two
from rackwright.plan.network.clos import CORE, LEAF, SPINE, Clos
from rackwright.spec import Cluster

FIRST_HOST = 4
"""In a subnet: the network, the gateway and two switches come first."""


def rail_series(lock: NetworkLock, rail: int, plane: int) -> str:
    return "hosts" if lock.type == "ethernet" else f"rail{rail}{'b' if plane else ''}"


def address_network(
    name: str,
    lock: NetworkLock,
    cluster: Cluster,
    locked: NetworkLock | None,
    space: AddressSpace,
    key: Key,
) -> NetworkLock:
    clos = Clos(name, lock)
    fabric = cluster.fabrics.rdma().get(name)
    own = (fabric or cluster.fabrics.access()[name]).prefixes
    pods = fabric.pods_per_rail if fabric and lock.type == "roce" and cluster.has_kubernetes else 0
    wanted = _host_series(clos, pods if name == "compute" else 0)
    asns = {}
    if lock.type != "infiniband":
        wanted |= _switch_series(clos, bool(fabric and fabric.switch_links == "numbered"))
        # A pod's spines share an AS, as do the cores, so that no path dips through a leaf.
        counts = {LEAF: clos.count(LEAF), SPINE: ceil(clos.count(LEAF) / lock.tree.pod), CORE: 1}
        for level, tier in enumerate(clos.tiers):
            before = locked.asns.get(tier, "") if locked else ""
            asns[tier] = space.asns(str(key[1]), counts[level] * lock.planes, before)
    blocks = {
        series: space.blocks(
            f"{key[1]}'s {name} range '{series}'",
            items,
            size,
            locked.blocks.get(series) if locked else None,
            own,
            key,
        )
        for series, (items, size) in wanted.items()
    }
    return lock.model_copy(update={"blocks": blocks, "asns": asns})


def _host_series(clos: Clos, pods: int) -> dict[str, tuple[int, int]]:
    lock, slots = clos.lock, clos.leaf.slots
    if lock.host_links == "none":
        return {}
    last = 2 if lock.type == "ethernet" else 1  # the broadcast address, and a VIP before it
    sizes = {"p2p": 2 * slots, "subnet": FIRST_HOST + slots + last, "ipoib": slots + 2}
    size = sizes[lock.host_links]
    names = [rail_series(lock, r, p) for p in range(lock.planes) for r in range(clos.rails)]
    series = dict.fromkeys(names, (len(clos.groups), power_of_two(size)))
    if pods:
        pod_size = power_of_two(slots) * power_of_two(pods)
        series |= {f"{name}.pods": (len(clos.groups), pod_size) for name in names}
    return series


def _switch_series(clos: Clos, numbered: bool) -> dict[str, tuple[int, int]]:
    series = {}
    for level, tier in enumerate(clos.tiers):
        seats = clos.count(level) * clos.lock.planes
        series[f"{tier}.loopbacks"] = (seats, 1)
        if level + 1 < clos.tree.tiers and numbered:
            uplinks = clos.leaf.up if level == LEAF else clos.tree.spine_up
            series[f"{tier}.links"] = (seats, power_of_two(2 * uplinks))
        elif level + 1 == clos.tree.tiers and clos.tree.border:
            series["border"] = (seats, power_of_two(2 * clos.tree.border))
    return series
