"""Reads an EOS switch's version, BGP sessions and links."""

import re

from rackwright.render.nos import Shell
from rackwright.render.nos.status import Link, Session, json_in, understanding


def version(shell: Shell) -> str:
    """Return the release that `show version` reports."""
    output = shell("show version | json")
    with understanding("version of EOS"):
        return str(json_in(output)["version"].split()[0])


def sessions(shell: Shell) -> list[Session]:
    """Return the BGP sessions of every VRF, which are none if BGP is inactive."""
    # As a command of its own, this would fail on a switch that has no BGP.
    output = shell("", "terminal length 0\nshow ip bgp summary vrf all | json\n")
    if "BGP inactive" in output:
        return []
    with understanding("BGP summary"):
        return [
            Session(
                vrf,
                re.sub(r"^fe80:.*%Et(hernet)?", "Ethernet", name),
                peer["peerState"] == "Established",
                peer.get("prefixAccepted"),
            )
            for vrf, instance in json_in(output)["vrfs"].items()
            for name, peer in instance["peers"].items()
        ]


def hold_time(shell: Shell) -> int:
    """Return the longest hold time of the established BGP sessions, in seconds."""
    output = shell("show ip bgp neighbors vrf all | json")
    with understanding("list of BGP neighbours"):
        return max(
            int(peer["holdTime"])
            for instance in json_in(output)["vrfs"].values()
            for peer in instance["peerList"]
            if peer["state"] == "Established"
        )


def links(shell: Shell) -> list[Link]:
    """Return each interface, with whether it is enabled and connected."""
    output = shell("show interfaces status | json")
    with understanding("list of links"):
        return [
            Link(name, link["linkStatus"] != "disabled", link["linkStatus"] == "connected")
            for name, link in json_in(output)["interfaceStatuses"].items()
        ]
