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
    """Compress the rows as tab-separated lines. No name, number or address holds a tab."""
    text = "\n".join("\t".join("" if c is None else str(c) for c in row) for row in rows)
    return Table(columns, base64.b64encode(gzip.compress(text.encode(), 4, mtime=0)).decode())


def addresses(clusters: Iterable[ClusterPlan]) -> Table:
    """Return the table of the clusters' address ranges and of every device's addresses."""
    rows = ((cluster.name, *row) for cluster in clusters for row in _addresses(cluster) if row[-1])
    return _pack(("Cluster", "Device", "Use", "Address"), rows)


def _addresses(cluster: ClusterPlan) -> Iterator[Row]:
    for use, prefixes in cluster.ranges.items():
        yield from ((None, f"range: {use}", prefix) for prefix in prefixes)
    yield from cluster.wiring.addresses()


def cables(clusters: Iterable[ClusterPlan]) -> Table:
    """Return the table of every cable, with its ends, speed, length and medium."""
    columns = ("Network", "Rail", "From", "Port", "To", "Port", "Address", "Speed", "Cable")
    return _pack(columns, (row for cluster in clusters for row in _cables(cluster)))


def _cables(cluster: ClusterPlan) -> Iterator[Row]:
    label = cluster.wiring.port_label
    for cable, run in zip(cluster.cables, cluster.cable_runs, strict=True):
        a, b = cable.a, cable.b
        ends = a.device, label(a.device, a.port), b.device, label(b.device, b.port)
        part = f"{run.metres:g} m {run.medium or 'out of reach'}"
        yield cable.fabric, cable.rail, *ends, a.address, f"{cable.speed}G", part
