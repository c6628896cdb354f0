"""A whole screening: the pairs, and then what tells a node's fault from the fabric's."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from rackwright.agent.screening.alone import compare_alone, judge_alone
from rackwright.agent.screening.nccl_log import Result
from rackwright.agent.screening.pairs import Group, Pairing, Run, Verdict, weigh
from rackwright.agent.screening.thresholds import Thresholds
from rackwright.core.progress import counted

__all__ = ["Screening", "Thresholds", "screen", "together"]

_SMALLEST_LEAF, _CONTROLS = 4, 3
_LARGE_SHARE = 0.5
"""A large group is slower than a pair, but not by half."""
_MOST_CULPRITS, _FINEST = 5, 8


@dataclass
class Screening:
    bad: dict[str, str] = field(default_factory=dict)
    unsure: dict[str, str] = field(default_factory=dict)
    fabric: list[str] = field(default_factory=list)
    """The faults that no single node is the cause of."""
    rounds: int = 0
    """The rounds of pairs that find the bad nodes. `extra_rounds` are those of the diagnosis."""
    extra_rounds: int = 0
    usual: float | None = None
    nodes: int = 0
    good: list[str] = field(default_factory=list)
    """The nodes that have reached the thresholds, whatever is wrong with the fabric."""
    ranks_listed: bool = True
    """Whether each result came with the list of ranks that shows who took part."""

    def verdict(self, node: str) -> Verdict:
        """Return the node's verdict. A node that was not screened is unsure."""
        return "bad" if node in self.bad else "good" if node in self.good else "unsure"

    @property
    def passed(self) -> bool:
        """Return whether every node is good and nothing is wrong with the fabric."""
        return not (self.bad or self.unsure or self.fabric)

    def lines(self) -> list[str]:
        """Return a line for each bad or unsure node, and for each fault of the fabric."""
        lines = [f"bad {node}: {why}" for node, why in self.bad.items()]
        lines += [f"unsure {node}: {why}" for node, why in self.unsure.items()]
        return lines + [f"fabric: {what}" for what in self.fabric]

    def summary(self) -> str:
        """Return one line with the counts of nodes and rounds, and the pairs' usual speed."""
        speed = f"; pairs reach {self.usual:.4g} GB/s" if self.usual else ""
        nodes, rounds = counted(self.nodes, "node"), counted(self.rounds, "round")
        unsure = f", {len(self.unsure)} unsure" if self.unsure else ""
        trust = "" if self.ranks_listed else "; the command's output does not say who took part"
        return f"{nodes}, {len(self.bad)} bad{unsure}, {rounds}{speed}{trust}"


def together(parts: Mapping[str, Screening]) -> Screening:
    """Return one result for pools that were screened apart, since each has a speed of its own."""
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
        whole.good += part.good
        whole.ranks_listed &= part.ranks_listed
    return whole


def screen(
    nodes: Sequence[str], run: Run, thresholds: Thresholds, progress: Callable[[str], None]
) -> Screening:
    """Screen the nodes, and return a verdict on each and what is wrong with the fabric."""
    pairing = Pairing(nodes, thresholds)
    pairing.complete(run, progress)
    screening = Screening(
        *pairing.verdicts(), rounds=pairing.rounds, usual=pairing.usual, nodes=len(nodes)
    )
    screening.ranks_listed = all(result.lists_ranks for result in pairing.results)
    _Diagnosis(pairing, screening, run, thresholds, progress).complete()
    screening.unsure = {
        node: why for node, why in screening.unsure.items() if node not in screening.bad
    }
    screening.good = [
        node for node in nodes if node not in screening.bad and node not in screening.unsure
    ]
    return screening


@dataclass
class _Diagnosis:
    pairing: Pairing
    screening: Screening
    runner: Run
    thresholds: Thresholds
    progress: Callable[[str], None]

    def run(self, why: str, groups: Sequence[Group], rail: str | None = None) -> list[Result]:
        self.screening.extra_rounds += 1
        self.progress(why)
        return self.runner(groups, rail)

    def complete(self) -> None:
        nodes, usual, screening = self.pairing.nodes, self.pairing.usual, self.screening
        if len(nodes) == 1:
            screening.bad, screening.unsure = judge_alone(nodes[0], self.run, self.thresholds)
            return
        if len(nodes) == 2 and not (screening.unsure or self.thresholds.expected):
            why = f"one pair reached {usual:.4g} GB/s, and there is no floor to judge that by"
            screening.unsure = dict.fromkeys(nodes, why)
        self._check_witnesses()
        self._check_sole_witnesses()
        self._name_rails()
        self._alone()
        if usual is None:
            if nodes and not screening.bad:
                screening.fabric.append(f"no pair works: {self.pairing.results[-1]}")
            return
        self._leaves()
        cleared = [node for node in self.pairing.cleared if node not in screening.bad]
        if usual < self.thresholds.floor and len(cleared) >= 2:
            (rails,) = self._slow_rails([tuple(cleared[:2])])
            screening.fabric.append(
                f"slow everywhere: pairs reach {usual:.4g} GB/s, under the floor of "
                f"{self.thresholds.floor:.4g}{_on(rails)}"
            )
        uplinks = self._uplinks(cleared, usual)
        if self.thresholds.whole and len(cleared) > 2 and not uplinks:
            self._large_groups(cleared, usual)

    def _slow_pairs(self, why: str, pairs: Sequence[Group], usual: float) -> set[Group]:
        """Test the pairs until each has been fast once or is surely slow, and return the slow."""
        tolerance, slow = self.thresholds.tolerance, set[Group]()
        results: dict[Group, list[Result]] = {pair: [] for pair in pairs}
        while waiting := list(results):
            for pair, result in zip(waiting, self.run(why, waiting), strict=True):
                results[pair].append(result)
                is_fast = (result.busbw or 0) >= usual * (1 - tolerance / 2)
                if verdict := "good" if is_fast else weigh(results[pair], usual, tolerance):
                    del results[pair]
                    slow |= set() if verdict == "good" else {pair}
        return slow

    def _check_witnesses(self) -> None:
        """Withdraw the verdicts that rest on cleared nodes which are now slow with each other.

        Under one leaf that takes an outage which began during the screening, and most pairs show
        it, however they are drawn. Hosts whose leaves are unknown may have a slow uplink among
        them, so each meets a host far down the list, and one slow pair is enough.
        """
        pairing, screening = self.pairing, self.screening
        accused, cleared = pairing.by_leaf(screening.bad), pairing.by_leaf(pairing.cleared)
        doubted: dict[str, list[Group]] = {leaf: [] for leaf in accused}
        for turn in range(_CONTROLS):
            pairs = {leaf: _far_apart(cleared[leaf], turn if leaf else 0) for leaf in doubted}
            all_pairs = [pair for of_leaf in pairs.values() for pair in of_leaf]
            failing = self._slow_pairs(
                "the good nodes with each other", all_pairs, pairing.usual or 0
            )
            doubted = {
                leaf: slow
                for leaf, of_leaf in pairs.items()
                if len(slow := [p for p in of_leaf if p in failing])
                > (len(of_leaf) / 2 if leaf else 0)
            }
        for leaf, slow in doubted.items():
            screening.fabric.append(f"the way from {' to '.join(slow[0])} is slow or down")
            for node in accused[leaf]:
                screening.unsure[node] = f"{screening.bad.pop(node)}, but good nodes do no better"

    def _check_sole_witnesses(self) -> None:
        """Test a sole witness again: a slowish node, cleared by luck, makes its mate look slow."""
        pairing, screening, tolerance = self.pairing, self.screening, self.thresholds.tolerance
        usual, accusers = pairing.usual or 0, dict[str, list[str]]()
        for node in screening.bad:
            met = {partner for partner, _ in pairing.trials[node] if partner in pairing.cleared}
            witnesses = [other for other in met if pairing.leaf(other) == pairing.leaf(node)]
            speeds = [result.busbw or 0 for result in pairing.evidence(node)]
            if len(witnesses) == 1 and fmean(speeds) > usual * (1 - 1.75 * tolerance):
                accusers.setdefault(witnesses[0], []).append(node)
        for witness in (witness for witness in accusers if not self._is_fast_again(witness)):
            for node in accusers[witness]:
                screening.unsure[node] = (
                    f"{screening.bad.pop(node)}, but {witness} may be the slow one"
                )

    def _is_fast_again(self, node: str) -> bool:
        """Return whether it is fast with its best partner, or with other fast, cleared nodes."""
        cleared, best = self.pairing.cleared, self.pairing.best_trial(node)[0]
        others = sorted(cleared.keys() - {node, best}, key=lambda other: (-cleared[other], other))
        least = (self.pairing.usual or 0) * (1 - 0.6 * self.thresholds.tolerance)
        return any(
            fmean(
                self.run(f"{node} again", [(node, other)])[0].busbw or 0 for _ in range(_CONTROLS)
            )
            >= least
            for other in (best, *others[:2])
        )

    def _alone(self) -> None:
        """Test suspects alone. One that is slow or broken then is bad, whatever the fabric does."""
        nodes, screening = self.pairing.nodes, self.screening
        suspects = list(nodes if len(nodes) == 2 else screening.unsure)
        if suspects:
            controls = [node for node in self.pairing.cleared if node not in suspects][:_CONTROLS]
            screening.bad |= compare_alone(suspects, controls, self.run, self.thresholds.tolerance)

    def _slow_rails(self, pairs: Sequence[Group]) -> list[list[str]]:
        """Return, for each pair, the rails that are slower than its best."""
        rails = self.thresholds.rails if len(self.thresholds.rails) > 1 and pairs else ()
        speeds = [[r.busbw or 0 for r in self.run(f"rail {n} alone", pairs, n)] for n in rails]
        least = 1 - 2 * self.thresholds.tolerance  # each is one measurement
        by_pair = zip(*speeds, strict=True) if speeds else [() for _ in pairs]
        return [
            [n for n, s in zip(rails, of_pair, strict=True) if s < max(of_pair) * least]
            for of_pair in by_pair
        ]

    def _name_rails(self) -> None:
        slow = [node for node, why in self.screening.bad.items() if why.startswith("slow")]
        pairs = self.pairing.with_witnesses(slow, self.pairing.nodes)
        for (node, _), rails in zip(pairs, self._slow_rails(pairs), strict=True):
            self.screening.bad[node] += _on(rails)

    def _leaves(self) -> None:
        """Name the leaves under which no node is fast, though the nodes work alone."""
        pairing, screening = self.pairing, self.screening
        witnessed = set(map(pairing.leaf, pairing.cleared))
        suspects = pairing.by_leaf(node for node in screening.unsure if node not in screening.bad)
        pairs: list[Group] = [
            tuple(nodes[:2])
            for leaf, nodes in suspects.items()
            if leaf and leaf not in witnessed and len(nodes) >= _SMALLEST_LEAF
        ]
        for (node, _), rails in zip(pairs, self._slow_rails(pairs), strict=True):
            which = f"the leaf of {', '.join(rails)}" if rails else "the leaves"
            results = [result for _, result in pairing.trials[node]]
            speeds = [result.busbw for result in results if result.busbw]
            why = f"slow: {fmean(speeds):.4g} GB/s" if speeds else results[-1]
            screening.fabric.append(f"{which} in {pairing.leaf(node)}: {why}")

    def _uplinks(self, cleared: Sequence[str], usual: float) -> list[str]:
        """Test each leaf group against the two beside it, in a ring, and return the slow links.

        No more good nodes meet than the uplinks are built to carry. Flows still collide on healthy
        uplinks, so these pairs are allowed the tolerance twice.
        """
        members = self.pairing.by_leaf(cleared)
        ring = [leaf for leaf, nodes in members.items() if leaf and len(nodes) >= 2]
        if len(ring) < 2:
            return []
        links = list(zip(ring, [*ring[1:], ring[0]], strict=True))
        pairs: dict[tuple[str, str], list[Group]] = {}
        for a, b in links:
            possible = list[Group](zip(members[a][::2], members[b][1::2], strict=False))
            pairs[a, b] = possible[: max(1, int(len(possible) / self.thresholds.oversubscription))]
        all_pairs: list[Group] = [pair for of_link in pairs.values() for pair in of_link]
        across = usual * (1 - self.thresholds.tolerance)
        failing = self._slow_pairs("across the leaves", all_pairs, across)
        slow = [
            link
            for link, of_link in pairs.items()
            if 2 * len(failing & set(of_link)) > len(of_link)
        ]
        counts = Counter(leaf for link in slow for leaf in link)
        blamed = [leaf for leaf, count in counts.items() if count == 2]
        lines = [f"the uplinks of {leaf} are slow or down" for leaf in blamed]
        lines += [
            f"the way from {a} to {b} is slow or down" for a, b in slow if not {a, b} & {*blamed}
        ]
        self.screening.fabric += (
            ["the spines are slow or down"] if len(slow) == len(links) else lines
        )
        return lines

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
            self.screening.bad[culprits[0]] = "it fails only in a large group"
            nodes = [node for node in nodes if node != culprits[0]]
        self.screening.fabric.append(f"a group of {len(nodes)} fails, and no one node is the cause")


def _far_apart(nodes: list[str], turn: int) -> list[Group]:
    """Pair the nodes that are half the list apart. Each turn leaves another odd one out."""
    nodes, half = nodes[turn:] + nodes[:turn], (len(nodes) + 1) // 2
    return list(zip(nodes[:half], nodes[half:], strict=False))


def _on(rails: list[str]) -> str:
    return f"; only on {', '.join(rails)}" if rails else ""


def bisect(nodes: list[str], fails: Callable[[list[str]], bool]) -> list[str]:
    """Return the nodes without which the group works. Parts are left out to keep it large."""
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
