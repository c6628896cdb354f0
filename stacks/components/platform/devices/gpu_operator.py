"""NVIDIA's GPU operator, from its chart or from OpenShift's catalogue."""

import json

from rackwright.plan.nodes.gpu_access import owns_nvidia_runtime
from rackwright.plan.platform.components import (
    from_catalogue,
)
from rackwright.render.jinja import fill
from rackwright.spec.vendors.nvidia import settings as nvidia_settings

from ...objects import (
    EVERYWHERE,
    Declarer,
    Manifest,
)
from ..observability.monitors import NODE_LABEL
from .catalogue import declare_gpu_operator
from .discovery import DISCOVERY_VALUES
from .nvidia_plugin import gpu_shares, time_slicing
from .plugin_xids import xid_variables


def declare(declarer: Declarer) -> None:
    """Declare the operator. In a cluster that Rackwright builds, it leaves the driver alone."""
    values = _values(declarer, set(gpu_shares(declarer.plan).values()))
    if from_catalogue(declarer.plan, "gpu-operator"):
        declare_gpu_operator(declarer, values)
    else:
        declarer.release("gpu-operator", values)


def _values(declarer: Declarer, shares: set[int]) -> Manifest:
    spec = declarer.plan.spec
    counters = {"name": "dcgm-counters", "create": True, "data": fill("monitoring/dcgm.csv")}
    monitor = {"enabled": declarer.has("monitoring"), "relabelings": [NODE_LABEL]}
    values: Manifest = {
        "daemonsets": {"tolerations": EVERYWHERE},
        "node-feature-discovery": DISCOVERY_VALUES,
        "dcgmExporter": {"config": counters, "serviceMonitor": monitor},
    }
    if not spec.adopt:
        # The roles own the driver and containerd's configuration.
        off = ("driver", "toolkit", "cdi", "devicePlugin", "migManager")
        return values | {part: {"enabled": False} for part in off}
    profiles = {"whole": json.dumps({"version": "v1"})}
    profiles |= {f"shared-{count}": time_slicing(count) for count in sorted(shares)}
    config = {"create": True, "name": "sharing", "default": "whole", "data": profiles}
    values["devicePlugin"] = {"enabled": spec.platform.device_plugin.enabled, "config": config}
    values["devicePlugin"]["env"] = xid_variables(declarer.plan)
    if owns_nvidia_runtime(declarer.plan):
        # With CDI the plugin needs no variable, and the operator's own pods are privileged.
        ignored = {"name": "ACCEPT_NVIDIA_VISIBLE_DEVICES_ENVVAR_WHEN_UNPRIVILEGED"}
        values |= {"cdi": {"enabled": True}, "toolkit": {"env": [ignored | {"value": "false"}]}}
    # Left to itself, it evicts every GPU pod of a node to change the driver.
    values["driver"] = {"upgradePolicy": {"autoUpgrade": False}}
    if "driver" in (stated := nvidia_settings(spec.software)).model_fields_set:
        values["driver"]["version"] = stated.driver
    return values
