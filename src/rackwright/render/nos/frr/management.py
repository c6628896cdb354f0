"""The site's management settings in FRR's configuration, which a push carries over."""

import json
import re
from collections.abc import Iterator
from ipaddress import ip_address, ip_interface
from typing import Any

from rackwright.plan.network.switch_state import SwitchState
from rackwright.render.nos import Shell
from rackwright.render.nos.frr.owned import CONFIG
from rackwright.render.nos.frr.root import AS_ROOT
from rackwright.render.nos.status import understanding

HEADING = "! Management settings of the site, as the last push found them.\n"
_READ = f"{AS_ROOT}vtysh -c 'show running-config' 2>/dev/null || {AS_ROOT}cat {CONFIG} || true"


def site_lines(switch: SwitchState, shell: Shell) -> str:
    """Return what goes at the end of frr.conf. It is empty where FRR does not touch the port."""
    running = shell(_READ)
    listed = shell(f"ip -json address show dev {switch.management_port} 2>/dev/null || echo []")
    with understanding("management port"):
        kept = "".join(line for port in json.loads(listed) for line in _serving(port, running))
    return kept and HEADING + kept


def _serving(port: dict[str, Any], running: str) -> Iterator[str]:
    """Yield the port's own section, its VRF's section, and the static routes that leave by it."""
    headings = [rf"interface {re.escape(port['ifname'])}(?: vrf \S+)?"]
    headings += [f"vrf {re.escape(port['master'])}"] if "master" in port else []
    for section in re.findall(rf"(?m)^(?:{'|'.join(headings)})\n(?: .*\n)+", running):
        yield section + ("exit-vrf\n" if section.startswith("vrf") else "exit\n")
    subnets = [ip_interface(f"{a['local']}/{a['prefixlen']}").network for a in port["addr_info"]]
    for route in re.findall(r"(?m)^ip(?:v6)? route .*\n", running):
        words = route.split()[3:]
        hops = [ip_address(word) for word in words if re.fullmatch(r"[\d.]{7,15}|\w*:[\w:]+", word)]
        near = (hop in subnet for hop in hops if not hop.is_link_local for subnet in subnets)
        if port["ifname"] in words or any(near):
            yield route
