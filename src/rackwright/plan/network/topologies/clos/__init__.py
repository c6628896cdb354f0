"""The Clos, or fat tree, of one to three tiers. Management and out-of-band networks are one too."""

from rackwright.plan.lock.model import CLOS
from rackwright.plan.network.topologies import Topology
from rackwright.plan.network.topologies.clos.graph import Clos
from rackwright.plan.network.topologies.clos.tiers import capacity, design
from rackwright.plan.network.topologies.clos.trees import Tree

TOPOLOGY = Topology(name=CLOS, shape=Tree, graph=Clos, design=design, capacity=capacity)
