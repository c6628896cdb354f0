"""Works out a node's desired state, whose classes are in `agent.state`."""

from dataclasses import replace
from typing import Any

from rackwright.agent.state.accelerators import NpuPort
from rackwright.agent.state.kubernetes import Runtime
from rackwright.agent.state.network import Rail, Rdma, RoceQos, SubnetManager
from rackwright.agent.state.node import NodeState
from rackwright.agent.state.storage import Cache
from rackwright.agent.state.system import Sources
from rackwright.plan.cluster import ClusterPlan, Node
from rackwright.plan.network.rails import node_rails
from rackwright.plan.nodes.accelerators import npu_port, pool_gpus
from rackwright.plan.nodes.base_system import base_system, management, sysctls
from rackwright.plan.nodes.collectives import nccl_settings, ucx_settings
from rackwright.plan.nodes.devices import pod_rails
from rackwright.plan.nodes.gpu_access import TOOLKIT_SETTINGS, owns_nvidia_runtime
from rackwright.plan.nodes.health import agent_config
from rackwright.plan.nodes.kubernetes import pause_image
from rackwright.plan.nodes.pod_limits import processes_per_gpu
from rackwright.plan.nodes.pod_rdma import rdma_offer
from rackwright.plan.platform.images import pull_routes
from rackwright.plan.schedulers import scheduler_of
from rackwright.plan.storage.cache_group import cache_group_of
from rackwright.plan.storage.clients import storage_clients
from rackwright.plan.vendors import Vendor, vendor_of


def volume_folder(store: str, tenant: str) -> str:
    """Return a tenant's folder of a local store, relative to a node's first cache disk."""
    return f"volumes/{store}/{tenant}"


def node_state(cluster: ClusterPlan, node: Node) -> NodeState:
    """Return a node's desired state. Of a node that is not managed it has only the hardware."""
    if not cluster.spec.managed:
        return replace(
            adopted_state(cluster, node.pool, node.name),
            role=node.role,
            state=node.state,
            rack=node.rack,
            address=node.address,
            serial=node.serial,
        )
    rails = node_rails(cluster, node)
    gpus = pool_gpus(cluster, node.pool, has_rails=bool(rails))
    vendor = vendor_of(cluster, node.pool)
    rails, npu_ports = _split_ports(rails) if vendor and vendor.has_own_ports else (rails, ())
    network = cluster.spec.fabrics.management
    state = NodeState(
        name=node.name,
        cluster=cluster.name,
        pool=node.pool,
        role=node.role,
        state=node.state,
        rack=node.rack,
        address=node.address,
        repositories=_site_repositories(cluster),
        sysctls=sysctls(cluster, rails=bool(rails), gpus=bool(gpus), pods=False),
        rails=rails,
        qos=_qos(cluster, rails),
        gpus=gpus,
        nccl=nccl_settings(cluster, node.pool, rails) if vendor and vendor.uses_nccl else {},
        cache=_cache(cluster, node),
        serial=node.serial,
        sources=_sources(cluster, vendor, bool(rails)),
        system=base_system(cluster, node.pool),
        management=management(cluster, node) if network.bonded or not network.existing else None,
        rdma=_rdma(cluster, node, rails, bool(gpus)) if rails else None,
        npu_ports=npu_ports,
        ucx=ucx_settings(cluster, rails) if gpus else {},
        hccl=vendor.collective_variables(cluster) if vendor else {},
        storage=cluster.once(storage_clients, node.pool),
        cache_group=cluster.once(cache_group_of, node.pool),
        health=agent_config(cluster),
    )
    return scheduler_of(cluster).configure(cluster, node, state)


def pool_states(cluster: ClusterPlan) -> dict[str, NodeState]:
    """Return one node's state for each pool that has a node of ours."""
    return {p: node_state(cluster, n) for p, n in {n.pool: n for n in cluster.nodes}.items()}


def adopted_state(cluster: ClusterPlan, pool: str, name: str) -> NodeState:
    """Return the state of a node that someone else has built, which is its pool's hardware."""
    gpus = pool_gpus(cluster, pool, has_rails=False)
    state = NodeState(name, cluster.name, pool, "worker", "active", "", "", gpus=gpus, adopted=True)
    return replace(state, health=agent_config(cluster), rdma_offer=rdma_offer(cluster, pool))


def _split_ports(rails: tuple[Rail, ...]) -> tuple[tuple[Rail, ...], tuple[NpuPort, ...]]:
    """Return the rails that Linux drives, and the compute ports, which the accelerators drive."""
    compute = [rail for rail in rails if rail.fabric == "compute"]
    ports = tuple(npu_port(rail) for rail in compute if rail.address and not rail.plane)
    return tuple(rail for rail in rails if rail.fabric != "compute"), ports


def _site_repositories(cluster: ClusterPlan) -> dict[str, dict[str, Any]] | None:
    stated = cluster.spec.software.repositories
    return None if stated is None else {name: dict(source) for name, source in stated.items()}


def _sources(cluster: ClusterPlan, vendor: Vendor | None, rails: bool) -> Sources:
    software = cluster.spec.software
    vendors = dict(vendor.sources(software)) if vendor else {}
    if rails and software.rdma.stack == "doca":
        vendors["doca"] = software.rdma.doca
    return Sources(software.mirror, vendors)


def _rdma(cluster: ClusterPlan, node: Node, rails: tuple[Rail, ...], gpus: bool) -> Rdma:
    software, fabrics = cluster.spec.software, cluster.spec.fabrics.rdma()
    managers = tuple(
        SubnetManager(subnet, rail.device)
        for rail in rails
        if node.name in fabrics[rail.fabric].subnet_managers
        and (subnet := cluster.networks[rail.fabric].subnets.get((rail.rail, rail.plane)))
    )
    version = software.rdma.doca if software.rdma.stack == "doca" else None
    return Rdma(software.rdma.stack, version, gpus and software.pcie_acs == "off", managers)


def _qos(cluster: ClusterPlan, rails: tuple[Rail, ...]) -> tuple[RoceQos, ...]:
    return tuple(
        RoceQos(
            tuple(rail.interface for rail in on_fabric),
            tuple(rail.device for rail in on_fabric),
            dscp=f.qos.dscp,
            priority=f.qos.priority,
            cnp_dscp=f.qos.cnp_dscp,
            cnp_priority=f.qos.cnp_priority,
            traffic_class=f.qos.traffic_class,
        )
        for name, f in cluster.spec.fabrics.rdma().items()
        if f.type == "roce" and (on_fabric := [rail for rail in rails if rail.fabric == name])
    )


def _cache(cluster: ClusterPlan, node: Node) -> Cache | None:
    cache, fitted = cluster.spec.pools[node.pool].cache, cluster.server(node.pool).disks
    if cache is None:
        return None
    stores = [
        name
        for name, store in cluster.spec.storage.items()
        if (store.type, store.pool) == ("local-nvme", node.pool)
    ]
    folders = tuple(volume_folder(s, tenant) for s in stores for tenant in cluster.spec.tenants)
    size, kind, count = cache.size, cache.kind, cache.count
    if fitted and not cache.chooses:
        size, kind, count = fitted.size, fitted.kind, count or fitted.count
    return Cache(cache.disks, cache.mount, folders, size, kind, cache.model, count, cache.raid)


def container_runtime(cluster: ClusterPlan, node: Node, state: NodeState) -> Runtime:
    """Return containerd's settings, for a node that has the GPUs and the rails of `state`."""
    vendor, rails = vendor_of(cluster, node.pool), state.rails
    software, is_nvidia = cluster.spec.software, bool(vendor and vendor.name == "nvidia")
    return Runtime(
        pause_image=pause_image(cluster),
        mirrors=software.image_mirrors,
        nvidia=is_nvidia,
        restrict_oom_score=software.containerd.restrict_oom_score,
        apparmor=software.containerd.apparmor,
        routed_range=None if software.kubernetes.cni else node.pods,
        pull_routes=pull_routes(cluster, node.ip),
        pod_rails=pod_rails(cluster, rails),
        nvidia_settings=TOOLKIT_SETTINGS if is_nvidia and owns_nvidia_runtime(cluster) else {},
        gpu_resource=vendor.resource if vendor else None,
        processes_per_gpu=processes_per_gpu(cluster, node.pool),
    )


_PLAIN = (str, int, bool, float, type(None))


def as_data(value: Any) -> Any:
    """Return the value as plain dictionaries, lists and scalars, as Ansible and JSON take them."""
    if type(value) in _PLAIN:
        return value
    if names := getattr(value, "__dataclass_fields__", None):
        return {
            name: item if type(item := getattr(value, name)) in _PLAIN else as_data(item)
            for name in names
        }
    if isinstance(value, tuple | list):
        return [as_data(item) for item in value]
    if isinstance(value, dict):
        return {str(key): as_data(item) for key, item in value.items()}
    return str(value) if isinstance(value, str) else value
