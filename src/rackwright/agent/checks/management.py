"""The management address is on its bond, with both links working."""

from __future__ import annotations

from collections.abc import Iterator

from rackwright.agent.check import Comparison, check
from rackwright.agent.facts import Facts, Needs
from rackwright.agent.state.node import NodeState

_NO_PARTNER = "00:00:00:00:00:00"


def _needs(state: NodeState) -> Needs | None:
    bonded = state.management and state.management.bond
    return Needs({"ip links": ["ip", "-details", "-json", "address"]}) if bonded else None


@check("management-bond", _needs, "management")
def bond(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """The bond runs LACP, on both ports, with a partner."""
    assert state.management
    host, links = state.address.partition("/")[0], facts.json("ip links")
    holders = [link for link in links if host in [a["local"] for a in link["addr_info"]]]
    details = holders[0].get("linkinfo", {}).get("info_data", {}) if holders else {}
    yield "management bond's mode", "802.3ad", details.get("mode", "no bond")
    if aggregate := details.get("mode") == "802.3ad" and details.get("ad_info", {"num_ports": 0}):
        yield "management bond's ports", len(state.management.ports), aggregate["num_ports"]
        has_partner = aggregate.get("partner_mac", _NO_PARTNER) != _NO_PARTNER
        yield "management bond's partner", "heard", "heard" if has_partner else "silent"
