"""The tenants' claims, the volumes that are made for them, and what keeps them to those."""

import json
from collections import Counter
from collections.abc import Iterator

import pulumi

from rackwright.plan import ClusterPlan
from rackwright.plan.nodes.gpu_access import overrides
from rackwright.plan.platform.components import CONTROL_PLANE, SYSTEM_NAMESPACE
from rackwright.plan.storage.stores import access_mode, juicefs_stores, mount_point, stores, type_of
from rackwright.plan.storage.volumes import (
    VOLUMES,
    Claim,
    claims,
    class_of,
    is_declared,
    operators_claim,
    quotas,
)
from rackwright.render.workloads.quantities import canonical

from ..metadata import OURS
from ..objects import UNPRIVILEGED, After, Declarer, Manifest, manifest, mount
from ..platform.admission import guard
from .classes import BY_HAND, storage_class
from .kinds import stack_module
from .kinds.juicefs import capped_source
from .personal_folders import guard_personal_folders

_WORKERS = {"matchExpressions": [{"key": CONTROL_PLANE, "operator": "DoesNotExist"}]}
_ON_WORKERS = {"nodeAffinity": {"required": {"nodeSelectorTerms": [_WORKERS]}}}
_MANY = "ReadWriteMany"
_ANY_SIZE = 10**15
_MAKE_FOLDERS = f'mkdir -p -m 1777 "$@"; chmod 700 /top/{VOLUMES}'
"""Whoever else mounts the file system then cannot pass through to a tenant's volume."""


def declare_claims(declarer: Declarer) -> dict[Claim, pulumi.Resource]:
    """Declare the tenants' claims after their guards, and return each claim's resource."""
    plan, resources = declarer.plan, {}
    for name, store in stores(plan).items():
        if access_mode(plan, store) in ("host", "static", "device"):
            storage_class(declarer, name, BY_HAND)  # so a tenant can have no volume but ours
        _for_operators(declarer, name)
    wanted = list(filter(is_declared, claims(plan)))
    guards = [
        *declarer.prerequisites,
        *_guards(declarer, wanted),
        *_limit_classes(declarer, wanted),
    ]
    guards += guard_personal_folders(declarer, wanted)
    for claim in claims(plan):
        if is_declared(claim):
            resources[claim] = _tenants(declarer, claim, guards)
        else:
            why = "is local" if claim.access_mode == "local" else "is only part of the design"
            pulumi.log.warn(
                f"{claim.tenant}'s volume {claim.name} is not declared: '{claim.storage}' {why}"
            )
    return resources


def _source(plan: ClusterPlan, storage: str, folder: str, name: str, read_only: bool) -> Manifest:
    store = stores(plan)[storage]
    if access_mode(plan, store) == "host":
        # With the file system unmounted the folder is not there, and the pod waits.
        return {"local": {"path": f"{mount_point(plan, storage)}/{folder}"}, **_ON_WORKERS}
    return stack_module(type_of(store)).source(plan, storage, folder, name, read_only)


def _tenants(declarer: Declarer, claim: Claim, guards: list[pulumi.Resource]) -> pulumi.Resource:
    plan, volume = declarer.plan, f"{claim.storage}.{claim.tenant}.{claim.name}"
    mode = "ReadOnlyMany" if not claim.is_own else _MANY if claim.many_nodes else "ReadWriteOnce"
    source = None
    if claim.access_mode == "device":
        # Every worker sees the disk, so only the scheduler can keep it to one of them.
        disk = {"path": claim.disk, "fsType": "xfs"}
        source, mode = {"local": disk, **_ON_WORKERS}, "ReadWriteOncePod"
    elif claim.access_mode != "class":
        source = _source(plan, claim.storage, claim.folder, volume, claim.read_only)
    kind = class_of(plan, claim.storage, block=claim.volume.block)
    place = (claim.tenant, claim.name, volume)
    return _claim(declarer, place, kind, mode, claim.volume.size, source, *guards)


def _claim(
    declarer: Declarer,
    place: tuple[str, str, str],
    kind: str,
    mode: str,
    size: int,
    source: Manifest | None,
    *after: After,
) -> pulumi.Resource:
    """Declare a claim and return it. With `source`, declare its PersistentVolume too.

    `place` is the namespace, the claim's name, and the volume's.
    """
    (namespace, name, volume), amount = place, {"storage": canonical(size)}
    keep = mode != "ReadOnlyMany"  # what is no longer shared has to go
    common = {"storageClassName": kind, "accessModes": [mode]}
    spec: Manifest = common | {"resources": {"requests": amount}}
    if source:
        fields = {
            "capacity": amount,
            "persistentVolumeReclaimPolicy": "Retain",
            "claimRef": {"namespace": namespace, "name": name},
        }
        wanted = manifest("v1", "PersistentVolume", volume, spec=common | fields | source)
        after, spec = (declarer.add(wanted, *after, keep=keep),), spec | {"volumeName": volume}
    return declarer.add(
        manifest("v1", "PersistentVolumeClaim", name, namespace, spec=spec),
        *after,
        keep=keep,
        ignore_changes=["spec.resources"] if source else None,  # immutable without a driver
    )


def _for_operators(declarer: Declarer, storage: str) -> None:
    plan, name = declarer.plan, operators_claim(storage)
    store, checkpoint = stores(plan)[storage], plan.spec.workload.checkpoint
    mode, place = access_mode(plan, store), (SYSTEM_NAMESPACE, name, f"{storage}.top")
    if mount_point(plan, storage):
        return
    if mode == "class" and checkpoint and checkpoint.to == storage:
        _claim(declarer, place, class_of(plan, storage), _MANY, checkpoint.size * 5 // 4, None)
    if mode != "static":
        return
    top = _claim(
        declarer, place, storage, _MANY, _ANY_SIZE, _source(plan, storage, "", place[2], False)
    )
    is_juicefs = storage in juicefs_stores(plan)
    if is_juicefs and (source := capped_source(plan, storage)):
        warm = (SYSTEM_NAMESPACE, f"{name}-warm", f"{storage}.warm")
        _claim(declarer, warm, storage, _MANY, _ANY_SIZE, source)
    if not is_juicefs and (folders := [f"/top/{q.folder}" for q in quotas([plan], storage)]):
        container = {
            "name": "folders",
            "image": declarer.tool("busybox"),
            "command": ["sh", "-ec", _MAKE_FOLDERS, "folders", *folders],
            "securityContext": UNPRIVILEGED,
            "volumeMounts": [mount("top", "/top")],
        }
        pod = {"containers": [container], "volumes": [claimed("top", name)]}
        declarer.job(f"{storage}-folders", SYSTEM_NAMESPACE, pod, top, *declarer.releases.values())


def claimed(name: str, claim: str) -> Manifest:
    """Return a pod's volume for a PersistentVolumeClaim."""
    return {"name": name, "persistentVolumeClaim": {"claimName": claim}}


def no_devices(plan: ClusterPlan) -> Manifest:
    """Return what the tenants' guard asks of a container where the GPUs' runtime is the site's."""
    variables = [{"name": override.variable, "value": "void"} for override in overrides(plan)]
    return {"env": variables} if variables else {}


def _guards(declarer: Declarer, wanted: list[Claim]) -> list[pulumi.Resource]:
    bindings = []
    if shared := [f"{claim.tenant}/{claim.name}" for claim in wanted if not claim.is_own]:
        # Of a folder on the node, only the pod's own request makes a read-only mount.
        test = (
            "object.spec.?volumes.orValue([]).all(v, !has(v.persistentVolumeClaim) || "
            "v.persistentVolumeClaim.?readOnly.orValue(false) || "
            "!(request.namespace + '/' + v.persistentVolumeClaim.claimName "
            f"in {json.dumps(shared)}))"
        )
        tests = {"another tenant's volume can be claimed only with readOnly: true": test}
        bindings.append(guard(declarer, "rackwright-shared-volumes", "pods", tests, ("CREATE",)))
    if any(claim.access_mode != "class" for claim in wanted):
        ((label, value),) = OURS.items()
        test = (
            f"oldObject.metadata.?labels[?'{label}'].orValue('') != '{value}' || "
            "authorizer.group('').resource('persistentvolumes').check('delete').allowed()"
        )
        tests = {"this claim is in the fleet's spec, and a new one would not find its data": test}
        resource = "persistentvolumeclaims"
        bindings.append(guard(declarer, "rackwright-kept-claims", resource, tests, ("DELETE",)))
    return bindings


def _limit_classes(declarer: Declarer, wanted: list[Claim]) -> Iterator[pulumi.Resource]:
    """Yield the quotas that hold each tenant to what the spec gives it of our classes."""
    plan, classes, sizes = declarer.plan, [], Counter[tuple[str, str]]()
    for name, store in plan.spec.storage.items():
        if access_mode(plan, store) == "class" and not store.storage_class:
            classes += [name, *([class_of(plan, name, block=True)] if store.offers_blocks else [])]
    for claim in wanted:
        kind = class_of(plan, claim.storage, block=claim.volume.block)
        sizes[claim.tenant, kind] += claim.volume.size
    for tenant in plan.spec.tenants if classes else ():
        hard = {
            f"{kind}.storageclass.storage.k8s.io/requests.storage": canonical(sizes[tenant, kind])
            for kind in classes
        }
        yield declarer.add(manifest("v1", "ResourceQuota", "storage", tenant, spec={"hard": hard}))
