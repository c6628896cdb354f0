"""A node's place in Kubernetes: its labels, and the documents that kubeadm is given."""

from dataclasses import replace
from hashlib import sha256
from typing import Any

from netaddr import IPNetwork

from rackwright.agent.state.kubernetes import Kubernetes, Vip
from rackwright.core.labels import LEAF_GROUP, POOL, SPARE, STATE
from rackwright.plan.cluster import ClusterPlan, Node
from rackwright.plan.nodes.devices import offered
from rackwright.plan.nodes.pod_limits import kubelet_limits
from rackwright.plan.nodes.power_off import bmc_labels
from rackwright.plan.overrides import merged
from rackwright.plan.platform.components import LABEL as LABEL
from rackwright.plan.platform.components import has
from rackwright.plan.platform.queues import FLAVOR, flavor_name
from rackwright.plan.storage.stores import stores_of
from rackwright.spec.storage_kinds.ceph import rook_pools
from rackwright.spec.storage_kinds.gpfs import Gpfs

API_PORT = 6443
CEPH_RACK, GPFS_CLIENT = "topology.rook.io/rack", "scale"
_KUBEADM = "kubeadm.k8s.io/v1beta4"
_PATCHES = "/etc/kubernetes/patches"
_KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "cgroupDriver": "systemd",
    "failSwapOn": False,  # pods still get no swap
}
_SETTINGS = "/etc/kubernetes/pki"
"""kubeadm mounts this folder into the API server."""


def topology_labels(cluster: ClusterPlan, node: Node) -> dict[str, str]:
    """Return the labels that place a node in the network.

    From wide to narrow: a `pod` shares spines, a `leaf-group` shares leaves, and then comes the
    `rack`.
    """
    labels = {f"{LABEL}rack": node.rack}
    network = cluster.networks.get("compute")
    if network and node.pool in network.slots:
        group = network.slots[node.pool][node.index] // network.leaf.slots
        labels[LEAF_GROUP] = f"group-{group + 1:03}"
        labels[f"{LABEL}pod"] = f"pod-{network.pod_of(group) + 1:03}"
        if node.pool in network.lock.partitions:
            labels[f"{LABEL}partition"] = node.pool
    return labels


def endpoint(cluster: ClusterPlan) -> str | None:
    """Return the API server's address and port, or None if there is no control node."""
    if not cluster.control_nodes:
        return None
    vip = str(cluster.wiring.api_vip).partition("/")[0]
    return f"{cluster.spec.software.kubernetes.load_balancer or vip}:{API_PORT}"


def vip_holders(cluster: ClusterPlan) -> list[Node]:
    """Return the control nodes that can hold the API's address, since VRRP keeps to one subnet."""
    vip = cluster.wiring.api_vip
    return [n for n in cluster.control_nodes if vip and IPNetwork(n.address) == IPNetwork(vip)]


def _vip(cluster: ClusterPlan, node: Node) -> Vip | None:
    holders = vip_holders(cluster)
    if node not in holders:
        return None
    vip = IPNetwork(str(cluster.wiring.api_vip))
    peers = tuple(other.ip for other in holders if other is not node)
    return Vip(f"{vip.ip}/32", peers, int(vip.ip) % 255 + 1)


def kubernetes_state(cluster: ClusterPlan, node: Node) -> Kubernetes | None:
    """Return a node's labels, taints and kubeadm settings, or None without a control plane."""
    address = endpoint(cluster)
    if address is None or node.pods is None:
        return None
    settings, accelerator = cluster.spec.software.kubernetes, cluster.accelerator(node.pool)
    pool = cluster.spec.pools[node.pool]
    labels = pool.labels | {POOL: node.pool, STATE: node.state}
    labels |= topology_labels(cluster, node) | bmc_labels(cluster, node)
    if any(store.pool == node.pool for store in rook_pools(cluster.spec).values()):
        labels[CEPH_RACK] = node.rack
    if node.role == "worker" and any(s.cluster_id for s in stores_of(cluster, Gpfs).values()):
        labels[GPFS_CLIENT] = "true"
    if pool.role == "worker" and has(cluster, "kueue"):
        labels[FLAVOR] = flavor_name(cluster, node.pool)
    if accelerator:
        labels[f"{LABEL}vendor"] = accelerator.vendor
        labels[f"{LABEL}accelerator"] = str(cluster.server(node.pool).accelerator)
    registration: dict[str, Any] = {
        "name": node.name,
        "criSocket": "unix:///run/containerd/containerd.sock",
        "kubeletExtraArgs": [{"name": "node-ip", "value": node.ip}],
    }
    kubelet = _kubelet(cluster)
    if _minor(settings.version) >= 35 and kubelet.get("failCgroupV1") is False:
        # kubeadm refuses cgroup v1 by itself, whatever the kubelet is told.
        registration["ignorePreflightErrors"] = ["SystemVerification"]
    state = Kubernetes(
        version=settings.version,
        control_plane=node.role == "control-plane",
        first_control=cluster.control_nodes[0].name,
        endpoint=address,
        pod_range=node.pods,
        labels=labels,
        taints=pool.taints + ((f"{SPARE}:NoSchedule",) if node.state == "spare" else ()),
        resources=offered(cluster, node.pool),
        registration=registration,
        kubelet=kubelet,
        trusted=cluster.inner_prefixes,
    )
    if not state.control_plane:
        return state
    source = cluster.spec.software.source
    return replace(
        state,
        init=_init_documents(cluster, node, registration),
        patches=settings.patches,
        corefile=settings.corefile,
        vip=_vip(cluster, node),
        files={_oidc_ca_file(ca): ca} if settings.oidc and (ca := settings.oidc.ca) else {},
        cni_manifests=tuple(
            {"url": source(manifest.url), "sha256": manifest.sha256}
            for manifest in (settings.cni.manifests if settings.cni else ())
        ),
        etcd_backups=settings.etcd_backups,
    )


def _kubelet(cluster: ClusterPlan) -> dict[str, Any]:
    ours = _KUBELET | kubelet_limits(cluster)
    return dict(merged(ours, cluster.spec.software.kubernetes.kubelet))


def _minor(version: str) -> int:
    return int(version.split(".")[1])


def _oidc_ca_file(certificate: str) -> str:
    """Return a path named by the content, so that a new certificate restarts the API server."""
    return f"{_SETTINGS}/oidc-ca-{sha256(certificate.encode()).hexdigest()[:8]}.pem"


def _api_arguments(cluster: ClusterPlan) -> list[dict[str, str]]:
    arguments = {"encryption-provider-config": f"{_SETTINGS}/encryption.json"}
    if oidc := cluster.spec.software.kubernetes.oidc:
        arguments |= {
            "oidc-issuer-url": oidc.issuer,
            "oidc-client-id": oidc.client_id,
            "oidc-username-claim": oidc.username_claim,
            "oidc-groups-claim": oidc.groups_claim,
        }
        arguments |= {"oidc-ca-file": _oidc_ca_file(oidc.ca)} if oidc.ca else {}
    return [{"name": name, "value": value} for name, value in arguments.items()]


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
        "apiServer": {"extraArgs": _api_arguments(cluster)},
    }
    proxy = {
        "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
        "kind": "KubeProxyConfiguration",
        "mode": "nftables",
    }
    return (
        init,
        merged(configuration, settings.cluster),
        _kubelet(cluster),
        merged(proxy, settings.proxy),
    )


def pause_image(cluster: ClusterPlan) -> str:
    """Return the sandbox image that this kubeadm expects containerd to use."""
    settings = cluster.spec.software.kubernetes
    minor = _minor(settings.version)
    tag = "3.10.2" if minor >= 36 else "3.10.1" if minor >= 34 else "3.10"
    return f"{settings.image_repository}/pause:{tag}"
