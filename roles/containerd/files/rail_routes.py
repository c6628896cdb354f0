#!/usr/bin/python3
"""A chained CNI plugin that routes a pod's rail as the host's own is routed.

What is sent from the rail's address leaves by that rail, whichever rail it is bound for. The stock
plugins cannot set this up, because the gateway lies outside the pod's prefix.

Every tenant's pods share the rails, which no network policy reaches. So a pod takes no connection
and no datagram there. RDMA passes the kernel by, and Soft-RoCE has its port left open.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
from typing import Any

_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
_SETTINGS = {"arp_ignore": 1, "arp_announce": 2, "rp_filter": 2}
_FILTER = """
add table inet rails
add chain inet rails input {{ type filter hook input priority 0; }}
add rule inet rails input iifname "{link}" tcp flags & (syn | ack) == syn reject with tcp reset
add rule inet rails input iifname "{link}" udp dport != 4791 drop
add rule inet rails input iifname "{link}" meta l4proto sctp drop
"""


def in_pod(*command: str, stdin: str = "") -> None:
    """Run a command in the pod's network namespace."""
    words = ["nsenter", f"--net={os.environ['CNI_NETNS']}", *command]
    subprocess.run(
        words, input=stdin, env={"PATH": _PATH}, text=True, capture_output=True, check=True
    )


def add(config: dict[str, Any]) -> None:
    """Give the pod's rail its filter, its routes and its ARP settings."""
    link, table = os.environ["CNI_IFNAME"], config["table"]
    address = config["prevResult"]["ips"][0]["address"]
    source, leaf = address.partition("/")[0], f"via {config['gateway']} dev {link} onlink"
    commands = [
        f"route replace default {leaf} table {table}",
        # The node's other pods are next to this one, and not behind the leaf.
        f"route replace throw {config['range']} table {table}",
        f"rule add from {source} table {table} priority {table}",
        *(f"route replace {prefix} {leaf} src {source}" for prefix in config["peers"]),
    ]
    in_pod("nft", "-f", "-", stdin=_FILTER.format(link=link))
    in_pod("ip", "-batch", "-", stdin="\n".join(commands))
    in_pod("sysctl", "-q", *(f"net/ipv4/conf/{link}/{k}={v}" for k, v in _SETTINGS.items()))


def main() -> int:
    """Answer one CNI command, and return the exit status."""
    command = os.environ["CNI_COMMAND"]
    if command == "VERSION":
        json.dump({"cniVersion": "1.0.0", "supportedVersions": ["0.4.0", "1.0.0"]}, sys.stdout)
    elif command == "ADD":  # the rest have nothing to do: it all goes with the pod's namespace
        config = json.load(sys.stdin)
        try:
            add(config)
        except subprocess.CalledProcessError as error:
            failure = {"cniVersion": config["cniVersion"], "code": 100, "msg": error.stderr}
            json.dump(failure, sys.stdout)
            return 1
        json.dump(config["prevResult"], sys.stdout)
    return 0


if __name__ == "__main__":
    sys.exit(main())
