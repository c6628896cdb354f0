"""What no stack may declare. Each rule is a function of one resource's inputs."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

HIDDEN = object()
"""In place of a secret, or of a value that a preview does not know."""

_TENANT, _KEEP = "rackwright.io/tenant", "rackwright.io/keep"
_HOLD_DATA = (
    "PersistentVolume",
    "PersistentVolumeClaim",
    "CephCluster",
    "CephBlockPool",
    "CephFilesystem",
    "CephObjectStore",
)
_SECRET_KEY = re.compile(
    r"(password|passwd|passphrase|secret[_-]?(access[_-]?)?key|(^|[_-])token|api[_-]?(key|url)"
    r"|private[_-]?key|client[_-]?secret|webhook[_-]?url)$",
    re.IGNORECASE,
)
_SWITCHES = ("yes", "no", "true", "false")
"""The value of a variable such as ALLOW_EMPTY_PASSWORD."""
_SECRET_TEXT = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY|client-key-data|\w://[^/\s:@]*:[^/\s@$]+@"
)


@dataclass(frozen=True)
class Resource:
    type: str
    inputs: dict[str, Any]
    protected: bool = False

    @property
    def kind(self) -> str:
        """The last part of the resource's type, such as `Namespace`."""
        return self.type.rpartition(":")[2]

    def at(self, *keys: str) -> Any:
        """Return the input at this path of keys, or None if there is none."""
        value: Any = self.inputs
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value


@dataclass(frozen=True)
class Rule:
    name: str
    reason: str
    test: Callable[[Resource], Iterator[str]]


def _walk(value: Any, path: str = "") -> Iterator[tuple[str, str, Any]]:
    """Yield each entry of each mapping, with its path."""
    for index, item in enumerate(value if isinstance(value, list) else ()):
        yield from _walk(item, f"{path}[{index}]")
    for key, item in value.items() if isinstance(value, dict) else ():
        yield (inner := f"{path}.{key}".lstrip(".")), key, item
        yield from _walk(item, inner)


def _floats(tag: str) -> bool:
    """Return whether an image's tag is one that is meant to move, as any tag can."""
    return not re.search(r"\d", tag) or bool(re.search(r"(^|[-_.])(latest|nightly)$", tag))


def _floating_images(resource: Resource) -> Iterator[str]:
    for path, key, value in _walk(resource.inputs):
        if not re.fullmatch(r"image|\w+Image", key):
            continue
        if isinstance(value, dict) and not value.get("digest"):
            if isinstance(tag := value.get("tag"), str) and tag and _floats(tag):
                yield f"{path} has the tag '{tag}'"
        elif isinstance(value, str) and value and "@sha256:" not in value:
            name, colon, tag = value.rpartition("/")[2].partition(":")
            # Outside a pod, a bare name goes with a version that is given beside it.
            if _floats(tag) if colon else "ontainers[" in path:
                yield f"{path} is {value}, which does not name a version of {name}"
    is_local = str(resource.at("chart")).startswith(("/", "."))
    if resource.kind == "Release" and not (is_local or resource.at("version")):
        yield "the chart has no version"


def _privileged_tenant_pods(resource: Resource) -> Iterator[str]:
    if not (
        resource.at("metadata", "labels", "rackwright.io/workload")
        or resource.at("metadata", "labels", _TENANT)
    ):
        return
    for path, key, value in _walk(resource.at("spec"), "spec"):
        lifted = key in ("privileged", "hostNetwork", "hostPID", "hostIPC") and value is True
        if lifted or key == "hostPath" or (path.endswith("capabilities.add") and value):
            yield f"{path} would give a tenant's pod power over its node"


def _plain_secrets(resource: Resource) -> Iterator[str]:
    entries = list(_walk(resource.inputs))
    variables = [
        (f"{path} {entry.get('name')}", str(entry.get("name")), entry.get("value"))
        for path, _, value in entries
        for entry in (value if isinstance(value, list) else ())
        if isinstance(entry, dict)
    ]
    for path, key, value in (*entries, *variables):
        if isinstance(value, str) and value:
            in_secret = resource.kind == "Secret" and path.startswith(("data.", "stringData."))
            is_named = _SECRET_KEY.search(key) and value.lower() not in _SWITCHES
            if in_secret or is_named or _SECRET_TEXT.search(value):
                yield f"{path} looks like a secret, and would be stored in plain text"


def _unprotected_data(resource: Resource) -> Iterator[str]:
    reclaimed = {
        "PersistentVolume": resource.at("spec", "persistentVolumeReclaimPolicy") or "Retain",
        "StorageClass": resource.at("reclaimPolicy") or "Delete",
    }
    if reclaimed.get(resource.kind, "Retain") != "Retain":
        yield "its volumes would be erased with their claims; make its reclaim policy Retain"
    if resource.at("spec", "accessModes") == ["ReadOnlyMany"]:
        return  # a view of what another volume holds
    holds_data = resource.kind in _HOLD_DATA or (
        resource.kind == "Namespace" and resource.at("metadata", "labels", _TENANT)
    )
    # The engine does not tell a policy of `retain_on_delete`, so an annotation vouches for it.
    if holds_data and not (resource.protected or resource.at("metadata", "annotations", _KEEP)):
        yield f"it holds data; set `protect`, or `retain_on_delete` and the annotation {_KEEP}"


RULES = (
    Rule("no-floating-images", "Nodes must all run the same thing.", _floating_images),
    Rule("no-privileged-tenant-pods", "A tenant must not own a node.", _privileged_tenant_pods),
    Rule("no-plain-secrets", "State is read by many.", _plain_secrets),
    Rule("data-is-protected", "No update or destroy may delete data.", _unprotected_data),
)
