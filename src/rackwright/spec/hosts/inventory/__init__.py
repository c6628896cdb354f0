"""Hosts from a static Ansible inventory, with the meaning that `ansible-inventory` gives it.

Ansible's own reader is not used. It would expand a range of any size, turn an all-digit MAC or
serial into a number, follow whichever ansible.cfg is at hand, and keep half of a broken file.
"""

import re
from collections.abc import Mapping
from pathlib import Path

from rackwright.core.errors import BadInputError
from rackwright.spec.hosts.headings import field_of
from rackwright.spec.hosts.inventory import ini, nested
from rackwright.spec.hosts.inventory.fields import listing_of
from rackwright.spec.hosts.inventory.files import Files
from rackwright.spec.hosts.inventory.groups import Inventory
from rackwright.spec.hosts.inventory.names import require_few_names
from rackwright.spec.hosts.records import Listing, addresses_in

_HEAD = 1_000_000
_SIGNIFICANT = re.compile(r"^[ \t]*+([^\s#;].*)", re.M)
_YAML_START = re.compile(r"""---(\s|$)|%YAML|\{|("[^"]*"|'[^']*'|[^\s,;=]+)[ \t]*:(\s|$)""")
_YAML_KEY = re.compile(
    r"""(^[ \t]++|[{,]\s*+)["']?(hosts|children|vars)["']?[ \t]*:|^plugin:""", re.M
)
_HOST_LINE = re.compile(r"""[\w.:\[\]-]+(\s+\w+=.*|\s*(#.*)?)""")
_TABLES, _DOCUMENTS = (".csv", ".tsv", ".txt"), (".yml", ".yaml", ".json")


def is_inventory(text: str, path: Path, given: Mapping[str, str]) -> bool:
    """Return whether a file is an inventory and not a table, by its content and then its name."""
    suffix, head = path.suffix.lower(), text[:_HEAD]
    if suffix in (".ini", ".toml", *_DOCUMENTS) or text.startswith("$ANSIBLE_VAULT"):
        return True
    if re.match(r"#! ?/", text) or (_is_yaml(text) and _YAML_KEY.search(head)):
        return True
    lines = [
        line.strip() for line in _SIGNIFICANT.findall(head[: head.rfind("\n") + 1 or None])[:50]
    ]
    if not lines:
        return False
    is_cells = any(re.match(r"[^\s=]*[,;|]", line) for line in lines)
    if not is_cells and any(map(ini.SECTION.fullmatch, lines)):
        return True
    if not all(map(_HOST_LINE.fullmatch, lines)):
        return False
    if any("=" in line.partition("#")[0] for line in lines):
        return True
    is_headed = "name" in given or field_of(lines[0], sure=False) or any(map(field_of, lines))
    return not (is_headed or suffix in _TABLES)


def _is_yaml(text: str) -> bool:
    first = _SIGNIFICANT.search(text)
    return bool(first and _YAML_START.match(first[1]))


def _format(path: Path, text: str) -> str:
    """Return `toml`, `yaml` or `ini`.

    Ansible takes INI under any name, but a broken YAML file is best explained as YAML.
    """
    if path.suffix.lower() == ".toml":
        return "toml"
    lines = _SIGNIFICANT.findall(text[:_HEAD])[:1] if path.suffix.lower() in _DOCUMENTS else []
    is_broken = any(not re.match(r"[\w\[]", line) for line in lines)
    return "yaml" if is_broken or _is_yaml(text) else "ini"


def read_file(text: str, path: Path, given: Mapping[str, str], encoding: str | None) -> Listing:
    """Read the hosts from an inventory's text, with the variables in the folders beside it."""
    return _read({path: text}, Files(path.parent, encoding), given)


def read_folder(folder: Path, given: Mapping[str, str], encoding: str | None) -> Listing:
    """Read the hosts from every inventory file in a folder, in Ansible's order."""
    files = Files(folder, encoding)
    return _read({path: files.text(path) for path in files.sources()}, files, given)


def _read(sources: Mapping[Path, str], files: Files, given: Mapping[str, str]) -> Listing:
    for path, text in sources.items():
        if text.startswith("$ANSIBLE_VAULT"):
            raise BadInputError.of(path, "is a vault, which is not opened", nested.EXPORT)
        if re.match(r"#! ?/", text):
            raise BadInputError.of(path, "is a script, which is not run", nested.EXPORT)
    formats = {path: _format(path, text) for path, text in sources.items()}
    require_few_names((str(path), text, formats[path]) for path, text in sources.items())
    inventory = Inventory()
    readers = {"ini": ini.read, "yaml": nested.read_yaml, "toml": nested.read_toml}
    for path, text in sources.items():
        readers[formats[path]](text, str(path), inventory)
    listing = listing_of(inventory, files, given)
    listing.addresses = files.addresses.union(*map(addresses_in, sources.values()))
    return listing
