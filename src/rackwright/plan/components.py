"""Which platform components a cluster gets, at which versions, and where they run."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from rackwright.labels import CONTROL_PLANE as CONTROL_PLANE
from rackwright.labels import LABEL as LABEL
from rackwright.plan import adoption
from rackwright.plan.address_space import dotted
from rackwright.plan.cluster import ClusterPlan
from rackwright.plan.metadata import POSTGRES, REDIS, runs_postgres, runs_redis
from rackwright.plan.stores import driven, hosts_store, stores, way_to
from rackwright.spec.platform import Component
from rackwright.spec.rdma import PoolRdma
from rackwright.spec.storage import CENTRAL

SYSTEM_NAMESPACE = "rackwright-system"
CENTRAL_NAMESPACE = "rackwright-central"
_NVIDIA = "https://helm.ngc.nvidia.com/nvidia"
_JUICEFS = "https://juicedata.github.io/charts"
_PROMETHEUS = "oci://ghcr.io/prometheus-community/charts"


@dataclass(frozen=True)
class Chart:
    repository: str
    name: str
    version: str


@dataclass(frozen=True)
class Part:
    namespace: str
    applies: Callable[[ClusterPlan], object]
    chart: Chart | None = None
    tools: tuple[str, ...] = ()
    protects: str = ""
    """For one that is there for safety, what a cluster risks while it is held back."""


TOOLS = {
    "amd-device-plugin": "docker.io/rocm/k8s-device-plugin:1.31.0.6",
    "amd-metrics-exporter": "docker.io/rocm/device-metrics-exporter:v1.5.1",
    "amd-operator-utils": "docker.io/rocm/gpu-operator-utils:v1.5.1",
    "ascend-device-plugin": (
        "swr.cn-south-1.myhuaweicloud.com/ascendhub/ascend-k8sdeviceplugin:v26.1.0"
    ),
    "busybox": "docker.io/library/busybox:1.37.0-musl",  # static, so it runs in any image
    "ceph": "quay.io/ceph/ceph:v20.2.4",
    "crane": "gcr.io/go-containerregistry/crane/debug:v0.20.6",
    "csi-registrar": "registry.k8s.io/sig-storage/csi-node-driver-registrar:v2.12.0",
    "fluent-bit": "docker.io/fluent/fluent-bit:4.0.3",
    "juicefs": "docker.io/juicedata/mount:ce-v1.4.0",
    "juicefs-enterprise": "docker.io/juicedata/mount:ee-5.3.8-fc708b6",
    "lustre-csi": "ghcr.io/hewlettpackard/lustre-csi-driver:0.1.11",
    "network-policy": "registry.k8s.io/networking/kube-network-policies:v1.1.1",
    "nginx": "docker.io/nginxinc/nginx-unprivileged:1.28.0-alpine",
    "postgres": "ghcr.io/zalando/spilo-17:4.0-p3",  # with Patroni, from its makers
    "python": "docker.io/library/python:3.13.7-alpine",
    "rclone": "docker.io/rclone/rclone:1.73.3",
    "redis": "docker.io/library/redis:7.2.10-alpine",
    "registry": "docker.io/library/registry:3.1.1",
    "ttyd": "docker.io/tsl0922/ttyd:1.7.7-alpine",
}
WORKLOAD_TOOLS = ("busybox", "crane", "ttyd")


def pools_of(cluster: ClusterPlan, vendor: str) -> list[str]:
    return [
        pool
        for pool in cluster.spec.pools
        if (accelerator := cluster.accelerator(pool)) and accelerator.vendor == vendor
    ]


def rdma_pools(cluster: ClusterPlan) -> list[str]:
    """Those whose compute NICs Linux drives. An Ascend's are part of the NPU."""
    network = cluster.networks.get("compute")
    attached = [pool for pool in cluster.spec.pools if network and pool in network.slots]
    return [pool for pool in attached if pool not in pools_of(cluster, "huawei")]


def adopted_rdma(cluster: ClusterPlan, pool: str) -> PoolRdma | None:
    """Return the pool's `rdma`, where it has an effect."""
    trains = pool in (*pools_of(cluster, "nvidia"), *pools_of(cluster, "amd"))
    return cluster.spec.pools[pool].rdma if cluster.spec.adopt and trains else None


def plugin_pools(cluster: ClusterPlan) -> list[str]:
    """Return the adopted pools whose RDMA devices no plugin of the site's offers."""
    return [p for p in cluster.spec.pools if (own := adopted_rdma(cluster, p)) and own.needs_plugin]


def watched_pools(cluster: ClusterPlan) -> list[str]:
    """Return the adopted pools whose nodes are to run the health agent in a pod."""
    pools = cluster.spec.pools if cluster.spec.adopt and cluster.spec.health else ()
    return [pool for pool in pools if cluster.accelerator(pool)]


def _always(cluster: ClusterPlan) -> bool:
    return True


def _tenants(cluster: ClusterPlan) -> bool:
    return bool(cluster.spec.tenants)


def _built(cluster: ClusterPlan) -> bool:
    return not cluster.spec.adopt


def _hosts_central(cluster: ClusterPlan) -> bool:
    return bool(cluster.fleet.central and cluster.fleet.central.cluster == cluster.name)


# A cluster gets only the components that its lock lists. To give one that it lists a new use, make
# that use depend on a new component, or every running cluster would gain it unasked.
PARTS = {
    "gpu-operator": Part(
        "gpu-operator", lambda c: pools_of(c, "nvidia"), Chart(_NVIDIA, "gpu-operator", "v26.7.0")
    ),
    "amd-gpu-operator": Part(
        "kube-amd-gpu",
        lambda c: pools_of(c, "amd"),
        Chart("https://rocm.github.io/gpu-operator", "gpu-operator-charts", "v1.5.1"),
        ("amd-device-plugin", "amd-metrics-exporter", "amd-operator-utils"),
    ),
    "cert-manager": Part(
        "cert-manager",
        lambda c: installs(c, "amd-gpu-operator"),
        Chart("oci://quay.io/jetstack/charts", "cert-manager", "v1.21.1"),
    ),
    "ascend-device-plugin": Part(
        "kube-system", lambda c: pools_of(c, "huawei"), tools=("ascend-device-plugin",)
    ),
    "network-operator": Part(
        "nvidia-network-operator",
        lambda c: rdma_pools(c) or plugin_pools(c),
        Chart(_NVIDIA, "network-operator", "26.4.1"),
    ),
    "network-policy": Part(SYSTEM_NAMESPACE, _tenants, tools=("network-policy",)),
    "tenant-guard": Part(SYSTEM_NAMESPACE, _tenants),
    "health-agent": Part(
        SYSTEM_NAMESPACE,
        watched_pools,
        tools=("python",),
        protects="a node whose GPU fails is not fenced",
    ),
    "jobset": Part(
        "jobset-system", _always, Chart("oci://registry.k8s.io/jobset/charts", "jobset", "0.12.0")
    ),
    "kueue": Part(
        "kueue-system", _always, Chart("oci://registry.k8s.io/kueue/charts", "kueue", "0.19.2")
    ),
    "metallb": Part(
        "metallb-system", _built, Chart("https://metallb.github.io/metallb", "metallb", "0.16.1")
    ),
    "gateway": Part(SYSTEM_NAMESPACE, _tenants, tools=("nginx",)),
    "autoscaler": Part(
        "rackwright-autoscaler",
        lambda c: _tenants(c) and has(c, "monitoring"),
        Chart(_PROMETHEUS, "prometheus-adapter", "5.3.0"),
    ),
    "dragonfly": Part(
        "dragonfly-system",
        _built,
        Chart("https://dragonflyoss.github.io/helm-charts", "dragonfly", "1.7.4"),
        ("busybox",),
    ),
    "image-cache": Part(SYSTEM_NAMESPACE, _built, tools=("registry",)),
    "image-gateway": Part(
        CENTRAL_NAMESPACE, lambda c: _built(c) and _hosts_central(c), tools=("registry",)
    ),
    "registry": Part(
        "rackwright-images",
        lambda c: _built(c) and _tenants(c) and not c.spec.platform.images.saved,
        tools=("registry", "nginx"),
    ),
    "preheat": Part(SYSTEM_NAMESPACE, lambda c: c.spec.platform.images.preheat, tools=("busybox",)),
    "monitoring": Part(
        "monitoring", _always, Chart(_PROMETHEUS, "kube-prometheus-stack", "88.5.3"), ("busybox",)
    ),
    "loki": Part(
        "loki",
        _always,
        Chart("oci://ghcr.io/grafana-community/helm-charts", "loki", "18.11.0"),
        ("busybox",),
    ),
    "log-shipper": Part(SYSTEM_NAMESPACE, lambda c: has(c, "loki"), tools=("fluent-bit",)),
    "juicefs-csi": Part(
        "juicefs-system",
        lambda c: driven(c, "juicefs"),
        Chart(_JUICEFS, "juicefs-csi-driver", "0.32.4"),
    ),
    "juicefs-operator": Part(
        "juicefs-operator",
        lambda c: c.spec.central and c.spec.central.cache_group and CENTRAL in driven(c, "juicefs"),
        Chart(_JUICEFS, "juicefs-operator", "0.9.1"),
    ),
    "rook": Part(
        "rook-ceph",
        lambda c: driven(c, "ceph"),
        Chart("https://charts.rook.io/release", "rook-ceph", "v1.20.6"),
        ("ceph",),
    ),
    "ceph-csi": Part(
        "rook-ceph",
        lambda c: driven(c, "ceph"),
        Chart("https://ceph.github.io/ceph-csi-operator", "ceph-csi-drivers", "1.0.4"),
    ),
    "lustre-csi": Part(
        "lustre-csi-system", lambda c: driven(c, "lustre"), tools=("lustre-csi", "csi-registrar")
    ),
    "gpfs-csi": Part("ibm-spectrum-scale-csi-driver", lambda c: driven(c, "gpfs")),
    "weka-csi": Part(
        "csi-wekafs",
        lambda c: driven(c, "weka"),
        Chart("https://weka.github.io/csi-wekafs", "csi-wekafsplugin", "2.8.8"),
    ),
    "vast-csi": Part(
        "vast-csi",
        lambda c: driven(c, "vast"),
        Chart("https://vast-data.github.io/vast-csi", "vastcsi", "2.5.0"),
    ),
}


def settings(cluster: ClusterPlan, name: str) -> Component:
    platform = cluster.spec.platform
    listed: dict[Any, Component] = platform.components
    return listed.get(name) or Component.model_construct(state=platform.default)


def state(cluster: ClusterPlan, name: str) -> str:
    """`on`, `site`, or `off`, which it also is while it is of no use or is held back."""
    wanted = _wanted_state(cluster, name)
    return "off" if wanted == "on" and not _asked_for(cluster, name) else wanted


def held_back(cluster: ClusterPlan) -> list[str]:
    """Those that are newer than the cluster, and that neither its spec nor its lock asks for."""
    return [n for n in PARTS if not _asked_for(cluster, n) and _wanted_state(cluster, n) == "on"]


def _asked_for(cluster: ClusterPlan, name: str) -> bool:
    known = cluster.lock.components
    return known is None or name in known or name in cluster.spec.platform.components


def _wanted_state(cluster: ClusterPlan, name: str) -> str:
    if not (cluster.spec.has_kubernetes and PARTS[name].applies(cluster)):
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
    own = settings(cluster, name)
    stated = name in cluster.spec.platform.components and "state" in own.model_fields_set
    return stated and own.state == "on"


def from_catalogue(cluster: ClusterPlan, name: str) -> bool:
    """Return whether it is installed from OpenShift's catalogue, and so needs no chart."""
    offered = name in ("gpu-operator", "network-operator")
    return offered and adoption.is_openshift(cluster) and installs(cluster, name)


def installs(cluster: ClusterPlan, name: str) -> bool:
    return state(cluster, name) == "on"


def has(cluster: ClusterPlan, name: str) -> bool:
    return state(cluster, name) != "off"


def namespace_of(cluster: ClusterPlan, name: str) -> str:
    name = "rook" if name == "ceph-csi" else name  # Rook looks for its drivers beside itself
    return settings(cluster, name).namespace or _usual_namespace(cluster, name)


def _usual_namespace(cluster: ClusterPlan, name: str) -> str:
    found = adoption.site_of(cluster).components.get(name)
    if adoption.is_openshift(cluster):
        # Its Prometheus reads rules and monitors from the namespace that they are about.
        own = adoption.CATALOGUE_NAMESPACES | {"monitoring": SYSTEM_NAMESPACE}
        found = own[name] if name == "monitoring" else found or own.get(name)
    return found or PARTS[name].namespace


def prometheus_namespace(cluster: ClusterPlan) -> str:
    """Return where scrapes come from."""
    is_openshifts = adoption.is_openshift(cluster) and not installs(cluster, "monitoring")
    return adoption.OPENSHIFT_PROMETHEUS if is_openshifts else namespace_of(cluster, "monitoring")


def tool(cluster: ClusterPlan, name: str) -> str:
    own: dict[Any, str] = cluster.spec.platform.images.tools
    return own.get(name) or cluster.lock.versions.get(f"image/{name}", TOOLS[name])


def used_tools(cluster: ClusterPlan) -> Iterator[str]:
    """With repeats."""
    if not cluster.spec.has_kubernetes:
        return
    yield from WORKLOAD_TOOLS if cluster.spec.tenants else ()
    yield from (tool for name in PARTS if installs(cluster, name) for tool in PARTS[name].tools)
    yield from ["python"] if cluster.spec.health else []
    has_classes = cluster.spec.platform.storage_class or stores(cluster)
    if has_classes or pools_of(cluster, "amd") or pools_of(cluster, "huawei"):
        yield "busybox"  # for the test pods of `verify`
    central = cluster.fleet.central
    hosted = [central.store] if central and hosts_store(cluster) else []
    for store in (*stores(cluster).values(), *hosted):
        if way_to(cluster, store) not in ("design", "local"):
            yield from ("busybox", "juicefs", "python", "rclone")
            yield from ["juicefs-enterprise"] * store.is_enterprise
    yield from ["redis"] * runs_redis(cluster) + ["postgres"] * runs_postgres(cluster)


def chart_of(cluster: ClusterPlan, name: str, *, mirrored: bool = True) -> Chart:
    pinned, own, software = PARTS[name].chart, settings(cluster, name), cluster.spec.software
    assert pinned
    repository = pinned.repository
    if mirrored and repository.startswith("oci://"):
        host, _, path = repository.removeprefix("oci://").partition("/")
        if mirror := software.image_mirrors.get(host):
            repository = f"oci://{mirror.partition('://')[2].rstrip('/')}/{path}"
    elif mirrored:
        repository = software.source(repository)
    chosen = (own.chart or cluster.spec.platform.charts) if mirrored else None
    version = own.version or cluster.lock.versions.get(f"chart/{name}", pinned.version)
    return Chart(chosen or repository, pinned.name, version)


def pool_selector(cluster: ClusterPlan, pool: str) -> dict[str, str]:
    return dict(cluster.spec.pools[pool].selector) if cluster.spec.adopt else {f"{LABEL}pool": pool}


def pool_tolerations(cluster: ClusterPlan, pool: str) -> list[dict[str, str]]:
    spec = cluster.spec.pools[pool]
    keys = [taint.partition(":")[0].partition("=")[0] for taint in spec.taints]
    keys += [CONTROL_PLANE] if spec.role == "control-plane" else []
    return [{"key": key, "operator": "Exists"} for key in keys]


def pools_affinity(cluster: ClusterPlan, pools: Iterable[str]) -> dict[str, Any]:
    """Nothing, if one of them is not known by any label."""
    selectors = [pool_selector(cluster, pool).items() for pool in pools]
    terms = [
        {"matchExpressions": [{"key": k, "operator": "In", "values": [v]} for k, v in selector]}
        for selector in selectors
    ]
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
    return {"nodeAffinity": required} if selectors and all(selectors) else {}


def service_pool(cluster: ClusterPlan) -> str | None:
    """Off the GPU nodes, which are drained and fail more often. None leaves it to the scheduler."""
    if cluster.spec.platform.pool or cluster.spec.adopt:
        return cluster.spec.platform.pool
    return default_service_pool(cluster, [n for n, p in cluster.spec.pools.items() if p.size])


def default_service_pool(cluster: ClusterPlan, among: Iterable[str]) -> str | None:
    pools = {name: cluster.spec.pools[name] for name in among}
    plain = [n for n, p in pools.items() if p.role == "worker" and not cluster.server(n).gpus]
    return next(iter([*plain, *(n for n, p in pools.items() if p.role == "control-plane")]), None)


def service_placement(cluster: ClusterPlan) -> dict[str, Any]:
    return pool_placement(cluster, service_pool(cluster))


def pool_placement(cluster: ClusterPlan, pool: str | None) -> dict[str, Any]:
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
    """An adopted cluster's addresses are its owner's to give."""
    return _vip(cluster, _VIPS[use]) if "vips" in cluster.wiring.series else None


def vip_ranges(cluster: ClusterPlan) -> tuple[str, str]:
    """The addresses that the plan gives out, and those left for the site's own Services."""
    last = cluster.wiring.series["vips"].size - 2
    spans = ((min(_VIPS.values()), _FIRST_FREE_VIP - 1), (_FIRST_FREE_VIP, last))
    planned, free = (f"{_vip(cluster, a)}-{_vip(cluster, b)}" for a, b in spans)
    return planned, free


def vip_route(cluster: ClusterPlan) -> tuple[str, str] | None:
    """The VIPs' prefix and its next hop. Any node answers for a Service, so one that is up does."""
    if not cluster.control_nodes:
        return None
    via = (cluster.wiring.api_vip or cluster.control_nodes[0].ip).partition("/")[0]
    return cluster.wiring.series["vips"].cidr(0), via


def _vip(cluster: ClusterPlan, offset: int) -> str:
    return dotted(cluster.wiring.series["vips"].start(0) + offset)
