"""Hosts from an Ansible inventory, INI or YAML.

Ansible's own reader knows no lines, and would expand any range and run any script.
"""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from string import ascii_letters
from typing import Any

from rackwright.document.text import read_text
from rackwright.document.tree import Mapping, parse
from rackwright.errors import BadInputError, MistakeError
from rackwright.hosts.headings import field_of
from rackwright.hosts.records import IPV4, Host, Listing, group_name, require_few

_SECTION = re.compile(r"^[ \t]*\[([^\]:\s]+)(?::(vars|children))?\][ \t]*(?:[#;].*)?$", re.M)
_YAML = re.compile(r"""^[ \t]+["']?(hosts|children)["']?[ \t]*:""", re.M)
_RANGE = re.compile(r"\[(\d{0,9}|[a-zA-Z]):(\d{1,9}|[a-zA-Z])(?::([1-9]\d{0,8}))?\]")
_FIRST_WORD = re.compile(r"^[ \t]*+([^\s#;\[]\S*)", re.M)
"""Counting these is quick, where reading so many hosts is not."""
_READ = ("address", "bmc", "macs", "serial", "rack", "unit")
Variables = dict[str, tuple[Any, str, int]]
"""Each with its file and line."""


def read(text: str, path: Path) -> Listing | None:
    """None if the text is no inventory."""
    is_ini = _SECTION.search(text) or re.search(r"^\S+[ \t].*\bansible_host=", text[:100_000], re.M)
    if not (is_ini or _YAML.search(text)):
        return None
    require_few(len(set(_FIRST_WORD.findall(text))), str(path))
    found = _Inventory(path)
    if is_ini:
        found.take_ini(text)
    else:
        top = parse(text, str(path)).tree
        for name in top if isinstance(top, Mapping) else ():
            found.take_group(name, top[name])
    return Listing(list(found.hosts()), is_inventory=True)


class _Inventory:
    def __init__(self, path: Path) -> None:
        self._folder, self._file = path.parent, str(path)
        self._lines: dict[str, int] = {}
        self._own: dict[str, Variables] = defaultdict(dict)
        self._shared: dict[str, Variables] = defaultdict(dict)
        self._groups: dict[str, dict[str, None]] = defaultdict(dict)
        self._parents: dict[str, list[str]] = defaultdict(list)
        self._expanded = 0

    def take_ini(self, text: str) -> None:
        group, kind = "ungrouped", None
        for number, line in enumerate(text.split("\n"), 1):
            if section := _SECTION.match(line):
                group, kind = section.groups()
                continue
            if line.strip()[:1] in ("", "#", ";"):
                continue
            if kind == "vars":
                key, _, value = (part.strip() for part in line.partition("="))
                self._shared[group][key] = (
                    re.sub(r"\s+[#;].*", "", value).strip("'\""),
                    self._file,
                    number,
                )
                continue
            try:
                name, *settings = (
                    shlex.split(line, comments=True) if re.search("[\"'#]", line) else line.split()
                )
                pairs = dict(setting.split("=", 1) for setting in settings)
            except ValueError:
                fix = "write 'NAME key=value ...', with closed quotes"
                raise BadInputError.of(
                    self._file, "is not a line of an inventory", fix, number
                ) from None
            if kind == "children":
                self._parents[name].append(group)
            else:
                self._add(
                    name, group, {k: (v, self._file, number) for k, v in pairs.items()}, number
                )

    def take_group(self, name: str, group: Any) -> None:
        parts = (
            {key: value for key, value in group.items() if isinstance(value, Mapping)}
            if isinstance(group, Mapping)
            else {}
        )
        if isinstance(group, Mapping) and group.get("hosts") and "hosts" not in parts:
            raise BadInputError.of(
                self._file,
                "hosts are not a mapping",
                "write 'NAME:' for each",
                group.lines["hosts"],
            )
        self._shared[name] |= _variables(parts.get("vars"), self._file)
        for host, own in parts.get("hosts", Mapping()).items():
            self._add(host, name, _variables(own, self._file), parts["hosts"].lines[host])
        for child, own in parts.get("children", Mapping()).items():
            self._parents[child].append(name)
            self.take_group(child, own)

    def _add(self, pattern: str, group: str, own: Variables, line: int) -> None:
        names = [""]
        pieces = _RANGE.split(re.sub(r":\d+$", "", pattern))
        for start in range(0, len(pieces), 4):
            text, *bounds = pieces[start : start + 4]
            parts = self._range(*bounds, line=line, copies=len(names)) if bounds else [""]
            names = [f"{name}{text}{part}" for name in names for part in parts]
        self._expanded += len(names)
        require_few(max(len(self._lines), self._expanded // 10), self._file, line)
        for name in names:
            self._lines.setdefault(name, line)
            self._own[name] |= own
            self._groups[name][group] = None

    def _range(self, *bounds: str, line: int, copies: int) -> list[str]:
        first, last, step = bounds[0] or "0", bounds[1], int(bounds[2] or 1)
        found: list[str] = []
        if first.isdigit() and last.isdigit():
            numbers = range(int(first), int(last) + 1, step)
            require_few(len(numbers) * copies, self._file, line)
            found = [str(number).zfill(len(first) if first[0] == "0" else 0) for number in numbers]
        elif first.isalpha() and last.isalpha():
            found = list(
                ascii_letters[ascii_letters.index(first) : ascii_letters.index(last) + 1 : step]
            )
            require_few(len(found) * copies, self._file, line)
        if not found:
            raise BadInputError.of(
                self._file, f"the range [{first}:{last}] is empty", "correct it", line
            )
        return found

    def _beside(self, kind: str) -> dict[str, Variables]:
        """What host_vars or group_vars hold."""
        found: dict[str, Variables] = defaultdict(dict)
        known = (
            self._lines
            if kind == "host_vars"
            else {
                "all",
                *self._shared,
                *self._parents,
                *(g for own in self._groups.values() for g in own),
            }
        )
        for entry in sorted(self._folder.glob(f"{kind}/*")):
            name = re.sub(r"\.(ya?ml|json)$", "", entry.name)
            for path in sorted(entry.glob("*.y*ml")) if entry.is_dir() else [entry]:
                if name in known and not (text := read_text(path)).startswith("$ANSIBLE_VAULT"):
                    found[name] |= _variables(parse(text, str(path)).tree, str(path))
        return found

    def _lineage(self, name: str) -> list[str]:
        """Its groups, the nearest first."""
        found = sorted(self._groups[name], reverse=True)
        for group in found:  # it grows meanwhile
            found += [
                parent for parent in dict.fromkeys(self._parents[group]) if parent not in found
            ]
        return [group for group in found if group not in ("all", "ungrouped")]

    def hosts(self) -> Iterator[Host]:
        require_few(len(self._lines), self._file)
        of_hosts, of_groups = self._beside("host_vars"), self._beside("group_vars")
        for name, line in self._lines.items():
            groups, variables = self._lineage(name), Variables()
            for layer in (self._shared, of_groups):
                for group in ("all", *reversed(groups)):
                    variables |= layer[group]
            host = Host(self._file, line, {}, list(map(group_name, groups)))
            host.take("name", name)
            host.values.setdefault("name", name)
            host.take("address", name if IPV4.fullmatch(name) else "")
            _apply(host, variables | self._own[name] | of_hosts[name])
            yield host


def _variables(found: Any, file: str) -> Variables:
    return (
        {key: (value, file, found.lines[key]) for key, value in found.items()}
        if isinstance(found, Mapping)
        else {}
    )


def _apply(host: Host, variables: Variables) -> None:
    """`ansible_host` comes last, and so wins. It may be a name, which fixes no address."""
    for key, (value, file, line) in sorted(
        variables.items(), key=lambda item: item[0] == "ansible_host"
    ):
        name, text = (
            field_of(key),
            " ".join(map(str, value)) if isinstance(value, list) else str(value or ""),
        )
        if name not in _READ or (
            name in ("address", "bmc") and re.fullmatch(r"[a-zA-Z][\w.-]*", text)
        ):
            continue
        try:
            if "{{" in text:
                raise MistakeError("a template is not worked out here", "write its value")
            host.take(str(name), text)
        except MistakeError as mistake:
            raise BadInputError.of(file, f"{key}: {mistake.message}", mistake.fix, line) from None
