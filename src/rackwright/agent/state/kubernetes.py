"""The desired state of a node's kubelet and container runtime."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class PullRoute:
    """What containerd tries, in order, before the site's mirror and the registry itself."""

    peers: str | None = None
    peers_source: str | None = None
    cache: str | None = None
    home: str | None = None
    """Takes the place of the registry itself."""
    address: str | None = None
    """What the name in `cache` or `home` stands for."""


@dataclass(frozen=True, slots=True)
class PodRail:
    name: str
    interface: str
    """The host's, on which the pods' own are made."""
    range: str
    gateway: str
    table: int
    peers: tuple[str, ...]
    """The prefixes of every node's pods on this rail."""


@dataclass(frozen=True, slots=True)
class Runtime:
    pause_image: str
    mirrors: dict[str, str]
    nvidia: bool
    restrict_oom_score: bool
    apparmor: bool
    routed_range: str | None
    """The node's pod addresses, unless another CNI is in charge."""
    pull_routes: dict[str, PullRoute] = field(default_factory=dict)
    pod_rails: tuple[PodRail, ...] = ()
    nvidia_settings: dict[str, str] = field(default_factory=dict)
    """For NVIDIA's runtime. Empty where the site's own device plugin decides them."""
    gpu_resource: str | None = None
    processes_per_gpu: int | None = None


@dataclass(frozen=True, slots=True)
class Vip:
    address: str
    peers: tuple[str, ...]
    router_id: int


@dataclass(frozen=True, slots=True)
class Kubernetes:
    version: str
    control_plane: bool
    first_control: str
    endpoint: str
    pod_range: str
    labels: dict[str, str]
    taints: tuple[str, ...]
    """As kubectl writes them: KEY[=VALUE]:EFFECT."""
    resources: dict[str, int]
    """What the node must offer to pods once the platform is up."""
    registration: dict[str, Any]
    kubelet: dict[str, Any]
    trusted: tuple[str, ...]
    """The cluster's own prefixes, for a host firewall."""
    init: tuple[dict[str, Any], ...] = ()
    patches: dict[str, dict[str, Any]] = field(default_factory=dict)
    corefile: str | None = None
    vip: Vip | None = None
    files: dict[str, str] = field(default_factory=dict)
    """What the API server's arguments name, by path."""
    cni_manifests: tuple[dict[str, str], ...] = ()
    etcd_backups: int = 0
