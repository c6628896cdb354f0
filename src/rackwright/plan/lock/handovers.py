"""Finds what an edit takes from one device and gives to another, across clusters and over time.

A device that leaves the spec may still be racked, cabled and running. The lock therefore keeps its
claims as `vacated` until it returns, or until an accepted move gives them to something else.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from rackwright.plan.cluster import ClusterPlan
from rackwright.plan.lock.changes import Move, MoveKind, locked_wiring
from rackwright.plan.lock.claims import INDEX, PORT_PARTS, Claim, pack_claims, vacated_claims
from rackwright.plan.lock.holdings import all_claims
from rackwright.plan.lock.model import Lock, Vacated
from rackwright.plan.network.address_space import dotted, prefix_length

_MOVE_KINDS: dict[str, MoveKind] = {"port": "cable", "rack": "rack"}


class ClaimChanges(NamedTuple):
    """By cluster, the claims that only the old lock has, and those that only the new one has."""

    lost: dict[str, set[Claim]]
    gained: dict[str, set[Claim]]


@dataclass(frozen=True)
class Handovers:
    moves: Mapping[str, tuple[Move, ...]]
    """By the cluster that gains."""
    vacated: Mapping[str, tuple[Vacated, ...]]
    """What the new lock remembers, by cluster."""


def claim_changes(clusters: Mapping[str, ClusterPlan], previous: Lock) -> ClaimChanges:
    """Expand only the clusters that differ from the lock, so that a locked fleet pays nothing."""
    changes = ClaimChanges({}, {})
    for name, plan in clusters.items():
        if name in previous.clusters and (old := locked_wiring(plan, previous.clusters[name])):
            before, now = set(all_claims(old)), set(all_claims(plan.wiring))
            changes.lost[name], changes.gained[name] = before - now, now - before
    if any(changes.lost.values()) or any(old.vacated for old in previous.clusters.values()):
        for name in clusters.keys() - previous.clusters.keys():
            changes.gained[name] = set(all_claims(clusters[name].wiring))
    return changes


def find_handovers(
    clusters: Mapping[str, ClusterPlan], previous: Lock, changes: ClaimChanges
) -> Handovers:
    """Return the moves that the changes amount to, and the claims that stay vacated."""
    kept = {name: previous.clusters[name] for name in clusters if name in previous.clusters}
    if not changes.gained:
        return Handovers({}, {name: locked.vacated for name, locked in kept.items()})
    former = {
        name: {*vacated_claims(locked), *changes.lost.get(name, ())}
        for name, locked in kept.items()
    }
    index = _Index(claim for claims in former.values() for claim in claims)
    touched = {
        name: [(old, new) for new in gained for old in index.touched_by(new)]
        for name, gained in changes.gained.items()
    }
    settled = {old for pairs in touched.values() for old, _ in pairs}
    relocated = {old for pairs in touched.values() for old, new in pairs if old[:2] == new[:2]}
    retired = {node for plan in clusters.values() for node in plan.wiring.retired}
    return Handovers(
        {name: tuple(_moves(pairs, relocated, retired)) for name, pairs in touched.items()},
        {name: pack_claims(claims - settled) for name, claims in former.items()},
    )


class _Index:
    """Claims that do not overlap each other, by holder and by place."""

    def __init__(self, claims: Iterable[Claim]) -> None:
        self._by_use: dict[tuple[str, str], list[Claim]] = defaultdict(list)
        self._by_place: dict[tuple[str, str], list[Claim]] = defaultdict(list)
        for claim in sorted(claims, key=lambda claim: claim.start):
            self._by_use[claim.holder, claim.use].append(claim)
            self._by_place[claim.kind, claim.where].append(claim)

    def touched_by(self, new: Claim) -> Iterator[Claim]:
        """Yield the holder's earlier claim for the same use, and each claim that `new` overlaps."""
        yield from self._by_use.get((new.holder, new.use), ())
        near = self._by_place.get((new.kind, new.where), [])
        after = bisect_left(near, new.start + new.size, key=lambda claim: claim.start)
        for position in range(after - 1, -1, -1):
            old = near[position]
            if old.start + old.size <= new.start:
                break
            if old[:2] != new[:2]:
                yield old


def _moves(
    pairs: list[tuple[Claim, Claim]], relocated: Collection[Claim], retired: Collection[str]
) -> Iterator[Move]:
    """Yield one move for each pair of devices, and one for each kind of a device's own changes.

    A claim that passes from a relocated device to another is reported as the relocation. If that
    device is retired, it is reported as the handover.
    """
    pairs = sorted(pair for pair in pairs if pair[0].kind != INDEX)  # an index is not physical
    handed: dict[tuple[str, str], list[Claim]] = defaultdict(list)
    for old, new in pairs:
        if old[:2] != new[:2] and (old not in relocated or old.holder in retired):
            handed[old.holder, new.holder].append(old)
    reported = {claim for claims in handed.values() for claim in claims}
    by_device: dict[tuple[str, MoveKind], tuple[Claim, Claim]] = {}
    for old, new in pairs:
        moved = old[:2] == new[:2] and (old.where, old.start) != (new.where, new.start)
        if moved and old not in reported:
            by_device.setdefault((old.holder, _MOVE_KINDS.get(old.kind, "address")), (old, new))
    for (device, kind), (old, new) in by_device.items():
        text = f"change {device}'s {old.use} from {describe(old)} to {describe(new)}"
        yield Move(kind, device, describe(old), describe(new), text)
    for (giver, taker), claims in handed.items():
        first = {claim.kind: claim for claim in reversed(claims)}
        shown = ", ".join(f"{c.use} ({describe(c)})" for _, c in sorted(first.items()))
        more = f" and {len(claims) - len(first)} more" if len(claims) > len(first) else ""
        to = "another of its links" if taker == giver else taker
        yield Move("handover", taker, giver, taker, f"give {giver}'s {shown}{more} to {to}")


def describe(claim: Claim) -> str:
    """Return what is claimed, as an operator would write it."""
    if claim.kind == "address":
        return dotted(claim.start) + (f"/{prefix_length(claim.size)}" if claim.size > 1 else "")
    if claim.kind == "rack":
        return f"{claim.where.partition('.')[2]} unit {claim.start}"
    if claim.kind == "port":
        number, part = divmod(claim.start, PORT_PARTS)
        link = f", link {part // claim.size + 1}" if claim.size < PORT_PARTS else ""
        return f"{claim.where} front port {number}{link}"
    return f"number {claim.start}"
