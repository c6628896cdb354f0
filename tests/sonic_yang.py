"""Judges a config_db with yanglint and SONiC's YANG models, as `config replace` does first."""

import re
import shutil
import subprocess
from collections import Counter
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.sax.saxutils import escape

from support import reference, skip_unless_ci

_JOINED = {"profile_list": ",", "adv_speeds": ",", "src_intf": ";"}
"""The leaf-lists that config_db holds as one text."""
_WITHOUT_MODEL = ("ACL_TABLE", "ACL_RULE")
"""SONiC generates their model during its build, and the reference folder's set lacks it."""
_TREE_LINE = re.compile(r"([ |]+)\+--rw ([\w.-]+)(\*?)\S* *(?:\[(.*)\]|(\S))?")


@dataclass
class Node:
    name: str
    keys: list
    is_leaf: bool
    is_repeated: bool
    children: dict = field(default_factory=dict)


def _models():
    if not shutil.which("yanglint"):
        skip_unless_ci("yanglint is missing: install libyang2-tools")
    return sorted((reference("").parent / "switches/yang").glob("*.yang"))


def _yanglint(*arguments):
    command = ["yanglint", "--quiet", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@cache
def _tables():
    """Map each table to its module's namespace, its outermost container and its own node."""
    tables = {}
    namespaces = {
        re.search(r"(?m)^\s*module\s+([\w-]+)", text)[1]: re.search(r'namespace\s+"(.*?)"', text)[1]
        for text in map(Path.read_text, _models())
    }
    for module in _yanglint("-f", "tree", *_models()).stdout.split("module: ")[1:]:
        above = []
        for line in filter(None, map(_TREE_LINE.match, module.splitlines())):
            indent, name, star, keys, kind = line.groups()
            node = Node(name, (keys or "").split(), bool(kind), bool(star))
            above = [(depth, parent) for depth, parent in above if depth < len(indent)]
            if above:
                above[-1][1].children[name] = node
            if len(above) == 1:
                tables[name] = namespaces[module.split()[0]], above[0][1].name, node
            above.append((len(indent), node))
    return tables


def _element(name, content):
    return f"<{name}>{content}</{name}>"


def _fields(node, row):
    inner = next((child for child in node.children.values() if child.keys), None)
    if inner:  # a map, whose every field is an entry of a list
        names = list(inner.children)
        pairs = (dict(zip(names, pair, strict=True)) for pair in row.items())
        return "".join(_element(inner.name, _fields(inner, pair)) for pair in pairs)
    parts = []
    for name, value in row.items():
        is_repeated = name in node.children and node.children[name].is_repeated
        if is_repeated and name in _JOINED and isinstance(value, str):
            value = value.split(_JOINED[name])  # noqa: PLW2901
        if isinstance(value, list) != is_repeated:
            raise TypeError(f"{name} is {'not ' * is_repeated}a list")
        parts += [_element(name, escape(item)) for item in (value if is_repeated else [value])]
    return "".join(parts)


def _row(table, key, row):
    if (container := table.children.get(key)) and not container.keys:
        return _element(key, _fields(container, row))
    values = key.split("|")
    lists = [node for node in table.children.values() if len(node.keys) == len(values)]
    if not lists:
        raise LookupError(f"{table.name} has no row like {key}")
    node = next((node for node in lists if row.keys() <= node.children.keys()), lists[0])
    keys = "".join(_element(k, escape(v)) for k, v in zip(node.keys, values, strict=True))
    return _element(node.name, keys + _fields(node, row))


def _document(db):
    """In XML every value is text, as it is in config_db."""
    modules = {}
    for name in db:
        if name not in _tables():
            if name in _WITHOUT_MODEL:
                continue
            raise LookupError(f"no model has the table {name}")
        namespace, top, table = _tables()[name]
        rows = "".join(_row(table, key, row) for key, row in db[name].items())
        modules[namespace, top] = modules.get((namespace, top), "") + _element(name, rows)
    return "\n".join(f'<{top} xmlns="{ns}">{body}</{top}>' for (ns, top), body in modules.items())


def _beyond_the_models(db):
    """What sonic-utilities' generic_config_updater checks besides."""
    ports = db.get("PORT", {}).values()
    lanes = Counter(lane for port in ports for lane in port.get("lanes", "").split(","))
    yield from (f"lane {lane} is used twice" for lane, count in lanes.items() if count > 1)
    yield from (f"{name} is empty" for name, rows in db.items() if not rows)


def mistakes(*dbs):
    """Loading the models takes a second, so judge many at once. It stops at the first refused."""
    with TemporaryDirectory() as folder:
        files = [Path(folder, f"{number}.xml") for number in range(len(dbs))]
        for path, db in zip(files, dbs, strict=True):
            try:
                path.write_text(_document(db))
            except (LookupError, TypeError) as error:
                return [str(error)]
        result = _yanglint("-t", "config", *_models(), *files)
    refusal = [result.stderr or "yanglint failed"] if result.returncode else []
    return refusal + [mistake for db in dbs for mistake in _beyond_the_models(db)]
