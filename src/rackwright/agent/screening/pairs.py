"""Tests nodes in pairs, and pairs each suspect anew with nodes that are known to be good.

A pair is as slow as its slower node, or as the way between the two. So one fast result clears both
nodes, while a slow result accuses a node only if its partner is cleared and under the same leaves.
"""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean, median_high
from typing import Literal

from rackwright.agent.screening.nccl_log import WRONG_RESULTS, Result
from rackwright.agent.screening.thresholds import Thresholds
from rackwright.core.progress import counted

Group = tuple[str, ...]
Run = Callable[[Sequence[Group], str | None], list[Result]]
"""Runs groups that share no node, side by side. Given a rail's device, it uses only that one."""
ALL_RAILS = "all"
"""In place of a rail's device: a single node's GPUs talk through all its NICs, not directly."""
Verdict = Literal["good", "bad", "unsure"]

_ROUND_ROBIN = 3
"""The rounds in which every node meets a new partner, so that four nodes all meet."""
_WITNESSES, _MOST_TRIALS = 2, 5
_MOST_TRIES = 16
"""The tests of a node while no node of its leaf group is cleared."""


def weigh(results: Sequence[Result], usual: float, tolerance: float) -> Verdict | None:
    """Return what one suspect's tests show, or None if noise could still explain them."""
    speeds = [result.busbw for result in results if result.busbw]
    unread = sum(bool(result.unread) for result in results)
    failures = len(results) - len(speeds) - unread
    shortfall = (1 - fmean(speeds) / usual) / tolerance if speeds else 0
    if failures >= _WITNESSES or (len(speeds) >= _WITNESSES and shortfall > 1.5):
        return "bad"
    if len(speeds) > _WITNESSES and shortfall < 0.75 and not failures:
        return "good"
    if len(speeds) >= _MOST_TRIALS:
        return "bad" if shortfall > 1 else "unsure" if failures else "good"
    return "unsure" if unread >= _WITNESSES else None


def describe(results: Sequence[Result], usual: float) -> str:
    """Return why `weigh` has found these results bad."""
    failures = [r.failure or "no throughput" for r in results if not (r.busbw or r.unread)]
    if len(failures) >= _WITNESSES:
        return failures[-1]
    speed = fmean(result.busbw for result in results if result.busbw)
    return f"slow: {speed:.4g} GB/s, where {usual:.4g} is usual"


def usual_speed(speeds: Iterable[float], tolerance: float) -> float | None:
    """Return the median of the fastest results. With half the nodes slow, most pairs are slow."""
    if not (ranked := sorted(speeds, reverse=True)):
        return None
    least = ranked[len(ranked) // 50] * (1 - 1.25 * tolerance)
    return median_high(speed for speed in ranked if speed >= least)


@dataclass
class Pairing:
    nodes: Sequence[str]
    thresholds: Thresholds
    rounds: int = 0
    trials: dict[str, list[tuple[str, Result]]] = field(default_factory=lambda: defaultdict(list))
    """By node, each partner and how they did."""
    results: list[Result] = field(default_factory=list)
    usual: float | None = None
    cleared: dict[str, float] = field(default_factory=dict)
    """The nodes that have been as fast as their peers, each with its best result."""

    def __post_init__(self) -> None:
        self._places = {node: place for place, node in enumerate(self.nodes)}
        self._best: dict[str, float] = {}
        self._first: list[Group] = []
        self._quartet: list[str] = []

    def leaf(self, node: str) -> str:
        """Return the node's leaf group. Nodes whose leaves are unknown count as one group."""
        return self.thresholds.leaves.get(node, "")

    def by_leaf(self, nodes: Iterable[str]) -> dict[str, list[str]]:
        """Return these nodes by their leaf group, in the order given."""
        groups = defaultdict(list)
        for node in nodes:
            groups[self.leaf(node)].append(node)
        return dict(groups)

    def complete(self, run: Run, progress: Callable[[str], None]) -> None:
        """Run rounds of pairs until no further pair could tell more."""
        while pairs := self._next():
            self.rounds += 1
            progress(f"round {self.rounds}: {counted(len(pairs), 'pair')}")
            for (a, b), result in zip(pairs, run(pairs, None), strict=True):
                self.results.append(result)
                for node, partner in ((a, b), (b, a)):
                    self.trials[node].append((partner, result))
                    self._best[node] = max(self._best.get(node, 0), result.busbw or 0)
            self._clear()
            if self.rounds == 1:
                self._first, self._quartet = pairs, self._fastest_quartet(pairs)

    def _clear(self) -> None:
        """Clear the fast nodes. A second test is cheap, so half the tolerance makes a suspect."""
        tolerance, floor = self.thresholds.tolerance, self.thresholds.floor
        self.usual = usual_speed((r.busbw for r in self.results if r.busbw), tolerance)
        if self.usual:
            least = max(self.usual * (1 - tolerance / 2), floor if self.usual >= floor else 0)
            self.cleared = {n: self._best[n] for n in self.nodes if self._best.get(n, 0) >= least}

    def _fastest_quartet(self, pairs: Sequence[Group]) -> list[str]:
        """Return two fast pairs of the first round, under the same leaves where that can be."""
        ranked = sorted(pairs, key=lambda pair: -self._best[pair[0]])
        seen: dict[frozenset[str], Group] = {}
        for pair in ranked:
            if (other := seen.setdefault(frozenset(map(self.leaf, pair)), pair)) != pair:
                return [*other, *pair]
        return [node for pair in ranked[:2] for node in pair]

    def best_trial(self, node: str) -> tuple[str, Result]:
        """Return the partner and the result of the node's fastest test."""
        return max(
            self.trials[node], key=lambda trial: trial[1].busbw or 0, default=(node, Result())
        )

    def evidence(self, node: str) -> list[Result]:
        """Return the node's results that neither its partner nor an uplink can have spoilt."""
        return [
            result
            for partner, result in self.trials[node]
            if partner in self.cleared and self.leaf(partner) == self.leaf(node)
        ]

    def _weigh(self, node: str) -> Verdict | None:
        if node in self.cleared:
            return "good"
        if not self.usual:
            return None
        return weigh(self.evidence(node), self.usual, self.thresholds.tolerance)

    def _next(self) -> list[Group]:
        if len(self.nodes) == 3 and self.rounds < _ROUND_ROBIN:
            return [(self.nodes[self.rounds], self.nodes[(self.rounds + 1) % 3])]
        if not self.rounds:
            return self._neighbours()
        if self.rounds >= _ROUND_ROBIN and not self.cleared:
            return []  # nothing works, so there is nothing to compare with
        return self._follow_up()

    def _follow_up(self) -> list[Group]:
        """Return a later round's pairs. Each way of pairing takes the nodes that are still idle."""
        pairs: list[Group] = []

        def idle() -> list[str]:
            taken = {node for pair in pairs for node in pair}
            return [node for node in self.nodes if node not in taken]

        verdicts = {node: self._weigh(node) for node in self.nodes}
        suspects = {node for node, verdict in verdicts.items() if verdict is None}
        pairs += self.with_witnesses([n for n in idle() if n in suspects], idle())
        pairs += self._crossed({n for n, verdict in verdicts.items() if verdict == "bad"}, idle())
        if unwitnessed := self._without_witnesses(suspects):
            pairs += self._again([n for n in idle() if n in unwitnessed], idle())
            if self.rounds >= _ROUND_ROBIN:  # other leaves have not helped, so uplinks may be slow
                pairs += self._with_new_mates([n for n in idle() if n in unwitnessed])
            pairs += self._with_strangers([n for n in idle() if n in unwitnessed], idle())
        return pairs + self._with_new_mates(idle() if self.rounds < _ROUND_ROBIN else [])

    def _without_witnesses(self, suspects: set[str]) -> set[str]:
        """Return the suspects under whose leaves no node is cleared, and that have tries left."""
        witnessed = set(map(self.leaf, self.cleared))
        return {
            node
            for node in suspects
            if self.leaf(node) not in witnessed and len(self.trials[node]) < _MOST_TRIES
        }

    def _crossed(self, bad: set[str], idle: Sequence[str]) -> list[Group]:
        """Cross two pairs that look alike, which shows it if each of them hides a slow node.

        That is ruled out once it would take more than half of the nodes to be bad.
        """
        most_hidden = len(bad) + sum(bad.isdisjoint(pair) for pair in self._first)
        if len(self._quartet) < 4 or most_hidden > len(self.nodes) / 2:
            return []
        a, b, c, d = self._quartet
        free, pairs = set(idle) - bad, list[Group]()
        for one, other in ((a, c), (b, d), (a, d), (b, c)):
            if {one, other} <= free and other not in self._met(one):
                free -= {one, other}
                pairs.append((one, other))
        return pairs

    def _neighbours(self) -> list[Group]:
        """Return the first round's pairs, which share their leaves and so test no uplink."""
        groups = self.by_leaf(self.nodes).values()
        order = [node for group in groups for node in group[: len(group) // 2 * 2]]
        order += [group[-1] for group in groups if len(group) % 2]
        return list(zip(order[::2], order[1::2], strict=False))

    def _met(self, node: str) -> set[str]:
        return {partner for partner, _ in self.trials[node]}

    def with_witnesses(self, suspects: Sequence[str], idle: Iterable[str]) -> list[Group]:
        """Pair each suspect with the nearest cleared node of its leaf group that it has not met."""
        free, pairs = self.by_leaf(node for node in idle if node in self.cleared), list[Group]()
        for node in sorted(suspects, key=lambda node: len(self.trials[node])):
            if mates := free.get(self.leaf(node)):
                met, place = self._met(node), self._places[node]
                partner = min(
                    mates,
                    key=lambda n: (n in met, n in self._quartet, abs(self._places[n] - place)),
                )
                mates.remove(partner)
                pairs.append((node, partner))
        return pairs

    def _again(self, suspects: Sequence[str], idle: Iterable[str]) -> list[Group]:
        """Repeat the pairs that may have missed being cleared only through noise."""
        least = (self.usual or 0) * (1 - 1.5 * self.thresholds.tolerance)
        free, pairs = set(idle), list[Group]()
        for node in suspects:
            partner, best = self.best_trial(node)
            repeats = sum(other == partner for other, _ in self.trials[node])
            if (best.busbw or 0) > least and repeats < _MOST_TRIALS and {node, partner} <= free:
                free -= {node, partner}
                pairs.append((node, partner))
        return pairs

    def _fast_uplinks(self) -> set[str]:
        """Return the leaf groups of which a cleared node has been fast with another group's."""
        least = (self.usual or 0) * (1 - self.thresholds.tolerance / 2)
        return {
            self.leaf(node)
            for node in self.cleared
            for partner, result in self.trials[node]
            if self.leaf(partner) != self.leaf(node) and (result.busbw or 0) >= least
        }

    def _with_strangers(self, suspects: Sequence[str], idle: Iterable[str]) -> list[Group]:
        """Pair suspects with cleared nodes under other leaves, which can clear but not accuse them.

        Such a node's own uplinks may be slow. So while a suspect has met none whose uplinks are
        known to be fast, the other cleared nodes meet across the leaves to find some.
        """
        free, pairs = self.by_leaf(node for node in idle if node in self.cleared), list[Group]()
        fast = self._fast_uplinks()
        for node in suspects:
            tried = [self.leaf(n) for n, _ in self.trials[node] if n in self.cleared]
            if sum(leaf in fast for leaf in tried) >= _WITNESSES:
                continue
            usable = [k for k, nodes in free.items() if nodes and (k in fast or k not in tried)]
            if usable:
                leaf = min(usable, key=lambda leaf: (leaf not in fast, leaf in tried))
                pairs.append((node, free[leaf].pop()))
        if pairs and not fast:
            others = [nodes[0] for nodes in free.values() if nodes]
            random.Random(self.rounds).shuffle(others)
            pairs += zip(others[::2], others[1::2], strict=False)
        return pairs

    def _with_new_mates(self, nodes: Sequence[str]) -> list[Group]:
        pairs: list[Group] = []
        for waiting in self.by_leaf(nodes).values():
            while waiting:
                met = self._met(node := waiting.pop(0))
                if partner := next((other for other in waiting if other not in met), None):
                    waiting.remove(partner)
                    pairs.append((node, partner))
        return pairs

    def verdicts(self) -> tuple[dict[str, str], dict[str, str]]:
        """Return the bad nodes, and those of which nothing is certain, each with the reason."""
        bad, unsure, floor = {}, {}, self.thresholds.floor
        for node in self.nodes:
            verdict, evidence = self._weigh(node), self.evidence(node)
            if verdict == "bad" and self.usual:
                bad[node] = describe(evidence, self.usual)
            elif verdict == "unsure":
                unsure[node] = str(next(r for r in reversed(evidence) if not r.busbw))
            elif verdict is None:
                last = self.trials[node][-1][1] if self.trials[node] else "it had no partner"
                where = f" in {self.leaf(node)}" if self.leaf(node) else ""
                unsure[node] = f"no good node{where} to compare it with: {last}"
            elif self._best[node] < floor:
                unsure[node] = f"{self._best[node]:.4g} GB/s is under the floor of {floor:.4g}"
        for node in (node for node in self.nodes if node not in bad):
            for partner, result in self.trials[node]:
                if result.failure == WRONG_RESULTS and partner not in bad:
                    unsure[node] = f"{WRONG_RESULTS} in a test with {partner}"
        return bad, unsure
