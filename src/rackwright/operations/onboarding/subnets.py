"""The `existing` networks of a first spec, from the addresses that nodes have."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from netaddr import IPNetwork

USUAL_LENGTH = 24


def existing_network(
    addresses: Sequence[str], gateways: Iterable[str | None] = ()
) -> dict[str, Any]:
    """Return a spec's section for an existing network that holds all these addresses.

    An address with no prefix length is taken to be in a /24.
    """
    subnets = {IPNetwork(a if "/" in a else f"{a}/{USUAL_LENGTH}").cidr for a in addresses}
    whole, last = min(subnets), max(subnet.last for subnet in subnets)
    hosts = {int(IPNetwork(address).ip) for address in addresses}
    while whole.prefixlen and (whole.last < last or hosts & {whole.first, whole.last}):
        whole = whole.supernet(whole.prefixlen - 1)[0]
    inside = Counter(
        g for g in gateways if g and IPNetwork(g) in whole and int(IPNetwork(g).ip) not in hosts
    )
    gateway = {"gateway": inside.most_common(1)[0][0]} if inside else {}
    return {"existing": {"prefix": str(whole), **gateway}}
