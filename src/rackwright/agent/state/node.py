"""A node's desired state: the one object that the roles apply and the checks compare against."""

from dataclasses import dataclass, field
from typing import Any

from rackwright.agent.state.accelerators import Gpus, NpuPort
from rackwright.agent.state.kubernetes import Kubernetes, Runtime
from rackwright.agent.state.network import Management, Rail, Rdma, RdmaOffer, RoceQos
from rackwright.agent.state.storage import Cache, CacheGroup, StorageClients
from rackwright.agent.state.system import AgentConfig, BaseSystem, Sources


@dataclass(frozen=True, slots=True)
class NodeState:
    name: str
    cluster: str
    pool: str
    role: str
    state: str
    rack: str
    address: str
    repositories: dict[str, dict[str, Any]] | None = None
    sysctls: dict[str, str] = field(default_factory=dict)
    rails: tuple[Rail, ...] = ()
    qos: tuple[RoceQos, ...] = ()
    gpus: Gpus | None = None
    nccl: dict[str, str] = field(default_factory=dict)
    cache: Cache | None = None
    runtime: Runtime | None = None
    kubernetes: Kubernetes | None = None
    serial: str | None = None
    sources: Sources | None = None
    system: BaseSystem = field(default_factory=BaseSystem)
    management: Management | None = None
    """None where the site keeps the management link as it is."""
    rdma: Rdma | None = None
    npu_ports: tuple[NpuPort, ...] = ()
    ucx: dict[str, str] = field(default_factory=dict)
    hccl: dict[str, str] = field(default_factory=dict)
    """The environment of HCCL, or of another vendor's collective library that is not NCCL."""
    adopted: bool = False
    storage: StorageClients | None = None
    cache_group: CacheGroup | None = None
    health: AgentConfig | None = None
    rdma_offer: RdmaOffer | None = None
    """Set only in an adopted cluster."""
