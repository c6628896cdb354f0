"""The part of an EOS switch's configuration that is Rackwright's."""

import re

from rackwright.plan.network.switch_state import ADAPTIVE_ASICS, SwitchState
from rackwright.render.nos.eos.config import config
from rackwright.render.nos.eos.settings import Management

_OWNED = re.compile(
    r"^(interface (Ethernet|Port-Channel|Vlan|Vxlan|Loopback0)\S*|router bgp \d+|ip route \d.*"
    r"|ip route vrf part.*|qos profile ROCE|qos map dscp .*|mlag configuration"
    r"|platform trident mmu queue profile ROCE( apply)?)$",
    re.MULTILINE,
)
"""These sections are cleared before our configuration is set, so that a hand edit goes."""
_BALANCING = "ip hardware fib load-balance distribution"


def commands(switch: SwitchState, running: str) -> list[str]:
    """Return a session's commands that turn the `running` configuration into the planned one."""
    management = Management(switch, running)
    resets = [
        f"default {line}" if line.startswith("interface Ethernet") else f"no {line}"
        for line in (match[0] for match in _OWNED.finditer(management.running))
        if not (line.startswith("ip route") and ("0.0.0.0/0" in line or management.serves(line)))
    ]
    is_ours = switch.qos and switch.model.asic in ADAPTIVE_ASICS["eos"]
    if is_ours and not switch.adaptive_links and f"{_BALANCING} dynamic" in running:
        resets.append(f"{_BALANCING} hash")
    return [*resets, *management.resets(), config(switch, running)]
