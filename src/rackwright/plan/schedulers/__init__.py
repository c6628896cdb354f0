"""Schedulers. Each module or package here has a `SCHEDULER`, and a cluster's key chooses one.

docs/contributing/scheduler.md says how to add one.
"""

import importlib
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from rackwright.core.errors import SpecError, suggest
from rackwright.plan.cluster import ClusterPlan, Node
from rackwright.spec.fleet import Cluster, Fleet

if TYPE_CHECKING:
    from rackwright.agent.state.node import NodeState
    from rackwright.plan.scheduler_client import Access, Client


@dataclass(frozen=True)
class Role:
    """An Ansible role that installs part of a scheduler."""

    name: str
    applies: Callable[["NodeState"], object]
    """Whether a node gets it. It is asked of every cluster's nodes, whatever their scheduler."""
    disruptive: bool = False
    """It may take a node out of service."""


class Scheduler(ABC):
    title: str
    """Its name in messages."""
    roles: tuple[Role, ...] = ()
    """In the order in which they run: after the storage clients, and before the health agent."""
    drain_tasks: str = ""
    """A folder with `drain.yml` and `resume.yml`, which the role `drain` runs around a disruptive
    change. It is absolute, or relative to that role's tasks. With none, nothing is drained."""

    @abstractmethod
    def validate(self, spec: Cluster) -> Iterable[SpecError]:
        """Yield each reason why the cluster cannot have this scheduler.

        The errors' keys are relative to the cluster.
        """

    @abstractmethod
    def configure(self, cluster: ClusterPlan, node: Node, state: "NodeState") -> "NodeState":
        """Return the node's desired state with the scheduler's own part added."""

    def files(self, cluster: ClusterPlan) -> Iterable[tuple[str, str]]:
        """Yield the path and the text of each file that `render` writes for the scheduler."""
        return ()

    def can_screen(self, cluster: ClusterPlan) -> bool:
        """Return whether screening can run through `Client.run_on_nodes`, instead of over SSH."""
        return False

    @abstractmethod
    def connect(self, cluster: ClusterPlan, access: "Access") -> "Client":
        """Return a client for the running cluster. Only operations call this, never the plan."""


@cache
def _load(folders: tuple[str, ...]) -> dict[str, Scheduler]:
    names = sorted(module.name for module in pkgutil.iter_modules(folders))
    return {
        name.replace("_", "-"): importlib.import_module(f"{__name__}.{name}").SCHEDULER
        for name in names
    }


def schedulers() -> Mapping[str, Scheduler]:
    """Return every scheduler on this package's `__path__`, by its name in a spec."""
    return _load(tuple(__path__))


def scheduler_of(cluster: ClusterPlan) -> Scheduler:
    """Return the scheduler that the cluster's spec names or implies."""
    return schedulers()[cluster.spec.scheduler_name]


def scheduler_roles() -> list[Role]:
    """Return the roles of all schedulers."""
    return [role for scheduler in schedulers().values() for role in scheduler.roles]


def validate_schedulers(fleet: Fleet) -> Iterator[SpecError]:
    """Yield an error for each cluster whose scheduler is unknown, or does not fit the cluster."""
    for name, spec in fleet.clusters.items():
        if scheduler := schedulers().get(spec.scheduler_name):
            for error in scheduler.validate(spec):
                yield SpecError(error.message, error.fix, ("clusters", name, *error.key))
        else:
            message = f"there is no scheduler '{spec.scheduler_name}'"
            fix = suggest(spec.scheduler_name, schedulers())
            yield SpecError(message, fix, ("clusters", name, "scheduler"))
