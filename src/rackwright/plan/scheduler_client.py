"""What operations ask of a running cluster's scheduler."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from rackwright.plan.cluster import ClusterPlan, Node

if TYPE_CHECKING:
    from rackwright.agent.kube import Api, Item
    from rackwright.agent.screening.diagnosis import Screening
    from rackwright.agent.screening.pairs import Run

State = Literal["healthy", "spare", "fenced", "faulty", "maintenance", "unknown"]


@dataclass(frozen=True)
class NodeStatus:
    cluster: str
    name: str
    pool: str
    state: State
    reason: str = ""
    age: int | None = None
    """Seconds in this state."""

    @classmethod
    def unreported(cls, node: Node, why: str) -> "NodeStatus":
        """Return the status of a planned node of which nothing could be learnt."""
        state: State = "maintenance" if node.state == "maintenance" else "unknown"
        return cls(node.cluster, node.name, node.pool, state, why)


@dataclass(frozen=True)
class Job:
    """The part of a job that runs on one node. On Kubernetes it is a pod."""

    namespace: str
    """Its tenant."""
    name: str
    id: str
    """What tells it from a later one of the same name."""


@dataclass(frozen=True)
class Access:
    """The ways into a cluster. Operations supply them, since the plan does no input or output."""

    shell: Callable[[Node, str, str], str]
    """Runs a command as root on a node, given its input, and returns its output."""
    api: Callable[[], "Api"]
    """Connects to the cluster's Kubernetes."""
    screening_pod: Callable[[str], "Item"]
    """Gives the container that runs nccl-tests on a node of a pool, as a pod template."""


class Client(ABC):
    """Reaches one running cluster's scheduler. A method that fails raises StepFailedError."""

    def __init__(self, cluster: ClusterPlan, access: Access) -> None:
        self.cluster, self.access = cluster, access

    @abstractmethod
    def statuses(self, planned: Sequence[Node], takes: Callable[[str], bool]) -> list[NodeStatus]:
        """Return the status of these nodes, and of each adopted one that `takes` chooses by name.

        A cluster that cannot be reached is listed as unknown, so that the others still are listed.
        """

    @abstractmethod
    def resume(self, name: str, *, unscreened: bool, dry_run: bool) -> None:
        """Let a repaired node return to service once it is checked and, if need be, screened."""

    @abstractmethod
    def is_silent(self, name: str) -> bool:
        """Return whether the scheduler has lost contact with the node."""

    def system_uuid(self, name: str) -> str | None:
        """Return the UUID by which a BMC can show that it is this node's, if one is known."""
        return None

    @abstractmethod
    def jobs(self, name: str) -> list[Job]:
        """Return the jobs on the node."""

    @abstractmethod
    def requeue(self, jobs: Sequence[Job]) -> None:
        """End these jobs, whose node is known to be off, so that they start again elsewhere."""

    @abstractmethod
    def adopted_nodes(self, pool: str) -> list[str]:
        """Return the nodes of an adopted cluster's pool, which the plan does not know."""

    @abstractmethod
    def unavailable_nodes(self) -> dict[str, str]:
        """Return the nodes that are faulty or whose GPUs a job holds, each with the reason."""

    @abstractmethod
    def run_on_nodes(self, pool: str, nodes: Sequence[str], timeout: float) -> "Run":
        """Return a function that runs nccl-tests on groups of these nodes, drained or not."""

    @abstractmethod
    def record_screening(self, nodes: Sequence[str], result: "Screening") -> None:
        """Drain the nodes that have failed a screening, and let those that passed return."""
