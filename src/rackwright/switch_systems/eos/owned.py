"""The part of an EOS switch's configuration that is Rackwright's."""

import re

from rackwright.plan.switch_state import ADAPTIVE_ASICS, SwitchState
from rackwright.switch_systems.eos.config import config

_OWNED = re.compile(
    r"^(interface (Ethernet|Port-Channel|Vlan|Vxlan|Loopback0)\S*|router bgp \d+|ip route \d.*"
    r"|ip route vrf part.*|qos profile ROCE|qos map dscp .*|mlag configuration"
    r"|platform trident mmu queue profile ROCE( apply)?)$",
    re.MULTILINE,
)
"""Cleared before ours is set, so that a hand edit goes. Users, AAA, NTP and the like stay."""
_BALANCING = "ip hardware fib load-balance distribution"


def commands(switch: SwitchState, running: str) -> list[str]:
    """What turns the `running` configuration into the planned one, in a session."""
    resets = [
        f"default {line}" if line.startswith("interface Ethernet") else f"no {line}"
        for line in (match[0] for match in _OWNED.finditer(running))
        if "0.0.0.0/0" not in line
    ]
    is_ours = switch.qos and switch.model.asic in ADAPTIVE_ASICS["eos"]
    if is_ours and not switch.adaptive_links and f"{_BALANCING} dynamic" in running:
        resets.append(f"{_BALANCING} hash")
    return [*resets, config(switch)]
