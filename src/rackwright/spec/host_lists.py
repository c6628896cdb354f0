"""Turns each pool's `hosts` into its `nodes`. A mistake in one is then shown in its own file."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from netaddr import AddrFormatError, IPAddress, IPNetwork
from pydantic import ValidationError

from rackwright.core.errors import BadInputError, Key, Problem, suggest
from rackwright.document.tree import Document, Line, Mapping, Sequence, overlay
from rackwright.spec.hosts import Host, Listing, read_hosts
from rackwright.spec.hosts.limits import require_few
from rackwright.spec.hosts.records import NO_COLUMN, group_name
from rackwright.spec.hosts.unread import doubt
from rackwright.spec.pools import HostList


class ReadHostList(HostList):
    """A pool's `hosts` once its file has been read. No spec can set these fields."""

    notes: frozenset[str]
    """What was passed over in the file that may matter to a node."""
    addresses: frozenset[str]
    """Every address in the file, a gateway's or a site server's too, for the plan to avoid."""


def entry_of(host: Host) -> Mapping:
    """Return a host as an entry of `nodes`, with each value on its line in the host list."""
    entry = Mapping()
    for key, value in host.values.items():
        entry.put(key, value, Line(host.line, host.file))
    return entry


def expand(document: Document, folder: Path) -> None:
    """Read each pool's host list, and put its hosts into the document as the pool's `nodes`."""
    expansion = _Expansion(document, folder)
    clusters: Any = document.tree.get("clusters")
    for name, cluster in _mappings(clusters):
        pools = cluster.get("pools")
        listed = {pool_name: pool for pool_name, pool in _mappings(pools) if pool.get("hosts")}
        if listed:  # they may be shared with other clusters, through an anchor or `defaults`
            clusters[name] = overlay(cluster, Mapping())
            clusters[name]["pools"] = overlay(pools, Mapping())
        for pool_name, pool in listed.items():
            clusters[name]["pools"][pool_name] = expansion.with_nodes(
                pool, ("clusters", name, "pools", pool_name), _existing_prefixes(cluster)
            )
    expansion.finish()
    every = (pool for _, one in _mappings(clusters) for _, pool in _mappings(one.get("pools")))
    lists = (pool["nodes"] for pool in every if isinstance(pool.get("nodes"), list))
    require_few(sum(map(len, lists)), document.file)  # before the schema takes seconds over them


def _mappings(section: Any) -> Iterator[tuple[str, Mapping]]:
    items = list(section.items()) if isinstance(section, Mapping) else []
    return ((name, value) for name, value in items if isinstance(value, Mapping))


def _existing_prefixes(cluster: Mapping) -> dict[str, IPNetwork]:
    """Map `address` and `bmc` to the site's own network for them, where the spec has one."""
    networks, prefixes = dict(_mappings(cluster.get("fabrics"))), {}
    for field, name in (("address", "management"), ("bmc", "oob")):
        existing = dict(_mappings(networks.get(name))).get("existing", Mapping())
        with suppress(AddrFormatError, ValueError):  # the schema reports it
            prefixes[field] = IPNetwork(str(existing.get("prefix")).strip(), version=4)
    return prefixes


class _Expansion:
    def __init__(self, document: Document, folder: Path) -> None:
        self._document, self._folder = document, folder
        self._read: dict[str, Listing] = {}
        self._taken: set[tuple[str, str]] = set()
        self._partial: set[str] = set()
        self._problems: list[Problem] = []

    def with_nodes(self, pool: Mapping, key: Key, prefixes: dict[str, IPNetwork]) -> Mapping:
        try:
            source = HostList.model_validate(pool["hosts"])
            listing, hosts = self._members(source, key)
        except ValidationError:
            return pool  # the schema reports it
        except BadInputError as error:
            self._problems += error.problems
            return pool
        if pool.get("count") is not None:
            self._note((*key, "count"), "the host list gives the count", "remove it")
        details, nodes = self._details(pool.get("nodes"), hosts, key), Sequence()
        for host in hosts:
            nodes.append(overlay(entry_of(host), details.get(host.name, Mapping())))
            nodes.lines.append(Line(host.line, host.file))
        absent = {field for field, text in source.columns.items() if text.lower() == NO_COLUMN}
        for field in prefixes.keys() - absent:
            lacking = (host for host, node in zip(hosts, nodes, strict=True) if not node.get(field))
            self._refuse_renumbering(lacking, field, prefixes[field])
        expanded: Mapping = overlay(pool, Mapping())
        expanded["hosts"] = ReadHostList.model_construct(
            **dict(source), notes=frozenset(listing.notes), addresses=frozenset(listing.addresses)
        )
        expanded.put("nodes", nodes, pool.lines["hosts"])
        return expanded

    def _refuse_renumbering(self, hosts: Iterable[Host], field: str, prefix: IPNetwork) -> None:
        """Refuse hosts that seem to have an address in `prefix`, in a column that is not read.

        The plan would give each of them a second one.
        """
        problems: dict[str, Problem] = {}
        for host in hosts:
            for source, address in host.unread:
                if field == "bmc" and source.startswith("network_interfaces."):
                    continue  # BlueBanquise keeps BMCs on the nodes' own network
                if source not in problems and IPAddress(address) in prefix:
                    message = f"{source!r} is not read, but its {address} is in {prefix}"
                    problems[source] = doubt(host, field, source, message)
        self._problems += problems.values()

    def _note(self, key: Key, message: str, fix: str) -> None:
        self._problems.append(self._document.problem(key, message, fix))

    def _read_file(self, source: HostList) -> Listing:
        columns = {str(name): heading for name, heading in source.columns.items()}
        path = self._folder / Path(source.file).expanduser()
        return read_hosts(path, columns, source.sheet, source.encoding)

    def _members(self, source: HostList, key: Key) -> tuple[Listing, list[Host]]:
        which = source.model_dump_json(exclude={"group"})
        if which not in self._read:
            self._read[which] = self._read_file(source)
        listing = self._read[which]
        groups = dict.fromkeys(group for host in listing.hosts for group in host.groups)
        names = source.group or [str(key[-1])]
        wanted = [group_name(name) for name in names]
        if listing.pools_are_optional and not (source.group or wanted[0] in groups):
            groups = {}
        if source.group or listing.is_inventory or not groups:
            self._partial.add(which)
        if "all" in wanted or not (groups or source.group):
            return listing, listing.hosts
        self._taken |= {(which, name) for name in wanted}
        return listing, self._in_groups(listing, names, list(groups), source.file, key)

    def _in_groups(
        self, listing: Listing, names: Collection[str], groups: list[str], file: str, key: Key
    ) -> list[Host]:
        """Return the hosts in the groups `names`, and report a name that is not among `groups`."""
        # Another spelling will do, unless the inventory has a group that is spelt just so.
        exact = {name for name in names if any(name in h.ansible_groups for h in listing.hosts)}
        loose = {group_name(name) for name in names if name not in exact}
        for name in loose - set(groups):
            fix = f"choose with 'group'; {suggest(name, [*groups, 'all'])}"
            self._note((*key, "hosts"), f"{file} has no group '{name}'", fix)
        return [
            host for host in listing.hosts if exact & host.ansible_groups or loose & {*host.groups}
        ]

    def _details(self, written: Any, hosts: list[Host], key: Key) -> dict[str, Mapping]:
        names, by_name = {host.name for host in hosts}, {}
        if not isinstance(written, list):
            written = [written] if written else []
        for index, entry in enumerate(written):
            name = str(entry.get("name")) if isinstance(entry, Mapping) else str(entry)
            if name not in names or name in by_name:
                why = "is here twice" if name in by_name else "is not in the host list"
                self._note((*key, "nodes", index), f"'{name}' {why}", suggest(name, names))
            by_name[name] = entry if isinstance(entry, Mapping) else Mapping()
        return by_name

    def finish(self) -> None:
        """Raise every problem, and report each row that no pool has taken.

        A misspelt pool in a row would otherwise drop its node without a word.
        """
        for which in self._read.keys() - self._partial if not self._problems else ():
            known = sorted(name for file, name in self._taken if file == which)
            for host in self._read[which].hosts:
                if not set(host.groups) & set(known):
                    message = f"no pool takes '{host.groups[0]}'" if host.groups else "is empty"
                    fix = f"use one of: {', '.join(known)}, or choose rows with 'hosts.group'"
                    self._problems.append(Problem(host.file, host.line, "pool", message, fix))
        if self._problems:
            raise BadInputError([*self._document.problems, *self._problems])
