"""A first spec around a host list."""

import re
from collections import Counter
from typing import Any

import yaml

from rackwright.document.schema import validate
from rackwright.document.tree import Document
from rackwright.errors import BadInputError, Problem
from rackwright.hosts import Listing
from rackwright.spec.host_lists import entry_of
from rackwright.spec.pools import NodeRecord
from rackwright.starting.subnets import existing_network

_HEAD = """\
# Before you lock this, correct each pool's `server` and each prefix, and add the gateways and the
# compute fabric. With `managed: false` the nodes are verified, and never changed.
"""


def records_of(listing: Listing) -> list[NodeRecord]:
    found, problems = [], list[Problem]()
    lines: dict[str, int] = {}
    for host in listing.hosts:
        try:
            found.append(validate(NodeRecord, Document(host.file, entry_of(host))))
        except BadInputError as error:
            problems += error.problems
        if (first := lines.setdefault(host.name, host.line)) != host.line:
            problems.append(
                Problem(
                    host.file, host.line, "name", f"{host.name} is on line {first} too", "keep one"
                )
            )
    if problems:
        raise BadInputError(problems)
    return found


def to_yaml(spec: dict[str, Any]) -> str:
    return yaml.safe_dump(
        spec, sort_keys=False, default_flow_style=None, width=200, allow_unicode=True
    )


def spec_around(listing: Listing, file: str, server: str) -> str:
    """In an inventory, whose groups overlap, one pool takes every host."""
    records_of(listing)
    groups = Counter(host.groups[0] if host.groups else "" for host in listing.hosts)
    if (
        listing.is_inventory
        or "" in groups
        or not all(re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,28}[a-z0-9])?", g) for g in groups)
    ):
        whole = file if list(groups) == [""] else {"file": file, "group": "all"}
        pools: dict[str, Any] = {"nodes": {"server": server, "hosts": whole}}
    else:
        pools = {group: {"server": server, "hosts": file} for group in groups}
    fabrics: dict[str, Any] = {}
    for network, key in (("management", "address"), ("oob", "bmc")):
        addresses = [
            f"{host.values[key]}/{host.lengths[key]}"
            if 0 < host.lengths.get(key, 0) <= 32
            else str(host.values[key])
            for host in listing.hosts
            if key in host.values
        ]
        fabrics |= {network: existing_network(addresses)} if addresses else {}
    running = all("address" in host.values for host in listing.hosts)
    cluster = {
        "managed": not running,
        "pools": pools,
        "fabrics": {"oob": "off"} | fabrics if running else fabrics,
    }
    return _HEAD + to_yaml({"version": 1, "name": "fleet", "clusters": {"main": cluster}})
