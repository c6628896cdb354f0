"""The addresses that the spec names and the plan does not own: gateways, servers and mirrors.

Every text value of the spec is searched, so a new key is covered without being listed here.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from ipaddress import IPv4Address, IPv4Interface
from typing import NamedTuple

from netaddr import IPNetwork
from pydantic import BaseModel

from rackwright.core.errors import Key
from rackwright.spec import Fleet
from rackwright.spec.networks import ExistingNetwork
from rackwright.spec.storage import StoragePool

_ADDRESS = re.compile(r"(?<![\w.])\d{1,3}(?:\.\d{1,3}){3}(?!\w|\.\w)(?:/\d\d?(?![\w./-]))?")
_IMAGE_TAG = re.compile(r"^((?!.*://)\S*/[\w.-]+):[\w.-]+(@\S+)?$")

_NOT_SEARCHED = {
    "addressing", "prefixes", "prefix", "exclude",  # ranges
    "nodes", "fixed", "vip",  # the fleet's own devices
    "defaults", "catalog", "checks", "description", "version", "driver", "banner",
}  # fmt: skip
_FREE_FORM = {
    "cluster", "kubelet", "proxy", "patches", "corefile", "values", "env", "args", "command",
    "sysctls", "nccl", "ucx", "hccl", "labels", "selector", "taints", "kernel_arguments",
    "extra", "management_acl",
}  # fmt: skip
"""Keys whose text is passed on unread. It may as well mean one of the fleet's own devices."""


class SiteAddress(NamedTuple):
    key: Key
    """Where the spec names it."""
    certain: bool
    """The key says that a gateway or a server has it."""

    @property
    def place(self) -> str:
        return ".".join(str(part) for part in self.key if isinstance(part, str))


def site_addresses(fleet: Fleet) -> dict[int, SiteAddress]:
    """Return each address with a key that names it, a certain one if there is any."""
    addresses: dict[int, SiteAddress] = {}
    for text, named in _texts(fleet, (), certain=True):
        for address in _hosts_in(text):
            if _outranks(named, addresses.get(address)):
                addresses[address] = named
    return addresses


def _hosts_in(text: str) -> Iterator[int]:
    """Yield each IPv4 address in the text. A whole subnet or an image's tag is not one."""
    for match in _ADDRESS.findall(_IMAGE_TAG.sub(r"\1", text)):
        with suppress(ValueError):  # four numbers that are no address
            if "/" not in match:
                yield int(IPv4Address(match))
            elif (host := IPv4Interface(match)).ip != host.network[0] or match.endswith("/32"):
                yield int(host)


def _outranks(named: SiteAddress, known: SiteAddress | None) -> bool:
    return known is None or named.certain > known.certain or named.key[-1] == "gateway"


def usual_gateways(network: ExistingNetwork) -> tuple[int, ...]:
    """Return the first and the last host of a subnet whose gateway the spec does not give."""
    subnet = IPNetwork(network.prefix)
    return () if network.gateway else (subnet.first + 1, subnet.last - 1)


def _texts(value: object, key: Key, *, certain: bool) -> Iterator[tuple[str, SiteAddress]]:
    if isinstance(value, str):
        if value.count(".") >= 3:
            yield value, SiteAddress(key, certain)
    elif isinstance(value, BaseModel):
        for field, item in value:
            on_our_nodes = isinstance(value, StoragePool) and value.pool and field == "address"
            if field not in _NOT_SEARCHED and not on_our_nodes:
                yield from _texts(item, (*key, field), certain=certain and field not in _FREE_FORM)
    elif isinstance(value, dict):
        for name, item in value.items():
            if key[-1] == "image_mirrors" or not certain:  # other keys are names of the user's
                yield from _texts(name, (*key, name), certain=certain)
            yield from _texts(item, (*key, name), certain=certain)
    elif isinstance(value, frozenset):  # all that a host list mentions, for whatever purpose
        yield from ((text, SiteAddress(key, certain=False)) for text in value)
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            yield from _texts(item, (*key, index), certain=certain)
