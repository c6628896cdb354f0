"""The part of a Cumulus Linux switch's configuration that is Rackwright's."""

import re

from rackwright.plan.network.switch_state import SwitchState
from rackwright.render.nos.cumulus import settings
from rackwright.render.nos.cumulus.config import Tree, tree
from rackwright.render.nos.trees import at, combined

_OWNED = ("bridge", "mlag", "router", "qos", "evpn", "nve")
_POOL_VRF = re.compile(r"part[\d,-]+")


def unset(switch: SwitchState, applied: Tree) -> Tree:
    """What is cleared before ours is set, so that a hand edit goes.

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
    """What is then set. eth0 stays in the VRF that it is in, unless the spec names one."""
    found = tree(settings.as_found(switch, applied))
    if switch.management and not switch.settings.vrf:
        eth0 = at(found, "interface eth0")
        eth0.get("ip", eth0).pop("vrf")
    return found


def is_management(interface: str) -> bool:
    return interface.startswith("eth")
