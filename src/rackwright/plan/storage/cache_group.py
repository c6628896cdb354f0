"""A cache group without the Enterprise edition: one pool's disks as one cache of the central store.

Each worker's JuiceFS client sends its requests to an nginx on the same node. That proxy hashes the
name of a block to one member of the group, whose nginx fetches the block once and keeps it.
"""

from urllib.parse import urlsplit

from netaddr import IPSet

from rackwright.agent.state.storage import CacheGroup, GroupClient, Origin, Share
from rackwright.plan.cluster import ClusterPlan
from rackwright.plan.storage.file_systems import CACHE_SHARE, cache_bytes, file_system
from rackwright.plan.storage.stores import mount_point, stores
from rackwright.spec.storage import CENTRAL

OWN_SHARE = 0.1
"""The part of a member's cache that its own client keeps, for what the node reads often."""
_PORTS = {"http": 80, "https": 443}


def member_pool(cluster: ClusterPlan) -> str | None:
    """Return the pool of our own cache group. The Enterprise edition's group does not count."""
    pool = cluster.spec.central.cache_group if cluster.spec.central else None
    is_ours = pool and CENTRAL in stores(cluster) and mount_point(cluster, CENTRAL)
    return pool if is_ours else None


def own_share(cluster: ClusterPlan, storage: str, pool: str) -> float:
    """Return the part of a node's cache for a store that is left to the node's own client."""
    return OWN_SHARE if storage == CENTRAL and pool == member_pool(cluster) else 1


def own_bytes(cluster: ClusterPlan, storage: str, pool: str) -> int | None:
    """Return how many bytes of a file system a node's own client may cache."""
    size = cache_bytes(cluster, pool)
    return size and int(size * own_share(cluster, storage, pool))


def member_bytes(cluster: ClusterPlan, pool: str) -> int | None:
    """Return how many bytes each member gives to the group, or None if its disks are unknown."""
    size = cache_bytes(cluster, pool)
    return size and int(size * (1 - OWN_SHARE))


def cache_group_of(cluster: ClusterPlan, pool: str) -> CacheGroup | None:
    """Return a worker pool's settings for the cache group, or None if there is no group."""
    members = member_pool(cluster)
    if members is None or cluster.spec.pools[pool].role != "worker":
        return None
    store, cache = file_system(cluster, CENTRAL), cluster.spec.pools[pool].cache
    url, share = urlsplit(store.objects.url), None
    if cache and pool == members:
        share = Share(cache.mount, member_bytes(cluster, pool), CACHE_SHARE * (1 - OWN_SHARE))
    # A node in maintenance stays. The others pass over a member that is off, with no new settings.
    ranges = IPSet(node.ip for node in cluster.nodes if node.pool == members).iter_ipranges()
    return CacheGroup(
        storage=CENTRAL,
        name=f"cache.{cluster.name}.rackwright.internal",
        members=" ".join(map(str, ranges)),
        origin=Origin(
            scheme=url.scheme,
            host=str(url.hostname),
            port=url.port or _PORTS[url.scheme],
            authority=store.objects.ca,
            blocks=f"{url.path}/{store.name}/chunks/",
        ),
        secret_variable=store.objects.secret_key_env,
        share=share,
    )


def group_clients(cluster: ClusterPlan, pool: str) -> dict[str, GroupClient]:
    """Return how a pool's JuiceFS client reads through the cache group, by file system."""
    if member_pool(cluster) is None:
        return {}
    url = urlsplit(file_system(cluster, CENTRAL).objects.url)
    host = url.netloc.removesuffix(f":{_PORTS[url.scheme]}")
    return {CENTRAL: GroupClient(f"http://{host}{url.path}", own_share(cluster, CENTRAL, pool))}
