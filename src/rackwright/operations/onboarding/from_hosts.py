"""A first spec around a host list."""

import re
from collections import Counter
from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import yaml
from netaddr import IPNetwork

from rackwright.core.errors import BadInputError, Problem
from rackwright.document.schema import validate
from rackwright.document.tree import Document
from rackwright.operations.onboarding.subnets import existing_network
from rackwright.spec.host_lists import entry_of
from rackwright.spec.hosts import Host, Listing
from rackwright.spec.pools import NodeRecord

_HEAD = """\
# Before you lock this, correct each pool's `server` and each prefix, and add the gateways and the
# compute fabric. With `managed: false` the nodes are verified, and never changed.
"""
_WIDEST_PREFIX = 8


def records_of(listing: Listing) -> list[NodeRecord]:
    """Return each host as a node's record, or raise `BadInputError` with every mistake."""
    records, problems = [], list[Problem]()
    by_name: dict[str, Host] = {}
    for host in listing.hosts:
        try:
            records.append(validate(NodeRecord, Document(host.file, entry_of(host))))
        except BadInputError as error:
            problems += error.problems
        if (first := by_name.setdefault(host.name, host)) is not host:
            place = f"line {first.line}" + (f" of {first.file}" if first.file != host.file else "")
            message = f"{host.name} is on {place} too"
            problems.append(Problem(host.file, host.line, "name", message, "keep one"))
    if problems:
        raise BadInputError(problems)
    return records


def to_yaml(spec: dict[str, Any]) -> str:
    """Return a spec as YAML, with its keys in the given order and its innermost lists inline."""
    return yaml.safe_dump(
        spec, sort_keys=False, default_flow_style=None, width=200, allow_unicode=True
    )


def network_of(listing: Listing, field: str) -> dict[str, Any] | None:
    """Return the `existing` network that holds the hosts' `address` or `bmc`, if any has one."""
    addresses = [
        f"{host.values[field]}/{host.lengths[field]}"
        if 0 < host.lengths.get(field, 0) <= 32
        else str(host.values[field])
        for host in listing.hosts
        if field in host.values
    ]
    return existing_network(addresses) if addresses else None


def _is_scattered(network: dict[str, Any] | None) -> bool:
    return bool(network and IPNetwork(network["existing"]["prefix"]).prefixlen < _WIDEST_PREFIX)


def needs_cluster_addresses(listing: Listing) -> bool:
    """Return whether `ansible_host` is in no one network, and Kubespray's `ip` stands beside it."""
    records_of(listing)
    has_ip = any(source == "ip" for host in listing.hosts for source, _ in host.unread)
    return listing.is_inventory and has_ip and _is_scattered(network_of(listing, "address"))


def spec_around(listing: Listing, file: str, server: str, options: Mapping[str, Any]) -> str:
    """Return a spec whose pools read the list with `options`, the other keys of `hosts`."""
    records_of(listing)

    def pool(**more: str) -> dict[str, Any]:
        keys = deepcopy({key: value for key, value in {**options, **more}.items() if value})
        return {"server": server, "hosts": {"file": file, **keys} if keys else file}

    groups = Counter(host.groups[0] if host.groups else "" for host in listing.hosts)
    if (
        listing.is_inventory  # its groups overlap
        or "" in groups
        or not all(re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,28}[a-z0-9])?", g) for g in groups)
    ):
        pools = {"nodes": pool() if list(groups) == [""] else pool(group="all")}
    else:
        pools = {group: pool() for group in groups}
    fabrics: dict[str, Any] = {}
    for name, field in (("management", "address"), ("oob", "bmc")):
        if _is_scattered(network := network_of(listing, field)):
            message = f"its values of {field} are too far apart to be one network"
            fix = f"name another column or variable with --column {field}=NAME, or split the list"
            raise BadInputError.of(listing.hosts[0].file, message, fix)
        fabrics |= {name: network} if network else {}
    running = "management" in fabrics  # one host with an address may well be in use
    cluster = {
        "managed": not running,
        "pools": pools,
        "fabrics": {"oob": "off"} | fabrics if running else fabrics,
    }
    return _HEAD + to_yaml({"version": 1, "name": "fleet", "clusters": {"main": cluster}})
