"""Which platform components a cluster gets, at which versions, and where they run."""

from collections.abc import Iterable, Iterator
from graphlib import TopologicalSorter
from typing import Any

from rackwright.core.labels import CONTROL_PLANE as CONTROL_PLANE
from rackwright.core.labels import LABEL as LABEL
from rackwright.plan.cluster import ClusterPlan
from rackwright.plan.network.address_space import dotted
from rackwright.plan.platform import adoption
from rackwright.plan.storage.metadata import POSTGRES, REDIS, runs_postgres, runs_redis
from rackwright.plan.storage.stores import (
    access_mode,
    csi_stores,
    hosts_store,
    is_enterprise,
    stores,
)
from rackwright.plan.vendors import has_own_ports, nccl_pools, vendors_in
from rackwright.spec.components import CENTRAL_NAMESPACE as CENTRAL_NAMESPACE
from rackwright.spec.components import COMPONENTS as COMPONENTS
from rackwright.spec.components import SYSTEM_NAMESPACE as SYSTEM_NAMESPACE
from rackwright.spec.components import Chart as Chart
from rackwright.spec.components import Parent
from rackwright.spec.components import default_images as default_images
from rackwright.spec.platform import ComponentSettings
from rackwright.spec.rdma import PoolRdma

WORKLOAD_TOOLS = ("busybox", "crane", "ttyd")


def pools_of(cluster: ClusterPlan, vendor: str) -> list[str]:
    """Return the node pools that have this vendor's accelerators."""
    return [
        pool
        for pool in cluster.spec.pools
        if (accelerator := cluster.accelerator(pool)) and accelerator.vendor == vendor
    ]


def rdma_pools(cluster: ClusterPlan) -> list[str]:
    """Return the pools whose compute NICs Linux drives. An Ascend's are part of the NPU."""
    network = cluster.networks.get("compute")
    attached = [pool for pool in cluster.spec.pools if network and pool in network.slots]
    return [pool for pool in attached if not has_own_ports(cluster, pool)]


def adopted_rdma(cluster: ClusterPlan, pool: str) -> PoolRdma | None:
    """Return the pool's `rdma`, where it has an effect."""
    trains = pool in nccl_pools(cluster)
    return cluster.spec.pools[pool].rdma if cluster.spec.adopt and trains else None


def plugin_pools(cluster: ClusterPlan) -> list[str]:
    """Return the adopted pools whose RDMA devices no plugin of the site's offers."""
    return [
        p for p in cluster.spec.pools if (rdma := adopted_rdma(cluster, p)) and rdma.needs_plugin
    ]


def watched_pools(cluster: ClusterPlan) -> list[str]:
    """Return the adopted pools whose nodes are to run the health agent in a pod."""
    pools = cluster.spec.pools if cluster.spec.adopt and cluster.spec.health else ()
    return [pool for pool in pools if cluster.accelerator(pool)]


class Planned:
    """A cluster's plan as components and kinds of storage see it: their `PlannedCluster`."""

    def __init__(self, cluster: ClusterPlan) -> None:
        self._cluster = cluster
        self.name, self.spec, self.fleet = cluster.name, cluster.spec, cluster.fleet

    def installs(self, component: str) -> bool:
        return installs(self._cluster, component)

    def has(self, component: str) -> bool:
        return has(self._cluster, component)

    def pools_of(self, vendor: str) -> list[str]:
        return pools_of(self._cluster, vendor)

    def rdma_pools(self) -> list[str]:
        return rdma_pools(self._cluster) or plugin_pools(self._cluster)

    def watched_pools(self) -> list[str]:
        return watched_pools(self._cluster)

    def csi_stores(self, kind: str) -> list[str]:
        return list(csi_stores(self._cluster, kind))

    def size(self, pool: str) -> int:
        return self._cluster.sizes[pool]

    def addresses(self, pool: str) -> dict[str, str]:
        return {node.name: node.ip for node in self._cluster.nodes if node.pool == pool}


def in_order(cluster: ClusterPlan, parent: Parent) -> list[str]:
    """Return the components that the cluster has under `parent`, each behind its `after`."""
    graph = {
        name: component.after
        for name, component in COMPONENTS.items()
        if component.parent == parent
    }
    for name, earlier in graph.items():
        if unknown := set(earlier) - graph.keys():
            raise ValueError(f"{name} comes after {min(unknown)}, which is no {parent} component")
    return [name for name in TopologicalSorter(graph).static_order() if has(cluster, name)]


def settings(cluster: ClusterPlan, name: str) -> ComponentSettings:
    """Return what the spec says of a component, or else `platform.default` as its state."""
    platform = cluster.spec.platform
    return platform.components.get(name) or ComponentSettings.model_construct(
        state=platform.default
    )


def state(cluster: ClusterPlan, name: str) -> str:
    """Return `on`, `site` or `off`. A component that is of no use, or is held back, is `off`."""
    wanted = _wanted_state(cluster, name)
    return "off" if wanted == "on" and not _asked_for(cluster, name) else wanted


def held_back(cluster: ClusterPlan) -> list[str]:
    """Return the components newer than the cluster that neither its spec nor its lock asks for."""
    return [
        n for n in COMPONENTS if not _asked_for(cluster, n) and _wanted_state(cluster, n) == "on"
    ]


def _asked_for(cluster: ClusterPlan, name: str) -> bool:
    known = cluster.lock.components
    return known is None or name in known or name in cluster.spec.platform.components


def _wanted_state(cluster: ClusterPlan, name: str) -> str:
    if not (cluster.spec.has_kubernetes and COMPONENTS[name].applies(Planned(cluster))):
        return "off"
    chosen = settings(cluster, name).state
    other_cni = cluster.spec.adopt or cluster.spec.software.kubernetes.cni
    if name == "network-policy" and other_cni and name not in cluster.spec.platform.components:
        return "off" if chosen == "off" else "site"
    if chosen == "on" and adoption.owner_runs(cluster, name) and not is_insisted_on(cluster, name):
        return "site"
    return chosen


def is_insisted_on(cluster: ClusterPlan, name: str) -> bool:
    """Return whether the spec sets this very component to `on`."""
    chosen = settings(cluster, name)
    stated = name in cluster.spec.platform.components and "state" in chosen.model_fields_set
    return stated and chosen.state == "on"


def from_catalogue(cluster: ClusterPlan, name: str) -> bool:
    """Return whether a component comes from OpenShift's catalogue, and so needs no chart."""
    offered = name in ("gpu-operator", "network-operator")
    return offered and adoption.is_openshift(cluster) and installs(cluster, name)


def installs(cluster: ClusterPlan, name: str) -> bool:
    """Return whether Rackwright installs the component in this cluster."""
    return state(cluster, name) == "on"


def has(cluster: ClusterPlan, name: str) -> bool:
    """Return whether the cluster has the component, from Rackwright or from the site."""
    return state(cluster, name) != "off"


def namespace_of(cluster: ClusterPlan, name: str) -> str:
    """Return where a component runs: the spec's namespace, the site's, or the usual one."""
    name = "rook" if name == "ceph-csi" else name  # Rook looks for its drivers beside itself
    return settings(cluster, name).namespace or _usual_namespace(cluster, name)


def _usual_namespace(cluster: ClusterPlan, name: str) -> str:
    namespace = adoption.site_of(cluster).components.get(name)
    if adoption.is_openshift(cluster):
        # Its Prometheus reads rules and monitors from the namespace that they are about.
        openshift = adoption.CATALOGUE_NAMESPACES | {"monitoring": SYSTEM_NAMESPACE}
        namespace = openshift[name] if name == "monitoring" else namespace or openshift.get(name)
    return namespace or COMPONENTS[name].namespace


def prometheus_namespace(cluster: ClusterPlan) -> str:
    """Return the namespace from which Prometheus scrapes."""
    is_openshifts = adoption.is_openshift(cluster) and not installs(cluster, "monitoring")
    return adoption.OPENSHIFT_PROMETHEUS if is_openshifts else namespace_of(cluster, "monitoring")


def tool(cluster: ClusterPlan, name: str) -> str:
    """Return the image for a tool: the spec's, or else the lock's, or else the default."""
    stated = cluster.spec.platform.images.tools.get(name)
    return stated or cluster.lock.versions.get(f"image/{name}") or default_images()[name]


def used_tools(cluster: ClusterPlan) -> Iterator[str]:
    """Yield the name of each tool whose image the cluster runs. A name may be repeated."""
    if not cluster.spec.has_kubernetes:
        return
    yield from WORKLOAD_TOOLS if cluster.spec.tenants else ()
    yield from (
        tool for name in COMPONENTS if installs(cluster, name) for tool in COMPONENTS[name].tools
    )
    yield from ["python"] if cluster.spec.health else []
    has_classes = cluster.spec.platform.storage_class or stores(cluster)
    if has_classes or any(vendor.device_files for vendor in vendors_in(cluster)):
        yield "busybox"  # for the test pods of `verify`
    yield from _storage_tools(cluster)


def _storage_tools(cluster: ClusterPlan) -> Iterator[str]:
    central = cluster.fleet.central
    hosted = [central.store] if central and hosts_store(cluster) else []
    for store in (*stores(cluster).values(), *hosted):
        if access_mode(cluster, store) not in ("design", "local"):
            yield from ("busybox", "juicefs", "python", "rclone")
            yield from ["juicefs-enterprise"] if is_enterprise(store) else []
    if runs_redis(cluster):
        yield "redis"
    if runs_postgres(cluster):
        yield "postgres"


def chart_of(cluster: ClusterPlan, name: str, *, mirrored: bool = True) -> Chart:
    """Return a component's chart at its version, from the site's source if `mirrored`."""
    pinned, stated, software = (
        COMPONENTS[name].chart,
        settings(cluster, name),
        cluster.spec.software,
    )
    assert pinned
    repository = pinned.repository
    if mirrored and repository.startswith("oci://"):
        host, _, path = repository.removeprefix("oci://").partition("/")
        if mirror := software.image_mirrors.get(host):
            repository = f"oci://{mirror.partition('://')[2].rstrip('/')}/{path}"
    elif mirrored:
        repository = software.source(repository)
    chosen = (stated.chart or cluster.spec.platform.charts) if mirrored else None
    version = stated.version or cluster.lock.versions.get(f"chart/{name}", pinned.version)
    return Chart(chosen or repository, pinned.name, version)


def pool_selector(cluster: ClusterPlan, pool: str) -> dict[str, str]:
    """Return the labels that select a pool's nodes. An adopted pool may have none."""
    return dict(cluster.spec.pools[pool].selector) if cluster.spec.adopt else {f"{LABEL}pool": pool}


def pool_tolerations(cluster: ClusterPlan, pool: str) -> list[dict[str, str]]:
    """Return the tolerations with which a pod can run on a pool's nodes."""
    spec = cluster.spec.pools[pool]
    keys = [taint.partition(":")[0].partition("=")[0] for taint in spec.taints]
    keys += [CONTROL_PLANE] if spec.role == "control-plane" else []
    return [{"key": key, "operator": "Exists"} for key in keys]


def pools_affinity(cluster: ClusterPlan, pools: Iterable[str]) -> dict[str, Any]:
    """Return the node affinity for these pools, or {} if one of them has no selector."""
    selectors = [pool_selector(cluster, pool).items() for pool in pools]
    terms = [
        {"matchExpressions": [{"key": k, "operator": "In", "values": [v]} for k, v in selector]}
        for selector in selectors
    ]
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
    return {"nodeAffinity": required} if selectors and all(selectors) else {}


def service_pool(cluster: ClusterPlan) -> str | None:
    """Return the pool of the platform's services, or None to leave it to the scheduler.

    By default they keep off the GPU nodes, which are drained and fail more often.
    """
    if cluster.spec.platform.pool or cluster.spec.adopt:
        return cluster.spec.platform.pool
    return default_service_pool(cluster, [n for n, p in cluster.spec.pools.items() if p.size])


def default_service_pool(cluster: ClusterPlan, among: Iterable[str]) -> str | None:
    """Return the first of these pools that has workers without GPUs, or else control nodes."""
    pools = {name: cluster.spec.pools[name] for name in among}
    plain = [n for n, p in pools.items() if p.role == "worker" and not cluster.server(n).gpus]
    return next(iter([*plain, *(n for n, p in pools.items() if p.role == "control-plane")]), None)


def service_placement(cluster: ClusterPlan) -> dict[str, Any]:
    """Return the scheduling fields of a pod of the platform's services."""
    return pool_placement(cluster, service_pool(cluster))


def pool_placement(cluster: ClusterPlan, pool: str | None) -> dict[str, Any]:
    """Return the `nodeSelector` and `tolerations` that put a pod on a pool, if one is given."""
    if pool is None:
        return {}
    wanted = {
        "nodeSelector": pool_selector(cluster, pool),
        "tolerations": pool_tolerations(cluster, pool),
    }
    return {key: value for key, value in wanted.items() if value}


_VIPS = {"gateway": 10, "image-gateway": 11, REDIS: 12, POSTGRES: 13}
_FIRST_FREE_VIP = 16


def vip(cluster: ClusterPlan, use: str) -> str | None:
    """Return the VIP for a use, or None in an adopted cluster, whose owner gives the addresses."""
    return _vip(cluster, _VIPS[use]) if "vips" in cluster.wiring.series else None


def vip_ranges(cluster: ClusterPlan) -> tuple[str, str]:
    """Return the range of VIPs that the plan gives out, and the one for the site's Services."""
    last = cluster.wiring.series["vips"].size - 2
    spans = ((min(_VIPS.values()), _FIRST_FREE_VIP - 1), (_FIRST_FREE_VIP, last))
    planned, free = (f"{_vip(cluster, a)}-{_vip(cluster, b)}" for a, b in spans)
    return planned, free


def vip_route(cluster: ClusterPlan) -> tuple[str, str] | None:
    """Return the VIPs' prefix and its next hop, or None if the cluster has no control plane.

    Any node answers for a Service, so the next hop is one that is up.
    """
    if not cluster.control_nodes:
        return None
    via = (cluster.wiring.api_vip or cluster.control_nodes[0].ip).partition("/")[0]
    return cluster.wiring.series["vips"].cidr(0), via


def _vip(cluster: ClusterPlan, offset: int) -> str:
    return dotted(cluster.wiring.series["vips"].start(0) + offset)
