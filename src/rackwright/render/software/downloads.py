"""Everything that a cluster's machines fetch, for a site that has to mirror it first."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from rackwright.agent.state.node import NodeState
from rackwright.core.systems import System
from rackwright.plan import ClusterPlan
from rackwright.plan.nodes.kubernetes import pause_image
from rackwright.plan.nodes.state import node_state
from rackwright.plan.platform import components
from rackwright.plan.vendors import vendors, vendors_in
from rackwright.render.installers import installer
from rackwright.render.software.packages import packages
from rackwright.render.software.repositories import vendor_repositories

UNKNOWN_TAG = "KUBEADM-DEFAULT"
_KUBEADM_TAGS = {"1.33.4": ("3.5.21-0", "v1.12.0"), "1.34.3": ("3.6.5-0", "v1.12.1")}
"""The image tags of etcd and CoreDNS, which are compiled into each version of kubeadm."""


class Download(NamedTuple):
    kind: Literal["repository", "key", "package", "file", "image", "chart"]
    source: str


def downloads(cluster: ClusterPlan, system: System) -> list[Download]:
    """Return everything that the cluster fetches, each with the address of its origin.

    The spec's mirrors are left out, since this list is what fills them.
    """
    managers = {n for f in cluster.spec.fabrics.rdma().values() for n in f.subnet_managers}
    unlike = {(node.pool, node.name in managers): node for node in reversed(cluster.nodes)}
    needed = set(_for_cluster(cluster, system))
    for node in unlike.values():
        state = node_state(cluster, node)
        needed |= {Download("package", name) for name in _packages(state, system)}
        if state.storage and state.storage.client:
            needed.add(Download("file", cluster.spec.software.juicefs.archive))
        sources = state.repositories
        if sources is None and state.sources:
            sources = vendor_repositories(system, state.sources.vendors, None)
        for source in (sources or {}).values():
            suite = source["suite"] if system.apt else ""
            needed.add(Download("repository", f"{source['url']} {suite}".strip()))
            needed |= {Download("key", source["key"])} if source["key"] else set()
    return sorted(needed)


def _packages(state: NodeState, system: System) -> Iterator[str]:
    gpus, kubernetes = state.gpus, state.kubernetes
    wanted = {
        "base": True,
        "audit": state.system.audit,
        "netplan" if system.apt else "networkmanager": state.rails or state.management,
        "lldp": any(rail.address for rail in state.rails),
        state.rdma.stack if state.rdma else "inbox": state.rdma,
        "mstflint": state.rdma,
        "opensm": state.rdma and state.rdma.subnet_managers,
        "xfs": state.cache,
        "raid": state.cache and state.cache.raid,
        "cache_group": state.cache_group,
        "containerd": state.runtime,
        "toolkit": state.runtime and state.runtime.nvidia,
        "member": kubernetes,
        "control": kubernetes and kubernetes.control_plane,
        "vip": kubernetes and kubernetes.vip,
        "python": state.health,
        "ipmi": state.health,
    }
    yield from packages(system, *(purpose for purpose, needed in wanted.items() if needed))
    if state.storage:
        yield from (*packages(system, *state.storage.purposes), *state.storage.packages)
    if kubernetes:
        yield from (f"{name}={kubernetes.version}" for name in packages(system, "kubernetes"))
    if gpus:
        yield from vendors()[gpus.vendor].node_packages(system, gpus)


def _for_cluster(cluster: ClusterPlan, system: System) -> Iterator[Download]:
    spec, software = cluster.spec, cluster.spec.software
    yield from _for_platform(cluster)
    if spec.adopt:
        yield Download("image", spec.adopt.probe_image)
        return
    for vendor in vendors_in(cluster):
        yield from (Download("file", url) for url in vendor.files(software))
    if spec.boot:
        chosen = installer(system.name, spec.boot)
        tools = packages(system, "boot", *([] if chosen.kernel and chosen.initrd else ["iso"]))
        yield from (Download("package", name) for name in tools)
        yield from (Download("file", url) for url in (chosen.kernel, chosen.initrd) if url)
        yield Download("file" if chosen.kind == "autoinstall" else "repository", chosen.source)
    if cluster.control_nodes:
        yield from (Download("image", image) for image in kubernetes_images(cluster))
        cni = software.kubernetes.cni
        yield from (Download("file", manifest.url) for manifest in (cni.manifests if cni else ()))
        if spec.platform.device_plugin.enabled and components.pools_of(cluster, "nvidia"):
            yield Download("image", spec.platform.device_plugin.image)


def _for_platform(cluster: ClusterPlan) -> Iterator[Download]:
    """Yield the charts and images. A chart's own images are named only inside it, and left out."""
    for name, part in components.COMPONENTS.items():
        if part.chart and components.installs(cluster, name):
            chart = components.chart_of(cluster, name, mirrored=False)
            yield Download("chart", f"{chart.repository} {chart.name} {chart.version}")
    health = cluster.spec.health if cluster.has_api else None
    images = [components.tool(cluster, name) for name in components.used_tools(cluster)]
    images += [health.screen.image] if health and health.screen and health.screen.image else []
    for tenant in cluster.spec.tenants.values():
        images += [work.image for work in (*tenant.dev.values(), *tenant.inference.values())]
    yield from (Download("image", i) for i in (*images, *cluster.spec.platform.images.preheat))


def kubernetes_images(cluster: ClusterPlan) -> list[str]:
    """Return the images that kubeadm pulls for the cluster's version of Kubernetes."""
    settings = cluster.spec.software.kubernetes
    home, version = settings.image_repository, settings.version
    etcd, dns = _KUBEADM_TAGS.get(version, (UNKNOWN_TAG, UNKNOWN_TAG))
    etcd = settings.cluster.get("etcd", {}).get("local", {}).get("imageTag", etcd)
    dns = settings.cluster.get("dns", {}).get("imageTag", dns)
    parts = ("apiserver", "controller-manager", "scheduler", "proxy")
    dns_image = "coredns/coredns" if home == "registry.k8s.io" else "coredns"
    return [
        *(f"{home}/kube-{part}:v{version}" for part in parts),
        f"{home}/{dns_image}:{dns}",
        f"{home}/etcd:{etcd}",
        pause_image(cluster),
    ]
