"""The metadata that every object of ours carries."""

from collections.abc import Mapping

import pulumi
from pulumi_kubernetes.core.v1 import Namespace
from pulumi_kubernetes.meta.v1 import ObjectMetaArgs


def metadata(
    name: str,
    namespace: Namespace | None = None,
    labels: Mapping[str, str] | None = None,
    annotations: Mapping[str, pulumi.Input[str]] | None = None,
) -> ObjectMetaArgs:
    return ObjectMetaArgs(
        name=name,
        namespace=namespace.metadata.apply(lambda found: str(found.name)) if namespace else None,
        labels={"app.kubernetes.io/managed-by": "rackwright", **(labels or {})},
        # The spec wins over an edit by hand, which would otherwise stop the update as a conflict.
        annotations={"pulumi.com/patchForce": "true", **(annotations or {})},
    )
