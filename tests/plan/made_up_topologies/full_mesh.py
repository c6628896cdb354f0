"""A made-up topology: every leaf is cabled to every other, and nothing stands above them."""

from fractions import Fraction

from pydantic import PositiveInt

from rackwright.plan.lock.model import Record
from rackwright.plan.network.fabric_request import Capacity, Design
from rackwright.plan.network.graph import LEAF, Graph, SubnetRouting, SwitchLink
from rackwright.plan.network.topologies import Topology


class MeshShape(Record):
    parallel: PositiveInt
    """Links between each two leaves."""


class Mesh(Graph[MeshShape]):
    @property
    def counts(self):
        return (self.leaves,)

    def built(self, leaves):
        return [leaves]

    def links_from(self, level, index):
        """A leaf has a run of ports for each other leaf. A link starts at the later of its two."""
        parallel = self.shape.parallel
        for other in range(index):
            for n in range(parallel):
                yield SwitchLink(other * parallel + n, LEAF, other, (index - 1) * parallel + n)

    def most_links(self, level):
        return self.lock.leaf.up

    @property
    def oversubscription(self):
        onwards = max(self.leaves - 1, 1) * self.shape.parallel * self.lock.link_speed
        return (Fraction(self.lock.leaf.down * self.lock.speed, onwards),)

    def describe(self):
        return f"a full mesh of {self.leaves} leaves"

    def subnet_routing(self, *, adaptive):
        return SubnetRouting(("dfsssp",))


def design(request):
    leaf = request.divide_leaf()
    if leaf is None:
        return None
    slots = request.assign_slots(leaf)
    parallel = leaf.up // max(slots.leaves - 1, 1)
    return Design(request.spread, leaf, slots, MeshShape(parallel=parallel)) if parallel else None


def capacity(request):
    leaf = request.divide_leaf()
    return Capacity(request.nodes_under(leaf.up + 1, leaf) if leaf else 0, "a full mesh")


TOPOLOGY = Topology(name="full-mesh", shape=MeshShape, graph=Mesh, design=design, capacity=capacity)
