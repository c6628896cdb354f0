"""Compares the places worked out for a lock of Rackwright 0.1 with what its stack has deployed.

That lock names no places, so they follow from the spec, which may have been edited since.
"""

from collections.abc import Callable, Mapping
from typing import Any

from rackwright.core.errors import StepFailedError
from rackwright.core.labels import HOSTNAME
from rackwright.plan import ClusterPlan
from rackwright.plan.platform.data_places import DATA, describe, places_in_use
from rackwright.plan.storage.metadata import POSTGRES, REDIS

_DEPLOYMENTS = {"central-metadata": REDIS, "registry": "saved-images"}


def require_deployed_places(deployment: Mapping[str, Any], home: Callable[[], ClusterPlan]) -> None:
    """Refuse an update that would move a component's data from where it is deployed.

    `deployment` is a stack as Pulumi exports it, and `home` plans the cluster that it is in.
    """
    _require_migration(deployment, home)
    for resource in deployment.get("resources") or ():
        name = _DEPLOYMENTS.get(resource["urn"].rpartition("/")[2])
        if name is None or resource["type"] != "kubernetes:apps/v1:Deployment":
            continue
        place = places_in_use(home()).get(name)
        if place is None or not place.inferred:
            continue
        pod = resource["inputs"]["spec"]["template"]["spec"]
        local = any(volume["name"] == "data" and "hostPath" in volume for volume in pod["volumes"])
        nodes = [pod["nodeSelector"].get(HOSTNAME)] if local else []
        if nodes != list(place.nodes):
            deployed = f"{DATA[name].folder} on {nodes[0]}" if local else "a StorageClass"
            raise StepFailedError(
                f"The update would move {DATA[name].title} from {deployed} to "
                f"{describe(name, place)}, because the spec was edited before a lock recorded the "
                "place. Restore the spec and the lock that are deployed, run 'rackwright lock', "
                "and then make the edit again."
            )


def _require_migration(deployment: Mapping[str, Any], home: Callable[[], ClusterPlan]) -> None:
    """Refuse to replace a deployed Redis that the lock does not know of.

    A lock that was made anew would put an empty PostgreSQL in its place.
    """
    urns = [resource["urn"] for resource in deployment.get("resources") or ()]
    services = {urn.rpartition("/")[2] for urn in urns if ":Service::" in urn}
    if REDIS in services and POSTGRES not in services:
        places = places_in_use(home())
        if POSTGRES in places and REDIS not in places:
            raise StepFailedError(
                "The central store's metadata is in Redis, which the lock does not know of. "
                "Restore the lock that is deployed, and run: rackwright storage migrate"
            )
