"""The topologies that a fabric's `topology` key chooses from.

Each is a module or a package here with a `TOPOLOGY`, unless its name starts with `_`.
See docs/contributing/topology.md.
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
    return _load(tuple(__path__))


@cache
def _load(folders: tuple[str, ...]) -> dict[str, Topology[Any]]:
    by_name: dict[str, Topology[Any]] = {}
    for module in pkgutil.iter_modules(folders):
        if module.name.startswith("_"):
            continue
        topology = importlib.import_module(f"{__name__}.{module.name}").TOPOLOGY
        if topology.name in by_name:
            raise ValueError(f"{module.name} is a second topology called '{topology.name}'")
        by_name[topology.name] = topology
    return by_name


def graph_of(lock: NetworkLock) -> Graph[Any]:
    """Return a locked network's graph, from the topology that the lock names."""
    topology = topologies()[lock.topology]
    return topology.graph(lock, topology.shape.model_validate(lock.shape))
