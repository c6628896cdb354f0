"""YAML to a tree that remembers lines and retypes nothing.

Every scalar stays text (`12.10`, `no`, `2:1`); the schema decides what it means. The tree is built
from parser events, so depth and alias limits apply before anything large exists.
"""

from dataclasses import dataclass
from typing import Any

import yaml

from rackwright.core.errors import BadInputError, Key, Problem, spelled

MAX_DEPTH = 100
MAX_ALIAS_VALUES = MAX_ENTRIES = 2_000_000

_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_NULLS = frozenset(("", "~", "null", "Null", "NULL"))
_TOO_DEEP = f"nested over the limit of {MAX_DEPTH} levels"
_NO_KEY: Any = object()


class Plain(str):
    """A scalar written without quotes."""

    __slots__ = ()


class Line(int):
    """A line of another file than the document's own."""

    file: str

    def __new__(cls, number: int, file: str) -> "Line":
        line = super().__new__(cls, number)
        line.file = file
        return line


class Mapping(dict[str, Any]):
    __slots__ = ("lines",)

    def __init__(self) -> None:
        self.lines: dict[str, int] = {}

    def put(self, key: str, value: object, line: int) -> None:
        """Set a key, and remember the line that it is on."""
        self[key], self.lines[key] = value, line


class Sequence(list[Any]):
    __slots__ = ("lines",)

    def __init__(self) -> None:
        self.lines: list[int] = []


@dataclass(frozen=True)
class Document:
    file: str
    tree: Any
    problems: tuple[Problem, ...] = ()

    def problem(self, key: Key, message: str, fix: str = "") -> Problem:
        """Return a problem at `key`, on the line of the deepest part of it that the file has."""
        node, line = self.tree, 1
        for part in key:
            if isinstance(node, Mapping) and (typed := spelled(str(part), node)) in node:
                node, line = node[typed], node.lines[typed] or line
            elif isinstance(node, Sequence) and isinstance(part, int) and part < len(node):
                node, line = node[part], node.lines[part]
            else:
                break
        if isinstance(line, Line):
            column = next((part for part in reversed(key) if isinstance(part, str)), "")
            return Problem(line.file, int(line), column, message, fix)
        return Problem(self.file, line, dotted(key), message, fix)


def dotted(key: Key) -> str:
    """Return a key as messages show it, such as `pools.gpu.nodes[2]`."""
    return "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in key).removeprefix(".")


def overlay(base: Any, top: Any) -> Any:
    """Return `top` over `base`, with their lines. Mappings merge, and anything else replaces."""
    if not (isinstance(base, Mapping) and isinstance(top, Mapping)):
        return top
    merged = Mapping()
    for key, value in base.items():
        merged.put(key, value, base.lines[key])
    for key, value in top.items():
        merged.put(key, overlay(base.get(key), value), top.lines[key])
    return merged


def as_text(node: Any) -> Any:
    """Return a tree as ordinary dictionaries, lists and strings, which can be written as YAML."""
    if isinstance(node, dict):
        return {key: as_text(value) for key, value in node.items()}
    if isinstance(node, list):
        return list(map(as_text, node))
    return None if node is None else str(node)


def parse(text: str, file: str) -> Document:
    """Read YAML into a tree whose values are all text, and which remembers their lines."""
    if sum(map(text.count, "\n,")) > MAX_ENTRIES:  # now, before they fill the memory
        raise BadInputError.of(file, f"is over the limit of {MAX_ENTRIES:,} lines and commas")
    builder = _Builder(file)
    try:
        for event in yaml.parse(text, _Loader):
            builder.take(event)
    except yaml.MarkedYAMLError as error:
        raise BadInputError([*builder.problems, _syntax(error, text, file)]) from None
    except yaml.reader.ReaderError as error:
        line = text.encode()[: error.position].count(b"\n") + 1
        raise BadInputError.of(file, "has a control character", "remove it", line) from None
    return Document(file, builder.root, tuple(builder.problems))


def _syntax(error: yaml.MarkedYAMLError, text: str, file: str) -> Problem:
    lines = text.split("\n")
    number = min(error.problem_mark.line if error.problem_mark else 0, len(lines) - 1)
    if "nesting depth" in str(error.problem):  # libyaml looks ahead, so it can get there first
        return Problem(file, number + 1, "", _TOO_DEEP, "flatten it")
    line = lines[number]
    indent = line[: len(line) - len(line.lstrip())]
    fix = "check the indentation, brackets and quotes"
    if error.context_mark and error.context_mark.line != number:
        fix += f" from line {error.context_mark.line + 1} on"
    if any(row.startswith(("<<<<<<<", ">>>>>>>")) for row in lines):
        fix = "resolve the merge conflict"
    elif any("\xa0" in row for row in lines[max(number - 1, 0) : number + 1]):
        fix = "replace the no-break space, as pasted from a web page, with a plain one"
    elif line.startswith("```"):
        fix = "remove the Markdown fence"
    elif indent.strip(" "):
        fix = "indent with plain spaces, not tabs"
    return Problem(file, number + 1, "", f"not valid YAML: {error.problem}", fix)


@dataclass
class _Open:
    """A mapping or list whose end has not been read yet."""

    value: Mapping | Sequence
    anchor: str | None
    line: int
    size: int = 1
    depth: int = 1
    key: Any = _NO_KEY
    key_line: int = 0
    merges: tuple[Mapping, ...] = ()


class _Builder:
    def __init__(self, file: str) -> None:
        self.file = file
        self.root: Any = None
        self.problems: list[Problem] = []
        self.stack: list[_Open] = []
        self.anchors: dict[str, tuple[Any, int, int]] = {}
        self.aliased = 0

    def take(self, event: Any) -> None:
        line = event.start_mark.line + 1
        if getattr(event, "tag", None) not in (None, "!", "tag:yaml.org,2002:str"):
            self._note(line, f"the YAML tag {event.tag} is not supported", "remove the tag")
        if isinstance(event, yaml.ScalarEvent):
            value: Any = event.value
            if not event.style and event.tag is None:
                value = None if value in _NULLS else Plain(value)
            self._add(value, line, event.anchor, 1 + len(event.value) // 100, 0)
        elif isinstance(event, yaml.CollectionStartEvent):
            self._check_depth(1, line)
            is_mapping = isinstance(event, yaml.MappingStartEvent)
            self.stack.append(_Open(Mapping() if is_mapping else Sequence(), event.anchor, line))
        elif isinstance(event, yaml.CollectionEndEvent):
            self._close(self.stack.pop())
        elif isinstance(event, yaml.AliasEvent):
            self._alias(str(event.anchor), line)

    def _note(self, line: int, message: str, fix: str) -> None:
        key = tuple(
            len(level.value) if isinstance(level.value, Sequence) else str(level.key)
            for level in self.stack
            if isinstance(level.value, Sequence) or level.key is not _NO_KEY
        )
        self.problems.append(Problem(self.file, line, dotted(key), message, fix))

    def _stop(self, line: int, message: str, fix: str) -> BadInputError:
        return BadInputError([*self.problems, Problem(self.file, line, "", message, fix)])

    def _check_depth(self, more: int, line: int) -> None:
        if len(self.stack) + more > MAX_DEPTH:
            raise self._stop(line, _TOO_DEEP, "flatten it")

    def _alias(self, name: str, line: int) -> None:
        if name not in self.anchors:
            raise self._stop(line, f"*{name} has no finished anchor", f"define &{name} above it")
        value, size, depth = self.anchors[name]
        self.aliased += size
        if self.aliased > MAX_ALIAS_VALUES:
            raise self._stop(
                line,
                f"aliases expand to over the limit of {MAX_ALIAS_VALUES:,} values",
                "put shared settings under 'defaults'",
            )
        self._check_depth(depth, line)
        self._add(value, line, None, size, depth)

    def _close(self, done: _Open) -> None:
        if isinstance(done.value, Mapping):
            for source in done.merges:
                for key, value in source.items():
                    if key not in done.value:
                        done.value.put(key, value, source.lines[key])
        self._add(done.value, done.line, done.anchor, done.size, done.depth)

    def _add(self, value: Any, line: int, anchor: str | None, size: int, depth: int) -> None:
        if anchor:
            self.anchors[anchor] = (value, size, depth)
        if not self.stack:
            if self.root is None:
                self.root = value
            elif value is not None:
                self._note(line, "a second YAML document starts here", "remove the '---' line")
            return
        parent = self.stack[-1]
        parent.size += size
        parent.depth = max(parent.depth, depth + 1)
        if isinstance(parent.value, Sequence):
            parent.value.append(value)
            parent.value.lines.append(line)
        elif parent.key is _NO_KEY:
            parent.key, parent.key_line = value, line
        else:
            self._put(parent, parent.value, value)
            parent.key = _NO_KEY

    def _put(self, parent: _Open, mapping: Mapping, value: Any) -> None:
        key, line = parent.key, parent.key_line
        if not isinstance(key, str):
            self._note(line, "a key must be text", "put it in quotes")
        elif key == "<<" and isinstance(key, Plain):
            sources = tuple(value) if isinstance(value, Sequence) else (value,)
            if all(isinstance(source, Mapping) for source in sources):
                parent.merges += sources
            else:
                self._note(line, "only mappings can be merged", "write '<<: *anchor'")
        elif key in mapping:
            self._note(line, f"duplicate key, first on line {mapping.lines[key]}", "keep one")
        else:
            mapping.put(str(key), value, line)
