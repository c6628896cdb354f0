"""Which pool a Node of an adopted cluster is in. `verify` and the agents decide it alike."""

from collections.abc import Mapping
from typing import Any

from rackwright.agent.vendor import is_gpu_key


def pool_of(node: Mapping[str, Any], pools: Mapping[str, Mapping[str, Any]]) -> str | None:
    """Return the name of the pool that a Node belongs to, or None.

    Each pool has a `selector`, and says whether it `has_gpus`. A pool with no selector takes those
    of the remaining nodes that have GPUs if it does, and none if it does not.
    """
    labels = node["metadata"].get("labels", {})
    has_gpus = any(map(is_gpu_key, [*node.get("status", {}).get("capacity", {}), *labels]))
    for name, pool in sorted(pools.items(), key=lambda pool: not pool[1]["selector"]):
        is_alike = pool["selector"] or has_gpus == pool["has_gpus"]
        if is_alike and pool["selector"].items() <= labels.items():
            return name
    return None


def allocatable(node: Mapping[str, Any], resource: str) -> int:
    """Return how many of a device the node offers. Kubernetes writes a thousand as `1k`."""
    text = str(node.get("status", {}).get("allocatable", {}).get(resource, 0))
    factor = {"k": 10**3, "M": 10**6, "G": 10**9}.get(text[-1])
    return int(text[:-1]) * factor if factor else int(text)


def offers_gpus(node: Mapping[str, Any]) -> bool:
    """Return whether a device plugin has made any accelerator of the Node allocatable."""
    offered = node.get("status", {}).get("allocatable", {})
    return any(count != "0" for name, count in offered.items() if is_gpu_key(name))
