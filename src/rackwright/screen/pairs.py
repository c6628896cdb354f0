"""Tests nodes in pairs, and pairs each suspect anew with nodes that are known to be good.

A pair is as slow as its slower node. So one good result clears both, and a node is accused only
when it has done badly with two good partners.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean, median_high

from rackwright.progress import counted
from rackwright.screen.nccl_log import Result

Group = tuple[str, ...]
Run = Callable[[Sequence[Group], str | None], list[Result]]
"""Runs groups that share no node, side by side. Given a rail's device, it uses only that one."""

_WITNESSES = 2
_BLIND_ROUNDS = 3
"""Without a good node by then, there is nothing to compare with."""


@dataclass
class Pairing:
    nodes: Sequence[str]
    tolerance: float
    leaves: Mapping[str, str] = field(default_factory=dict)
    rounds: int = 0
    trials: dict[str, list[tuple[str, Result]]] = field(default_factory=lambda: defaultdict(list))
    """By node, each partner and how they did."""
    usual: float | None = None
    good: dict[str, float] = field(default_factory=dict)

    def complete(self, run: Run, progress: Callable[[str], None]) -> None:
        while pairs := self._next():
            self.rounds += 1
            progress(f"round {self.rounds}: {counted(len(pairs), 'pair')}")
            for (a, b), result in zip(pairs, run(pairs, None), strict=True):
                self.trials[a].append((b, result))
                self.trials[b].append((a, result))
            self._judge()

    def _judge(self) -> None:
        best = {
            node: max(speeds)
            for node, trials in self.trials.items()
            if (speeds := [result.busbw for _, result in trials if result.busbw])
        }
        if not best:
            return
        ranked = sorted(best.values())
        fast = ranked[len(ranked) * 9 // 10] * (1 - 2 * self.tolerance)
        self.usual = median_high([speed for speed in ranked if speed >= fast])
        # A second test is cheap, so half the tolerance makes a suspect.
        # A node that has been cleared stays so, unless the usual speed turns out to be far higher.
        self.good = {
            node: speed
            for node, speed in best.items()
            if speed >= self.usual * (1 - self.tolerance / (1 if node in self.good else 2))
        }

    def evidence(self, node: str) -> list[Result]:
        return [result for partner, result in self.trials[node] if partner in self.good]

    def _next(self) -> list[Group]:
        if len(self.nodes) == 3 and self.rounds < 3:  # any one of them may be what both pairs share
            return [(self.nodes[self.rounds], self.nodes[(self.rounds + 1) % 3])]
        if not self.good:
            return self._blind() if self.rounds < min(_BLIND_ROUNDS, len(self.nodes) - 1) else []
        open_cases = (
            n for n in self.nodes if n not in self.good and len(self.evidence(n)) < _WITNESSES
        )
        return self.with_good(list(open_cases))

    def _blind(self) -> list[Group]:
        """Neighbours first, so that a pair shares its leaves and tests nothing above them."""
        by_leaf: dict[str, list[str]] = defaultdict(list)
        for node in self.nodes:
            by_leaf[self.leaves.get(node, "")].append(node)
        even = [n for group in by_leaf.values() for n in group[: len(group) // 2 * 2]]
        order = even + [group[-1] for group in by_leaf.values() if len(group) % 2]
        if not self.rounds:
            return list(zip(order[::2], order[1::2], strict=False))
        turn = self.rounds % max(len(order) - 1, 1)
        order = [order[0], *order[1 + turn :], *order[1 : 1 + turn]]
        return list(zip(order[::2], order[1::2], strict=False))

    def with_good(self, suspects: list[str]) -> list[Group]:
        free = sorted(self.good, key=lambda node: -self.good[node])
        pairs: list[Group] = []
        for node in sorted(suspects, key=lambda node: len(self.trials[node])):
            if not free:
                break
            met, leaf = {partner for partner, _ in self.trials[node]}, self.leaves.get(node)
            partner = min(free, key=lambda other: (other in met, self.leaves.get(other) != leaf))
            free.remove(partner)
            pairs.append((node, partner))
        return pairs

    def verdicts(self) -> tuple[dict[str, str], dict[str, str]]:
        """The bad nodes, and those of which nothing is certain, each with why."""
        bad, unsure = {}, {}
        for node in (node for node in self.nodes if node not in self.good):
            found = self.evidence(node)
            speeds = [result.busbw for result in found if result.busbw]
            failures = [
                str(result.failure or "no throughput") for result in found if not result.busbw
            ]
            if not (found and self.usual):
                last = self.trials[node][-1][1] if self.trials[node] else "it had no partner"
                unsure[node] = f"no good node to compare it with: {last}"
            elif speeds and fmean(speeds) < self.usual * (1 - self.tolerance):
                bad[node] = f"slow: {fmean(speeds):.4g} GB/s, where {self.usual:.4g} is usual"
            elif len(failures) >= _WITNESSES:
                bad[node] = failures[-1]
            elif failures:
                unsure[node] = f"it failed once: {failures[-1]}"
        return bad, unsure
