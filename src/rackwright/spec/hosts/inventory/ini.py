"""Ansible's INI inventory."""

import ast
import re
import shlex
import warnings
from typing import Any

from rackwright.core.errors import BadInputError, suggest
from rackwright.spec.hosts.headings import field_of
from rackwright.spec.hosts.inventory.groups import Inventory, Variable, Variables

SECTION = re.compile(r"\[([^\]:\s]+)(?::(\w+))?\]\s*(?:[#;].*)?")
_GROUP = re.compile(r"([^:\]\s]+)\s*(?:#.*)?")
_BARE = re.compile(r"[\w.:/-]*")
_LONGEST_LITERAL = 100_000


def read(text: str, file: str, inventory: Inventory) -> None:
    """Add the groups, hosts and variables of an INI file to `inventory`."""
    group, kind = "ungrouped", "hosts"
    declared, used = set(inventory.groups), dict[str, int]()
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line[:1] in ("", "#", ";"):
            continue
        try:
            if section := SECTION.fullmatch(line):
                group, kind = section[1], section[2] or "hosts"
                if kind not in ("hosts", "children", "vars"):
                    raise ValueError("a section is [GROUP], [GROUP:children] or [GROUP:vars]")
                inventory.add_group(group)
                used.setdefault(group, number)
                declared.update([group] if kind != "vars" else [])
            elif line[0] == "[" and line[-1] == "]":
                raise ValueError("write a section's name without spaces")
            elif kind == "vars":
                key, equals, value = map(str.strip, line.partition("="))
                if not equals:
                    raise ValueError("write 'key=value'")
                # Ansible keeps a comment in the value, but these fields could not hold one.
                if field_of(key) in ("address", "bmc", "rack", "unit"):
                    value = re.sub(r"\s[#;].*", "", value).rstrip()
                inventory.set_variables(group, {key: Variable(_value(value), file, number)})
            elif kind == "children":
                if not (child := _GROUP.fullmatch(line)):
                    raise ValueError("write one group's name")
                inventory.add_child(group, child[1], file, number)
                used.setdefault(child[1], number)
            else:
                pattern, host_vars = _host(line, file, number)
                inventory.add_hosts(pattern, group, host_vars, file, number)
        except ValueError as error:
            message = "is not a line of an inventory"
            raise BadInputError.of(file, message, str(error), number) from None
    for name, number in used.items():
        if name not in declared:
            message = f"the group '{name}' has no section of its own, here or in an earlier file"
            raise BadInputError.of(file, message, suggest(name, sorted(declared)), number)


def _host(line: str, file: str, number: int) -> tuple[str, Variables]:
    try:
        needs_lexer = re.search(r"""["'#\\]""", line)
        pattern, *settings = shlex.split(line, comments=True) if needs_lexer else line.split()
        pairs = dict(setting.split("=", 1) for setting in settings)
    except ValueError:
        raise ValueError("write 'NAME key=value ...', with closed quotes") from None
    if not pattern or pattern.endswith(":") or pattern == "---":
        raise ValueError("write 'NAME key=value ...', or make the whole file YAML")
    return pattern, {key: Variable(_value(value), file, number) for key, value in pairs.items()}


def _value(text: str) -> Any:
    """Read a Python literal as Ansible does, but keep a number as it is spelt."""
    if _BARE.fullmatch(text) or len(text) > _LONGEST_LITERAL:
        return None if text == "None" else text
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return text
