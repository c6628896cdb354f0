"""How a container is kept to the GPUs that it was allocated.

Each vendor has a runtime that hands over whichever devices a container's variables name, and an
image can set those. Where the runtime is ours, it is told to ignore them. Where it is the site's,
each container has to override its image's value with `void`.
"""

import re
from dataclasses import dataclass
from functools import cache

from rackwright.plan.cluster import ClusterPlan
from rackwright.plan.platform.adoption import has_site_toolkit
from rackwright.plan.platform.components import installs, settings
from rackwright.plan.vendors import vendors, vendors_in

NVIDIA_VARIABLE = "NVIDIA_VISIBLE_DEVICES"
_VISIBLE = "_VISIBLE_DEVICES"
_SWARM_VARIABLES = "DOCKER_RESOURCE_.*"
"""A runtime can be set to prefer Docker Swarm's variables to its own."""
NO_DEVICES = ("void", "none", "")
TOOLKIT_SETTINGS = {
    "accept-nvidia-visible-devices-envvar-when-unprivileged": "false",
    # The device plugin mounts /dev/null for each GPU. Pod security lets no tenant do the same.
    "accept-nvidia-visible-devices-as-volume-mounts": "true",
}


@dataclass(frozen=True)
class Override:
    """A variable that a tenant's container must set to `void`."""

    variable: str
    unless: str | None
    """A pattern of the resources whose device plugin sets the variable itself."""

    def applies_with(self, resource: str | None) -> bool:
        """Return whether a container that asks for this resource, or for none, must set it."""
        return not (self.unless and resource and re.fullmatch(self.unless, resource))


@cache
def device_variables() -> str:
    """Return a pattern for the variables by which a container can ask any runtime for devices."""
    names = [name for vendor in vendors().values() for name in vendor.device_variables]
    makers = "|".join(name.removesuffix(_VISIBLE) for name in names if name.endswith(_VISIBLE))
    others = [name for name in names if not name.endswith(_VISIBLE)]
    return "|".join([f"({makers}){_VISIBLE}", *others, _SWARM_VARIABLES])


def names_devices(variable: str, value: str) -> bool:
    """Return whether a container's variable with this value would ask a runtime for devices."""
    return bool(re.fullmatch(device_variables(), variable)) and value not in NO_DEVICES


def owns_nvidia_runtime(cluster: ClusterPlan) -> bool:
    """Return whether we configure both the toolkit and the device plugin, which have to agree."""
    if not cluster.spec.platform.device_plugin.enabled:
        return False
    if not cluster.spec.adopt:
        return True
    values = settings(cluster, "gpu-operator").values
    parts = [values.get(part) for part in ("toolkit", "cdi", "devicePlugin")]
    switched_off = any(isinstance(part, dict) and part.get("enabled") is False for part in parts)
    return installs(cluster, "gpu-operator") and not (switched_off or has_site_toolkit(cluster))


def overrides(cluster: ClusterPlan) -> list[Override]:
    """Return the variables that tenants' containers must set to `void` in this cluster."""
    return [override for vendor in vendors_in(cluster) if (override := vendor.override(cluster))]
