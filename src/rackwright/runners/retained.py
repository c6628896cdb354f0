"""What an update has taken out of a stack and left in the cluster."""

from collections.abc import Iterator, Mapping
from typing import Any

_REMARKS = {
    "Namespace": ", with whatever else is in it",
    "PersistentVolume": ", with its data",
    "PersistentVolumeClaim": ", with its data",
}


def left_in_cluster(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[str]:
    """Yield a line for each thing that has left the stack and is still in the cluster.

    `before` and `after` are Pulumi's exported deployments from either side of an update.
    """
    present = {resource["urn"] for resource in after.get("resources") or ()}
    for resource in before.get("resources") or ():
        if resource["urn"] in present:
            continue
        kind, name = resource["type"].rpartition(":")[2], resource["urn"].rpartition("::")[2]
        if resource.get("retainOnDelete"):
            yield f"{kind} {resource.get('id') or name}{_REMARKS.get(kind, '')}"
        elif kind == "Release":
            yield f"any custom resource definitions and StatefulSets' claims of the chart {name}"
