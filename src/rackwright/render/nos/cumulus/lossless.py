"""Lossless RoCE on Cumulus Linux: its own profile, with the plan's values set over it."""

from math import ceil

from rackwright.plan.network.switch_state import SwitchState
from rackwright.render.nos.cumulus.dialect import Dialect, Tree
from rackwright.spec.networks import Qos

_LOSSLESS_PERCENT = 90
"""Of the packet buffer, as in NVIDIA's reference configurations for GPU fabrics."""


def settings(switch: SwitchState, qos: Qos, dialect: Dialect) -> Tree:
    """Return the tree under `qos`."""
    priority = str(qos.priority)
    dscps = {qos.dscp: qos.priority, qos.cnp_dscp: qos.cnp_priority}
    ecn = {
        "ecn": "enable",
        "min-threshold": qos.ecn_min_kb * 1000,
        "max-threshold": qos.ecn_max_kb * 1000,
        "probability": qos.ecn_probability,
    }
    # The profile serves traffic class 3 as lossless and 6 as strict, whatever the priorities.
    classes = {"3": 0, "6": 0} | {priority: 3, str(qos.cnp_priority): 6}
    pfc: Tree = {"switch-priority": {priority: {}}}
    # The switch works out each port's headroom from this and the port's speed.
    if lengths := [interface.metres for interface in switch.interfaces if interface.metres]:
        pfc["cable-length"] = ceil(max(lengths))
    return {
        "roce": dialect.on | {"mode": "lossless"},
        "mapping": {
            "default-global": {
                "trust": "both",
                "dscp": {str(dscp): {"switch-priority": p} for dscp, p in dscps.items()},
            }
        },
        "egress-queue-mapping": {
            "default-global": {
                "switch-priority": {p: {"traffic-class": c} for p, c in classes.items()}
            }
        },
        "pfc": {"default-global": pfc},
        "congestion-control": {"default-global": {"traffic-class": {"3": ecn}}},
        "pfc-watchdog": {"polling-interval": 100, "robustness": qos.watchdog_ms // 100},
        "traffic-pool": {
            "default-lossy": {"memory-percent": 100 - _LOSSLESS_PERCENT},
            "roce-lossless": {"memory-percent": _LOSSLESS_PERCENT},
        },
    }


def port_settings() -> Tree:
    """Return a lossless port's own QoS settings, which turn its PFC watchdog on."""
    return {"pfc-watchdog": {"state": "enable"}}


def tunnel_settings() -> Tree:
    """Return the settings that carry a packet's DSCP through a VXLAN tunnel.

    Spines queue a VXLAN packet by its outer header, and the far NIC by its inner one.
    """
    return {
        "encapsulation": {"dscp": {"action": "copy"}},
        "decapsulation": {"dscp": {"action": "preserve"}},
    }
