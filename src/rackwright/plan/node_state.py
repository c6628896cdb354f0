"""A node's desired state: the one object that the roles apply and the checks compare against."""

from dataclasses import dataclass, fields, is_dataclass
from typing import Any

from rackwright.plan.cluster import ClusterPlan, Node
from rackwright.plan.kubernetes import Kubernetes, kubernetes_state, pause_image
from rackwright.plan.rails import Rail, nccl_settings, node_rails

_RAIL_SYSCTLS = {
    # Answer ARP only on the rail that was asked, and accept a packet from another rail.
    "net.ipv4.conf.all.arp_ignore": "1",
    "net.ipv4.conf.all.arp_announce": "2",
    "net.ipv4.conf.all.rp_filter": "2",
}


@dataclass(frozen=True, slots=True)
class Gpus:
    vendor: str
    names: tuple[str, ...]
    count: int
    driver: str | None
    """None where Rackwright does not install the vendor's driver."""
    open_modules: bool
    fabric_manager: bool


@dataclass(frozen=True, slots=True)
class RoceQos:
    interfaces: tuple[str, ...]
    dscp: int
    priority: int
    cnp_dscp: int
    cnp_priority: int


@dataclass(frozen=True, slots=True)
class Cache:
    disks: tuple[str, ...]
    mount: str
    directories: tuple[str, ...]
    """Volumes' folders on the first disk."""


@dataclass(frozen=True, slots=True)
class Runtime:
    pause_image: str
    mirrors: dict[str, str]
    nvidia: bool
    restrict_oom_score: bool
    apparmor: bool


@dataclass(frozen=True, slots=True)
class NodeState:
    name: str
    cluster: str
    pool: str
    role: str
    state: str
    rack: str
    address: str
    repositories: dict[str, dict[str, Any]] | None
    sysctls: dict[str, str]
    rails: tuple[Rail, ...]
    qos: tuple[RoceQos, ...]
    gpus: Gpus | None
    nccl: dict[str, str]
    cache: Cache | None
    runtime: Runtime | None
    kubernetes: Kubernetes | None


def volume_folder(store: str, tenant: str) -> str:
    """Relative to a node's first cache disk."""
    return f"volumes/{store}/{tenant}"


def node_state(cluster: ClusterPlan, node: Node) -> NodeState:
    software = cluster.spec.software
    rails, gpus = node_rails(cluster, node), _gpus(cluster, node)
    kubernetes = kubernetes_state(cluster, node)
    sysctls = dict(_RAIL_SYSCTLS) if rails else {}
    if kubernetes:
        sysctls["net.ipv4.ip_forward"] = "1"
    repositories = None
    if software.repositories is not None:
        repositories = {name: dict(source) for name, source in software.repositories.items()}
    return NodeState(
        name=node.name,
        cluster=cluster.name,
        pool=node.pool,
        role=node.role,
        state=node.state,
        rack=node.rack,
        address=node.address,
        repositories=repositories,
        sysctls=sysctls | software.sysctls,
        rails=rails,
        qos=_qos(cluster, rails),
        gpus=gpus,
        nccl=nccl_settings(cluster, rails) if gpus else {},
        cache=_cache(cluster, node),
        runtime=_runtime(cluster, gpus) if kubernetes else None,
        kubernetes=kubernetes,
    )


def _gpus(cluster: ClusterPlan, node: Node) -> Gpus | None:
    accelerator, server = cluster.accelerator(node.pool), cluster.server(node.pool)
    if accelerator is None:
        return None
    nvidia = cluster.spec.software.nvidia
    return Gpus(
        vendor=accelerator.vendor,
        names=accelerator.names,
        count=server.gpus,
        driver=nvidia.driver if accelerator.vendor == "nvidia" else None,
        open_modules=nvidia.modules == "open" if nvidia.modules else accelerator.open_modules,
        fabric_manager=server.nvswitch,
    )


def _qos(cluster: ClusterPlan, rails: tuple[Rail, ...]) -> tuple[RoceQos, ...]:
    return tuple(
        RoceQos(interfaces, f.qos.dscp, f.qos.priority, f.qos.cnp_dscp, f.qos.cnp_priority)
        for name, f in cluster.spec.fabrics.rdma().items()
        if f.type == "roce"
        and (interfaces := tuple(r.interface for r in rails if r.fabric == name))
    )


def _cache(cluster: ClusterPlan, node: Node) -> Cache | None:
    cache = cluster.spec.pools[node.pool].cache
    if cache is None:
        return None
    stores = [
        name
        for name, store in cluster.spec.storage.items()
        if (store.type, store.pool) == ("local-nvme", node.pool)
    ]
    folders = tuple(volume_folder(s, tenant) for s in stores for tenant in cluster.spec.tenants)
    return Cache(cache.disks, cache.mount, folders)


def _runtime(cluster: ClusterPlan, gpus: Gpus | None) -> Runtime:
    software = cluster.spec.software
    return Runtime(
        pause_image=pause_image(cluster),
        mirrors=software.image_mirrors,
        nvidia=bool(gpus and gpus.vendor == "nvidia"),
        restrict_oom_score=software.containerd.restrict_oom_score,
        apparmor=software.containerd.apparmor,
    )


def as_data(value: Any) -> Any:
    """Plain dictionaries, lists and scalars, as Ansible and JSON take them."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, dict):
        return {str(key): as_data(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [as_data(item) for item in value]
    if is_dataclass(value):
        return {field.name: as_data(getattr(value, field.name)) for field in fields(value)}
    return value
