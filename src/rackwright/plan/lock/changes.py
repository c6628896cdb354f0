"""What differs between the lock on disk and the one that the spec now needs."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from rackwright.plan.cluster import ClusterPlan
from rackwright.plan.lock.installed import with_installed
from rackwright.plan.lock.model import ClusterLock
from rackwright.plan.network.model import End
from rackwright.plan.network.wiring import Wiring

MoveKind = Literal["cable", "rack", "address", "handover", "data"]


@dataclass(frozen=True)
class Move:
    """A change to something that is already built or live."""

    kind: MoveKind
    """In a handover, `before` and `after` are the device that gives and the one that takes."""
    device: str
    before: str
    after: str | None
    instruction: str


@dataclass(frozen=True)
class VersionChange:
    name: str
    before: str | None
    after: str


@dataclass(frozen=True)
class Changes:
    """A lock can differ with nothing listed here, when only reservations change."""

    cluster: str
    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    moves: tuple[Move, ...] = ()
    versions: tuple[VersionChange, ...] = ()
    placed: tuple[str, ...] = ()
    """The platform's data that gets its first place."""
    components: tuple[str, ...] = ()
    """The components that are no longer held back."""
    left: tuple[str, ...] = ()
    """What has left the spec and stays as it is."""


def locked_wiring(plan: ClusterPlan, locked: ClusterLock) -> Wiring | None:
    """Return the cluster as it was locked, or None if that is how the plan has it."""
    if locked.installed is None:
        locked = with_installed(locked, plan.spec, plan.catalog)
    if (locked.allocations, locked.installed) == (plan.lock.allocations, plan.lock.installed):
        return None
    return Wiring(plan.name, locked, plan.spec, plan.catalog)


def compare(
    plan: ClusterPlan, locked: ClusterLock | None, used: Collection[str], handovers: Sequence[Move]
) -> Changes | None:
    """Return how a cluster's plan differs from its lock, or None if it does not.

    `used` names the versions in use. It is no difference if the lock lacks any other version.
    """
    if locked is None:
        added = tuple(name for *_, name in plan.wiring.installed())
        return Changes(plan.name, added=added, moves=tuple(handovers))
    versions = tuple(
        VersionChange(name, locked.versions.get(name), version)
        for name, version in sorted(plan.lock.versions.items())
        if locked.versions.get(name, None if name in used else version) != version
    )
    if plan.lock.allocations == locked.allocations:
        moves = (*handovers, *nic_moves(plan, locked))
        return Changes(plan.name, moves=moves, versions=versions) if moves or versions else None
    old, new = locked_wiring(plan, locked) or plan.wiring, plan.wiring
    before, now = ([name for *_, name in wiring.installed()] for wiring in (old, new))
    staying = set(now) & set(before)
    direct = (*_cable_moves(old, new, staying), *_rack_moves(old, new), *_address_moves(old, new))
    listed = {move.device for move in direct}
    others = (move for move in handovers if move.kind == "handover" or move.device not in listed)
    return Changes(
        plan.name,
        added=tuple(name for name in now if name not in staying),
        removed=tuple(name for name in before if name not in staying),
        moves=(*others, *direct, *nic_moves(plan, locked)),
        versions=versions,
    )


def dropped(cluster: str) -> Changes:
    """Return the changes for a cluster that has left the spec.

    A misspelt name looks the same, so it counts as a move.
    """
    text = f"release every address, port and rack slot of {cluster}, which has left the spec"
    left = f"its machines as they are; 'pulumi destroy -s {cluster}' removes its stack, but no data"
    return Changes(cluster, moves=(Move("address", cluster, "locked", None, text),), left=(left,))


def at(end: End) -> str:
    """Return a port by the system's name for it, which is how the plan's JSON lists it."""
    return f"{end.device} port {end.port}"


def _cable_moves(old: Wiring, new: Wiring, staying: set[str]) -> Iterator[Move]:
    for name, network in old.networks.items():
        after = new.networks.get(name)
        if after is None:  # dropping a whole network is a removal
            continue
        switches = {switch.name for switch in after.switches}
        wanted = {c.a[:2]: c for c in (*after.cables, *after.border_links)}
        for cable in (*network.cables, *network.border_links):
            a, b, then = cable.a, cable.b, wanted.get(cable.a[:2])
            if a.device not in staying:
                continue
            if then is None:
                yield Move("cable", a.device, at(b), None, f"remove the cable in {old.at(*a[:2])}")
            elif then.b[:2] != b[:2]:
                source, target, other = old.at(*b[:2]), new.at(*then.b[:2]), old.at(*a[:2])
                text = f"move the cable in {source} to {target} (other end: {other})"
                yield Move("cable", a.device, at(b), at(then.b), text)
            elif a.device in switches and a.address != then.a.address:
                before, now = a.address or "unnumbered", then.a.address or "unnumbered"
                text = f"change {at(a)} from {before} to {now}"
                yield Move("address", a.device, before, now, text)


def nic_moves(plan: ClusterPlan, locked: ClusterLock) -> Iterator[Move]:
    """Yield a move for each server port that takes over another one's cable and address.

    A port that only gets a new name stays where it is.
    """

    def links(lock: ClusterLock, pool: str) -> dict[str, str]:
        networks = lock.installed.ports.get(pool, {}) if lock.installed else {}
        return {
            name: f"{network} link {index}"
            for network, ports in sorted(networks.items())
            for index, port in enumerate(ports)
            for name in port.split()
        }

    for pool in plan.lock.pools:
        if pool in locked.pools and locked.pools[pool].seats:
            wanted = links(plan.lock, pool)
            for port, link in links(locked, pool).items():
                if (then := wanted.get(port, link)) != link:
                    text = f"change port {port} of pool {pool}'s nodes from {link} to {then}"
                    yield Move("cable", pool, link, then, text)


def _rack_moves(old: Wiring, new: Wiring) -> Iterator[Move]:
    def places(wiring: Wiring) -> dict[str, str]:
        return {
            name: "{} unit {}".format(*wiring.places[members][index])
            for members, index, name in wiring.installed()
        }

    wanted = places(new)
    for name, place in places(old).items():
        if wanted.get(name, place) != place:
            text = f"move {name} from {place} to {wanted[name]}"
            yield Move("rack", name, place, wanted[name], text)


def _address_moves(old: Wiring, new: Wiring) -> Iterator[Move]:
    wanted = {(device, use): value for device, use, value in _addresses(new) if value}
    for device, use, value in _addresses(old):
        if value and (then := wanted.get((device, use), value)) != value:
            text = f"change {device}'s {use} from {value} to {then}"
            yield Move("address", device, value, then, text)


def _addresses(wiring: Wiring) -> Iterator[tuple[str, str, str | None]]:
    yield from wiring.addresses()
    yield wiring.name, "API address", wiring.api_vip
    for series in ("services", "vips"):
        if series in wiring.series:
            yield wiring.name, f"range for {series}", wiring.series[series].cidr(0)
    if network := wiring.networks.get("compute"):
        for members, _, name in network.installed():
            number = network.lock.partitions.get(members)
            yield name, "partition", f"number {number}" if number else "shared"
