"""The part of a Cumulus Linux switch's configuration that is Rackwright's."""

import re

from rackwright.plan.network.switch_state import SwitchState
from rackwright.render.nos.cumulus import settings
from rackwright.render.nos.cumulus.config import Tree, tree
from rackwright.render.nos.trees import at, combined

_OWNED = ("bridge", "mlag", "router", "qos", "evpn", "nve")
_POOL_VRF = re.compile(r"part[\d,-]+")


def unset(switch: SwitchState, applied: Tree) -> Tree:
    """Return what is cleared before our configuration is set, so that a hand edit goes.

    `applied` is what the switch has now, and is empty for zero touch. The management port stays,
    and so does every setting that the spec does not give.
    """
    cleared: Tree = dict.fromkeys(_OWNED)
    ours = [name for name in applied.get("vrf", ()) if _POOL_VRF.fullmatch(name)]
    cleared["vrf"] = dict.fromkeys(["default", *ours])
    if "default" in applied.get("service", {}).get("dhcp-relay", ()):
        cleared["service"] = {"dhcp-relay": {"default": None}}
    if ports := [name for name in applied.get("interface", ()) if not is_management(name)]:
        cleared["interface"] = dict.fromkeys(ports)
    whole: Tree = combined(cleared, settings.unset(switch, applied))
    return whole


def wanted(switch: SwitchState, applied: Tree) -> Tree:
    """Return what is set after `unset`. eth0 stays in its VRF, unless the spec names one."""
    planned = tree(settings.as_found(switch, applied))
    if switch.management and not switch.settings.vrf:
        eth0 = at(planned, "interface eth0")
        eth0.get("ip", eth0).pop("vrf")
    return planned


def is_management(interface: str) -> bool:
    """Return whether an interface's name is that of a management port, such as eth0."""
    return interface.startswith("eth")
