"""The way that an image takes to a node: peers, the cluster's cache, the fleet's, its origin."""

import zlib
from dataclasses import dataclass
from urllib.parse import urlsplit

from rackwright.agent.state.kubernetes import PullRoute
from rackwright.plan.cluster import ClusterPlan
from rackwright.plan.platform.components import has, namespace_of, vip
from rackwright.spec.platform import Images

REGISTRY_PORT = 5000
PEER_PORT = 4001
SAVED_HOST = "saved.rackwright.internal"
"""In no DNS. Each node's containerd is told where it is."""
NODE_HOST = "images.rackwright.internal"
"""The name in the certificates behind the node ports. Each node resolves it to itself."""
SAVED_PORT = 30015
CEPH_IMAGE_SET = "rook-csi-operator-image-set-configmap"
"""In which Rook's chart names the images of Ceph's drivers."""
# Kubernetes gives out node ports from 30086 up, and leaves those below to be chosen.
NODE_PORTS = range(30000, 30086)
_USUAL_PORTS, _OTHER_PORTS = NODE_PORTS.start, range(30020, NODE_PORTS.stop)
_HOSTS = {"docker.io": "registry-1.docker.io"}


@dataclass(frozen=True, slots=True)
class Cache:
    origin: str
    name: str
    port: int
    """On every node; for the fleet's cache, on its VIP."""
    upstream: str


def _ports(origins: tuple[str, ...]) -> dict[str, int]:
    """Map each origin to its cache's node port.

    The port follows the name and not the position, so that editing the list sends no pull to
    another origin's cache.
    """
    usual, ports = Images.model_fields["origins"].default, dict[str, int]()
    for origin in dict.fromkeys(origins):
        if origin in usual:
            ports[origin] = _USUAL_PORTS + usual.index(origin)
        else:
            first = zlib.crc32(origin.encode()) % len(_OTHER_PORTS)
            order = (*_OTHER_PORTS[first:], *_OTHER_PORTS[:first])
            ports[origin] = next(port for port in order if port not in ports.values())
    return ports


def origin_url(origin: str) -> str:
    """Return the URL at which a registry answers, which for `docker.io` is another host."""
    return f"https://{_HOSTS.get(origin, origin)}"


def _source(cluster: ClusterPlan, origin: str) -> str:
    return (cluster.spec.software.image_mirrors.get(origin) or origin_url(origin)).rstrip("/")


def _caches(cluster: ClusterPlan, nearer: dict[tuple[str, str], str]) -> tuple[Cache, ...]:
    """Return a cache for each origin.

    A cache cannot follow a mirror that has a path, so such an origin is pulled directly.
    """
    return tuple(
        Cache(origin, f"image-cache-{port}", port, nearer.get((origin, source), source))
        for origin, port in _ports(cluster.spec.platform.images.origins).items()
        if urlsplit(source := _source(cluster, origin)).path == "" and source.startswith("http")
    )


def gateway_caches(host: ClusterPlan) -> tuple[Cache, ...]:
    """Return the fleet's caches that this cluster hosts, one for each origin."""
    return _caches(host, {}) if has(host, "image-gateway") else ()


def cluster_caches(cluster: ClusterPlan) -> tuple[Cache, ...]:
    """Return the cluster's own caches, which pull through the fleet's where they can."""
    if not has(cluster, "image-cache"):
        return ()
    nearer = {}
    if cluster.fleet.central:
        host = cluster.sibling(cluster.fleet.central.cluster)
        for cache in gateway_caches(host):
            is_mirrored = cache.origin in cluster.spec.software.image_mirrors
            source = cache.upstream if is_mirrored else _source(cluster, cache.origin)
            nearer[cache.origin, source] = f"https://{vip(host, 'image-gateway')}:{cache.port}"
    return _caches(cluster, nearer)


def peer_cache_bytes(cluster: ClusterPlan) -> int:
    """Return what a Dragonfly peer may keep on a system disk, beside images and jobs' files."""
    smallest = min(cluster.server(pool).system_disk for pool in cluster.spec.pools)
    return min(cluster.spec.platform.images.cache_size, smallest // 10)


def cache_host(cluster: ClusterPlan, cache: Cache) -> str:
    """Return the host and port at which pods reach a cache."""
    return f"{cache.name}.{namespace_of(cluster, 'image-cache')}.svc:{REGISTRY_PORT}"


def pull_routes(cluster: ClusterPlan, node_ip: str) -> dict[str, PullRoute]:
    """Map each registry to the sources that a node's containerd tries for it.

    The caches are reached by node port. Until they exist, that is refused at once, where a
    Service's address would time out on every layer of a cold start.
    """
    caches = {cache.origin: cache for cache in cluster_caches(cluster)}
    peers = f"http://127.0.0.1:{PEER_PORT}" if has(cluster, "dragonfly") else None
    routes = {}
    for origin in cluster.spec.platform.images.origins:
        if cache := caches.get(origin):
            source = peers and f"https://{cache_host(cluster, cache)}"
            routes[origin] = PullRoute(
                peers, source, f"https://{NODE_HOST}:{cache.port}", address=node_ip
            )
        elif peers and origin not in cluster.spec.software.image_mirrors:
            routes[origin] = PullRoute(peers, _source(cluster, origin))
    if has(cluster, "registry"):
        routes[SAVED_HOST] = PullRoute(home=f"https://{NODE_HOST}:{SAVED_PORT}", address=node_ip)
    return routes
