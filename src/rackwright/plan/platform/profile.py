"""What a tenant's workloads need to know of a cluster.

The stack publishes it in the tenant's namespace, so a researcher needs no copy of the spec.
"""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from rackwright.agent.state.node import NodeState
from rackwright.plan.cluster import ClusterPlan
from rackwright.plan.nodes.collectives import NCCL_NET
from rackwright.plan.nodes.devices import RDMA_RESOURCE, SHARED_GPU, gpu_offer, has_rdma
from rackwright.plan.nodes.gpu_access import NVIDIA_VARIABLE, overrides
from rackwright.plan.nodes.health import screened_in_pods
from rackwright.plan.nodes.pod_limits import PoolLimits, pool_limits, smallest
from rackwright.plan.nodes.pod_rdma import gke_annotations, rdma_resources, rdma_settings
from rackwright.plan.nodes.state import pool_states
from rackwright.plan.platform import components
from rackwright.plan.platform.adoption import PRIVILEGED_SCC, TENANT_SCC, is_openshift
from rackwright.plan.platform.components import LABEL, SYSTEM_NAMESPACE, has
from rackwright.plan.platform.images import REGISTRY_PORT, SAVED_HOST, cache_host, cluster_caches
from rackwright.plan.platform.queues import (
    HOSTNAME,
    TOPOLOGIES,
    Flavor,
    flavors,
    fleet_tenants,
    fleet_workers,
)
from rackwright.plan.storage.volumes import claims, is_declared

ASCEND_DRIVER = "ascend-driver"
"""The claim that gives a pod the host's driver libraries, to read."""


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class SiteRdma(_Record):
    """What a pod that joins an adopted pool's fabric gets."""

    resources: dict[str, int]
    env: dict[str, str]
    annotations: dict[str, str] = {}
    ipc_lock: bool = False
    """The site's runtime may limit pinned memory, and this namespace admits the capability."""


class PoolProfile(_Record):
    accelerator: str | None
    resource: str | None
    gpus: int
    """How many of `resource` one pod can have."""
    nodes: int
    selector: dict[str, str]
    tolerations: list[dict[str, str]] = []
    reserved: bool = False
    """Tainted or isolated, so chosen only where no other pool will do."""
    levels: list[str] = []
    rdma: str | None = None
    nccl_net: str | None = None
    """NCCL_NET, for a pod that is given `rdma`. One that is alone has no device, and would fail."""
    networks: list[str] = []
    site_rdma: SiteRdma | None = None
    env: dict[str, str] = {}
    env_from: str | None = None
    """A ConfigMap that each cluster of the fleet's queue fills with its own settings."""
    volumes: dict[str, bool] = {}
    """The claims that its nodes can mount, and whether several nodes can at once."""
    personal: dict[str, dict[str, str]] = {}
    """For each claim that has personal folders, each folder's name and its owner's login."""
    common: dict[str, list[str]] = {}
    """For such a claim, the folders beside the personal ones that every member gets."""
    per_node: list[str] = []
    """Those of the claims that are another folder on each node."""
    driver_claim: str | None = None
    screened: bool = False
    limits: PoolLimits | None = None
    void: list[str] = []
    """The variables that a container with this pool's GPUs has to set to `void`."""
    scc: str | None = None
    """For work from the fleet's queue, the SCC to ask for if a worker is OpenShift."""


class Profile(_Record):
    version: Literal[1] = 1
    cluster: str
    tenant: str
    pools: dict[str, PoolProfile]
    fleet: dict[str, PoolProfile] = {}
    """By accelerator, what the fleet's queue offers."""
    components: list[str]
    tools: dict[str, str]
    gateway: str | None = None
    saved: str | None = None
    """The name under which saved images are pulled."""
    push_to: str | None = None
    caches: dict[str, str] = {}
    read_only: list[str] = []
    """The claims that a pod may only read."""
    login: str | None = Field(None, exclude=True)
    """Who has read the profile, as the API server knows them."""
    void: list[str] = [NVIDIA_VARIABLE]
    """The variables that a container with no GPU sets to `void`."""
    scc: str | None = None
    """On OpenShift, the SecurityContextConstraints that the pods ask for."""


def profiles(cluster: ClusterPlan, namespaces: Sequence[str] = ()) -> dict[str, Profile]:
    """Return the profile of each of these namespaces, which by default are the tenants'."""
    states, workers = pool_states(cluster), [(w, pool_states(w)) for w in fleet_workers(cluster)]
    pulled_from, pushed_to = _saved_images(cluster)
    gateway = gateway_url(cluster)
    return {
        tenant: Profile(
            cluster=cluster.name,
            tenant=tenant,
            pools=_pools(cluster, states, tenant),
            fleet=_fleet_pools(workers, tenant) if tenant in fleet_tenants(cluster) else {},
            components=[name for name in components.COMPONENTS if has(cluster, name)],
            tools={name: components.tool(cluster, name) for name in components.WORKLOAD_TOOLS},
            gateway=gateway and f"{gateway}/{tenant}",
            saved=pulled_from and f"{pulled_from}/{tenant}",
            push_to=pushed_to and f"{pushed_to}/{tenant}",
            caches={cache.origin: cache_host(cluster, cache) for cache in cluster_caches(cluster)},
            read_only=[c.name for c in claims(cluster) if c.tenant == tenant and c.read_only],
            void=_void_variables(cluster),
            scc=_scc(cluster, tenant),
        )
        for tenant in namespaces or cluster.spec.tenants
    }


def _saved_images(cluster: ClusterPlan) -> tuple[str | None, str | None]:
    """Return the registry that nodes pull saved images from, and the one that pods push to."""
    if site := cluster.spec.platform.images.saved:
        return site, site
    if not has(cluster, "registry"):
        return None, None
    namespace = components.namespace_of(cluster, "registry")
    return SAVED_HOST, f"registry.{namespace}.svc:{REGISTRY_PORT}"


def _void_variables(cluster: ClusterPlan) -> list[str]:
    clusters = (cluster, *fleet_workers(cluster))
    variables = [override.variable for one in clusters for override in overrides(one)]
    return list(dict.fromkeys([NVIDIA_VARIABLE, *variables]))


def _fleet_pools(
    workers: list[tuple[ClusterPlan, dict[str, NodeState]]], tenant: str
) -> dict[str, PoolProfile]:
    # Without it OpenShift picks the pod's user. Other workers ignore the request.
    scc = TENANT_SCC if any(is_openshift(worker) for worker, _ in workers) else None
    return _fleet([_pools(worker, states, tenant) for worker, states in workers], scc)


def _is_privileged(cluster: ClusterPlan, namespace: str) -> bool:
    return namespace == SYSTEM_NAMESPACE or (
        namespace in cluster.spec.tenants and cluster.spec.tenants[namespace].privileged
    )


def _scc(cluster: ClusterPlan, namespace: str) -> str | None:
    if not is_openshift(cluster):
        return None
    return PRIVILEGED_SCC if _is_privileged(cluster, namespace) else TENANT_SCC


def _site_fabric(cluster: ClusterPlan, pool: str, tenant: str) -> dict[str, object]:
    """Return the fields of an adopted pool's profile that its `rdma` decides."""
    rdma, resources = components.adopted_rdma(cluster, pool), rdma_resources(cluster, pool)
    if not (rdma and resources):
        return {}
    env = rdma_settings(cluster, rdma)
    net = env.pop(NCCL_NET, None)
    site_rdma = SiteRdma(
        resources=resources,
        env=env,
        annotations=gke_annotations(rdma),
        ipc_lock=_is_privileged(cluster, tenant),
    )
    return {"site_rdma": site_rdma, "nccl_net": net, "networks": list(rdma.networks)}


def gateway_url(cluster: ClusterPlan) -> str | None:
    """Return the URL of the tenants' inference gateway, or None if the cluster has none."""
    if not has(cluster, "gateway"):
        return None
    inside = f"gateway.{components.namespace_of(cluster, 'gateway')}.svc"
    return f"https://{components.vip(cluster, 'gateway') or inside}"


def settings_name(accelerator: str) -> str:
    """Return the name of the ConfigMap that has a cluster's settings for this accelerator."""
    return f"gpu-{accelerator.lower().replace('_', '-')}"


def _pools(
    cluster: ClusterPlan, states: dict[str, NodeState], tenant: str
) -> dict[str, PoolProfile]:
    private = [c for c in claims(cluster) if c.tenant == tenant and c.logins and is_declared(c)]
    folders = {
        "personal": {c.name: c.logins for c in private},
        "common": {c.name: sorted({*c.volume.common}) for c in private if c.volume.common},
    }
    return {
        name: _pool(cluster, flavor, name, states.get(name), tenant).model_copy(
            update=folders | _site_fabric(cluster, name, tenant)
        )
        for flavor in flavors(cluster)
        for name in flavor.pools
    }


def _pool(
    cluster: ClusterPlan, flavor: Flavor, name: str, state: NodeState | None, tenant: str
) -> PoolProfile:
    pool, accelerator = cluster.spec.pools[name], cluster.accelerator(name)
    resource, gpus = gpu_offer(cluster, name) or (None, 0)
    rails = state.runtime.pod_rails if state and state.runtime else ()
    ascend = accelerator and accelerator.vendor == "huawei" and not cluster.spec.adopt
    queued = flavor.labels if has(cluster, "kueue") else {}
    return PoolProfile(
        accelerator=cluster.server(name).accelerator,
        resource=resource,
        gpus=1 if resource == SHARED_GPU else gpus,
        nodes=cluster.sizes[name],
        selector=queued | components.pool_selector(cluster, name),
        tolerations=components.pool_tolerations(cluster, name),
        reserved=bool(pool.taints or pool.isolate),
        levels=[level for level in TOPOLOGIES[flavor.topology] if level != HOSTNAME],
        rdma=RDMA_RESOURCE if has_rdma(cluster, name) else None,
        nccl_net=state.nccl.get(NCCL_NET) if state and has_rdma(cluster, name) else None,
        networks=[f"{SYSTEM_NAMESPACE}/{rail.name}@{rail.name}" for rail in rails],
        env=_env(cluster, name, state),
        volumes=_volumes(cluster, name, tenant),
        per_node=_local_pools(cluster, name),
        driver_claim=ASCEND_DRIVER if ascend else None,
        screened=name in screened_in_pods(cluster),
        limits=pool_limits(cluster, name),
        void=[o.variable for o in overrides(cluster) if o.applies_with(resource)],
    )


def _env(cluster: ClusterPlan, pool: str, state: NodeState | None) -> dict[str, str]:
    """Return the host's settings, except that ranks find each other on the pods' network."""
    software = cluster.spec.software
    if state is None:
        return software.nccl | software.ucx | software.hccl if cluster.server(pool).gpus else {}
    env = state.nccl | state.ucx | state.hccl
    env |= {name: "eth0" for name in env if name.endswith("_SOCKET_IFNAME")}
    if state.nccl and pool in components.rdma_pools(cluster):
        env.pop(NCCL_NET, None)
        if not has_rdma(cluster, pool):
            env.pop("UCX_NET_DEVICES", None)
            env.setdefault("NCCL_IB_DISABLE", "1")
    return env


def _common_net(pools: list[PoolProfile]) -> str | None:
    nets = {pool.nccl_net for pool in _fabric_pools(pools)}
    return nets.pop() if len(nets) == 1 else None


def _fabric_pools(pools: list[PoolProfile]) -> list[PoolProfile]:
    """Return the pools whose fabric a job from the fleet's queue asks for, which is only one."""
    return [p for p in pools if p.rdma] or [p for p in pools if p.site_rdma][:1]


def rdma_request(pool: PoolProfile) -> dict[str, int]:
    """Return the RDMA resources that a pod asks for."""
    return {pool.rdma: 1} if pool.rdma else pool.site_rdma.resources if pool.site_rdma else {}


def _fleet_site_rdma(pools: list[PoolProfile]) -> SiteRdma | None:
    """Return the pools' `site_rdma` without IPC_LOCK, so that every cluster admits the pod."""
    site_rdma = next((pool.site_rdma for pool in _fabric_pools(pools)), None)
    return site_rdma and site_rdma.model_copy(update={"ipc_lock": False})


def _local_pools(cluster: ClusterPlan, pool: str) -> list[str]:
    return [n for n, s in cluster.spec.storage.items() if (s.type, s.pool) == ("local-nvme", pool)]


def _volumes(cluster: ClusterPlan, pool: str, tenant: str) -> dict[str, bool]:
    local = dict.fromkeys(_local_pools(cluster, pool), True)
    declared = [claim for claim in claims(cluster) if claim.tenant == tenant and is_declared(claim)]
    return local | {claim.name: claim.many_nodes for claim in declared}


def open_pools(pools: dict[str, PoolProfile]) -> dict[str, PoolProfile]:
    """Map each accelerator to the pool whose settings a job from the fleet's queue gets."""
    return {
        pool.accelerator: pool
        for pool in reversed(pools.values())
        if pool.accelerator and not pool.reserved and pool.resource != SHARED_GPU
    }


def _fleet(workers: list[dict[str, PoolProfile]], scc: str | None) -> dict[str, PoolProfile]:
    """Map each accelerator to the profile that the fleet's queue offers.

    One manifest has to run in whichever cluster takes it, so it names no pool or NIC.
    """
    offers: dict[str, list[PoolProfile]] = {}
    for pools in workers:
        for accelerator, pool in open_pools(pools).items():
            offers.setdefault(accelerator, []).append(pool)
    return {
        accelerator: PoolProfile(
            accelerator=accelerator,
            resource=pools[0].resource,
            gpus=max(pool.gpus for pool in pools),
            nodes=max(pool.nodes for pool in pools),
            selector={f"{LABEL}accelerator": accelerator},
            levels=[level for level in pools[0].levels if all(level in p.levels for p in pools)],
            rdma=next((pool.rdma for pool in pools if pool.rdma), None),
            nccl_net=_common_net(pools),
            # A cluster without Multus ignores the request.
            networks=max((pool.networks for pool in _fabric_pools(pools)), key=len, default=[]),
            site_rdma=_fleet_site_rdma(pools),
            env_from=settings_name(accelerator),
            volumes={
                n: many
                for n, many in pools[0].volumes.items()
                if all(n in p.volumes and n not in p.personal for p in pools)
            },
            driver_claim=pools[0].driver_claim,
            limits=_least([p for worker in workers for p in worker.values()], accelerator),
            void=sorted({name for pool in pools for name in pool.void}),
            scc=scc,
        )
        for accelerator, pools in offers.items()
    }


def _least(pools: list[PoolProfile], accelerator: str) -> PoolLimits:
    """Return the limits that suit every pool with whole GPUs of this kind."""
    whole = [p for p in pools if p.accelerator == accelerator and p.resource != SHARED_GPU]
    limits = [pool.limits for pool in whole if pool.limits]
    per_gpu = smallest([limit.without_gpu for limit in limits])
    return PoolLimits(per_gpu, smallest([limit.per_cpu for limit in limits]), per_gpu)
