"""Ansible's YAML, JSON and TOML inventories, which all nest hosts, variables and children."""

import json
import re
import tomllib
from bisect import bisect_left
from collections import defaultdict
from typing import Any

from rackwright.core.errors import BadInputError
from rackwright.document.tree import MAX_DEPTH, Document, Mapping, parse
from rackwright.spec.hosts.inventory.groups import Inventory, variables_of

EXPORT = "read what 'ansible-inventory -i INVENTORY --list --yaml' prints instead"
_SECTIONS = ("hosts", "children", "vars")
_SURROGATES = re.compile(r"(?<!\\)\\ud[89ab]\w\w\\ud[c-f]\w\w", re.I)
_TOML_KEY = re.compile(r"""(?:"([^"]*)"|'([^']*)'|([\w-]++))[ \t]*+[=.\]]""")
_LONG_KEY = re.compile(rf"""\n[ \[]*+(?:[\w"' -]++\.){{{MAX_DEPTH}}}""")
_TOO_DEEP = f"nested over the limit of {MAX_DEPTH} levels"


def parse_yaml(text: str, file: str) -> Document:
    """Parse YAML or JSON, in which Ansible's tags `!vault` and `!unsafe` are no mistake."""
    if text.startswith(("//", "/*")):
        raise BadInputError.of(file, "starts with a comment, which JSON lacks", "remove it", 1)
    if text.lstrip().startswith("{"):  # JSON's way to escape an emoji is not YAML's
        text = _SURROGATES.sub(lambda pair: json.loads(f'"{pair[0]}"'), text)
    document = parse(text, file)
    problems = (one for one in document.problems if not one.message.startswith("the YAML tag"))
    return Document(file, document.tree, tuple(problems))


def read_yaml(text: str, file: str, inventory: Inventory) -> None:
    """Add the groups, hosts and variables of a YAML or JSON file to `inventory`."""
    document = parse_yaml(text, file)
    if document.problems:
        raise BadInputError(document.problems)
    _read_groups(document.tree or Mapping(), file, inventory, toml=False)


def read_toml(text: str, file: str, inventory: Inventory) -> None:
    """Add the groups, hosts and variables of a TOML file to `inventory`."""
    if text.count(".") > MAX_DEPTH and _LONG_KEY.search(f"\n{text}"):  # tomllib is slow on one
        raise BadInputError.of(file, _TOO_DEEP, "flatten it")
    try:
        top = tomllib.loads(text)
    except ValueError as error:
        line = re.search(r"at line (\d+)", str(error))
        message = f"is not valid TOML: {error}"
        raise BadInputError.of(file, message, line=int(line[1]) if line else 0) from None
    except RecursionError:
        raise BadInputError.of(file, _TOO_DEEP, "flatten it") from None
    places = defaultdict(list)
    for number, row in enumerate(text.split("\n"), 1):
        for key in _TOML_KEY.findall(row):
            places["".join(key)].append(number)

    def located(value: Any, line: int, depth: int) -> Any:
        """tomllib keeps no lines, so take a key's first mention from its parent's on."""
        if depth > MAX_DEPTH:
            raise BadInputError.of(file, _TOO_DEEP, "flatten it", line)
        if isinstance(value, list):
            return [located(item, line, depth + 1) for item in value]
        if not isinstance(value, dict):
            return str(value)
        mapping = Mapping()
        for key, item in value.items():
            at = bisect_left(places[key], line)
            key_line = places[key][at] if at < len(places[key]) else line
            mapping.put(key, located(item, key_line, depth + 1), key_line)
        return mapping

    _read_groups(located(top, 1, 0), file, inventory, toml=True)


def _read_groups(top: Any, file: str, inventory: Inventory, *, toml: bool) -> None:
    if not isinstance(top, Mapping):
        raise BadInputError.of(file, "is not an inventory", "start with a group, like 'all:'", 1)
    if top.get("plugin"):
        message = "sets up an inventory plugin, which is not run"
        raise BadInputError.of(file, message, EXPORT, top.lines["plugin"])
    if "_meta" in top:
        message = "is what a script prints, and not an inventory file"
        raise BadInputError.of(file, message, EXPORT, top.lines["_meta"])
    for name in top:
        _read_group(top, name, file, inventory, toml=toml)


def _mapping(parent: Mapping, key: str, file: str, fix: str) -> Mapping:
    value = parent[key] or Mapping()
    if not isinstance(value, Mapping):
        raise BadInputError.of(file, f"'{key}' is not a mapping", fix, parent.lines[key])
    return value


def _read_group(parent: Mapping, name: str, file: str, inventory: Inventory, *, toml: bool) -> None:
    if not isinstance(parent[name], Mapping | None):
        inventory.skipped.append(f"{name} ({file}:{parent.lines[name]})")
        return
    inventory.add_group(name)
    group = parent[name] or Mapping()
    for key, value in group.items():
        line = group.lines[key]
        if key not in _SECTIONS:
            inventory.skipped.append(f"{name}.{key} ({file}:{line})")
            continue
        is_list = toml and key == "children" and isinstance(value, list)
        names = [value] if isinstance(value, str) else value if is_list else None
        if names is None:
            section = _mapping(group, key, file, "write 'NAME:' for each")
        else:
            section = Mapping()
            for one in names:
                section.put(str(one), None, line)
        if key == "vars":
            inventory.set_variables(name, variables_of(section, file))
        for entry in section if key == "children" else ():
            _read_group(section, entry, file, inventory, toml=toml)
            inventory.add_child(name, entry, file, section.lines[entry])
        for entry in section if key == "hosts" else ():
            host_vars = variables_of(
                _mapping(section, entry, file, "write 'key: value' below it"), file
            )
            inventory.add_hosts(entry, name, host_vars, file, section.lines[entry])
