"""What a cluster's platform has to show once its stacks are up: pods, volumes and GPU jobs."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from rackwright.plan.cluster import ClusterPlan
from rackwright.plan.nodes.devices import gpu_offer, offered
from rackwright.plan.nodes.health import CONTROLLER
from rackwright.plan.platform import components
from rackwright.plan.platform.components import CENTRAL_NAMESPACE, SYSTEM_NAMESPACE, has, installs
from rackwright.plan.platform.images import cluster_caches, gateway_caches
from rackwright.plan.platform.queues import allowances, flavors, fleet_workers
from rackwright.plan.storage.metadata import POSTGRES, REDIS, members, runs_postgres, runs_redis
from rackwright.plan.storage.stores import access_mode, mount_point, stores
from rackwright.plan.storage.volumes import (
    VOLUMES,
    Claim,
    claims,
    class_of,
    is_declared,
    operators_claim,
)
from rackwright.plan.vendors import vendor_of
from rackwright.spec.storage import CENTRAL

DEVICE_PLUGIN = "nvidia-device-plugin"
_MANY, _ONE = "ReadWriteMany", "ReadWriteOnce"


def tolerated(nodes: int) -> int:
    """Return how many of these nodes can fail before the cause is taken to be a common one."""
    return max(1, nodes // 10)


@dataclass(frozen=True)
class ComponentState:
    name: str
    namespace: str
    release: str | None = None
    """The Helm release, whose record lists its workloads and custom resources."""
    prefix: str | None = None
    """How the names of the workloads that the stack itself declares begin."""
    least: int = 1
    """How many of those there are."""
    kinds: dict[str, int] = field(default_factory=dict)
    """The custom resources that the stack itself declares, with the least number of each."""
    without_chart: tuple[str, ...] = ()
    """The custom resources that the stack declares if the operator does not come from its chart."""
    redundant: bool = False
    """Each replica is a workload of its own, so the loss of one is not the component's."""
    central: bool = False
    """It belongs to the stack `central`."""


@dataclass(frozen=True)
class VolumeTest:
    """A claim is made on the class, unless there is a `folder`, a `like` or a `claim`."""

    storage_class: str
    pools: tuple[str, ...]
    claims: tuple[tuple[str, str], ...] = ()
    """The namespaces and names of the tenants' claims on the class."""
    mode: str = _MANY
    is_ours: bool = True
    folder: str | None = None
    """On the nodes. It holds the tenants' volumes, and exists only while the store is mounted."""
    like: tuple[str, str] | None = None
    """A tenant's PersistentVolume, and what to take off its path to get the folder above it."""
    claim: str | None = None
    """The operators' own, of the top of the file system."""
    mounts: bool = True
    """False if every volume of the class is a tenant's, or the spec leaves the class out."""
    writes: bool = True


@dataclass(frozen=True)
class JobTest:
    pool: str
    resource: str
    selector: dict[str, str]
    image: str
    command: tuple[str, ...]
    env: dict[str, str]
    flavor: str | None
    """None without Kueue."""
    borrows: bool
    """False if every GPU of the flavor belongs to a tenant that lends none."""


def component_states(cluster: ClusterPlan) -> list[ComponentState]:
    """Return what `verify` expects to be ready of each component and service of the platform."""
    states = (
        _component_state(cluster, name) for name in components.COMPONENTS if has(cluster, name)
    )
    testable = [state for state in states if state.release or state.prefix or state.kinds]
    return [*testable, *_without_a_switch(cluster)]


def _component_state(cluster: ClusterPlan, name: str) -> ComponentState:
    component, kinds = components.COMPONENTS[name], _kinds(cluster, name)
    state = ComponentState(name, components.namespace_of(cluster, name), kinds=kinds)
    if not installs(cluster, name):
        return state
    if component.chart:
        resources = ("ClusterPolicy",) if name == "gpu-operator" else ()
        return replace(
            state, release=component.chart.name, without_chart=resources, redundant=name == "rook"
        )
    if name == "image-cache":
        return replace(state, prefix=name, least=len(cluster_caches(cluster)))
    if name == "image-gateway":
        least = len(gateway_caches(cluster))
        return replace(state, prefix="image-cache", least=least, central=True)
    return replace(state, prefix=name) if component.tools else state


def _kinds(cluster: ClusterPlan, name: str) -> dict[str, int]:
    ours = installs(cluster, name)
    if name == "kueue":
        queues = len(cluster.spec.tenants) if flavors(cluster) else 0
        return {"ClusterQueue": queues, "LocalQueue": queues}
    if name == "rook":
        return {"CephCluster": 1, "CephBlockPool": 0, "CephFilesystem": 0, "CephObjectStore": 0}
    if name == "network-operator" and ours:
        return {
            "NicClusterPolicy": int(any(map(cluster.sizes.get, components.rdma_pools(cluster))))
        }
    if name == "gpfs-csi" and ours:
        return {"CSIScaleOperator": 1}
    return {"CacheGroup": 1} if name == "juicefs-operator" else {}


def _without_a_switch(cluster: ClusterPlan) -> Iterator[ComponentState]:
    """Yield the services that follow from other sections than `platform.components`."""
    spec, nvidia = cluster.spec, components.pools_of(cluster, "nvidia")
    if spec.platform.device_plugin.enabled and nvidia and not spec.adopt:
        shared = sum(bool(spec.pools[pool].gpu_shares) for pool in nvidia)
        yield ComponentState(
            DEVICE_PLUGIN, SYSTEM_NAMESPACE, prefix=DEVICE_PLUGIN, least=1 + shared
        )
    if spec.health:
        yield ComponentState(CONTROLLER, SYSTEM_NAMESPACE, prefix=CONTROLLER)
    if runs_redis(cluster):
        yield ComponentState(REDIS, CENTRAL_NAMESPACE, prefix=REDIS, central=True)
    if runs_postgres(cluster):
        database = ComponentState(POSTGRES, CENTRAL_NAMESPACE, prefix=POSTGRES, central=True)
        yield replace(database, least=members(cluster), redundant=True)
    if workers := fleet_workers(cluster):
        kinds = {"MultiKueueCluster": len(workers)}
        yield ComponentState("fleet-queue", CENTRAL_NAMESPACE, kinds=kinds, central=True)


def volume_tests(cluster: ClusterPlan) -> list[VolumeTest]:
    """Return a test for each StorageClass that the spec declares or names."""
    platform, by_class = cluster.spec.platform, dict[str, VolumeTest]()
    for test in (test for name in stores(cluster) for test in _of_store(cluster, name)):
        earlier = by_class.get(test.storage_class)  # two pools may name one class of the site's
        by_class[test.storage_class] = replace(
            test, claims=(*(earlier or test).claims, *test.claims)
        )
    if (named := platform.storage_class) and named not in by_class:
        pools = tuple(filter(None, [components.service_pool(cluster)]))
        by_class[named] = VolumeTest(named, pools, mode=_ONE, is_ours=False)
    return [
        replace(
            test,
            claims=tuple(dict.fromkeys(test.claims)),
            mounts=test.mounts and name not in platform.verify.skip_classes,
        )
        for name, test in by_class.items()
        if test.mounts or test.claims
    ]


def _of_store(cluster: ClusterPlan, name: str) -> Iterator[VolumeTest]:
    mode = access_mode(cluster, stores(cluster)[name])
    on_store = [claim for claim in claims(cluster) if claim.storage == name]
    pools = cluster.spec.pools
    workers = tuple(p for p in pools if pools[p].role == "worker" and _is_in_service(cluster, p))
    storage_class = class_of(cluster, name)
    test = VolumeTest(storage_class, workers, _claims_on(cluster, on_store, storage_class))
    if mode == "local" and cluster.spec.tenants:
        yield _of_local_disks(cluster, name)
    elif mode == "host":
        folder = f"{mount_point(cluster, name)}/{VOLUMES}"
        yield replace(test, folder=folder, mounts=bool(on_store and workers))
    elif mode == "static":
        yield from _of_static_volumes(cluster, name, on_store, test)
    elif mode == "device":
        yield replace(test, mounts=False)
    elif mode == "class":
        yield from _of_classes(cluster, name, on_store, test)


def _claims_on(
    cluster: ClusterPlan, among: list[Claim], storage_class: str
) -> tuple[tuple[str, str], ...]:
    return tuple(
        (claim.tenant, claim.name)
        for claim in filter(is_declared, among)
        if class_of(cluster, claim.storage, block=claim.volume.block) == storage_class
    )


def _of_local_disks(cluster: ClusterPlan, name: str) -> VolumeTest:
    pool = str(cluster.spec.storage[name].pool)
    cache = cluster.spec.pools[pool].cache
    assert cache
    every = tuple((tenant, name) for tenant in cluster.spec.tenants)
    folder = f"{cache.mount}/0/{VOLUMES}/{name}"
    return VolumeTest(name, (pool,), every, folder=folder, mounts=_is_in_service(cluster, pool))


def _of_static_volumes(
    cluster: ClusterPlan, name: str, on_store: list[Claim], test: VolumeTest
) -> Iterator[VolumeTest]:
    is_mirror = bool(name == CENTRAL and cluster.spec.central and cluster.spec.central.mirror)
    test = replace(test, writes=bool(on_store) and not is_mirror, mounts=bool(test.pools))
    if not mount_point(cluster, name):
        yield replace(test, claim=operators_claim(name))
    elif model := next((claim for claim in on_store if claim.is_own), None):
        volume = f"{name}.{model.tenant}.{model.name}"
        yield replace(test, like=(volume, model.folder.removeprefix(VOLUMES)))


def _of_classes(
    cluster: ClusterPlan, name: str, on_store: list[Claim], test: VolumeTest
) -> Iterator[VolumeTest]:
    store = cluster.spec.storage[name]
    if "file" in store.volume_types:
        mode = _MANY if store.many_nodes else _ONE
        yield replace(test, mode=mode, is_ours=not store.storage_class)
    if "block" in store.volume_types:
        block = class_of(cluster, name, block=True)
        yield VolumeTest(block, test.pools, _claims_on(cluster, on_store, block), _ONE)


def _is_in_service(cluster: ClusterPlan, pool: str) -> bool:
    if cluster.spec.adopt:
        return bool(cluster.sizes[pool])
    return any(node.pool == pool and node.state == "active" for node in cluster.nodes)


def job_tests(cluster: ClusterPlan) -> list[JobTest]:
    """Return a test job for each pool whose nodes have to offer GPUs."""
    tests, tenants = [], list(allowances(cluster).values())
    for flavor, pool in ((each, name) for each in flavors(cluster) for name in each.pools):
        offer, queued = gpu_offer(cluster, pool), has(cluster, "kueue")
        is_offered = offer and (cluster.spec.adopt or offer[0] in offered(cluster, pool))
        if not (offer and is_offered and _is_in_service(cluster, pool)):
            continue
        given = [quota[flavor.name, offer[0]] for quota in tenants]
        kept = sum(part.guaranteed for part in given if part.lend == 0)
        selector = (flavor.labels if queued else {}) | components.pool_selector(cluster, pool)
        tests.append(
            JobTest(
                pool,
                offer[0],
                selector,
                *_gpu_program(cluster, pool),
                flavor=flavor.name if queued else None,
                borrows=kept < flavor.capacity[offer[0]],
            )
        )
    return tests


def _gpu_program(cluster: ClusterPlan, pool: str) -> tuple[str, tuple[str, ...], dict[str, str]]:
    vendor = vendor_of(cluster, pool)
    assert vendor
    return vendor.test_program(cluster)
