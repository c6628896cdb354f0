"""Reads a Cumulus Linux switch's version, applied configuration and BGP sessions."""

import re
import shlex

from rackwright.render.nos import Shell
from rackwright.render.nos.cumulus.config import Tree
from rackwright.render.nos.status import Session, json_in, understanding
from rackwright.render.nos.trees import at

_DEFAULT_HOLD = 9


def version(shell: Shell) -> str:
    """Return the release in /etc/os-release, or raise an error if it is not Cumulus Linux's."""
    output = shell("cat /etc/os-release")
    with understanding("version of Cumulus Linux"):
        fields = dict(re.findall(r'^(\w+)="?([^"\n]*)', output, re.MULTILINE))
        if fields["ID"] != "cumulus-linux":
            raise ValueError
        return str(re.findall(r"^\d+(?:\.\d+)+", fields["VERSION_ID"])[0])


def applied(shell: Shell) -> Tree:
    """Return the switch's applied configuration as NVUE's tree."""
    output = shell("nv config show -o json")
    with understanding("applied configuration"):
        parts = {key: value for part in json_in(output) for key, value in part.items()}
        tree: Tree = parts.get("set", {})
        return tree | {key: by_kind(tree[key]) for key in ("interface", "vrf") if key in tree}


def by_kind(objects: Tree) -> Tree:
    """Give each kind of name a key of its own: `eth0,swp1-4,7` becomes `eth0` and `swp1-4,7`.

    NVUE lists settings that are alike under one key.
    """
    result: Tree = {}
    for names, settings in objects.items():
        for name in re.split(r",(?=\D)", names):
            result[name] = _merged(result[name], settings) if name in result else settings
    return result


def _merged(one: object, other: object) -> object:
    if not (isinstance(one, dict) and isinstance(other, dict)):
        return other
    return one | {key: _merged(one.get(key), value) for key, value in other.items()}


def sessions(shell: Shell) -> list[Session]:
    """Return the BGP sessions of every VRF that has neighbours."""
    result = []
    for vrf, settings in applied(shell).get("vrf", {}).items():
        if settings.get("router", {}).get("bgp", {}).get("neighbor"):
            output = shell(f"nv show vrf {shlex.quote(vrf)} router bgp neighbor -o json")
            with understanding("list of BGP neighbours"):
                result += [
                    Session(vrf, name, peer.get("state", "").lower() == "established", None)
                    for name, peer in json_in(output).items()
                ]
    return result


def hold_time(shell: Shell) -> int:
    """Return the longest configured hold time.

    A session uses the shorter of its two ends' times.
    """
    holds = []
    for settings in applied(shell).get("vrf", {}).values():
        bgp = at(settings, "router bgp") or {}
        scopes = [bgp, *bgp.get("peer-group", {}).values(), *bgp.get("neighbor", {}).values()]
        holds += [str(at(scope, "timers hold")) for scope in scopes]
    return max([_DEFAULT_HOLD, *(int(hold) for hold in holds if hold.isdecimal())])
