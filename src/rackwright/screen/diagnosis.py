"""A whole screening: the pairs, and then what tells a node's fault from the fabric's."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from rackwright.progress import counted
from rackwright.screen.nccl_log import Result
from rackwright.screen.pairs import Group, Pairing, Run

_SMALLEST_LEAF, _MOST_OF_A_LEAF = 4, 0.8
_LARGE_SHARE = 0.5
"""A large group is slower than a pair, but not by half."""
_MOST_CULPRITS, _FINEST = 5, 8


@dataclass(frozen=True)
class Standard:
    tolerance: float = 0.1
    floor: float | None = None
    leaves: Mapping[str, str] = field(default_factory=dict)
    """By node, the group of nodes that share its leaves."""
    rails: Sequence[str] = ()
    whole: bool = False


@dataclass
class Screening:
    bad: dict[str, str] = field(default_factory=dict)
    unsure: dict[str, str] = field(default_factory=dict)
    fabric: list[str] = field(default_factory=list)
    """What is no single node's fault."""
    rounds: int = 0
    """Of the pairs that find the bad nodes."""
    extra_rounds: int = 0
    usual: float | None = None
    nodes: int = 0

    @property
    def passed(self) -> bool:
        return not (self.bad or self.unsure or self.fabric)

    def lines(self) -> list[str]:
        said = [f"bad {node}: {why}" for node, why in self.bad.items()]
        said += [f"unsure {node}: {why}" for node, why in self.unsure.items()]
        return said + [f"fabric: {what}" for what in self.fabric]

    def summary(self) -> str:
        speed = f"; pairs reach {self.usual:.4g} GB/s" if self.usual else ""
        nodes, rounds = counted(self.nodes, "node"), counted(self.rounds, "round")
        return f"{nodes}, {len(self.bad)} bad, {rounds}{speed}"


def together(parts: Mapping[str, Screening]) -> Screening:
    """Pools are screened apart, since each has a speed of its own."""
    if len(parts) == 1:
        return next(iter(parts.values()))
    whole = Screening()
    for name, part in parts.items():
        whole.bad |= part.bad
        whole.unsure |= part.unsure
        whole.fabric += [f"{name}: {what}" for what in part.fabric]
        whole.rounds = max(whole.rounds, part.rounds)
        whole.extra_rounds = max(whole.extra_rounds, part.extra_rounds)
        whole.nodes += part.nodes
    return whole


def screen(
    nodes: Sequence[str], run: Run, standard: Standard, progress: Callable[[str], None]
) -> Screening:
    pairing = Pairing(nodes, standard.tolerance, standard.leaves)
    pairing.complete(run, progress)
    found = Screening(
        *pairing.verdicts(), rounds=pairing.rounds, usual=pairing.usual, nodes=len(nodes)
    )
    _Diagnosis(pairing, found, run, standard, progress).complete()
    return found


@dataclass
class _Diagnosis:
    pairing: Pairing
    found: Screening
    runner: Run
    standard: Standard
    progress: Callable[[str], None]

    def run(self, why: str, groups: Sequence[Group], rail: str | None = None) -> list[Result]:
        self.found.extra_rounds += 1
        self.progress(why)
        return self.runner(groups, rail)

    def complete(self) -> None:
        usual, good = self.pairing.usual, list(self.pairing.good)
        if usual is None:
            self._alone()
            return
        self._nodes_or_leaves()
        if self.standard.floor and usual < self.standard.floor:
            (rails,) = self._slow_rails([tuple(good[:2])])
            self.found.fabric.append(
                f"slow everywhere: pairs reach {usual:.4g} GB/s, under the floor of "
                f"{self.standard.floor:.4g}{_on(rails)}"
            )
        uplinks = self._uplinks(usual)
        if self.standard.whole and len(good) > 2 and not uplinks:
            self._large_groups([node for node in self.pairing.nodes if node in good], usual)

    def _alone(self) -> None:
        """No pair works. The command or the fabric is at fault, unless only some fail alone."""
        nodes = self.pairing.nodes
        results = dict(zip(nodes, self.run("each node alone", [(n,) for n in nodes]), strict=True))
        broken = {node: str(result) for node, result in results.items() if result.failure}
        if len(nodes) == 1:  # that is all that it can be asked
            self.found.bad, self.found.unsure = broken, {}
            return
        if len(broken) < len(nodes):
            self.found.bad |= broken
            self.found.unsure = {n: why for n, why in self.found.unsure.items() if n not in broken}
        if len(broken) in (0, len(nodes)):
            said = next(iter(broken.values()), "each node works alone")
            self.found.fabric.append(f"no pair works: {said}")

    def _slow_rails(self, pairs: Sequence[Group]) -> list[list[str]]:
        """For each pair, the rails that are slower than its best."""
        rails = self.standard.rails if len(self.standard.rails) > 1 and pairs else ()
        speeds = [[r.busbw or 0 for r in self.run(f"rail {n} alone", pairs, n)] for n in rails]
        least = 1 - 2 * self.standard.tolerance  # each is one measurement
        by_pair = zip(*speeds, strict=True) if speeds else [() for _ in pairs]
        return [
            [n for n, s in zip(rails, own, strict=True) if s < max(own) * least] for own in by_pair
        ]

    def _nodes_or_leaves(self) -> None:
        leaves, bad = self.standard.leaves, self.found.bad
        sizes = Counter(leaves.get(node) for node in self.pairing.nodes)
        accused = Counter(leaves.get(node) for node in bad)
        whole = {
            leaf: [node for node in bad if leaves.get(node) == leaf]
            for leaf, count in accused.items()
            if leaf and sizes[leaf] >= _SMALLEST_LEAF and count >= sizes[leaf] * _MOST_OF_A_LEAF
        }
        slow = [
            n for n, why in bad.items() if why.startswith("slow") and leaves.get(n) not in whole
        ]
        pairs: list[Group] = [tuple(members[:2]) for members in whole.values()]
        pairs += self.pairing.with_good(slow)
        for pair, rails in zip(pairs, self._slow_rails(pairs), strict=True):
            if (leaf := leaves.get(pair[0])) in whole:
                which = f"the leaf of {', '.join(rails)}" if rails else "the leaves"
                self.found.fabric.append(f"{which} in {leaf}: {bad[pair[0]]}")
            else:
                bad[pair[0]] += _on(rails)
        for leaf, members in whole.items():
            for node in members:
                del bad[node]
                self.found.unsure[node] = f"most of {leaf} is like it"

    def _uplinks(self, usual: float) -> list[str]:
        """Good nodes of different leaves meet. Each group meets the two beside it, in a ring."""
        members: dict[str, list[str]] = {}
        for node in self.pairing.good:
            members.setdefault(self.standard.leaves.get(node, ""), []).append(node)
        ring = [leaf for leaf, nodes in members.items() if leaf and len(nodes) >= 2]
        if len(ring) < 2:
            return []
        links = list(zip(ring, [*ring[1:], ring[0]], strict=True))
        pairs = {
            (a, b): list(zip(members[a][::2], members[b][1::2], strict=False)) for a, b in links
        }
        results = iter(
            self.run("across the leaves", [p for found in pairs.values() for p in found])
        )
        least = usual * (1 - 2 * self.standard.tolerance)
        slow = [
            link
            for link, own in pairs.items()
            if 2 * sum([(next(results).busbw or 0) < least for _ in own]) > len(own)
        ]
        counts = Counter(leaf for link in slow for leaf in link)
        blamed = [leaf for leaf, count in counts.items() if count == 2]
        said = [f"the uplinks of {leaf} are slow or down" for leaf in blamed]
        said += [
            f"the way from {a} to {b} is slow or down" for a, b in slow if not {a, b} & {*blamed}
        ]
        self.found.fabric += ["the spines are slow or down"] if len(slow) == len(links) else said
        return said

    def _large_groups(self, nodes: list[str], usual: float) -> None:
        def fails(group: list[str]) -> bool:
            (result,) = self.run(f"{len(group)} nodes together", [tuple(group)])
            return (result.busbw or 0) < usual * _LARGE_SHARE

        for _ in range(_MOST_CULPRITS):
            if len(nodes) <= 2 or not fails(nodes):
                return
            culprits = bisect(nodes, fails)
            if len(culprits) != 1 or not fails(nodes):  # twice, or it was chance
                break
            self.found.bad[culprits[0]] = "it fails only in a large group"
            nodes = [node for node in nodes if node != culprits[0]]
        self.found.fabric.append(f"a group of {len(nodes)} fails, and no one node is the cause")


def _on(rails: list[str]) -> str:
    return f"; only on {', '.join(rails)}" if rails else ""


def bisect(nodes: list[str], fails: Callable[[list[str]], bool]) -> list[str]:
    """The nodes without which the group works. It leaves parts out, to keep the group large."""
    suspects, parts = nodes, 2
    while len(suspects) > 1:
        size = -(-len(suspects) // parts)
        chunks = [suspects[start : start + size] for start in range(0, len(suspects), size)]
        without = [[node for node in nodes if node not in chunk] for chunk in map(set, chunks)]
        curing = [chunk for chunk, rest in zip(chunks, without, strict=True) if not fails(rest)]
        if len(curing) == 1:
            suspects, parts = curing[0], 2
        elif not curing:  # there are several: go after one, without the first part
            nodes, suspects = without[0], suspects[size:]
        elif size > 1 and parts < _FINEST:  # perhaps the rest was just too small to fail
            parts *= 2
        else:
            break
    return suspects
