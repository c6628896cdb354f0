"""Each rail's link, address and source routing."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from rackwright.agent.check import Comparison, check
from rackwright.agent.facts import Facts, Needs, UnreadableError
from rackwright.agent.state.network import Rail
from rackwright.agent.state.node import NodeState
from rackwright.agent.unknown import Unknown, known, matching

_STATES = "UP|DOWN|LOWERLAYERDOWN|NOTPRESENT|DORMANT|TESTING"
"""The kernel's own UNKNOWN is left out."""
_MAIN_TABLE = 254
"""For a route in it, `ip` names none."""

# -N keeps table numbers as numbers, whatever names /etc/iproute2 gives them.
_COMMANDS = {
    "ip address": ["ip", "-json", "address"],
    "ip route": ["ip", "-N", "-json", "-4", "route", "show", "table", "all"],
    "ip rule": ["ip", "-N", "-json", "-4", "rule"],
}


def _addressed(state: NodeState) -> list[Rail]:
    return [rail for rail in state.rails if rail.address]


def _needs(state: NodeState) -> Needs | None:
    return Needs(_COMMANDS) if _addressed(state) else None


def _listed(facts: Facts, command: str, key: str) -> list[dict[str, Any]]:
    """Return the entries that an `ip` command lists, each of which must have this key.

    A kernel always has an interface, a route and a rule, so an empty list is no answer.
    """
    entries = [entry for entry in facts.json(command) if entry]
    if not entries or not all(key in entry for entry in entries):
        raise UnreadableError(f"{command}: its output is empty or in an unknown form")
    return entries


def _links(state: NodeState, facts: Facts) -> Iterator[tuple[Rail, dict[str, Any]]]:
    links = {link["ifname"]: link for link in _listed(facts, "ip address", "ifname")}
    return ((rail, links.get(rail.interface, {})) for rail in _addressed(state))


@check("rail-link", _needs, "rails", fences=True)
def link_state(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """Each rail's interface is up."""
    for rail, link in _links(state, facts):
        actual = matching(_STATES, link.get("operstate")) if link else "no such interface"
        yield (
            rail.interface,
            "UP",
            "no carrier" if "NO-CARRIER" in link.get("flags", ()) else actual,
        )


@check("rail-mtu", _needs, "rails", fences=True)
def mtu(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """Each rail's MTU."""
    for rail, link in _links(state, facts):
        yield f"{rail.interface} MTU", rail.mtu, known(link.get("mtu")) if link else None


@check("rail-address", _needs, "rails", fences=True)
def address(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """Each rail's address."""
    for rail, link in _links(state, facts):
        if link and "addr_info" not in link:
            yield f"{rail.interface} address", rail.address, Unknown()
            continue
        addresses = [
            f"{entry['local']}/{entry['prefixlen']}"
            for entry in link.get("addr_info", ())
            if entry["family"] == "inet"
        ]
        yield f"{rail.interface} address", rail.address, ", ".join(addresses) or None


@check("rail-routes", _needs, "rails", fences=True)
def routes(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """Each rail's routes and rule."""

    def hop(via: str | None, interface: str | None) -> str:
        return f"via {via} on {interface}" if via else f"on {interface}"

    # The kernel lists a destination's routes best first, and the best is the one in use.
    next_hops = {
        (route["dst"], int(route.get("table", _MAIN_TABLE))): hop(
            route.get("gateway"), route.get("dev")
        )
        for route in reversed(_listed(facts, "ip route", "dst"))
    }
    rules = {
        rule["src"]: f"table {rule.get('table')}"
        for rule in reversed(_listed(facts, "ip rule", "src"))
    }
    for rail in _addressed(state):
        source = str(rail.address).partition("/")[0]
        yield f"{rail.interface} rule from {source}", f"table {rail.table}", rules.get(source)
        for route in rail.routes:
            to = "default" if route.to == "0.0.0.0/0" else route.to
            subject = f"{rail.interface} route to {to} in table {route.table}"
            yield subject, hop(route.via, rail.interface), next_hops.get((to, route.table))
