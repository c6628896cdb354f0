"""A made-up topology: one switch for each rail, and no link between switches."""

from rackwright.plan.lock.model import Leaf, Record
from rackwright.plan.network.fabric_request import Capacity, Design
from rackwright.plan.network.graph import Graph, SubnetRouting
from rackwright.plan.network.topologies import Topology


class LoneLeaves(Graph[Record]):
    joins_rails = False
    oversubscription = ()

    @property
    def counts(self):
        return (self.leaves,)

    def built(self, leaves):
        return [leaves]

    def links_from(self, level, index):
        return iter(())

    def most_links(self, level):
        return 0

    def describe(self):
        return "one switch a rail"

    def subnet_routing(self, *, adaptive):
        return SubnetRouting(("minhop",))


def design(request):
    leaf = Leaf(down=capacity(request).nodes, host_split=request.host_split, stride=1)
    slots = request.assign_slots(leaf)
    return (
        Design(True, leaf, slots, Record()) if request.spread and len(slots.groups) == 1 else None
    )


def capacity(request):
    return Capacity(request.switch.ports * request.host_split, "one switch a rail")


TOPOLOGY = Topology("lone-leaves", Record, LoneLeaves, design, capacity)
