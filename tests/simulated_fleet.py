"""Seeded fleets with slow nodes and slow uplinks, and what screening may say of them.

The model knows nothing of how screening decides. A ring all-reduce is as fast as the slowest thing
that it crosses: each node's GPUs, each node's NICs, and between leaves each leaf's uplinks.
"""

import random
from collections import Counter
from dataclasses import dataclass, field
from functools import cache

from rackwright.agent.screening.diagnosis import Thresholds, screen
from rackwright.agent.screening.nccl_log import Result
from rackwright.plan.nodes.health import screening_standard

from support import gpus, planned

# By server, the least and the most that healthy pairs are reported to reach with a ring, in GB/s.
# H100: from the 360 that Azure asked of a ring to the 387 of coreweave/nccl-tests.
# A100: 46 to 48 GB/s for each 400G (NVIDIA/nccl-tests#290), on eight NICs of 200G.
HEALTHY = {"dgx-h100": (360, 387), "dgx-a100": (184, 192)}
NOISE = 0.03


@dataclass
class Fleet:
    dice: random.Random
    server: str
    healthy: float
    leaves: dict[str, str]
    gaussian: bool
    gpus: dict[str, float] = field(default_factory=dict)
    """By node, the share of its speed that is left, where 0 is a crash. So are the next two."""
    nics: dict[str, float] = field(default_factory=dict)
    uplinks: dict[str, float] = field(default_factory=dict)

    @classmethod
    def draw(cls, seed, largest=1024):
        """Sizes are spread evenly over the powers of two, since small fleets are the hard ones."""
        dice = random.Random(seed)
        size = largest if seed % 50 == 0 else round(2 * (largest / 2) ** dice.random())
        per_leaf, server = dice.choice([2, 4, 8, 16, 20, 32, 32]), dice.choice(list(HEALTHY))
        leaves = {f"n{number:04}": f"leaf-{number // per_leaf}" for number in range(size)}
        fleet = cls(dice, server, dice.uniform(*HEALTHY[server]), leaves, dice.random() < 0.5)
        count = int(size * dice.choice([dice.uniform(0, 0.05), 0.05, dice.uniform(0, 0.5), 0.5]))
        nodes, start = list(leaves), dice.randrange(size - count + 1)
        layouts = [dice.sample(nodes, count)] * 2 + [nodes[start:][:count], nodes[1::2][:count]]
        alike = dice.choice([0.8, 0.5, None, None])
        for node in dice.choice(layouts):
            left = alike or dice.choice([0, 0.8, dice.uniform(0.2, 0.8), dice.uniform(0.8, 0.95)])
            dice.choice([fleet.gpus, fleet.nics])[node] = left
        if dice.random() < 0.4:
            names = sorted(set(leaves.values()))
            for leaf in dice.sample(names, dice.choice([1, dice.randint(1, len(names))])):
                fleet.uplinks[leaf] = dice.choice([0, 0.5, dice.uniform(0.2, 0.95)])
        return fleet

    def run(self, groups, rail):
        members = [node for group in groups for node in group]
        assert len(members) == len(set(members)), "a node is in two tests at once"
        return [self._test(group) for group in groups]

    def _test(self, group):
        shares = [self.gpus.get(node, 1) for node in group]
        if len(group) > 1:
            shares += [self.nics.get(node, 1) for node in group]
        if len(leaves := {self.leaves[node] for node in group}) > 1:
            shares += [self.uplinks.get(leaf, 1) for leaf in leaves]
        if not min(shares):
            return Result(failure="no answer")
        error = self.dice.gauss(0, NOISE) if self.gaussian else self.dice.uniform(-NOISE, NOISE)
        return Result(self.healthy * min(shares) * (1 + error))

    def cut_off(self):
        """The nodes that no test can judge: slow NICs and slow uplinks would look the same.

        Such a node has sound GPUs, and no node under its leaves can meet another at full speed.
        """
        faults = self.gpus | self.nics
        healthy = Counter(leaf for node, leaf in self.leaves.items() if node not in faults)
        outside = {leaf for leaf in healthy if leaf not in self.uplinks}
        return {
            node
            for node, leaf in self.leaves.items()
            if self.gpus.get(node, 1) > 0.8 and healthy[leaf] < 2
            if not healthy[leaf] or leaf in self.uplinks or not outside - {leaf}
        }

    def tally(self, found):
        """Counts of what `found` has right and wrong."""
        faults, unsure = self.gpus | self.nics, set(found.unsure)
        is_mild = len(faults) <= 0.05 * len(self.leaves)
        return Counter(
            {
                "fleets": 1,
                "nodes": len(self.leaves),
                "nodes 20% slow or worse": sum(left <= 0.8 for left in faults.values()),
                "of those, named bad": sum(faults.get(node, 1) <= 0.8 for node in found.bad),
                "good nodes named bad": len(found.bad.keys() - faults),
                "slow nodes passed": sum(faults.get(node, 1) <= 0.8 for node in found.good),
                "fleets with at most 5% bad": is_mild,
                "of those, unsure of a node that tests could judge": is_mild
                and bool(unsure - self.cut_off()),
                "of those, unsure of a node that is cut off": is_mild
                and bool(unsure & self.cut_off()),
                "of those last, with no slow uplink": is_mild
                and bool(unsure & self.cut_off())
                and not self.uplinks,
                "uplinks or leaves blamed in a fleet without faults": bool(found.fabric)
                and not (faults or self.uplinks),
            }
        )


MISTAKES = (
    "good nodes named bad",
    "slow nodes passed",
    "of those, unsure of a node that tests could judge",
    "uplinks or leaves blamed in a fleet without faults",
)


@cache
def planned_standard(server):
    return screening_standard(planned({"gpu": gpus(4, server)}, health={"screen": {}}), "gpu")


def screen_fleet(seed, largest=1024):
    """The fleet, and what screening finds when it is given only what the plan knows."""
    fleet = Fleet.draw(seed, largest)
    standard = Thresholds.of_pool(
        planned_standard(fleet.server), Thresholds.tolerance, fleet.leaves
    )
    return fleet, screen(list(fleet.leaves), fleet.run, standard, lambda _: None)
