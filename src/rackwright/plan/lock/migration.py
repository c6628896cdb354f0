"""A lock of format 1 records no software. It stands for what Rackwright 0.1 installed."""

from collections.abc import Mapping

from rackwright.plan.cluster import ClusterPlan
from rackwright.plan.lock.model import ClusterLock, DataPlace, Lock
from rackwright.plan.lock.versions import Offer, choose
from rackwright.plan.platform import components
from rackwright.plan.platform.data_places import DATA, pool_nodes
from rackwright.plan.storage.metadata import runs_database

FORMAT_1_DEFAULTS = {
    "nvidia-driver": "580.178.04",
    "amdgpu": "6.4.4",
    "rocm": "6.4.4",
    "doca": "3.2.2",
    "juicefs": "1.4.1",
    "kubernetes": "1.34.3",
    "chart/amd-gpu-operator": "v1.5.1",
    "chart/autoscaler": "5.3.0",
    "chart/ceph-csi": "1.0.4",
    "chart/cert-manager": "v1.21.1",
    "chart/dragonfly": "1.7.4",
    "chart/gpu-operator": "v26.7.0",
    "chart/jobset": "0.12.0",
    "chart/juicefs-csi": "0.32.4",
    "chart/juicefs-operator": "0.9.1",
    "chart/kueue": "0.19.2",
    "chart/loki": "18.11.0",
    "chart/lustre-csi": "0.1.11",
    "chart/metallb": "0.16.1",
    "chart/monitoring": "88.5.3",
    "chart/network-operator": "26.4.1",
    "chart/rook": "v1.20.6",
    "chart/vast-csi": "2.5.0",
    "chart/weka-csi": "2.8.8",
    "image/amd-device-plugin": "docker.io/rocm/k8s-device-plugin:1.31.0.6",
    "image/amd-metrics-exporter": "docker.io/rocm/device-metrics-exporter:v1.5.1",
    "image/amd-operator-utils": "docker.io/rocm/gpu-operator-utils:v1.5.1",
    "image/ascend-device-plugin": (
        "swr.cn-south-1.myhuaweicloud.com/ascendhub/ascend-k8sdeviceplugin:v26.1.0"
    ),
    "image/busybox": "docker.io/library/busybox:1.37.0-musl",
    "image/ceph": "quay.io/ceph/ceph:v20.2.4",
    "image/crane": "gcr.io/go-containerregistry/crane/debug:v0.20.6",
    "image/fluent-bit": "docker.io/fluent/fluent-bit:4.0.3",
    "image/juicefs": "docker.io/juicedata/mount:ce-v1.4.0",
    "image/juicefs-enterprise": "docker.io/juicedata/mount:ee-5.3.8-fc708b6",
    "image/network-policy": "registry.k8s.io/networking/kube-network-policies:v1.1.1",
    "image/nginx": "docker.io/nginxinc/nginx-unprivileged:1.28.0-alpine",
    "image/nvidia-device-plugin": "nvcr.io/nvidia/k8s-device-plugin:v0.20.0",
    "image/probe": "python:3.13.1-slim",
    "image/python": "docker.io/library/python:3.13.7-alpine",
    "image/rclone": "docker.io/rclone/rclone:1.73.3",
    "image/redis": "docker.io/library/redis:7.2.10-alpine",
    "image/registry": "docker.io/library/registry:3.1.1",
    "image/ttyd": "docker.io/tsl0922/ttyd:1.7.7-alpine",
}
"""Live clusters run these, so this table never changes."""

FORMAT_1_COMPONENTS = (
    "amd-gpu-operator", "ascend-device-plugin", "autoscaler", "ceph-csi", "cert-manager",
    "dragonfly", "gateway", "gpfs-csi", "gpu-operator", "image-cache", "image-gateway", "jobset",
    "juicefs-csi", "juicefs-operator", "kueue", "log-shipper", "loki", "lustre-csi", "metallb",
    "monitoring", "network-operator", "network-policy", "preheat", "registry", "rook",
    "tenant-guard", "vast-csi", "weka-csi",
)  # fmt: skip
"""The components that Rackwright 0.1 had. This list never changes either."""
_IN_FOLDERS, _IN_PODS = ("central-metadata", "saved-images"), ("metrics", "logs")
"""Where Rackwright 0.1 kept each kind of data if there was no StorageClass."""
_ALWAYS_IN_PODS = ("silences", "dashboards")


def migrated(lock: Lock, offered: Mapping[str, Mapping[str, Offer]]) -> Lock:
    """Return a lock with the versions that format 1 implied.

    Its `version` still tells the format of the file.
    """
    if lock.version != 1:
        return lock
    clusters = {}
    for name, cluster in lock.clusters.items():
        old = {n: offer for n, offer in offered.get(name, {}).items() if n in FORMAT_1_DEFAULTS}
        versions = choose(old, {n: FORMAT_1_DEFAULTS[n] for n in old} | cluster.versions)
        clusters[name] = cluster.model_copy(update={"versions": versions})
    return lock.model_copy(update={"clusters": clusters})


def format_1_places(cluster: ClusterPlan, locked: ClusterLock) -> dict[str, DataPlace]:
    """Return where Rackwright 0.1 put the data. Pools and nodes that are not locked are newer."""
    storage_class, pool = cluster.spec.platform.storage_class, _service_pool(cluster, locked)
    places = {}
    for name in (*_IN_FOLDERS, *_IN_PODS, *_ALWAYS_IN_PODS):
        data = DATA[name]
        if not (data.used(cluster) if data.component else runs_database(cluster)):
            continue
        namespace = data.namespace(cluster)
        if storage_class and name not in _ALWAYS_IN_PODS:
            places[name] = DataPlace(
                medium="class",
                storage_class=storage_class,
                namespace=namespace,
                first_class=storage_class,
            )
        elif name not in _IN_FOLDERS:
            places[name] = DataPlace(
                medium="pod", storage_class=storage_class, namespace=namespace, pool=pool
            )
        elif pool in locked.pools:
            first = pool_nodes(cluster, pool, locked)[:1]
            places[name] = DataPlace(medium="local", nodes=tuple(first))
    return {name: place.model_copy(update={"inferred": True}) for name, place in places.items()}


def _service_pool(cluster: ClusterPlan, locked: ClusterLock) -> str | None:
    spec = cluster.spec
    if spec.adopt:
        return spec.platform.pool
    pools = [name for name in spec.pools if name in locked.pools and locked.pools[name].seats]
    if spec.platform.pool in pools:
        return spec.platform.pool
    return components.default_service_pool(cluster, pools)
