"""The database that holds a JuiceFS store's metadata, which is the only map of its files."""

from collections.abc import Iterator

from rackwright.core.progress import counted
from rackwright.design_rules import rule
from rackwright.document import units
from rackwright.document.units import decimal_bytes
from rackwright.plan import ClusterPlan
from rackwright.plan.platform.data_places import place_of
from rackwright.plan.storage.metadata import (
    MEMBERS,
    POSTGRES,
    formatted_stores,
    max_connections,
    members,
    runs_postgres,
    runs_redis,
    stage,
    verifies_server,
)
from rackwright.plan.storage.volumes import users_of
from rackwright.spec.storage import CENTRAL, Store


def _store(cluster: ClusterPlan) -> Store:
    assert cluster.fleet.central
    return cluster.fleet.central.store


def _files(cluster: ClusterPlan) -> tuple[int, float]:
    """Return the central store's number of files, and the copies of each with its snapshots."""
    store, datasets = _store(cluster), dict[str, int]()
    for user in users_of(cluster, CENTRAL):
        datasets |= {
            n: d.files or 0 for n, d in user.spec.workload.datasets.items() if d.storage == CENTRAL
        }
    copies = 1 + (store.snapshots.keep // store.snapshots.every if store.snapshots else 0)
    return max(store.files or 0, sum(datasets.values())), copies


@rule(
    "metadata-replicas",
    "error",
    reason="With fewer, a lost disk loses files or stops every write.",
    fix="Give the cluster, or its 'platform.pool', three nodes, or name a database in 'metadata'.",
    threshold=str(MEMBERS),
)
def replicas(cluster: ClusterPlan, fewest: float) -> Iterator[str]:
    """The central store's PostgreSQL has fewer nodes than this, one for each member."""
    if runs_postgres(cluster):
        place = place_of(cluster, POSTGRES)
        count = len(place.nodes) if place.medium == "local" else members(cluster)
        if count < fewest:
            yield f"the central store's database has {counted(count, 'node')}, and needs {fewest:g}"


@rule(
    "metadata-redis",
    "error",
    reason="Redis confirms a write before a replica has it, so a failover can lose files.",
    fix="Name a PostgreSQL in 'metadata'. The central store gets one if you leave it out.",
)
def redis(cluster: ClusterPlan, tolerated: float) -> Iterator[str]:
    """More stores than this have their `metadata` in a Redis of the site's."""
    stores = formatted_stores(cluster).items()
    names = [name for name, store in stores if (store.metadata or "").startswith("redis")]
    for name in names if len(names) > tolerated else ():
        yield f"the metadata of {name} is in Redis"


@rule(
    "metadata-tls",
    "error",
    reason="Whoever is on the path gets the database's password, and with it every file's name.",
    fix="End the URL with ?sslmode=verify-full, and name a private authority in 'metadata_ca'.",
)
def tls(cluster: ClusterPlan, tolerated: float) -> Iterator[str]:
    """More stores than this reach their `metadata` without verifying its certificate."""
    stores = formatted_stores(cluster).items()
    names = [n for n, store in stores if store.metadata and not verifies_server(store.metadata)]
    for name in names if len(names) > tolerated else ():
        yield f"the clients of {name} do not verify its database"


@rule(
    "metadata-not-migrated",
    "warning",
    reason="The Redis of Rackwright 0.1 is one pod on one disk, without TLS.",
    fix="Run: rackwright storage migrate SPEC --drain",
)
def not_migrated(cluster: ClusterPlan, tolerated: float) -> Iterator[str]:
    """More stores than this are still in the Redis that Rackwright 0.1 made."""
    if runs_redis(cluster) and tolerated < 1:
        if stage(cluster) == "redis":
            yield "the central store's metadata is still in Redis"
        else:
            yield "the central store's migration is not finished, so nodes may not have it mounted"


@rule(
    "metadata-memory",
    "warning",
    reason="Redis holds every file of every snapshot in memory. When it is full, writes fail.",
    fix="Migrate the store to PostgreSQL, or raise 'metadata_memory'.",
    threshold="300B",
    unit=units.size,
)
def memory(cluster: ClusterPlan, each: float) -> Iterator[str]:
    """The Redis of Rackwright 0.1 has less than this for each file of the store and its
    snapshots.
    """
    if runs_redis(cluster):
        (files, copies), has = _files(cluster), _store(cluster).metadata_memory
        if (needed := files * copies * each) > has:
            need = decimal_bytes(needed)
            yield f"{files:,} files need {need} of Redis; it has {decimal_bytes(has)}"


@rule(
    "metadata-size",
    "warning",
    reason="When the database's volume is full, writes fail.",
    fix="Raise 'metadata_size', or keep fewer snapshots.",
    threshold="1kB",
    unit=units.size,
)
def size(cluster: ClusterPlan, each: float) -> Iterator[str]:
    """The central store's PostgreSQL has less than this for each file of the store and its
    snapshots.
    """
    if runs_postgres(cluster):
        (files, copies), has = _files(cluster), _store(cluster).metadata_size
        if (needed := files * copies * each) > has:
            need = decimal_bytes(needed)
            yield f"{files:,} files need {need} of disk; it has {decimal_bytes(has)}"


@rule(
    "metadata-connections",
    "warning",
    reason="A client that gets no connection waits, and after some 40 s its call fails.",
    fix="Raise 'metadata_memory', or name a PostgreSQL with a connection pooler in 'metadata'.",
    threshold="4",
)
def connections(cluster: ClusterPlan, each: float) -> Iterator[str]:
    """The central store's PostgreSQL takes fewer connections than this from each worker."""
    if runs_postgres(cluster):
        workers = sum(
            user.sizes[name]
            for user in users_of(cluster, CENTRAL)
            for name, pool in user.spec.pools.items()
            if pool.role == "worker"
        )
        if workers * each > (most := max_connections(_store(cluster).metadata_memory)):
            yield f"{workers:,} workers share the database's {most:,} connections"
