"""The searchable tables, compressed. The page unpacks one only when it is looked at."""

import base64
import gzip
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from rackwright.plan import ClusterPlan

Row = Sequence[object]


class Table(NamedTuple):
    columns: Sequence[str]
    packed: str


def _pack(columns: Sequence[str], rows: Iterable[Row]) -> Table:
    """Tab-separated lines. Every cell is a name, a number or an address, so none holds a tab."""
    text = "\n".join("\t".join("" if c is None else str(c) for c in row) for row in rows)
    return Table(columns, base64.b64encode(gzip.compress(text.encode(), 4, mtime=0)).decode())


def addresses(clusters: Iterable[ClusterPlan]) -> Table:
    rows = ((cluster.name, *row) for cluster in clusters for row in _addresses(cluster) if row[-1])
    return _pack(("Cluster", "Device", "Use", "Address"), rows)


def _addresses(cluster: ClusterPlan) -> Iterator[Row]:
    for use, prefixes in cluster.ranges.items():
        yield from ((None, f"range: {use}", prefix) for prefix in prefixes)
    yield from cluster.wiring.addresses()


def cables(clusters: Iterable[ClusterPlan]) -> Table:
    columns = ("Network", "Rail", "From", "Port", "To", "Port", "Address", "Speed", "Cable")
    rows = (
        (
            *(c.fabric, c.rail, c.a.device, cluster.wiring.port_label(*c.a[:2])),
            *(c.b.device, cluster.wiring.port_label(*c.b[:2]), c.a.address),
            *(f"{c.speed}G", f"{run.metres:g} m {run.medium or 'out of reach'}"),
        )
        for cluster in clusters
        for c, run in zip(cluster.cables, cluster.cable_runs, strict=True)
    )
    return _pack(columns, rows)
