"""Which parts of a node's variables the files of an Ansible role can read.

A variable that is named anywhere counts whole, unless Jinja's parser shows that every mention of
it is a fixed path, such as `rackwright_node.gpus['driver']`. Files that can reach a variable
without naming it count as reading every variable. So a doubt can cost a needless run of a role,
but cannot hide a change from it.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml
from jinja2 import Environment, TemplateSyntaxError, nodes

KeyPath = tuple[str, ...]

_CHECK_FILTERS = ("rackwright_probe", "rackwright_faults", "rackwright_ports", "rackwright_usage")
"""These give the whole state to the checks. Bring-up runs those checks every time, and runs the
role if one has a fault, so what they read need not be in a digest."""
_INDIRECT = re.compile(
    r"\b(hostvars|varnames)\b|\bvars\b(?!/)"  # a variable whose name is computed
    r"|\.\./|\b(role_path|playbook_dir)\b"  # a file from outside the role
    r"|\A\$ANSIBLE_VAULT"
)
_INCLUDES = ("include_role", "import_role")


class Reads:
    """The parts of each variable that a set of Ansible files can read."""

    def __init__(self, files: Iterable[Path], harmless_roles: Collection[str]) -> None:
        """`harmless_roles` may be included without what they read being counted."""
        self._texts: list[str] = []
        self._reads_everything = False
        self._paths: dict[str, list[KeyPath]] = {}
        for file in files:
            text = file.read_text(encoding="utf-8", errors="replace")
            try:
                tree = list(_walk(yaml.compose(text, _LOADER))) if _is_yaml(file) else None
            except (yaml.YAMLError, RecursionError):
                tree, self._reads_everything = None, True
            texts = [text] if tree is None else [n.value for n in tree if n.id == "scalar"]
            self._texts += texts
            is_copied = file.parent.name == "files" and "{{" not in text and "{%" not in text
            if not is_copied and any(map(_INDIRECT.search, texts)):
                self._reads_everything = True
            if any(_runs_other_roles(node, harmless_roles) for node in tree or ()):
                self._reads_everything = True

    def paths(self, variable: str) -> list[KeyPath]:
        """Return the paths under a variable that the files read. The empty path is all of it."""
        if variable not in self._paths:
            paths = {path for text in self._texts for path in _paths_in(text, variable)}
            is_whole = self._reads_everything or () in paths
            self._paths[variable] = [()] if is_whole else sorted(paths)
        return self._paths[variable]

    def values(self, variables: Mapping[str, Any]) -> list[Any]:
        """Return the parts of these variables that the files read."""
        return [_at(value, path) for name, value in variables.items() for path in self.paths(name)]


_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def _is_yaml(file: Path) -> bool:
    """Return whether Ansible reads a file as YAML.

    A site's variables may be in a file with no suffix, or in JSON, which is YAML too.
    """
    is_copied_or_filled = file.parent.name in ("files", "templates")
    return not is_copied_or_filled and file.suffix in (".yml", ".yaml", ".json", "")


def _walk(node: Any) -> Iterator[Any]:
    """Yield a YAML node and every node under it."""
    if node is None:
        return
    yield node
    if isinstance(node, yaml.MappingNode):
        for key, value in node.value:
            yield from _walk(value)
            if "{" in str(key.value):  # other keys are only names, such as `vars`
                yield key
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _walk(item)


def _runs_other_roles(node: Any, harmless: Collection[str]) -> bool:
    """Return whether a YAML node includes, or depends on, a role whose reads would count."""
    for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
        if key.value == "dependencies" and value.value:
            return True
        if str(key.value).endswith(_INCLUDES):
            options = value.value if isinstance(value, yaml.MappingNode) else ()
            if not any(k.value == "name" and str(v.value) in harmless for k, v in options):
                return True
    return False


def _paths_in(text: str, variable: str) -> list[KeyPath]:
    """Return the paths that a template, or a bare expression such as a `when`, reads."""
    mentions = len(re.findall(rf"\b{re.escape(variable)}\b", text))
    if not mentions:
        return []
    is_template = "{{" in text or "{%" in text
    try:
        tree = Environment().parse(text if is_template else "{{ " + text + " }}")
    except TemplateSyntaxError:
        return [()]
    uses = list(_uses(tree, variable))
    return [path for path in uses if path is not None] if len(uses) == mentions else [()]


def _uses(node: nodes.Node, variable: str) -> Iterator[KeyPath | None]:
    """Yield a path for each use of the variable, or None for a use that only feeds the checks."""
    if (path := _fixed_path(node, variable)) is not None:
        yield path
        return
    feeds_checks = isinstance(node, nodes.Filter) and node.name in _CHECK_FILTERS
    for child in node.iter_child_nodes():
        if feeds_checks and _fixed_path(child, variable) == ():
            yield None
        else:
            yield from _uses(child, variable)


def _fixed_path(node: nodes.Node, variable: str) -> KeyPath | None:
    """Return the keys of an expression like `variable.a['b']`, or None for any other."""
    match node:
        case nodes.Name(name=name) if name == variable:
            return ()
        case (
            nodes.Getattr(node=parent, attr=key)
            | nodes.Getitem(node=parent, arg=nodes.Const(value=str(key)))
        ):
            above = _fixed_path(parent, variable)
            return None if above is None else (*above, key)
    return None


def _at(value: Any, path: KeyPath) -> Any:
    """Return the value as far down the path as it goes. The rest may be a method, like `get`."""
    for key in path:
        if not (isinstance(value, dict) and key in value):
            break
        value = value[key]
    return value
