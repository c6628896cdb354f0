"""A check says which facts it needs and compares them with the desired state.

Every module under `checks/` is loaded, so a new check is one new file there.
"""

import importlib
import pkgutil
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from rackwright.conformance import checks
from rackwright.conformance.facts import Facts, Needs, UnreadableError
from rackwright.conformance.faults import Fault
from rackwright.plan.node_state import NodeState

Comparison = tuple[str, object, object]
"""A subject, what is expected of it, and what was found. Equal values pass."""

Compare = Callable[[NodeState, Facts], Iterator[Comparison]]
Wants = Callable[[NodeState], Needs | None]


@dataclass(frozen=True)
class Check:
    name: str
    needs: Wants
    """None for a node that the check does not apply to."""
    compare: Compare

    def faults(self, state: NodeState, facts: Facts) -> list[Fault]:
        found = []
        try:
            for subject, expected, actual in self.compare(state, facts):
                if expected != actual:
                    shown = ("nothing" if v is None else str(v) for v in (expected, actual))
                    found.append(Fault(state.name, self.name, subject, *shown))
        except UnreadableError as error:
            found.append(Fault(state.name, self.name, "probe", "an answer", str(error)))
        return found


def check(name: str, needs: Wants) -> Callable[[Compare], Check]:
    return lambda compare: Check(name, needs, compare)


@cache
def all_checks() -> tuple[Check, ...]:
    modules = [
        importlib.import_module(f"{checks.__name__}.{module.name}")
        for module in pkgutil.iter_modules(checks.__path__)
    ]
    return tuple(
        item for module in modules for item in vars(module).values() if type(item) is Check
    )


def checks_for(state: NodeState, prefix: str = "") -> list[Check]:
    return [c for c in all_checks() if c.name.startswith(prefix) and c.needs(state) is not None]


def needs_of(state: NodeState, chosen: Iterable[Check]) -> list[Needs]:
    return [needs for one in chosen if (needs := one.needs(state))]
