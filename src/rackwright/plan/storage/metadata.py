"""Which database holds a JuiceFS store's metadata.

Rackwright 0.1 ran a Redis for the central store, and this one runs PostgreSQL. The lock's places of
data tell them apart: a store is on Redis for as long as the lock has a place for Redis, and is
being migrated while it has one for each.
"""

from typing import Literal
from urllib.parse import parse_qs, urlsplit

from rackwright.plan.cluster import ClusterPlan
from rackwright.plan.storage.stores import hosts_store, juicefs_stores
from rackwright.spec.file_systems import JuiceFs
from rackwright.spec.storage import CENTRAL

Stage = Literal["redis", "migrating", "postgres"]

REDIS, POSTGRES = "central-metadata", "central-database"
"""Each names a place in the lock, a VIP and a Service."""
MEMBERS = 3
"""With fewer, losing one leaves no replica to confirm a write."""
OURS = "Rackwright's own database"
_BYTES_PER_CONNECTION, _CONNECTIONS = 4 * 10**6, range(100, 20_001)


def runs_database(cluster: ClusterPlan) -> bool:
    """Return whether this cluster runs Rackwright's own database for the central store."""
    store = cluster.fleet.central.store if cluster.fleet.central else None
    return bool(store and hosts_store(cluster) and not (store.metadata or store.is_enterprise))


def stage(cluster: ClusterPlan) -> Stage:
    """Return which database the fleet's own metadata is in. A new host takes it over as it was."""
    placed = {
        data for name in cluster.fleet.clusters for data in cluster.sibling(name).lock.data or ()
    }
    if REDIS not in placed:
        return "postgres"
    return "migrating" if POSTGRES in placed else "redis"


def runs_redis(cluster: ClusterPlan) -> bool:
    """Return whether this cluster runs the central store's Redis, also during a migration."""
    return runs_database(cluster) and stage(cluster) != "postgres"


def runs_postgres(cluster: ClusterPlan) -> bool:
    """Return whether this cluster runs the central store's PostgreSQL, also in a migration."""
    return runs_database(cluster) and stage(cluster) != "redis"


def member_pools(host: ClusterPlan) -> list[str]:
    """Return the pools on which members with a StorageClass may run.

    They keep off the GPU nodes, if enough others are left.
    """
    if host.spec.platform.pool:
        return [host.spec.platform.pool]
    plain = [pool for pool in host.spec.pools if not host.server(pool).gpus]
    return plain if sum(host.sizes[pool] for pool in plain) >= MEMBERS else list(host.spec.pools)


def members(host: ClusterPlan) -> int:
    """Return how many PostgreSQL members run: three, unless there are fewer nodes for them."""
    return min(MEMBERS, sum(host.sizes[pool] for pool in member_pools(host)))


def max_connections(memory: int) -> int:
    """Return PostgreSQL's `max_connections` for a member with so many bytes of memory."""
    return min(max(memory // _BYTES_PER_CONNECTION, _CONNECTIONS[0]), _CONNECTIONS[-1])


def formatted_stores(cluster: ClusterPlan) -> dict[str, JuiceFs]:
    """Return the community edition's file systems that this cluster formats and protects."""
    central = cluster.fleet.central
    hosted = {name: store for name, store in juicefs_stores(cluster).items() if name != CENTRAL}
    if central and hosts_store(cluster):
        hosted[CENTRAL] = central.store
    return {name: store for name, store in hosted.items() if not store.is_enterprise}


def database_of(store: JuiceFs) -> str:
    """Return what tells the store's database from another, without its user and TLS options."""
    if not store.metadata:
        return OURS
    url = urlsplit(store.metadata)
    options = parse_qs(url.query)
    parts = [value for key in ("search_path", "table_prefix") for value in options.get(key, ())]
    return "/".join([url.netloc.rpartition("@")[2] + url.path, *parts])


def verifies_server(url: str) -> bool:
    """Return whether a client with this database URL checks the server's certificate."""
    options = parse_qs(urlsplit(url).query)
    if url.startswith("postgres:"):
        return options.get("sslmode") == ["verify-full"]
    return url.startswith("rediss:")
