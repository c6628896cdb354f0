"""A node's fields from its host's Ansible variables."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from rackwright.core.errors import BadInputError, Problem, SpecError
from rackwright.spec.hosts.headings import field_of, is_of_something_else
from rackwright.spec.hosts.inventory.files import Files
from rackwright.spec.hosts.inventory.groups import Inventory, InventoryHost, Variable, Variables
from rackwright.spec.hosts.records import IPV4, NO_COLUMN, Host, Listing, addresses_in, group_name
from rackwright.spec.hosts.unread import listed

_READ = ("address", "bmc", "macs", "serial", "rack", "unit")
_CONNECTION = ("ansible_host", "ansible_ssh_host")
_INTERFACES, _NETWORKS = "network_interfaces", "networks"
"""The variables in which BlueBanquise describes a host's networks."""
_DNS_NAME = re.compile(r"(https?://)?[\w.-]*[a-zA-Z][\w.-]*/?")
_MOST_PROBLEMS = 100
_Paths = dict[str | None, list[str]]
"""The paths of variables, by field."""


def listing_of(inventory: Inventory, files: Files, given: Mapping[str, str]) -> Listing:
    """Return an inventory's hosts, each with the fields that its variables give."""
    inventory.set_depths()
    reader = _Reader(inventory, files, given)
    for name, entry in inventory.hosts.items():
        reader.take(name, entry)
        if len(reader.problems) >= _MOST_PROBLEMS:
            break
    return reader.finish()


def _leaves(path: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Yield each plain value inside a variable, with a path such as `bmc.ip4`."""
    if isinstance(value, dict | list | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(f"{path}.{key}", item)
    else:
        yield path, value


def _find(variables: Variables, path: str) -> Variable | None:
    """Return a variable, or what a path such as `network_interfaces.1.ip4` leads to."""
    root, *steps = [path] if path in variables else path.split(".")
    if root not in variables:
        return None
    value = variables[root].value
    for step in steps:
        if isinstance(value, list):
            value = {str(index): item for index, item in enumerate(value)}
        if not isinstance(value, dict) or step not in value:
            return None
        value = value[step]
    if isinstance(value, dict):  # JSON's way to write the tags `!unsafe` and `!vault`
        value = value.get("__ansible_unsafe", value.get("__ansible_vault", value))
    return variables[root]._replace(value=value)


def _text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return " ".join(map(str, value))
    return "" if value is None else str(value)


def _main_interface(variables: Variables) -> str | None:
    """Return the path of BlueBanquise's first interface on a management network, or on none."""
    given = variables.get(_INTERFACES)
    managing, unnamed = [], []
    for index, one in enumerate(given.value if given and isinstance(given.value, list) else ()):
        if not (isinstance(one, dict) and one.get("ip4")):
            continue
        if re.match(r"(net|ice)\d*-", str(one.get("network"))):
            managing.append(index)
        elif not one.get("network") and not is_of_something_else(str(one.get("interface"))):
            unnamed.append(index)
    return next((f"{_INTERFACES}.{index}" for index in (*managing, *unnamed)), None)


def _candidates(variables: Variables, host_vars: Variables) -> tuple[_Paths, _Paths]:
    """Return the variables that surely give each field, and those that possibly do."""
    sure: _Paths = defaultdict(list)
    possible: _Paths = defaultdict(list)
    for key in variables:
        field, variable = field_of(key), _find(variables, key) or variables[key]
        if field == "bmc" and isinstance(variable.value, dict):
            inner = (k for k in map(str, variable.value) if field_of(k) == "address")
            sure[field] += [f"{key}.{k}" for k in inner]
        elif isinstance(variable.value, dict) or not _text(variable.value):
            continue
        elif field == "address" and _DNS_NAME.fullmatch(_text(variable.value)):
            continue  # a name fixes no address
        elif field in _READ:
            sure[field].append(key)
        elif key in host_vars and (field := field_of(key, sure=False)) in _READ:
            possible[field].append(key)
    return sure, possible


class _Reader:
    def __init__(self, inventory: Inventory, files: Files, given: Mapping[str, str]) -> None:
        self._inventory, self._files, self._given = inventory, files, given
        self._listing = Listing([], is_inventory=True)
        self._unused = {name: path for name, path in given.items() if path != NO_COLUMN}
        self._roots = {_INTERFACES, _NETWORKS, *given.values()}
        self._roots |= {path.partition(".")[0] for path in given.values()}
        self._shared_addresses: dict[str, None] = {}
        self._bmc_names: dict[str, None] = {}
        self._of_groups = cache(self._merge_groups)
        self._of_group = cache(self._load_group)
        self.problems: list[Problem] = []

    def _is_read(self, key: str) -> bool:
        return key in self._roots or (field_of(key) or field_of(key, sure=False)) in _READ

    def _load_group(self, name: str) -> list[Variables]:
        """Return those of a group's variables that we read: the inventory's, then its files'."""
        layers = (
            self._inventory.groups[name].variables,
            self._files.variables("group_vars", name, self._is_read),
        )
        for key, variable in (item for layer in layers for item in layer.items()):
            if any(addresses_in(_text(leaf)) for _, leaf in _leaves(key, variable.value)):
                self._shared_addresses[key] = None
        return [{key: one for key, one in layer.items() if self._is_read(key)} for layer in layers]

    def _merge_groups(self, direct: frozenset[str]) -> tuple[list[str], frozenset[str], Variables]:
        """Return a host's groups, nearest first, and their variables by Ansible's precedence."""
        lineage, merged = self._inventory.lineage(direct), Variables()
        for layer in (0, 1):
            for name in lineage:
                merged |= self._of_group(name)[layer]
        named = (group_name(name) for name in lineage[::-1] if name not in ("all", "ungrouped"))
        return list(dict.fromkeys(named)), frozenset(lineage), merged

    def take(self, name: str, entry: InventoryHost) -> None:
        groups, exact, shared = self._of_groups(entry.groups)
        host_vars = entry.variables | self._files.variables("host_vars", name, self._is_read)
        variables = shared | host_vars
        host = Host(entry.file, entry.line, {}, list(groups), ansible_groups=exact)
        host.take("name", name)
        host.values.setdefault("name", name.lower())
        connection = next((_text(variables[k].value) for k in _CONNECTION if k in variables), name)
        host.ssh_name = connection if _DNS_NAME.fullmatch(connection) else None
        for field, paths in self._sources(variables, host_vars).items():
            self._take_field(host, field, paths, variables)
        for key, variable in host_vars.items():
            for path, leaf in _leaves(key, variable.value):
                host.unread += [(path, address) for address in addresses_in(_text(leaf))]
        vault = self._files.vaults.get(("host_vars", name))
        if vault and "address" not in (*host.values, *self._given) and connection == name:
            message = f"is a vault, which is not opened, and may hold {host.name}'s address"
            fix = "set ansible_host outside it, or write 'columns: {address: none}'"
            self.problems.append(Problem(str(vault), 0, "", message, fix))
        self._listing.hosts.append(host)

    def _sources(self, variables: Variables, host_vars: Variables) -> dict[str, list[str]]:
        """Map each field to the paths of the variables that give it."""
        sure, possible = _candidates(variables, host_vars)
        # A tunnel's end is not the node's address.
        addresses = [k for k in sure["address"] if not _text(variables[k].value).startswith("127.")]
        sure["address"] = [key for key in addresses if key in _CONNECTION] or addresses
        if main := _main_interface(variables):
            possible["address"], possible["macs"] = [f"{main}.ip4"], [f"{main}.mac"]
        paths = {field: sure[field] or possible[field] for field in _READ}
        return paths | {f: [] if path == NO_COLUMN else [path] for f, path in self._given.items()}

    def _take_field(self, host: Host, field: str, paths: list[str], variables: Variables) -> None:
        first: tuple[str, object] | None = None
        for path in paths:
            if not (variable := _find(variables, path)):
                continue
            self._unused.pop(field, None)
            text = _text(variable.value)
            try:
                if isinstance(variable.value, dict):
                    raise SpecError("is a mapping", f"name a value in it, like {path}.KEY")
                if "{{" in text or "{%" in text:
                    raise SpecError("a template is not worked out here", "write its value")
                if text.startswith("$ANSIBLE_VAULT"):
                    raise SpecError("a vault is not opened here", "write its value")
                if field == "bmc" and field not in self._given and _DNS_NAME.fullmatch(text):
                    self._bmc_names[path] = None
                    continue
                host.take(field, text + _prefix_length(path, text, variables))
                if field != "macs" and field in host.values:
                    first = first or (path, host.values[field])
                    if first[1] != host.values[field]:
                        message = (
                            f"differs from {first[0]}, and both could be {host.name}'s {field}"
                        )
                        fix = f"choose one under 'columns', like {{{field}: {path}}}"
                        raise SpecError(message, fix)
            except SpecError as error:
                problem = Problem(variable.file, variable.line, path, error.message, error.fix)
                self.problems.append(problem)
            self._shared_addresses.pop(path, None)

    def finish(self) -> Listing:
        listing = self._listing
        for field, path in self._unused.items() if listing.hosts and not self.problems else ():
            message = f"no host has the variable {path!r}"
            self.problems.append(
                Problem(listing.hosts[0].file, 0, field, message, "correct 'columns' or --column")
            )
        if self.problems:
            raise BadInputError(self.problems)
        listing.ignored = list(self._shared_addresses)
        if skipped := self._inventory.skipped:
            listing.notes.append(f"These are passed over, as Ansible does: {listed(skipped)}")
        if self._bmc_names:
            names = listed(self._bmc_names)
            listing.notes.append(f"These give a BMC's name, which fixes no address: {names}")
        if vaults := [str(p.relative_to(self._files.folder)) for p in self._files.vaults.values()]:
            listing.notes.append(f"Vaults that are not opened: {listed(vaults)}")
        return listing


def _prefix_length(path: str, text: str, variables: Variables) -> str:
    """Return `/16` for an `ip4` on a network of BlueBanquise's that has that length."""
    if not (path.endswith(".ip4") and IPV4.fullmatch(text)) or "/" in text:
        return ""
    network = _find(variables, path.removesuffix("ip4") + "network")
    length = network and _find(variables, f"{_NETWORKS}.{network.value}.prefix")
    return f"/{length.value}" if length and re.fullmatch(r"[0-9]{1,2}", str(length.value)) else ""
