"""A check says which facts it needs and compares them with the desired state.

Every module under `checks/` and `vendors/` is loaded, so a new check is one new file. The node
agent runs them too, so they may import only from `agent` and `core`.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

from rackwright.agent import checks, vendors
from rackwright.agent.facts import DriverError, Facts, Needs, UnreadableError
from rackwright.agent.faults import Fault
from rackwright.agent.state.node import NodeState
from rackwright.agent.unknown import Unknown
from rackwright.core.extensions import members

Comparison = tuple[str, object, object]
"""A subject, what is expected of it, and what was found. Equal values pass, and `Unknown` never."""

LIKE_PEERS = object()
"""Expected where the spec pins no value: whatever most nodes of the pool have."""

Compare = Callable[["NodeState", Facts], Iterator[Comparison]]
Wants = Callable[["NodeState"], Needs | None]
Census = Mapping[str, Counter[object]]
"""How many of a pool's nodes have each value, by subject."""

MALFORMED = (LookupError, ValueError, TypeError, AttributeError)


@dataclass(frozen=True)
class Check:
    name: str
    needs: Wants
    """None for a node that the check does not apply to."""
    compare: Compare
    roles: tuple[str, ...] = ()
    """The roles that a fault is work for. Hardware faults have none."""
    adopted: bool = False
    """It applies to nodes that someone else has built, too."""
    fences: bool = False
    """A fault takes the node out of service. The node agent only warns of other checks' faults."""

    def faults(
        self, state: NodeState, facts: Facts, peers: Callable[[], Census] = dict
    ) -> list[Fault]:
        """Return the node's faults. Facts that cannot be read or understood are a fault too."""
        faults: list[Fault] = []
        try:
            for fault in differences(state.name, self.name, self.compare(state, facts), peers):
                faults.append(replace(fault, port=chassis_port(state, fault.subject)))
        except UnreadableError as error:
            unknown = not isinstance(error, DriverError)
            faults.append(Fault(state.name, self.name, "probe", "an answer", str(error), unknown))
        except MALFORMED as error:
            problem = f"output in an unknown form ({error!r})"
            faults.append(Fault(state.name, self.name, "probe", "an answer", problem, unknown=True))
        return faults

    def census(self, pool: Iterable[tuple[NodeState, Facts]]) -> Census:
        """Count the values that a pool's nodes have for each subject compared with peers."""
        counts: dict[str, Counter[object]] = defaultdict(Counter)
        for state, facts in pool:
            with suppress(UnreadableError, *MALFORMED):
                for subject, expected, actual in self.compare(state, facts):
                    if expected is LIKE_PEERS and not isinstance(actual, Unknown):
                        counts[subject][actual] += 1
        return counts


def differences(
    device: str, check: str, comparisons: Iterable[Comparison], peers: Callable[[], Census]
) -> Iterator[Fault]:
    """Yield a fault for each comparison whose values differ, or whose actual value is unknown."""
    for subject, expected, actual in comparisons:
        wanted, unknown = expected, isinstance(actual, Unknown)
        if expected is LIKE_PEERS:
            wanted = "a value" if unknown else _usual(peers().get(subject), actual)
        if unknown or wanted != actual:
            want, have = ("nothing" if v is None else str(v) for v in (wanted, actual))
            yield Fault(device, check, subject, want, have, unknown)


def chassis_port(state: NodeState, subject: str) -> str:
    """Return the chassis label of the rail whose name starts the subject, if it has one."""
    name = subject.partition(" ")[0]
    rails = (rail for rail in state.rails if name in (rail.device, rail.interface))
    return next((rail.label or "" for rail in rails), "")


def _usual(counts: Counter[object] | None, actual: object) -> object:
    """Return the value that most peers have. In a tie nobody is right, so all are reported."""
    others = [(value, n) for value, n in (counts or Counter()).most_common() if value != actual]
    if not counts or not others or others[0][1] < counts[actual]:
        return actual
    return f"{others[0][0]}, as on {others[0][1]} of {counts.total()} peers"


def check(
    name: str, needs: Wants, *roles: str, adopted: bool = False, fences: bool = False
) -> Callable[[Compare], Check]:
    """Return a decorator that makes a `Check` of a function that yields comparisons."""
    return lambda compare: Check(name, needs, compare, roles, adopted, fences)


@cache
def all_checks() -> tuple[Check, ...]:
    """Return the checks of every module under `checks/` and `vendors/`, in order of module name."""
    modules = [
        *members(checks.__name__, checks.__path__).items(),
        *members(vendors.__name__, vendors.__path__).items(),
    ]
    return tuple(
        item
        for _, module in sorted(modules, key=lambda pair: pair[0])
        for item in vars(module).values()
        if type(item) is Check
    )


def checks_for(state: NodeState, prefix: str = "") -> list[Check]:
    """Return the checks that apply to a node, and whose names start with `prefix`."""
    return [
        one
        for one in all_checks()
        if one.name.startswith(prefix)
        and (one.adopted or not state.adopted)
        and one.needs(state) is not None
    ]


def needs_of(state: NodeState, chosen: Iterable[Check]) -> list[Needs]:
    """Return the facts that these checks need of the node."""
    return [needs for one in chosen if (needs := one.needs(state))]
