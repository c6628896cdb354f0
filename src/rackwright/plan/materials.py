"""The bill of materials, priced where the spec has prices."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from rackwright.plan.cluster import ClusterPlan

_ORDER = ("server", "switch", "appliance", "rack", "cable")


class Item(NamedTuple):
    kind: str
    name: str
    price: float | None
    gbps: int = 0
    metres: float = 0

    @property
    def label(self) -> str:
        return f"{self.gbps}G {self.name}, {self.metres:g} m" if self.gbps else self.name


Bill = Counter[Item]


class Cost(NamedTuple):
    total: float | None
    """None if nothing has a price."""
    unpriced: int
    """Lines that the total leaves out."""


def materials(cluster: ClusterPlan) -> Bill:
    """What is installed now. A cable is one link, with its optics."""
    catalog, bill = cluster.catalog, Bill()
    for model, count in Counter(node.server for node in cluster.nodes).items():
        bill[Item("server", model, catalog.servers[model].price)] += count
    for model, count in Counter(switch.model for switch in cluster.switches).items():
        bill[Item("switch", model, catalog.switches[model].price)] += count
    bill.update(
        Item("appliance", "UFM", None) for n in cluster.networks.values() for _ in n.appliances
    )
    bill.update(Item("rack", f"{rack.spec.units}U", rack.spec.price) for rack in cluster.racks)
    runs = zip(cluster.cables, cluster.cable_runs, strict=True)
    kinds = Counter((cable.speed, run.medium, run.metres) for cable, run in runs)
    for (speed, medium, metres), count in kinds.items():
        price = catalog.media[medium].price if medium else None
        bill[Item("cable", medium or "out of reach", price, speed, metres)] += count
    return bill


def combined(bills: Iterable[Bill]) -> Bill:
    return sum(bills, Bill())


def lines(bill: Bill) -> list[tuple[Item, int]]:
    return sorted(
        bill.items(), key=lambda e: (_ORDER.index(e[0].kind), -e[0].gbps, e[0].metres, e[0].name)
    )


def count_of(bill: Bill, kind: str) -> int:
    return sum(count for item, count in bill.items() if item.kind == kind)


def cost(bill: Bill) -> Cost:
    priced = [item.price * count for item, count in bill.items() if item.price is not None]
    return Cost(sum(priced) if priced else None, len(bill) - len(priced))
