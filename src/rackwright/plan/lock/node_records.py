"""Node records, and the index that each holds in its pool."""

import re
from collections.abc import Iterator, Mapping

from netaddr import valid_ipv4

from rackwright.core.errors import Key, SpecError, raise_all, suggest
from rackwright.plan.lock.model import PoolLock
from rackwright.plan.lock.runs import pack_names, unpack_names
from rackwright.spec import Fleet
from rackwright.spec.pools import NodeRecord, Pool

_SWITCH_NAME = re.compile(
    r"-(compute|storage|management|oob)(-[ab])?"
    r"-(leaf|spine|core|access|aggregation|backbone|ufm)-\d{3,}$"
)


def node_names(cluster: str, name: str, pool: Pool) -> list[str]:
    """Return the names that a pool lists, or those that its `count` generates."""
    if pool.count is None:
        return [node.name for node in pool.nodes]
    return [f"{cluster}-{name}-{number:03}" for number in range(1, pool.count + 1)]


def records(pool: Pool) -> dict[str, NodeRecord]:
    """Return the nodes that a pool lists, by name."""
    return {node.name: node for node in pool.nodes}


def assign_indexes(
    names: list[str], reserved: int, locked: PoolLock | None, former: Mapping[str, int]
) -> PoolLock:
    """Give each node an index. A locked node keeps its own, and a new one takes the first free.

    `former` has the indexes of nodes that have left. One that returns takes its own, if it is free.
    """
    wanted = set(names)
    by_index = [n if n in wanted else None for n in unpack_names(locked.seats if locked else ())]
    by_index += [None] * (reserved - len(by_index))
    for name in sorted(wanted & former.keys() - set(by_index)):
        if former[name] < len(by_index) and by_index[former[name]] is None:
            by_index[former[name]] = name
    placed = set(by_index)
    waiting = (name for name in names if name not in placed)
    by_index = [name or next(waiting, None) for name in by_index] + list(waiting)
    while by_index and by_index[-1] is None:
        by_index.pop()
    return PoolLock(seats=tuple(pack_names(by_index)), reserved=max(reserved, len(by_index)))


def check_records(fleet: Fleet) -> None:
    """Refuse a bad name, or a name, MAC or serial that two nodes of the fleet share."""
    mistakes = [*_name_errors(fleet), *_reference_errors(fleet)]
    owners: dict[tuple[str, str], str] = {}
    clashing: set[Key] = set()
    for kind, value, owner, key in _claims(fleet):
        if (kind, value) in owners and key not in clashing:
            clashing.add(key)
            message = f"the {kind} {value} already belongs to {owners[kind, value]}"
            mistakes.append(SpecError(message, f"give each node a {kind} of its own", key))
        owners.setdefault((kind, value), owner)
    raise_all(mistakes)


def _pools(fleet: Fleet) -> Iterator[tuple[str, str, Pool]]:
    for cluster_name, cluster in fleet.clusters.items():
        for name, pool in cluster.pools.items():
            yield cluster_name, name, pool


def _name_errors(fleet: Fleet) -> Iterator[SpecError]:
    for cluster, name, pool in _pools(fleet):
        key = ("clusters", cluster, "pools", name)
        names = node_names(cluster, name, pool)
        if names and len(names[-1]) > 63:
            yield SpecError(f"{names[-1]} is over 63 characters", "shorten the names", key)
        if taken := next(filter(_SWITCH_NAME.search, names), None):
            yield SpecError(f"{taken} is named as switches are", "choose another name", key)
        known = set(names)
        for index, node in enumerate(pool.nodes):
            if node.name not in known:
                yield SpecError(
                    f"'count' does not generate the name {node.name}",
                    f"use a name like {cluster}-{name}-001, or drop 'count' and list every node",
                    (*key, "nodes", index, "name"),
                )


def _reference_errors(fleet: Fleet) -> Iterator[SpecError]:
    for name, cluster in fleet.clusters.items():
        managed = {n: f for n, f in cluster.fabrics.rdma().items() if f.subnet_managers}
        if not (managed or cluster.boot):
            continue
        top: Key = ("clusters", name)
        pools = {n: pool for p, pool in cluster.pools.items() for n in node_names(name, p, pool)}
        if cluster.boot and not (valid_ipv4(server := cluster.boot.server) or server in pools):
            message = f"'{server}' is neither an IPv4 address nor a node of the cluster"
            yield SpecError(message, suggest(server, pools), (*top, "boot", "server"))
        for fabric_name in managed:
            yield from _subnet_manager_errors(fleet, name, fabric_name, pools)


def _subnet_manager_errors(
    fleet: Fleet, cluster_name: str, fabric_name: str, pools: Mapping[str, Pool]
) -> Iterator[SpecError]:
    """`pools` maps each node of the cluster to its pool."""
    cluster = fleet.clusters[cluster_name]
    fabric = cluster.fabrics.rdma()[fabric_name]
    key = ("clusters", cluster_name, "fabrics", fabric_name, "subnet_managers")
    attached = [
        node
        for node, pool in pools.items()
        if fleet.catalog.servers[pool.server].nics(fabric_name)
        and (pool.fabrics is None or fabric_name in pool.fabrics)
    ]
    for node in set(fabric.subnet_managers) - set(attached):
        yield SpecError(f"no node '{node}' is on it", suggest(node, attached), key)
    isolating = fabric_name == "compute" and any(p.isolate for p in cluster.pools.values())
    if isolating and not fabric.discovery:
        message = "without the ports' GUIDs, the partitions would cut every node off"
        yield SpecError(message, "save ibnetdiscover's output as 'discovery'", key)


def _claims(fleet: Fleet) -> Iterator[tuple[str, str, str, Key]]:
    for cluster, name, pool in _pools(fleet):
        key: Key = ("clusters", cluster, "pools", name)
        where = f"a node of {cluster}'s pool '{name}'"
        if pool.count is not None:
            for generated in node_names(cluster, name, pool):
                yield "name", generated, where, key
        for index, node in enumerate(pool.nodes):
            at = (*key, "nodes", index)
            yield "name" if pool.count is None else "record", node.name, where, (*at, "name")
            for mac in node.macs:
                yield "MAC", mac, node.name, (*at, "macs")
            if node.serial:
                yield "serial", node.serial, node.name, (*at, "serial")
