"""The bill of materials: what a purchase order lists, priced where the spec has prices."""

from collections import Counter
from collections.abc import Iterable
from math import ceil
from typing import NamedTuple

from rackwright.plan.cabling.part_names import POWER_CORDS, Part
from rackwright.plan.cluster import ClusterPlan
from rackwright.plan.racks.power import inlet
from rackwright.spec.catalog import Catalog
from rackwright.spec.catalog.entries import Product

CORD_METRES = 2
_OUT_OF_REACH = "out of reach"
_ORDER = (
    "server", "switch", "appliance", "rack",
    "transceiver", "fibre", "splitter", "dac", "patch-cable", "adapter", "power-cord", "cable",
)  # fmt: skip


class Item(NamedTuple):
    kind: str
    """A `cable` is a link. It is bought as parts, and listed only to carry its medium's price."""
    name: str
    price: float | None
    metres: float = 0
    id: str = ""
    """In the catalogue."""
    maker: str = ""
    number: str = ""
    is_in_link_price: bool = False
    is_spare: bool = False

    @property
    def label(self) -> str:
        return f"{self.name}, {self.metres:g} m" if self.metres else self.name


Bill = Counter[Item]


class Line(NamedTuple):
    item: Item
    quantity: int
    """With the spares."""
    spares: int

    @property
    def cost(self) -> float | None:
        return None if self.item.price is None else self.item.price * self.quantity


class Cost(NamedTuple):
    total: float | None
    """None if nothing has a price."""
    unpriced: int
    """Lines that the total leaves out."""


def materials(cluster: ClusterPlan) -> Bill:
    """Return the bill for what is installed now, with its spares."""
    bill = _links(cluster) + _link_parts(cluster) + _cords(cluster)
    # Rounded first, since 7% of 100 is a little over 7 in floating point.
    share = cluster.spec.materials.spares
    spares = {item._replace(is_spare=True): ceil(round(n * share, 6)) for item, n in bill.items()}
    return _devices(cluster) + bill + Bill(spares)


def _devices(cluster: ClusterPlan) -> Bill:
    catalog, bill = cluster.catalog, Bill()
    for model, count in Counter(node.server for node in cluster.nodes).items():
        bill[Item("server", model, catalog.servers[model].price, id=model)] += count
    for model, count in Counter(switch.model for switch in cluster.switches).items():
        bill[Item("switch", model, catalog.switches[model].price, id=model)] += count
    bill.update(
        Item("appliance", "UFM", None) for n in cluster.networks.values() for _ in n.appliances
    )
    bill.update(Item("rack", f"{rack.spec.units}U", rack.spec.price) for rack in cluster.racks)
    return bill


def _links(cluster: ClusterPlan) -> Bill:
    runs, bill = zip(cluster.cables, cluster.cable_runs, strict=True), Bill()
    kinds = Counter((cable.speed, run.medium, run.metres) for cable, run in runs)
    for (speed, medium, metres), count in kinds.items():
        price = cluster.catalog.media[medium].price if medium else None
        name = f"{speed}G {medium or _OUT_OF_REACH}"
        bill[Item("cable", name, price, metres, medium or "")] += count
    return bill


def _link_parts(cluster: ClusterPlan) -> Bill:
    catalog, bill = cluster.catalog, Bill()
    for name, network in cluster.networks.items():
        for (part, metres, medium), count in cluster.harness(name).parts(network.cables).items():
            item = _item(part, metres, catalog)
            if medium and catalog.media[medium].price is not None:
                item = item._replace(price=None, is_in_link_price=True)
            bill[item] += count
    return bill


def _cords(cluster: ClusterPlan) -> Bill:
    loads = Counter(slot.load for rack in cluster.racks for slot in rack.slots if slot.device)
    bill = Bill()
    for load, count in loads.items():
        bill[_item(POWER_CORDS[inlet(load)], CORD_METRES, cluster.catalog)] += count * load.cords
    return bill


def _item(part: Part, metres: float, catalog: Catalog) -> Item:
    product = catalog.parts.get(part.id) or Product()
    price = product.prices.get(metres, product.price)
    number = product.number or product.numbers.get(metres, "")
    maker = product.maker if number or not product.numbers else ""
    return Item(part.kind, part.description, price, metres, part.id, maker, number)


def has_prices(catalog: Catalog) -> bool:
    """Return whether any entry of the catalogue has a price."""
    priced = (entry.price for _, entries in catalog for entry in entries.values())
    return any(priced) or any(product.prices for product in catalog.parts.values())


def combined(bills: Iterable[Bill]) -> Bill:
    """Return the sum of several bills."""
    return sum(bills, Bill())


def lines(bill: Bill) -> list[Line]:
    """Return a bill's lines in the order of a purchase order, each with its spares."""
    items = {item._replace(is_spare=False) for item in bill}
    listed = (i for i in items if i.kind != "cable" or i.price is not None or not i.id)
    result = []
    for item in sorted(listed, key=lambda i: (_ORDER.index(i.kind), i.name, i.metres, str(i))):
        spares = bill[item._replace(is_spare=True)]
        result.append(Line(item, bill[item] + spares, spares))
    return result


def count_of(bill: Bill, kind: str) -> int:
    """Return how many items of a kind the bill has, without spares."""
    return sum(count for item, count in bill.items() if item.kind == kind and not item.is_spare)


def cost(bill: Bill) -> Cost:
    """Return the total of a bill's priced lines, and how many lines have no price."""
    costs = [line.cost for line in lines(bill) if not line.item.is_in_link_price]
    priced = [each for each in costs if each is not None]
    return Cost(sum(priced) if priced else None, len(costs) - len(priced))
