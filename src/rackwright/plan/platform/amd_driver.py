"""AMD's operator builds its driver in the cluster, and needs a repository to push it to."""

from collections.abc import Iterator
from typing import Any

from rackwright.core.errors import SpecError
from rackwright.plan.cluster import ClusterPlan
from rackwright.plan.platform.components import installs, settings

_COMPONENT, _PATH = "amd-gpu-operator", ("deviceConfig", "spec", "driver")


def _stated(cluster: ClusterPlan) -> dict[str, Any]:
    values: Any = settings(cluster, _COMPONENT).values
    for key in _PATH:
        values = values.get(key) if isinstance(values, dict) else None
    return values if isinstance(values, dict) else {}


def builds_amd_driver(cluster: ClusterPlan) -> bool:
    """Return whether AMD's operator builds the driver. Otherwise the nodes' own is used."""
    stated = _stated(cluster)
    return bool(cluster.spec.adopt and stated.get("image") and stated.get("enable") is not False)


def amd_driver_errors(cluster: ClusterPlan) -> Iterator[SpecError]:
    """Yield an error if the operator is to build the driver and has no repository to push to."""
    stated = _stated(cluster)
    if installs(cluster, _COMPONENT) and stated.get("enable") is True and not stated.get("image"):
        key = ("platform", "components", _COMPONENT, "values", *_PATH)
        fix = "add 'image', a repository that the cluster can push to, and 'imageRegistrySecret'"
        yield SpecError("the driver that is built has nowhere to go", fix, key)
