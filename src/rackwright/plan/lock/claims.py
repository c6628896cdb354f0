"""A claim is one address, port or rack slot with the device that holds it.

Each is an interval of numbers, so that a pod range and an address inside it, or a tall server and
a short one, are seen to overlap. The lock stores the claims of devices that have left the spec.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Final, NamedTuple

from rackwright.plan.lock.model import ClaimKind, ClusterLock, Vacated
from rackwright.plan.lock.runs import pack_names, pack_places, unpack_names, unpack_places

FLEET = "fleet"
"""Where addresses and AS numbers count: no two clusters may share one."""
PORT_PARTS = 16
"""A front-panel port spans this many numbers, which a breakout cable's links share."""
INDEX: Final = "seat"
"""The stored use and kind of the claim on a node's index in its pool."""
API_ADDRESS = "API address"
ADDRESS_ON = {"management": "management address", "oob": "out-of-band address"}


class Claim(NamedTuple):
    holder: str
    use: str
    """Such as `compute rail 0 address`. A holder has one claim for each use."""
    kind: ClaimKind
    where: str
    """A switch, CLUSTER.RACK, CLUSTER.POOL, a cluster, or `FLEET`."""
    start: int
    size: int = 1


def pack_claims(claims: Iterable[Claim]) -> tuple[Vacated, ...]:
    """Return one record for each use, however many devices there are."""
    groups: dict[tuple[str, ClaimKind, int], list[tuple[str, int, str]]] = defaultdict(list)
    for holder, use, kind, where, start, size in claims:
        groups[use, kind, size].append((where, start, holder))
    records = []
    for (use, kind, size), group in sorted(groups.items()):
        group.sort()
        at = ";".join(pack_places((where, start) for where, start, _ in group))
        holders = ",".join(pack_names(holder for *_, holder in group))
        records.append(Vacated(use=use, kind=kind, size=size, holders=holders, at=at))
    return tuple(records)


def vacated_claims(
    lock: ClusterLock | None, *, kind: ClaimKind | None = None, use: str | None = None
) -> Iterator[Claim]:
    """Yield the claims that the lock remembers: all, or those of one kind or use."""
    for record in lock.vacated if lock else ():
        if kind in (None, record.kind) and use in (None, record.use):
            holders = unpack_names(record.holders.split(","))
            for holder, place in zip(holders, unpack_places(record.at.split(";")), strict=True):
                yield Claim(str(holder), record.use, record.kind, *place, record.size)
