"""Which field a column's heading, or an Ansible variable, stands for."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

_IP = r"(ip(v4)?(addr(ess)?|地址)?|addr(ess)?|地址)"
_MAIN = (
    r"(host|node|os|primary|fixed|static|mgmt|management|ssh|pxe|boot|inband|主机|业务|管理|系统)"
)
_BMC = r"(bmc|ipmi|i?drac|ilo|oob|outofband|redfish|带外(管理)?)"
_SURE = {
    "name": r"(host|node|server|device|machine|computer)?name|fqdn|"
    r"(主机|节点|服务器|设备|机器)?名称?",
    "pool": r"(node)?pool|资源池|节点池",
    "state": r"state|status|状态",
    "rack": r"(rack|cabinet)(name|id|no|number)?|机[柜架](号|编号|名称)?",
    "unit": r"(rack|start)?(u|unit|position|ru)|uposition|u位",
    "address": rf"{_MAIN}?{_IP}|ansible(ssh)?host",
    "bmc": rf"{_BMC}({_IP}|host|url)?",
    "macs": rf"({_MAIN}|(eth|eno|nic|lom|port|mgmt)\d?|网卡\d?)?mac(s|addr(ess(es)?)?|地址)?\d?",
    "serial": r"serial(number|no|num)?|sn|servicetag|序列号|sn号",
    "description": r"description|备注|描述|说明",
}
_POSSIBLE = {
    "name": r"host|node|server|device|machine|主机|节点",
    "pool": r"group|role|角色|分组",
    "description": r"notes?|comments?|remarks?",
}
"""Only where no column surely is the field."""


def plain(heading: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", heading[:100]).lower())


def field_of(heading: str, patterns: Mapping[str, str] = _SURE) -> str | None:
    spellings = plain(heading), plain(re.sub(r"[(\uff08].*", "", heading[:100]))
    found = (
        f for text in spellings for f, pattern in patterns.items() if re.fullmatch(pattern, text)
    )
    # "IP (BMC)" must not pass for the node's own.
    if re.search(rf"[(\uff08].*{_BMC}", heading[:100].lower()):
        return "bmc" if re.fullmatch(_IP, spellings[1]) else None
    return next(found, None)


def fields_of(headings: Sequence[str], given: Mapping[str, str]) -> dict[int, str]:
    """By column. A field that is `given` has that heading and no other."""
    named = {plain(heading): name for name, heading in given.items()}
    found = {
        index: named[plain(text)]
        for index, text in enumerate(headings)
        if text and plain(text) in named
    }
    for patterns in (_SURE, _POSSIBLE):
        taken = {*given, *found.values()}
        for index, text in enumerate(headings):
            name = field_of(text, patterns) if text and index not in found else None
            if name and name not in taken and (patterns is _SURE or name not in found.values()):
                found[index] = name
    return found
