"""Node records, and the seat that each holds in its pool."""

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
    if pool.count is None:
        return [node.name for node in pool.nodes]
    return [f"{cluster}-{name}-{number:03}" for number in range(1, pool.count + 1)]


def records(pool: Pool) -> dict[str, NodeRecord]:
    return {node.name: node for node in pool.nodes}


def assign_seats(
    names: list[str], reserved: int, locked: PoolLock | None, former: Mapping[str, int]
) -> PoolLock:
    """`former` has the seats of nodes that have left. One that returns takes its own, if free."""
    wanted = set(names)
    seats = [n if n in wanted else None for n in unpack_names(locked.seats if locked else ())]
    seats += [None] * (reserved - len(seats))
    for name in sorted(wanted & former.keys() - set(seats)):
        if former[name] < len(seats) and seats[former[name]] is None:
            seats[former[name]] = name
    seated = set(seats)
    waiting = (name for name in names if name not in seated)
    seats = [name or next(waiting, None) for name in seats] + list(waiting)
    while seats and seats[-1] is None:
        seats.pop()
    return PoolLock(seats=tuple(pack_names(seats)), reserved=max(reserved, len(seats)))


def check_records(fleet: Fleet) -> None:
    """Names, MACs and serials each belong to one node in the whole fleet."""
    mistakes = [*_name_mistakes(fleet), *_reference_mistakes(fleet)]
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


def _name_mistakes(fleet: Fleet) -> Iterator[SpecError]:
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


def _reference_mistakes(fleet: Fleet) -> Iterator[SpecError]:
    for name, cluster in fleet.clusters.items():
        managed = {n: f for n, f in cluster.fabrics.rdma().items() if f.subnet_managers}
        if not (managed or cluster.boot):
            continue
        top: Key = ("clusters", name)
        pools = {n: pool for p, pool in cluster.pools.items() for n in node_names(name, p, pool)}
        if cluster.boot and not (valid_ipv4(server := cluster.boot.server) or server in pools):
            message = f"'{server}' is neither an IPv4 address nor a node of the cluster"
            yield SpecError(message, suggest(server, pools), (*top, "boot", "server"))
        for fabric_name, fabric in managed.items():
            key = (*top, "fabrics", fabric_name, "subnet_managers")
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
