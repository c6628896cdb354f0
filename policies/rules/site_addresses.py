"""Locked addresses that belong to the site. New allocations go around these by themselves."""

from collections.abc import Iterator

from rackwright.design_rules import rule
from rackwright.plan import ClusterPlan
from rackwright.plan.lock.site_collisions import collisions


def _messages(cluster: ClusterPlan, kind: str, tolerated: float) -> list[str]:
    messages = [collision.message for collision in collisions(cluster) if collision.kind == kind]
    return messages if len(messages) > tolerated else []


@rule(
    "site-address-taken",
    "error",
    reason="Two machines would answer at one address, and nodes would lose that server.",
    fix="Correct the address, or exclude it and run 'lock --allow-moves'. "
    "If the server does run on that device, waive the rule.",
)
def taken(cluster: ClusterPlan, tolerated: float) -> Iterator[str]:
    """More gateways and servers of the spec than this are at an address that a device holds."""
    yield from _messages(cluster, "taken", tolerated)


@rule(
    "site-address-at-risk",
    "warning",
    reason="The cluster routes its own blocks to itself, so a server outside is out of reach.",
    fix="If it is a server of the site's, exclude its subnet and run 'lock --allow-moves'.",
)
def at_risk(cluster: ClusterPlan, tolerated: float) -> Iterator[str]:
    """More addresses than this lie unused in a locked block, or are a device's and appear in
    free-form settings."""
    yield from _messages(cluster, "at-risk", tolerated)


@rule(
    "usual-gateway-taken",
    "warning",
    reason="A subnet's first or last host is usually its router.",
    fix="State the network's 'gateway'. If the device holds that address, the lock has to move it.",
)
def usual_gateway(cluster: ClusterPlan, tolerated: float) -> Iterator[str]:
    """More devices than this are locked at either end of an existing subnet with no `gateway`."""
    yield from _messages(cluster, "usual-gateway", tolerated)
