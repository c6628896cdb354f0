"""Lasting volumes for the platform's own data, at the places that the lock records."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

from rackwright.plan.platform.components import SYSTEM_NAMESPACE
from rackwright.plan.platform.data_places import (
    DATA,
    VOLUMES,
    node_selector,
    place_of,
    pod_placement,
)
from rackwright.render.workloads.quantities import canonical

from .objects import UNPRIVILEGED, Declarer, Manifest, Object, host_path, manifest, mount

_KEEP_FOLDER = (
    'trap exit TERM; while :; do chmod 700 /volumes; mkdir -p "$0"; sleep 10 & wait; done'
)
_ANY_SIZE = {"requests": {"storage": "1"}}
"""A local volume states the size. Its claim's request could never change, also after a removal."""


@dataclass(frozen=True)
class Claim:
    name: str
    node: str | None
    """None on a StorageClass."""
    placement: Manifest
    """The scheduling fields of the pod that mounts it."""
    resource: Object


def claim_spec(declarer: Declarer, data: str, size: int) -> Manifest:
    """Return the spec of a claim for the data, with the StorageClass that the lock records."""
    place = place_of(declarer.plan, data)
    spec = {
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": canonical(size)}},
    }
    if place.medium == "local":
        return spec | {"storageClassName": ""}
    return spec | ({"storageClassName": place.storage_class} if place.storage_class else {})


def claim_suffix(declarer: Declarer, data: str, node: str | None = None) -> str:
    """Return the ending that gives each place of the data a claim of another name.

    A claim cannot be bound anew.
    """
    place = place_of(declarer.plan, data)
    if place.medium == "class" and place.storage_class == place.first_class:
        return ""
    return "-" + _digest(f"{place.storage_class} {node or ' '.join(place.nodes)}")


def declare_claims(
    declarer: Declarer,
    data: str,
    namespace: str,
    size: int,
    named: Callable[[int, str], str] | None = None,
) -> list[Claim]:
    """Declare a claim for each replica. Claims and volumes stay when they leave the stack.

    On a node's disk, the kubelet gives the folder to the pod's `fsGroup`. `named` makes a claim's
    name from the replica's index and `claim_suffix`, for a StatefulSet that is to find it.
    """
    plan, place = declarer.plan, place_of(declarer.plan, data)
    local = place.medium == "local"
    nodes: list[str | None] = [*place.nodes] if local else [None] * DATA[data].replicas(plan)
    if local and nodes:
        _keep_folder(declarer, data)
    claims = []
    for index, node in enumerate(nodes):
        suffix = claim_suffix(declarer, data, node)
        prefix = f"{data}-{index}" if index else data
        name = named(index, suffix) if named else prefix + suffix
        spec, volume = claim_spec(declarer, data, size), None
        if node:
            spec["volumeName"] = f"rackwright-{data}-{_digest(f'{namespace} {name} {node}')}"
            volume = _local_volume(declarer, data, node, spec, namespace, name)
            spec["resources"] = _ANY_SIZE
        wanted = manifest("v1", "PersistentVolumeClaim", name, namespace, spec=spec)
        fixed = None if node else ["spec.storageClassName"]  # it cannot change on a bound claim
        resource = declarer.add(wanted, volume, keep=True, ignore_changes=fixed)
        claims.append(Claim(name, node, pod_placement(plan, data, node), resource))
    return claims


def lasting_data(
    declarer: Declarer, data: str, namespace: str, size: int
) -> tuple[Manifest, Manifest]:
    """Return the volume `data` and the scheduling fields, for a single pod that runs as root."""
    if place_of(declarer.plan, data).medium == "local":
        volume = host_path("data", DATA[data].folder, "DirectoryOrCreate")
        return volume, pod_placement(declarer.plan, data)
    (claim,) = declare_claims(declarer, data, namespace, size)
    return {"name": "data", "persistentVolumeClaim": {"claimName": claim.name}}, claim.placement


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def _local_volume(
    declarer: Declarer, data: str, node: str, claim: Manifest, namespace: str, name: str
) -> Object:
    """Declare the PersistentVolume of the data's folder on one node.

    It names no class: the server drops an empty name, which would differ at each refresh.
    """
    spec = {
        "capacity": claim["resources"]["requests"],
        "accessModes": claim["accessModes"],
        "persistentVolumeReclaimPolicy": "Retain",
        "claimRef": {"namespace": namespace, "name": name},  # so that no tenant can claim it
        "local": {"path": DATA[data].folder},
        "nodeAffinity": {"required": node_selector([node])},
    }
    return declarer.add(
        manifest("v1", "PersistentVolume", claim["volumeName"], spec=spec), keep=True
    )


def _keep_folder(declarer: Declarer, data: str) -> None:
    """Have the data's folder made, also on a replaced disk, since the kubelet makes none."""
    container = {
        "name": "folder",
        "image": declarer.tool("busybox"),
        "command": ["sh", "-c", _KEEP_FOLDER, DATA[data].folder.replace(VOLUMES, "/volumes")],
        "resources": {"requests": {"cpu": "1m", "memory": "4M"}},
        "securityContext": UNPRIVILEGED,
        "volumeMounts": [mount("volumes", "/volumes")],
    }
    pod = pod_placement(declarer.plan, data) | {
        "containers": [container],
        "volumes": [host_path("volumes", VOLUMES, "DirectoryOrCreate")],
        "terminationGracePeriodSeconds": 1,
    }
    declarer.pods(None, "DaemonSet", f"{data}-folder", pod, namespace=SYSTEM_NAMESPACE)
