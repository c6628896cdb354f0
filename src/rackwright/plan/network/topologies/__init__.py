"""The topologies that a fabric's `topology` key chooses from.

Each is a module or a package here with a `TOPOLOGY`. See docs/contributing/topology.md.
"""

import importlib
import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Generic

from rackwright.plan.lock.model import NetworkLock
from rackwright.plan.network.fabric_request import Capacity, Design, FabricRequest
from rackwright.plan.network.graph import Graph, Shape


@dataclass(frozen=True)
class Topology(Generic[Shape]):
    name: str
    """As a spec writes it, in lower case. It need not be the module's name."""
    shape: type[Shape]
    """What the lock records of the design, besides the leaves."""
    graph: Callable[[NetworkLock, Shape], Graph[Shape]]
    design: Callable[[FabricRequest], Design | None]
    """Returns None if the nodes do not fit. Raises `SpecError`, keyed relative to the fabric's
    section, for a key that it cannot honour."""
    capacity: Callable[[FabricRequest], Capacity]


def topologies() -> Mapping[str, Topology[Any]]:
    """Return every topology by name."""
    return _found_in(tuple(__path__))


@cache
def _found_in(folders: tuple[str, ...]) -> dict[str, Topology[Any]]:
    names = (module.name for module in pkgutil.iter_modules(folders))
    members = (importlib.import_module(f"{__name__}.{name}").TOPOLOGY for name in names)
    return {topology.name: topology for topology in members}


def graph_of(lock: NetworkLock) -> Graph[Any]:
    """Return a locked network's graph, from the topology that the lock names."""
    topology = topologies()[lock.topology]
    return topology.graph(lock, topology.shape.model_validate(lock.shape))
