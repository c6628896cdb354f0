"""A switch's BGP sessions and links, and the parsers that the Linux-based systems share."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from rackwright.core.errors import StepFailedError
from rackwright.render.nos import Shell

_NO_BGP = re.compile(r"is not running|failed to connect to any daemons|instance not found")
_VIRTUAL = ("bridge", "vlan", "vxlan", "vrf", "dummy", "macvlan")


class Session(NamedTuple):
    vrf: str
    peer: str
    """An address, or the port of an unnumbered session."""
    established: bool
    received: int | None
    """How many prefixes the peer sends. None if the switch does not say."""


class Link(NamedTuple):
    """A port or a bond."""

    name: str
    enabled: bool
    up: bool


@contextmanager
def understanding(what: str) -> Iterator[None]:
    """Turn output of an unexpected shape into an error, so that it is never read as empty."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError):
        raise StepFailedError(f"the switch's {what} could not be understood") from None


def json_in(output: str) -> Any:
    """Parse the JSON document in a command's output, between any banner and prompt."""
    start = re.search(r"^(\{|\[\s*[]{])", output, re.MULTILINE)
    return json.JSONDecoder().raw_decode(output, start.start() if start else 0)[0]


def frr_sessions(shell: Shell, vtysh: str) -> list[Session]:
    """Return FRR's BGP sessions, or none if bgpd is stopped. `vtysh` is the command to run."""
    # vtysh fails if bgpd is stopped, which is an answer too.
    output = shell(f"{vtysh} -c 'show bgp vrf all summary json' 2>&1 || true")
    if "{" not in output:
        if _NO_BGP.search(output):
            return []
        raise StepFailedError(f"vtysh did not list the BGP sessions: {output.strip()[-200:]}")
    by_peer: dict[tuple[str, str], Session] = {}
    with understanding("BGP summary"):
        for vrf, families in json_in(output).items():
            for name, peer in (item for f in families.values() for item in _peers(f)):
                other = by_peer.get((vrf, name))
                received = peer.get("pfxRcd", 0) + (other.received if other else 0)
                by_peer[vrf, name] = Session(vrf, name, peer["state"] == "Established", received)
    return list(by_peer.values())


def _peers(family: Any) -> list[tuple[str, Any]]:
    return list(family.get("peers", {}).items())


def frr_hold_time(shell: Shell, vtysh: str) -> int:
    """Return the longest hold time of FRR's established sessions, in seconds."""
    output = shell(f"{vtysh} -c 'show bgp vrf all neighbors json'")
    with understanding("list of BGP neighbours"):
        return max(
            int(peer["bgpTimerHoldTimeMsecs"]) // 1000
            for vrf in json_in(output).values()
            for peer in vrf.values()
            if isinstance(peer, dict) and peer["bgpState"] == "Established"
        )


def kernel_links(shell: Shell) -> list[Link]:
    """Return the kernel's ports and bonds, without the loopback and other virtual interfaces."""
    output = shell("ip -json -details link")
    with understanding("list of links"):
        return [
            Link(link["ifname"], "UP" in link["flags"], "LOWER_UP" in link["flags"])
            for link in json_in(output)
            if "LOOPBACK" not in link["flags"]
            and link.get("linkinfo", {}).get("info_kind") not in _VIRTUAL
        ]
