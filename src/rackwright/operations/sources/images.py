"""The images that a cluster's objects name, and whether its nodes could pull them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from rackwright.operations.sources.declared import Manifest
from rackwright.operations.sources.registries import Answer, Reference, Registries
from rackwright.plan import ClusterPlan
from rackwright.plan.platform.components import installs, tool
from rackwright.plan.platform.images import CEPH_IMAGE_SET, SAVED_HOST, origin_url
from rackwright.plan.storage.stores import csi_stores, is_enterprise
from rackwright.policies.pack.rendered import in_force
from rackwright.render.software.downloads import UNKNOWN_TAG, kubernetes_images

_IMAGE_KEY = re.compile(r"image|\w+Image")
_VERSIONED = re.compile(r"[\w.:/-]+[:@][\w.:-]+")
_NOT_AS_NAMED = (
    # The operator adds each node's system to the tags of these.
    "driver",
    "gds",
    "gdrcopy",
    "vgpuManager",
    # NVIDIA runs these for virtual machines alone.
    "ccManager",
    "vfioManager",
    "vgpuDeviceManager",
    "sandboxDevicePlugin",
    "kataSandboxDevicePlugin",
)
_RELOADER = "--prometheus-config-reloader="
_CEPH_IMAGES = ("plugin", "provisioner", "attacher", "resizer", "registrar")
"""The images in Rook's image set that every driver runs."""


@dataclass(frozen=True, order=True)
class Use:
    image: str
    user: str
    may_log_in: bool = False
    """Whether a pull secret may come with the image."""


def named_by(manifest: Manifest, user: str) -> Iterator[Use]:
    """Yield the images of an object's pods, and those that it tells an operator to run."""
    part = "driver" if manifest.get("kind") == "NVIDIADriver" else ""
    mappings = list(_mappings(in_force(manifest.get("spec")), part))
    may_log_in = any(mapping.get("imagePullSecrets") for mapping in mappings)
    for mapping in mappings:
        yield from (Use(image, user, may_log_in) for image in _images(mapping))
    if (manifest.get("metadata") or {}).get("name") == CEPH_IMAGE_SET:
        named = manifest.get("data") or {}
        yield from (Use(named[key], user) for key in _CEPH_IMAGES if named.get(key))


def _mappings(value: Any, key: str = "") -> Iterator[Manifest]:
    if key in _NOT_AS_NAMED:
        return
    for item in value if isinstance(value, list) else ():
        yield from _mappings(item)
    if isinstance(value, dict):
        yield value
        for child_key, item in value.items():
            yield from _mappings(item, child_key)


def _images(mapping: Manifest) -> Iterator[str]:
    repository, name, version = (mapping.get(key) for key in ("repository", "image", "version"))
    if repository and name and version:  # as NVIDIA's operators take them
        yield f"{repository}/{name}{'@' if str(version).startswith('sha256:') else ':'}{version}"
        return
    for key, value in mapping.items():
        if _IMAGE_KEY.fullmatch(key) and isinstance(value, str) and _VERSIONED.fullmatch(value):
            yield value
    arguments = mapping.get("args")
    for word in map(str, arguments) if isinstance(arguments, list) else ():
        if word.startswith(_RELOADER):
            yield word.removeprefix(_RELOADER)


def of_stack(cluster: ClusterPlan, objects: Iterable[Manifest]) -> Iterator[Use]:
    """Yield the images that a stack's own objects run.

    A tenant's service account may have been given a pull secret.
    """
    for manifest in objects:
        metadata = manifest["metadata"]
        for use in named_by(manifest, f"{manifest['kind']} {metadata['name']}"):
            is_tenants = metadata.get("namespace") in cluster.spec.tenants
            yield Use(use.image, use.user, use.may_log_in or is_tenants)
    for store in (
        csi_stores(cluster, "juicefs").values() if installs(cluster, "juicefs-csi") else ()
    ):
        name = "juicefs-enterprise" if is_enterprise(store) else "juicefs"
        yield Use(tool(cluster, name), "JuiceFS's mount pods", may_log_in=True)
    health = cluster.spec.health
    if health and health.screen and health.screen.image:
        yield Use(health.screen.image, "screening", may_log_in=True)


def of_chart(cluster: ClusterPlan, objects: Sequence[Manifest], component: str) -> Iterator[Use]:
    """Yield the images that a chart's objects run.

    Some charts give the pull secret to a service account.
    """
    logs_in = any(manifest.get("imagePullSecrets") for manifest in objects)
    # A tag may be the version of Kubernetes, which for an adopted cluster was only assumed.
    assumed = f":v{cluster.spec.software.kubernetes.version}"
    for use in (use for manifest in objects for use in named_by(manifest, component)):
        if not (cluster.spec.adopt and use.image.endswith(assumed)):
            yield Use(use.image, use.user, use.may_log_in or logs_in)


def of_kubernetes(cluster: ClusterPlan) -> Iterator[Use]:
    """Yield the images of a control plane that Rackwright builds, if their tags are known."""
    for image in kubernetes_images(cluster) if cluster.control_nodes else ():
        if not image.endswith(UNKNOWN_TAG):
            yield Use(image, "Kubernetes")


def look_up(cluster: ClusterPlan, use: Use, registries: Registries) -> Answer:
    """Return whether a node could pull the image, from the site's mirror or else the origin.

    The answer is never `denied`.
    """
    image = Reference.of(use.image)
    if image.registry == SAVED_HOST:
        return Answer("unknown", "the registry of saved images is inside the cluster")
    mirror = cluster.spec.software.image_mirrors.get(image.registry)
    answer = registries.ask(mirror or origin_url(image.registry), image)
    if mirror and answer.status != "found":
        origin = registries.ask(origin_url(image.registry), image)
        answer = origin if origin.status == "found" else answer
    if answer.status in ("found", "unknown"):
        return answer
    if answer.status == "denied" and (use.may_log_in or cluster.spec.adopt):
        return Answer("unknown", f"{image.registry} shows them only to a login")
    return Answer("missing", answer.reason)
