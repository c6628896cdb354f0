"""An inventory's hosts and groups, and the order in which Ansible applies their variables."""

from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any, NamedTuple

from rackwright.core.errors import BadInputError
from rackwright.document.tree import MAX_DEPTH, Mapping
from rackwright.spec.hosts.inventory.names import expand, require_few_mentions
from rackwright.spec.hosts.limits import require_few


class Variable(NamedTuple):
    value: Any
    file: str
    line: int


Variables = dict[str, Variable]


def variables_of(mapping: Mapping, file: str) -> Variables:
    """Return a mapping's entries as variables, each with its file and line."""
    return {key: Variable(value, file, mapping.lines[key]) for key, value in mapping.items()}


@dataclass(slots=True)
class Group:
    variables: Variables = field(default_factory=dict)
    parents: dict[str, tuple[str, int]] = field(default_factory=dict)
    """Each parent group, with the file and line that say so."""
    priority: int = 1
    depth: int = 0


@dataclass(slots=True)
class InventoryHost:
    file: str
    line: int
    groups: frozenset[str] = frozenset()
    variables: Variables = field(default_factory=dict)
    """The hosts of a range share it, so it is replaced and never changed."""


class Inventory:
    def __init__(self) -> None:
        self.hosts: dict[str, InventoryHost] = {}
        self.groups = {"all": Group(), "ungrouped": Group()}
        self.skipped: list[str] = []
        """What Ansible passes over with a warning, each with its place."""
        self._mentions = 0

    def add_group(self, name: str) -> Group:
        """Return the group of this name, which is added if it is new."""
        return self.groups.setdefault(name, Group())

    def add_child(self, parent: str, child: str, file: str, line: int) -> None:
        """Make one group a child of another, and remember the line that says so."""
        self.add_group(child).parents[parent] = file, line

    def set_variables(self, name: str, variables: Variables) -> None:
        """Set a group's variables. Its priority counts only here, and not in `group_vars`."""
        group = self.add_group(name)
        group.variables |= variables
        if priority := group.variables.pop("ansible_group_priority", None):
            try:
                group.priority = int(priority.value)
            except (TypeError, ValueError):
                message = "ansible_group_priority is not a whole number"
                raise BadInputError.of(priority.file, message, "", priority.line) from None

    def add_hosts(
        self, pattern: str, group: str, variables: Variables, file: str, line: int
    ) -> None:
        """Add the hosts that a pattern stands for to a group, with these variables."""
        names, member = expand(pattern, file, line), frozenset([group])
        self._mentions += len(names)
        require_few_mentions(self._mentions, file, line)
        require_few(len(self.hosts) + sum(name not in self.hosts for name in names), file, line)
        for name in names:
            if host := self.hosts.get(name):
                host.groups |= member
            else:
                host = self.hosts[name] = InventoryHost(file, line, member)
            if name in self.groups:  # Ansible gives them to the group of that name
                self.set_variables(name, variables)
            elif variables:
                host.variables = host.variables | variables if host.variables else variables

    def set_depths(self) -> None:
        """Give each group its longest distance from `all`. Call it when every file is read."""
        for name, group in self.groups.items():
            if name != "all":
                group.parents.setdefault("all", ("", 0))
        try:
            graph = {name: group.parents for name, group in self.groups.items()}
            order = list(TopologicalSorter(graph).static_order())
        except CycleError as error:
            loop = error.args[1]
            file, line = max(graph[c][p] for p, c in pairwise(loop))
            message = f"groups contain each other: {', '.join(loop[:20])}"
            raise BadInputError.of(file, message, "break the loop", line) from None
        for group in map(self.groups.__getitem__, order):
            for parent, (file, line) in group.parents.items():
                group.depth = max(group.depth, self.groups[parent].depth + 1)
                if group.depth > MAX_DEPTH:
                    message = f"groups are nested over the limit of {MAX_DEPTH} levels"
                    raise BadInputError.of(file, message, "flatten them", line)

    def lineage(self, direct: frozenset[str]) -> list[str]:
        """Return the groups of a host that is directly in `direct`, the weakest first."""
        pending, visited = list(direct - {"all", "ungrouped"} or ["ungrouped"]), set()
        while pending:
            if (name := pending.pop()) not in visited:
                visited.add(name)
                pending += self.groups[name].parents
        return sorted(visited, key=lambda n: (self.groups[n].depth, self.groups[n].priority, n))
