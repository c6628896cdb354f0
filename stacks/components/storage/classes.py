"""StorageClasses. A volume of ours always outlives its claim."""

from collections.abc import Mapping, Sequence

from ..objects import After, Declarer, Object, manifest

BY_HAND = "kubernetes.io/no-provisioner"


def storage_class(
    declarer: Declarer,
    name: str,
    provisioner: str,
    parameters: Mapping[str, str] | None = None,
    *after: After,
    options: Sequence[str] = (),
) -> Object:
    """Declare a StorageClass that retains its volumes, and return it."""
    fields: dict[str, object] = {"provisioner": provisioner, "reclaimPolicy": "Retain"}
    if parameters:
        fields |= {"parameters": dict(parameters), "allowVolumeExpansion": True}
    if options:
        fields["mountOptions"] = list(options)
    return declarer.add(manifest("storage.k8s.io/v1", "StorageClass", name, None, **fields), *after)


def secret_for(steps: str, name: str, namespace: str) -> dict[str, str]:
    """Return the class parameters that hand a driver a secret at these steps of a volume's life."""
    return {
        f"csi.storage.k8s.io/{step}-secret-{part}": value
        for step in steps.split()
        for part, value in (("name", name), ("namespace", namespace))
    }
