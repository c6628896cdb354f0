"""The part of a Cumulus Linux switch's configuration that is Rackwright's."""

import re

from rackwright.plan.switch_state import SwitchState
from rackwright.switch_systems.cumulus.config import Tree

_OWNED = ("bridge", "mlag", "router", "qos", "evpn", "nve")
_POOL_VRF = re.compile(r"part[\d,-]+")


def unset(switch: SwitchState, applied: Tree) -> Tree:
    """What is cleared before ours is set, so that a hand edit goes.

    `applied` is what the switch has now, and is empty for zero touch. The management port, users,
    AAA, NTP and the like stay.
    """
    cleared: Tree = dict.fromkeys(_OWNED)
    ours = [name for name in applied.get("vrf", ()) if _POOL_VRF.fullmatch(name)]
    cleared["vrf"] = dict.fromkeys(["default", *ours])
    if "default" in applied.get("service", {}).get("dhcp-relay", ()):
        cleared["service"] = {"dhcp-relay": {"default": None}}
    if ports := [name for name in applied.get("interface", ()) if not is_management(name)]:
        cleared["interface"] = dict.fromkeys(ports)
    return cleared


def is_management(interface: str) -> bool:
    return interface.startswith("eth")
