"""What a discovery tool saw, whichever tool it was."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple


class Seen(NamedTuple):
    """One end of a discovered link."""

    device: str
    port: str
    is_switch: bool | None = None
    guid: int | None = None
    """A switch's node GUID, or an adapter's port GUID."""
    key: str = ""
    """Tells devices apart where names do not, as with unmanaged switches."""
    planned: bool = False
    """`device` has been recognised as one of the plan's."""
    description: str = ""
    """What the port says of itself over LLDP, beside its name."""


class Link(NamedTuple):
    a: Seen
    b: Seen
    lanes: int | None = None
    lane_gbps: float | None = None
    gbps: float | None = None


@dataclass(frozen=True)
class Discovery:
    source: str
    links: tuple[Link, ...]
    infiniband: bool
    """An InfiniBand sweep sees a whole subnet. LLDP sees only its own device's ports."""
    reporter: str | None = None
    notes: tuple[str, ...] = ()
    missing: str | None = None
    """Set when the file is only a part of a sweep: one thing that it lacks."""


class NotWholeError(ValueError):
    """A tool's output is damaged or cut short."""

    def __init__(self, message: str, line: int = 0) -> None:
        super().__init__(message)
        self.message, self.line = message, line


def summarise(discoveries: list[Discovery]) -> dict[str, Any]:
    """Return the counts of the devices and links that were discovered, and the notes on them."""
    links = [link for discovery in discoveries for link in discovery.links]
    notes = [note for discovery in discoveries for note in discovery.notes]
    notes += [
        f"{d.source} is only a part of a sweep: {d.missing}" for d in discoveries if d.missing
    ]
    return _device_counts(links) | _link_counts(links) | {"notes": notes}


def _device_counts(links: list[Link]) -> dict[str, Any]:
    ends = [(near, far) for link in links for near, far in ((link.a, link.b), (link.b, link.a))]
    switches = {near.key or near.device for near, _ in ends if near.is_switch}
    leaves = {near.key or near.device for near, far in ends if near.is_switch and not far.is_switch}
    adapters = {near for near, _ in ends if not near.is_switch}
    return {
        "switches": len(switches),
        "leaves": len(leaves),
        "hosts": len({end.device for end in adapters if end.device}),
        "host_ports": len(adapters),
        "unnamed_host_ports": sum(not end.device for end in adapters),
    }


def _link_counts(links: list[Link]) -> dict[str, Any]:
    speeds = Counter(f"{link.gbps:g}G" if link.gbps else "unknown" for link in links)
    return {
        "links": len(links),
        "switch_links": sum(bool(link.a.is_switch and link.b.is_switch) for link in links),
        "self_links": sum(bool(link.a.key) and link.a.key == link.b.key for link in links),
        "speeds": dict(speeds.most_common()),
    }
