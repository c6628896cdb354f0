"""Which switches may be changed at the same time."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator

from rackwright.plan import ClusterPlan


def waves(clusters: Iterable[ClusterPlan], names: Iterable[str], widest: int) -> list[list[str]]:
    """Return the named switches in waves, of which the first is one switch.

    In any wave, a tier of a fabric has only one switch until one of that tier has passed, no two
    switches are cabled together, and no device loses more than half of its switches.
    """
    layout, chosen = _Layout(clusters), set(names)
    waiting = [name for name in layout.tier if name in chosen]
    order: list[list[str]] = []
    passed: set[Hashable] = set()
    while waiting:
        wave = layout.next_wave(waiting, passed, widest if order else 1)
        passed |= {layout.tier[name] for name in wave}
        waiting = [name for name in waiting if name not in wave]
        order.append(wave)
    return order


class _Layout:
    def __init__(self, clusters: Iterable[ClusterPlan]) -> None:
        self.tier: dict[str, tuple[str, str, int]] = {}
        self.neighbours: dict[str, set[str]] = defaultdict(set)
        self.groups: dict[str, list[frozenset[str]]] = defaultdict(list)
        """By switch, each set of switches that back each other up for some device."""
        for cluster in clusters:
            for switch in sorted(cluster.switches, key=lambda switch: switch.level):
                self.tier[switch.name] = (cluster.name, switch.fabric, switch.level)
            for group in set(self._read_cables(cluster)):
                for name in group:
                    self.groups[name].append(group)

    def _read_cables(self, cluster: ClusterPlan) -> Iterator[frozenset[str]]:
        above: dict[Hashable, set[str]] = defaultdict(set)
        for cable in cluster.cables:
            lower, upper = cable.a.device, cable.b.device
            if lower in self.tier:
                self.neighbours[lower].add(upper)
                self.neighbours[upper].add(lower)
                if self.tier[lower] == self.tier.get(upper):
                    continue
            above[lower, cable.fabric].add(upper)
            # The two planes of one NIC.
            above[lower, cable.fabric, cable.rail].add(upper)
        return (frozenset(group) for group in above.values() if len(group) > 1)

    def next_wave(self, waiting: list[str], passed: set[Hashable], widest: int) -> list[str]:
        # The other switches are reached through the out-of-band ones, which therefore go last.
        candidates = [name for name in waiting if self.tier[name][1] != "oob"] or waiting
        wave: list[str] = []
        tiers: set[Hashable] = set()
        taken: Counter[frozenset[str]] = Counter()
        for name in candidates:
            tier, groups = self.tier[name], self.groups[name]
            if (
                len(wave) < widest
                and (tier in passed or tier not in tiers)
                and self.neighbours[name].isdisjoint(wave)
                and all(taken[group] < len(group) // 2 for group in groups)
            ):
                wave.append(name)
                tiers.add(tier)
                taken.update(groups)
        return wave
