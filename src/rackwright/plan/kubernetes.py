"""A node's place in Kubernetes: its labels, and the documents that kubeadm is given."""

from dataclasses import dataclass
from typing import Any

from rackwright.plan.cluster import ClusterPlan, Node

LABEL = "rackwright.io/"
API_PORT = 6443
GPU_RESOURCES = {"nvidia": "nvidia.com/gpu"}
_KUBEADM = "kubeadm.k8s.io/v1beta4"
_PATCHES = "/etc/kubernetes/patches"


@dataclass(frozen=True, slots=True)
class Kubernetes:
    version: str
    control_plane: bool
    first_control: str
    endpoint: str
    pod_range: str
    labels: dict[str, str]
    taints: tuple[str, ...]
    """Keys whose effect is NoSchedule."""
    resources: dict[str, int]
    """What the node must offer to pods once the platform is up."""
    registration: dict[str, Any]
    init: tuple[dict[str, Any], ...]
    patches: dict[str, dict[str, Any]]
    corefile: str | None


def topology_labels(cluster: ClusterPlan, node: Node) -> dict[str, str]:
    """From wide to narrow: `pod` shares spines, `leaf-group` shares leaves, then `rack`."""
    labels = {f"{LABEL}rack": node.rack}
    network = cluster.networks.get("compute")
    if network and node.pool in network.slots:
        group = network.slots[node.pool][node.seat] // network.leaf.slots
        labels[f"{LABEL}leaf-group"] = f"group-{group + 1:03}"
        labels[f"{LABEL}pod"] = f"pod-{network.pod_of(group) + 1:03}"
        if node.pool in network.lock.partitions:
            labels[f"{LABEL}partition"] = node.pool
    return labels


def endpoint(cluster: ClusterPlan) -> str | None:
    return f"{cluster.control_nodes[0].ip}:{API_PORT}" if cluster.control_nodes else None


def kubernetes_state(cluster: ClusterPlan, node: Node) -> Kubernetes | None:
    address = endpoint(cluster)
    if address is None or node.pods is None:
        return None
    settings, accelerator = cluster.spec.software.kubernetes, cluster.accelerator(node.pool)
    labels = {f"{LABEL}pool": node.pool, f"{LABEL}state": node.state}
    labels |= topology_labels(cluster, node)
    resources = {}
    if accelerator:
        labels[f"{LABEL}vendor"] = accelerator.vendor
        labels[f"{LABEL}accelerator"] = str(cluster.server(node.pool).accelerator)
        if accelerator.vendor in GPU_RESOURCES and cluster.spec.platform.device_plugin.enabled:
            resources[GPU_RESOURCES[accelerator.vendor]] = cluster.server(node.pool).gpus
    registration = {
        "name": node.name,
        "criSocket": "unix:///run/containerd/containerd.sock",
        "kubeletExtraArgs": [{"name": "node-ip", "value": node.ip}],
    }
    first = node is cluster.control_nodes[0]
    return Kubernetes(
        version=settings.version,
        control_plane=node.role == "control-plane",
        first_control=cluster.control_nodes[0].name,
        endpoint=address,
        pod_range=node.pods,
        labels=labels,
        taints=(f"{LABEL}spare",) if node.state == "spare" else (),
        resources=resources,
        registration=registration,
        init=_init_documents(cluster, node, registration) if first else (),
        patches=settings.patches if first else {},
        corefile=settings.corefile if first else None,
    )


def _init_documents(
    cluster: ClusterPlan, node: Node, registration: dict[str, Any]
) -> tuple[dict[str, Any], ...]:
    settings = cluster.spec.software.kubernetes
    init = {
        "apiVersion": _KUBEADM,
        "kind": "InitConfiguration",
        "localAPIEndpoint": {"advertiseAddress": node.ip, "bindPort": API_PORT},
        "nodeRegistration": registration,
        "bootstrapTokens": [{"ttl": "15m"}],
        "patches": {"directory": _PATCHES},
    }
    configuration = {
        "apiVersion": _KUBEADM,
        "kind": "ClusterConfiguration",
        "clusterName": cluster.name,
        "kubernetesVersion": f"v{settings.version}",
        "imageRepository": settings.image_repository,
        "controlPlaneEndpoint": endpoint(cluster),
        "networking": {"serviceSubnet": cluster.wiring.series["services"].cidr(0)},
    }
    kubelet = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "cgroupDriver": "systemd",
        "failSwapOn": False,  # pods still get no swap
    }
    proxy = {
        "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
        "kind": "KubeProxyConfiguration",
        "mode": "nftables",
    }
    return (
        init,
        _merged(configuration, settings.cluster),
        _merged(kubelet, settings.kubelet),
        _merged(proxy, settings.proxy),
    )


def _merged(base: Any, top: Any) -> Any:
    if isinstance(base, dict) and isinstance(top, dict):
        return base | {key: _merged(base.get(key), value) for key, value in top.items()}
    return top


def pause_image(cluster: ClusterPlan) -> str:
    """The sandbox image that this kubeadm expects containerd to use."""
    settings = cluster.spec.software.kubernetes
    tag = "3.10.1" if int(settings.version.split(".")[1]) >= 34 else "3.10"
    return f"{settings.image_repository}/pause:{tag}"
