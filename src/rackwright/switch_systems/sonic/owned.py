"""The part of a SONiC switch's config_db that is Rackwright's."""

from rackwright.plan.switch_state import SwitchState
from rackwright.switch_systems.sonic.config import Tables, tables

_MERGED = ("DEVICE_METADATA", "PORT", "MGMT_INTERFACE")
"""Tables that the platform fills too. In every other table of ours, ours is all there is."""
_CLEARED = (
    *("INTERFACE", "VLAN", "VLAN_MEMBER", "VLAN_INTERFACE", "STATIC_ROUTE", "VRF"),
    *("PORTCHANNEL", "PORTCHANNEL_MEMBER", "MCLAG_INTERFACE", "BGP_NEIGHBOR", "BGP_NEIGHBOR_AF"),
)


def merged(switch: SwitchState, found: Tables) -> Tables:
    """The whole config_db that a switch is to have, given the one that it has."""
    wanted = {name: rows for name, rows in found.items() if name not in _CLEARED}
    for name, rows in tables(switch).items():
        before = found.get(name, {}) if name in _MERGED else {}
        wanted[name] = before | {key: before.get(key, {}) | row for key, row in rows.items()}
    for name, port in found.get("PORT", {}).items():
        # Which lanes a port has is the hardware SKU's to say, unless we split it differently.
        lanes = port.get("lanes", "")
        if lanes.count(",") == wanted["PORT"][name].get("lanes", "").count(","):
            wanted["PORT"][name] |= {"lanes": lanes} if lanes else {}
    return wanted
