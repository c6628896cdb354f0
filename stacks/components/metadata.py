"""The metadata that every object of ours carries."""

from collections.abc import Mapping

import pulumi
from pulumi_kubernetes.core.v1 import Namespace
from pulumi_kubernetes.meta.v1 import ObjectMetaArgs

OURS = {"app.kubernetes.io/managed-by": "rackwright"}
FORCE = {"pulumi.com/patchForce": "true"}
"""The spec wins over an edit by hand, which would otherwise stop the update as a conflict."""
KEEP = {"rackwright.io/keep": "true"}
"""Goes with `retain_on_delete`, of which the engine does not tell the policy pack."""


def metadata(
    name: str,
    namespace: Namespace | None = None,
    labels: Mapping[str, str] | None = None,
    annotations: Mapping[str, pulumi.Input[str]] | None = None,
) -> ObjectMetaArgs:
    """Return a typed resource's metadata, with our label and the annotation that forces edits."""
    return ObjectMetaArgs(
        name=name,
        namespace=namespace.metadata.apply(lambda known: str(known.name)) if namespace else None,
        labels={**OURS, **(labels or {})},
        annotations={**FORCE, **(annotations or {})},
    )
