"""Which field a column's heading, or an Ansible variable, stands for."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache

from rackwright.spec.hosts.records import NO_COLUMN

_IP = r"(ip(v?4)?(addr(ess)?|地址)?|addr(ess)?|地址)"
_MAC = r"mac(s|addr(ess(es)?)?|地址)?\d?"
_MAIN = (
    r"(host|node|os|primary|fixed|static|mgmt|management|ssh|pxe|boot|inband|主机|业务|管理|系统)"
)
_PORT = r"((eth|eno|nic|lom|port|mgmt)\d?|网卡\d?)"
_ADMIN = r"(admin|provision(ing)?|ethernet|(eth|eno|bond)0?|server)"
_BMC = r"(i?bmc|ipmi|i?drac|ilom?|xcc|cimc|oob|outofband|redfish|带外(管理)?)"
_SURE = {
    "name": r"(host|node|server|device|machine|computer)?name|fqdn|"
    r"(主机|节点|服务器|设备|机器)?名称?",
    "pool": r"(node)?pool|资源池|节点池",
    "state": r"state|status|状态",
    "rack": r"(rack|cabinet)(name|id|no|number)?|机[柜架](号|编号|名称)?",
    "unit": r"(rack|start)?(u|unit|position|ru)|uposition|u位",
    "address": rf"{_MAIN}?{_IP}|ansible(ssh)?host",
    "bmc": rf"{_BMC}({_IP}|host|url)?",
    "macs": rf"({_MAIN}|{_PORT})?{_MAC}",
    "serial": r"serial(number|no|num)?|sn|servicetag|序列号|sn号",
    "description": r"description|备注|描述|说明",
}
_POSSIBLE = {
    "name": r"host|node|server|device|machine|主机|节点",
    "pool": r"group|role|角色|分组",
    "address": rf"{_ADMIN}{_IP}",
    "macs": rf"{_ADMIN}{_MAC}",
    "description": r"notes?|comments?|remarks?",
}
"""Headings that count only if no column surely is the field."""
OMNIA_GROUP = "functionalgroupname"
_HARMLESS = re.compile(
    rf"({_MAIN}|{_PORT}|{_ADMIN}|optional|required|ip|v4|ipv4|cidr|dhcp|lan|net(work)?|vlan|eg"
    r"|bond|hex|必填|选填|\d)*"
)
"""In brackets after an address's heading. Anything else may name another network."""
_OTHER = re.compile(
    r"\b(ib|ipoib|infiniband|roce|rdma|rail|storage|vip|gateway|gw|router|dns|nameservers?|ntp"
    r"|(net)?mask|subnet|prefix|cidr|broadcast|switch|pdu|bay|proxy|bastion|jump|args|version"
    r"|firmware|bios|routes?)\b|网关|掩码|交换机"
)


@lru_cache(maxsize=1 << 16)
def plain(heading: str) -> str:
    """Return a heading in lower case, with only its letters and digits."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", heading[:100]).lower())


def is_of_something_else(heading: str) -> bool:
    """Return whether the heading names another network, another device, or no address at all."""
    return bool(_OTHER.search(re.sub(r"[\d_]", " ", heading[:200].lower())))


@lru_cache(maxsize=1 << 16)
def field_of(heading: str, *, sure: bool = True) -> str | None:
    """Return the field that the heading surely stands for, or else possibly does."""
    patterns = _SURE if sure else _POSSIBLE

    def match(text: str) -> str | None:
        return next((f for f, pattern in patterns.items() if re.fullmatch(pattern, text)), None)

    stem, _, remark = unicodedata.normalize("NFKC", heading[:100]).partition("(")
    if not remark:
        return match(plain(stem))
    name = match(plain(stem))
    if re.search(_BMC, plain(remark)):
        return "bmc" if name in ("address", "bmc") else None
    if name in ("address", "macs"):
        return name if _HARMLESS.fullmatch(plain(remark)) else None
    return None if is_of_something_else(remark) else match(plain(heading)) or name


def _given_columns(headings: Mapping[int, str], given: Mapping[str, str]) -> dict[int, str]:
    """Map the columns that `given` names to their fields. An exact spelling goes first."""
    fields: dict[int, str] = {}
    for name, heading in given.items():
        exact = [index for index, text in headings.items() if text == heading]
        close = [index for index, text in headings.items() if plain(text) == plain(heading)]
        fields |= dict.fromkeys(exact or close if heading != NO_COLUMN else (), name)
    return fields


def fields_of(headings: Sequence[str], given: Mapping[str, str]) -> dict[int, str]:
    """Map columns to fields. A field that is `given` has that heading and no other."""
    filled = {index: text for index, text in enumerate(headings) if text}
    spellings = {plain(text) for text in filled.values()}
    fields = _given_columns(filled, given)
    if {"ipaddress", "ipv4address"} <= spellings:  # NetBox's first is IPv6 where a device has both
        filled = {index: text for index, text in filled.items() if plain(text) != "ipaddress"}
    for sure in (True, False):
        taken = {*given, *fields.values()}
        for index, text in filled.items():
            field = field_of(text, sure=sure) if index not in fields else None
            if field and field not in taken:
                fields[index] = field
                # Several possible columns of addresses are not guessed between.
                taken |= set() if sure or field in ("address", "macs") else {field}
    if "pool" not in {*given, *fields.values()}:
        fields |= {index: "pool" for index, text in filled.items() if plain(text) == OMNIA_GROUP}
    return fields
