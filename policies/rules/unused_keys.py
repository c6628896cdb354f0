"""Keys that the spec states and that would change nothing in the cluster."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from rackwright.core.errors import spelled
from rackwright.design_rules import rule
from rackwright.plan import ClusterPlan
from rackwright.plan.network.switch_settings import system_of
from rackwright.plan.network.switch_state import ADAPTIVE_ASICS
from rackwright.plan.platform import components
from rackwright.plan.platform.adoption import has_site_driver
from rackwright.plan.platform.fitting import unused_keys as unused_workload_keys
from rackwright.plan.platform.profile import profiles
from rackwright.plan.storage.file_systems import file_systems
from rackwright.plan.storage.stores import (
    access_mode,
    csi_stores,
    juicefs_stores,
    mount_point,
    stores,
)
from rackwright.plan.storage.volumes import claims
from rackwright.plan.vendors import nccl_pools, vendors, vendors_in
from rackwright.spec.platform import Tenant
from rackwright.spec.storage import StoragePool
from rackwright.spec.switches import Extra

Path = tuple[str, ...]
Unused = Iterator[tuple[str, str]]
"""Pairs of keys and a reason. The keys are dotted paths parted by spaces; `*` is any name."""


def _under(section: str, keys: str) -> str:
    return " ".join(f"{section}.{key}" for key in keys.split())


_NODE_SETTINGS = (
    _under(
        "software",
        "repositories time_servers name_servers users harden_ssh audit tuning sysctls "
        "kernel_arguments pcie_acs rdma juicefs containerd kubernetes "
        + " ".join(key for vendor in vendors().values() for key in vendor.bringup_keys),
    )
    + " pools.*.os_disk zero_touch switches"
)
_NCCL_GPUS = " or ".join(v.title for v in vendors().values() if v.uses_nccl) + " GPUs"
_PATCH_TARGETS = (
    "etcd",
    "kube-apiserver",
    "kube-controller-manager",
    "kube-scheduler",
    "kubeletconfiguration",
    "corednsdeployment",
)


def _kind_of_cluster(cluster: ClusterPlan) -> Unused:
    spec = cluster.spec
    if spec.adopt:
        reason = "the owner of an adopted cluster builds its nodes and networks"
        yield f"{_NODE_SETTINGS} fabrics racks floor facility access boot", reason
        yield _under("pools.*", "grow_to fabrics isolate per_rack power_cap labels"), reason
        yield (
            _under("pools.*.nodes.*", "state rack unit address bmc macs bmc_fingerprint serial"),
            reason,
        )
        yield _under("pools.*.cache", "disks model raid"), reason
        yield _under("storage.*", "client mount"), reason
        if not file_systems(cluster):
            yield "pools.*.cache", reason
        if not components.installs(cluster, "health-agent"):
            yield "health.xids health.findings", "the cluster's nodes run no health-agent"
        if not components.installs(cluster, "gpu-operator"):
            yield "adopt.nvidia_driver", "Rackwright installs no gpu-operator here"
        elif has_site_driver(cluster):
            yield "software.nvidia.driver", "the site installs the driver"
        for name in (name for name in spec.pools if not components.adopted_rdma(cluster, name)):
            yield f"pools.{name}.rdma", f"the pool has no {_NCCL_GPUS}"
        yield "platform.device_plugin.image", "the GPU operator brings its own"
    else:
        yield "pools.*.selector", "the cluster is not adopted, so its nodes have our own labels"
        yield "pools.*.rdma", "the cluster is not adopted, so 'fabrics' gives its pods RDMA"
    if not spec.managed:
        reason = "the cluster is not managed, so nothing is set up on its nodes"
        yield f"{_NODE_SETTINGS} pools.*.cache pools.*.isolate", reason
        yield _under("software", "os mirror nccl ucx hccl"), reason
        yield _under("storage.*", "address options client mount targets transport"), reason


def _without_kubernetes(cluster: ClusterPlan) -> Unused:
    spec = cluster.spec
    if spec.has_kubernetes:
        return
    reason = "the cluster has no control-plane pool, and so no Kubernetes"
    yield "platform fabrics.*.pods_per_rail", reason
    yield _under("software", "kubernetes containerd image_mirrors"), reason
    yield _under("pools.*", "labels taints gpu_shares"), reason
    yield (
        _under("tenants.*", "groups viewers quota privileged dev inference notify rotation"),
        reason,
    )
    yield _under("tenants.*.volumes.*", "s3 users.*.login"), reason
    if not any(tenant.accounts for tenant in spec.tenants.values()):
        yield "tenants.*.volumes.*.shared_with", reason
    yield _under("storage.*", "storage_class shared size"), reason
    has_local_folders = any(store.type == "local-nvme" for store in spec.storage.values())
    for name, tenant in spec.tenants.items():
        if not (spec.managed and (tenant.volumes or has_local_folders)):
            yield f"tenants.{name}", reason
    yield _under("health", "fence limit silent_after screen.image"), reason


def _health(cluster: ClusterPlan) -> Unused:
    spec = cluster.spec
    if spec.health and not (spec.health.fence and cluster.control_nodes):
        yield "health.power_off", "only a built cluster that fences powers its nodes off"
    if spec.health and not spec.health.notify:
        yield "health.alertmanager", "'health.notify' has no receiver"


def _hardware(cluster: ClusterPlan) -> Unused:
    spec, software = cluster.spec, cluster.spec.software
    used = vendors_in(cluster)
    for vendor in vendors().values():
        if vendor not in used:
            keys = _under("software", " ".join(vendor.keys))
            yield keys, f"no pool has {vendor.title} {vendor.noun}"
    if not nccl_pools(cluster):
        yield "software.nccl health.screen", f"no pool has {_NCCL_GPUS}"
    if not components.pools_of(cluster, "nvidia"):
        yield "platform.device_plugin health.xids", "no pool has NVIDIA GPUs"
    if not used:
        yield _under("software", "ucx pcie_acs"), "no pool has GPUs"
        yield _under("tenants.*.quota", "guaranteed borrow lend"), "no pool has GPUs"
    for id in cluster.catalog.accelerators:
        if all(cluster.server(pool).accelerator != id for pool in spec.pools):
            yield f"tenants.*.quota.guaranteed.{id}", "no pool has this accelerator"
    if not any(pool.gpu_shares for pool in spec.pools.values()):
        yield "tenants.*.quota.shares", "no pool has 'gpu_shares'"
    if not spec.fabrics.rdma():
        keys = "rdma pcie_acs nvidia.gpudirect"
        yield _under("software", keys), "the cluster has no compute or storage fabric"
    if software.rdma.stack != "doca":
        yield "software.rdma.doca", "'software.rdma.stack' is not doca"
    if not spec.boot:
        yield "pools.*.os_disk", "the cluster has no 'boot' to install a system with"
    for name, pool in spec.pools.items():
        if pool.role != "worker":
            yield f"pools.{name}.gpu_shares", "only workers run dev machines"


def _networks(cluster: ClusterPlan) -> Unused:
    management = cluster.spec.fabrics.management
    for name, network in cluster.networks.items():
        if name in cluster.spec.fabrics.rdma():
            for key, why in network.graph.unused_keys():
                yield f"fabrics.{name}.{key}", why
            if not network.has_switch_links:
                yield f"fabrics.{name}.adaptive_routing", "the fabric has one path between nodes"
            elif network.hardware.nos != "infiniband" and (
                network.hardware.access.asic not in ADAPTIVE_ASICS.get(network.hardware.nos, ())
            ):
                why = "it needs Cumulus Linux on Spectrum-4, or EOS on Tomahawk 3 or later"
                yield f"fabrics.{name}.adaptive_routing", why
            if name != "compute":
                yield f"fabrics.{name}.pods_per_rail", "pods join only the compute fabric"
    for name, fabric in cluster.spec.fabrics.rdma().items():
        if not fabric.subnet_managers:
            yield f"fabrics.{name}.discovery", "the fabric has no 'subnet_managers' to read it"
    if management.existing and not (management.bonded or cluster.spec.boot):
        yield "software.name_servers", "the site keeps the management link as it is"
    if not cluster.networks:
        yield "zero_touch switches access.switch_user", "no switch is planned"
    yield from _switch_settings(cluster)
    yield "fabrics.oob.existing.carried_by", "only the management network is checked for this"


def _switch_settings(cluster: ClusterPlan) -> Unused:
    systems = {name: system_of(network) for name, network in cluster.networks.items()}
    for fabric in sorted(cluster.spec.switches.by_fabric.keys() - systems.keys()):
        yield f"switches.by_fabric.{fabric}", "no switch of that network is planned"
    scopes = {"switches": set(systems.values())}
    scopes |= {f"switches.by_fabric.{name}": {system} for name, system in systems.items()}
    if named := cluster.spec.switches.by_name:
        switches = (switch for switch in cluster.switches if switch.name in named)
        scopes |= {f"switches.by_name.{s.name}": {systems[s.fabric]} for s in switches}
    for scope, running in scopes.items():
        for system in sorted(Extra.model_fields.keys() - running):
            yield f"{scope}.extra.{system}", "no switch there runs that system"
        if running <= {"frr", "infiniband", "nvos"}:
            yield f"{scope}.management_vrf", "those switches' management ports are not moved"


def _pool(store: StoragePool) -> Unused:
    for key, only in (("size", "local-nvme"), ("replicas", "ceph"), ("heads", "nfs")):
        if store.type != only:
            yield key, f"it applies only to {only}"


def _storage(cluster: ClusterPlan) -> Unused:
    spec, central = cluster.spec, cluster.fleet.central
    for name, store in spec.storage.items():
        for keys, reason in (*_pool(store), *store.unused_keys()):
            yield _under(f"storage.{name}", keys), reason
    usable = stores(cluster)
    on_nodes = {
        c.tenant
        for c in claims(cluster)
        if mount_point(cluster, c.storage) and c.access_mode != "class"
    }
    for tenant_name, tenant in spec.tenants.items():
        if not (spec.managed and tenant_name in on_nodes):
            yield f"tenants.{tenant_name}.accounts", "no worker mounts a volume of the tenant's"
        for name, volume in tenant.volumes.items():
            if (mode := access_mode(cluster, usable[volume.storage])) in ("design", "local"):
                lacks = (
                    "is not set up by this spec"
                    if mode == "design"
                    else f"takes no volumes; each tenant has /mnt/{volume.storage} already"
                )
                yield f"tenants.{tenant_name}.volumes.{name}", f"{volume.storage} {lacks}"
    if all(store.is_enterprise for store in juicefs_stores(cluster).values()):
        yield "software.juicefs", "the nodes mount no JuiceFS"
    if all(pool.role != "worker" for pool in spec.pools.values()):
        keys = _under("storage.*", "client mount transport")
        yield f"software.juicefs {keys}", "only workers mount storage, and there is none"
    if spec.software.juicefs.url:
        yield "software.juicefs.version", "'url' names the client"
    if central and not central.store.objects:
        keys = "central.addresses central.warm_limit central.cache_group"
        yield keys, "the central store has no 'objects'"


def _components(cluster: ClusterPlan) -> Unused:
    for name, settings in cluster.spec.platform.components.items():
        at, state = f"platform.components.{name}", components.state(cluster, name)
        if state == "off" and settings.state != "off":
            yield at, "nothing in the cluster needs it"
        elif state == "off":
            yield _under(at, "version chart namespace values"), "it is off"
        elif state == "site":
            yield _under(at, "version chart values"), "the site runs it"
        if components.from_catalogue(cluster, name):
            yield f"{at}.chart", "it comes from OpenShift's catalogue"
        if not components.COMPONENTS[name].runs_pods:
            yield f"{at}.values", "it has no chart and no pods of ours"
        if name == "lustre-csi":
            yield _under(at, "version chart"), "its driver is installed without a chart"
        if name in ("tenant-guard", "ceph-csi"):
            yield f"{at}.namespace", "it has no namespace of its own"


def _platform(cluster: ClusterPlan) -> Unused:
    for keys, users in (
        ("platform.monitoring", ("monitoring", "loki")),
        ("platform.images.preheat", ("preheat",)),
        ("platform.images.saved_size", ("registry",)),
        ("platform.images.cache_size", ("image-cache", "image-gateway", "dragonfly")),
    ):
        if not any(components.installs(cluster, name) for name in users):
            yield keys, f"Rackwright installs no {' or '.join(users)} here"
    charts = [
        n
        for n, part in components.COMPONENTS.items()
        if part.chart and components.installs(cluster, n)
    ]
    if all(components.settings(cluster, name).chart for name in charts):
        yield "platform.charts", "no chart is installed from there"
    queued = _under("tenants.*.quota", "guaranteed borrow lend shares")
    for keys, users in (
        ("platform.gateway", ("gateway",)),
        ("health.alertmanager", ("monitoring",)),
        ("platform.images.origins", ("image-cache", "image-gateway", "dragonfly")),
        (queued, ("kueue",)),
    ):
        if not any(components.has(cluster, name) for name in users):
            yield keys, f"the cluster has no {' or '.join(users)}"


def _images_and_patches(cluster: ClusterPlan) -> Unused:
    running = {*components.used_tools(cluster)}
    running |= {"nginx" for claim in claims(cluster) if claim.volume.s3}
    running |= {"ceph" for _ in csi_stores(cluster, "ceph")}
    for tool in sorted(set(cluster.spec.platform.images.tools) - running):
        yield f"platform.images.tools.{tool}", "nothing in the cluster runs this image"
    if not cluster.spec.platform.device_plugin.enabled:
        yield "platform.device_plugin.image", "the plugin is not enabled"
    for target in cluster.spec.software.kubernetes.patches:
        if not target.startswith(_PATCH_TARGETS):
            yield f"software.kubernetes.patches.{target}", "kubeadm has no such target"


def _standing_workloads(cluster: ClusterPlan) -> Unused:
    tenants = cluster.spec.tenants
    if any(tenant.dev or tenant.inference for tenant in tenants.values()):
        for tenant, profile in profiles(cluster).items():
            for (kind, name), workload in tenants[tenant].workloads.items():
                for key, reason in unused_workload_keys(workload, profile):
                    yield f"tenants.{tenant}.{kind}.{name}.{key}", reason


def _stated(node: Any, pattern: Path, at: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Yield the path and value of each key that matches and that the spec itself states."""
    if not pattern:
        if node not in (None, {}) and (
            isinstance(node, Tenant) or getattr(node, "model_fields_set", True)
        ):
            yield at, node
        return
    if isinstance(node, BaseModel):
        children = {key: getattr(node, key) for key in sorted(node.model_fields_set)}
    elif isinstance(node, tuple):
        children = {str(index): item for index, item in enumerate(node)}
    else:
        children = node if isinstance(node, dict) else {}
    for key, child in children.items():
        if pattern[0] == "*":
            yield from _stated(child, pattern[1:], (*at, key))
        elif pattern[: len(parts := tuple(key.split(".")))] == parts:  # an id may hold a dot
            yield from _stated(child, pattern[len(parts) :], (*at, key))


def unused(cluster: ClusterPlan) -> dict[Path, str]:
    """Map the path of each of a cluster's keys that has no effect to the reason."""
    reasons: dict[Path, str] = {}
    for part in (
        _kind_of_cluster,
        _without_kubernetes,
        _health,
        _hardware,
        _networks,
        _storage,
        _components,
        _platform,
        _images_and_patches,
        _standing_workloads,
    ):
        for keys, reason in part(cluster):
            for key in keys.split():
                for path, _ in _stated(cluster.spec, tuple(key.split("."))):
                    reasons.setdefault(path, reason)
    return {path: why for path, why in reasons.items() if not _within(path[:-1], reasons)}


def _within(path: Path, reasons: dict[Path, str]) -> bool:
    return any(path[:length] in reasons for length in range(1, len(path) + 1))


def _is_default(cluster: ClusterPlan, path: Path) -> bool:
    node: Any = cluster.fleet.defaults
    for key in path:
        if not isinstance(node, dict) or (key := spelled(key, node)) not in node:
            return False
        node = node[key]
    return True


def _serves_another_cluster(cluster: ClusterPlan, path: Path) -> bool:
    """Return whether the key comes from `defaults`, which are not all meant for every cluster."""
    pattern = tuple(".".join(path).split("."))
    ((_, value),) = _stated(cluster.spec, pattern)
    for name in cluster.fleet.clusters if _is_default(cluster, path) else ():
        other = cluster.sibling(name)
        theirs = [stated for _, stated in _stated(other.spec, pattern)]
        is_same = theirs and (theirs == [value] or isinstance(value, BaseModel | dict))
        if is_same and not _within(path, other.once(_unused_in, "")):
            return True
    return False


def _unused_in(cluster: ClusterPlan, _: str) -> dict[Path, str]:
    return unused(cluster)


def _fleet_keys(cluster: ClusterPlan) -> Unused:
    """Yield keys of the top level, each for the one cluster whose findings are to show it."""
    fleet, central = cluster.fleet, cluster.fleet.central
    if central and central.cluster == cluster.name:
        for names, reason in central.store.unused_keys():
            for name in sorted(central.store.model_fields_set.intersection(names.split())):
                yield f"central.store.{name}", reason
    is_first = cluster.name == next(iter(fleet.clusters))
    if (
        is_first
        and fleet.addressing.model_fields_set
        and all(c.adopt for c in fleet.clusters.values())
    ):
        yield "addressing", "every cluster is adopted"


@rule(
    "key-unused",
    "warning",
    reason="Whoever reads the spec will believe that the setting is in force.",
    fix="Remove the key, or add what it needs.",
)
def key_unused(cluster: ClusterPlan, tolerated: float) -> Iterator[str]:
    """More keys than this have no effect. One under `defaults` has to have none in any cluster."""
    keys: dict[str, list[str]] = {}
    for path, reason in cluster.once(_unused_in, "").items():
        if not _serves_another_cluster(cluster, path):
            name = ".".join(
                "*" if path[i - 1 : i] == ("nodes",) and k.isdigit() else k
                for i, k in enumerate(path)
            )
            keys.setdefault(reason, []).append(name)
    for name, reason in _fleet_keys(cluster):
        keys.setdefault(reason, []).append(name)
    if sum(map(len, keys.values())) > tolerated:
        for reason, listed in keys.items():
            yield f"without effect, since {reason}: {', '.join(dict.fromkeys(listed))}"
