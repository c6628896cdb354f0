"""The spec for a number of servers. Planning it gives the switches, cables, racks and power."""

from dataclasses import dataclass
from typing import Any

import yaml

from rackwright.core.errors import BadInputError
from rackwright.plan import ClusterPlan, make_plan
from rackwright.plan.vendors import vendors
from rackwright.spec import parse_spec
from rackwright.spec.catalog import Catalog

CLUSTER = "main"
_INFINIBAND = ("qm8700", "qm9700", "q3400")
_ETHERNET = ("sn3700c", "sn4600c", "sn4700", "sn5600")


@dataclass(frozen=True)
class Design:
    text: str
    plan: ClusterPlan


def _switches(catalog: Catalog, server: str) -> list[str]:
    """Return the usual switches that run at the NICs' speed, smallest first.

    InfiniBand comes first if the accelerators' vendor prefers it.
    """
    model = catalog.servers[server]
    speed = model.compute.speed if model.compute else 0
    vendor = (
        vendors()[catalog.accelerators[model.accelerator].vendor] if model.accelerator else None
    )
    infiniband = vendor and vendor.prefers_infiniband and speed >= 200
    families = (_INFINIBAND, _ETHERNET) if infiniband else (_ETHERNET,)
    return [name for family in families for name in family if catalog.switches[name].runs_at(speed)]


def design(
    catalog: Catalog, additions: Any, server: str, count: int, switch: str | None = None
) -> Design:
    """Design a cluster of `count` servers on `switch`, or the first usual one that holds them."""

    def attempt(name: str | None) -> Design:
        pool = "gpu" if catalog.servers[server].gpus else "cpu"
        cluster: dict[str, Any] = {"pools": {pool: {"server": server, "count": count}}}
        if name:
            kind = "infiniband" if catalog.switches[name].type == "infiniband" else "roce"
            cluster["fabrics"] = {"compute": {"type": kind, "switch": name}}
        document = {"version": 1, "name": "sized", "clusters": {CLUSTER: cluster}}
        document |= {"catalog": additions} if additions else {}
        text = yaml.safe_dump(document, sort_keys=False, default_flow_style=None)
        return Design(text, make_plan(parse_spec(text, "the sized design")).clusters[CLUSTER])

    if switch or not catalog.servers[server].nics("compute"):
        return attempt(switch)
    *preferred, last = _switches(catalog, server) or [_ETHERNET[-1]]
    for name in preferred:
        try:
            return attempt(name)
        except BadInputError:
            continue
    return attempt(last)
