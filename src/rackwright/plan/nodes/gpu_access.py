"""How a container is kept to the GPUs that it was allocated.

Each vendor has a runtime that hands over whichever devices a container's variables name, and an
image can set those. Where the runtime is ours, it is told to ignore them. Where it is the site's,
each container has to override its image's value with `void`.
"""

import re
from dataclasses import dataclass

from rackwright.plan.cluster import ClusterPlan
from rackwright.plan.platform.adoption import has_site_toolkit
from rackwright.plan.platform.components import installs, pools_of, settings

NVIDIA_VARIABLE, ASCEND_VARIABLE = "NVIDIA_VISIBLE_DEVICES", "ASCEND_VISIBLE_DEVICES"
DEVICE_VARIABLES = "(NVIDIA|AMD|ASCEND)_VISIBLE_DEVICES|NVIDIA_IMEX_CHANNELS|DOCKER_RESOURCE_.*"
"""A pattern. The last are Docker Swarm's, which a runtime can be set to prefer."""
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
        return not (self.unless and resource and re.fullmatch(self.unless, resource))


def names_devices(variable: str, value: str) -> bool:
    return bool(re.fullmatch(DEVICE_VARIABLES, variable)) and value not in NO_DEVICES


def owns_nvidia_runtime(cluster: ClusterPlan) -> bool:
    """Whether the toolkit and the device plugin, which have to agree, are both ours to set."""
    if not cluster.spec.platform.device_plugin.enabled:
        return False
    if not cluster.spec.adopt:
        return True
    values = settings(cluster, "gpu-operator").values
    parts = [values.get(part) for part in ("toolkit", "cdi", "devicePlugin")]
    switched_off = any(isinstance(part, dict) and part.get("enabled") is False for part in parts)
    return installs(cluster, "gpu-operator") and not (switched_off or has_site_toolkit(cluster))


def overrides(cluster: ClusterPlan) -> list[Override]:
    """AMD needs none: its plugin passes device files, and no runtime of its own takes part."""
    found = []
    if pools_of(cluster, "nvidia") and not owns_nvidia_runtime(cluster):
        found.append(Override(NVIDIA_VARIABLE, "nvidia[.]com/(gpu|mig-.+)([.]shared)?"))
    if pools_of(cluster, "huawei") and cluster.spec.adopt:  # the roles do not install its runtime
        passes_files = installs(cluster, "ascend-device-plugin")
        found.append(Override(ASCEND_VARIABLE, None if passes_files else "huawei[.]com/Ascend.+"))
    return found
