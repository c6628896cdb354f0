"""Simulated Cumulus Linux, after the pages NVUE CLI and Config Commands of NVIDIA's manual.

A patch that unsets and sets one object is unsupported there, and is an error here.
"""

import copy
import json
from pathlib import Path

import yaml

from simulated_switches.base import ROUTE
from simulated_switches.linux import LinuxSwitch, ProgramError

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
FACTORY = {
    "system": {"hostname": "cumulus", "aaa": {"user": {"cumulus": {"hashed-password": "$6$site"}}}},
    "interface": {"eth0": {"type": "eth", "ip": {"vrf": "mgmt"}}},
}


class Cumulus(LinuxSwitch):
    def __init__(self, version="5.14.0"):
        super().__init__()
        self.write(
            "etc/os-release", f'NAME="Cumulus Linux"\nVERSION_ID={version}\nID=cumulus-linux\n'
        )
        self.running = copy.deepcopy(FACTORY)
        self.revisions, self.states = {}, {}
        self.refuses = None
        self._attached, self._timer, self._count = None, None, 0
        self._save()

    def add_route(self):
        route = {"vrf": {"default": {"router": {"static": {ROUTE: {"via": {"blackhole": {}}}}}}}}
        _set(self.running, route)
        self._save()

    def ports(self):
        return [name for name in self.running["interface"] if name.startswith("swp")]

    def catch_up(self):
        if self._timer and self.time >= self._timer[1]:
            self._roll_back()

    def _roll_back(self):
        (revision, _, self.running), self._timer = self._timer, None
        self.states[revision] = "confirm_fail"

    def _save(self):
        self.saved = copy.deepcopy(self.running)
        self.write("etc/nvue.d/startup.yaml", json.dumps([{"set": self.saved}]))

    def run_ip(self, *words):
        flags = {port: ["UP", "LOWER_UP"] if self.is_up(port) else ["UP"] for port in self.ports()}
        flags = flags or {"swp1": ["BROADCAST"]}
        if "-json" in words:
            return json.dumps([{"ifname": name, "flags": each} for name, each in flags.items()])
        return "".join(f"3: {name}: <{','.join(each)}> mtu 9216\n" for name, each in flags.items())

    def run_nv(self, *words):
        match words:
            case ["show", "vrf", vrf, "router", "bgp", "neighbor", "-o", "json"]:
                state = {"state": "active" if self.has_lost("bgp") else "established"}
                peers = self.running["vrf"][vrf]["router"]["bgp"]["neighbor"]
                return json.dumps(dict.fromkeys(peers, state))
            case ["config", "show", "-o", "json"]:
                return json.dumps([{"header": {"model": "VX"}}, {"set": _obscured(self.running)}])
            case ["config", "revision", "-o", "json"]:
                return json.dumps({name: {"state": state} for name, state in self.states.items()})
            case ["config", "patch" | "replace" as how, path]:
                return self._edit(how, yaml.load(Path(path).read_text(), _LOADER))
            case ["config", "diff", "applied", revision]:
                return _diff(self.running, self.revisions[revision])
            case ["config", "detach"]:
                if self.states.get(self._attached) == "pending":
                    self.states[self._attached] = "detached"
                self._attached = None
            case ["config", "delete", revision]:
                del self.revisions[revision], self.states[revision]
            case ["config", "save"]:
                self._save()
            case ["config", "apply", revision, *options]:
                self._apply(revision, options)
            case _:
                raise ProgramError(f"not simulated: {words}")
        return ""

    def _edit(self, how, parts):
        said = ""
        if not self._attached:
            self._count += 1
            self._attached = str(self._count)
            self.revisions[self._attached] = copy.deepcopy(self.running)
            self.states[self._attached] = "pending"
            said = f"created [rev_id: {self._attached}]\n"
        operations = {key: value for part in parts for key, value in part.items()}
        if set(operations.get("unset", ())) & set(operations.get("set", ())):
            raise ProgramError("one patch unsets and sets the same object")
        tree = self.revisions[self._attached]
        if how == "replace":
            tree.clear()
        _unset(tree, operations.get("unset", {}))
        _set(tree, operations.get("set", {}))
        return said

    def _apply(self, revision, options):
        match options:
            case ["--confirm", time, "--assume-yes"] if not self._timer:
                self._attached = None
                if self.refuses and self.refuses in str(self.revisions[revision]):
                    self.states[revision] = "invalid"
                    raise ProgramError(f"Invalid config [rev_id: {revision}]")
                seconds = int(time[:-1]) * {"s": 1, "m": 60, "h": 3600}[time[-1]]
                self._timer = revision, self.time + seconds, self.running
                self.running = copy.deepcopy(self.revisions[revision])
                self.states[revision] = "confirm"
            case ["--confirm-yes"] if self.states[revision] == "confirm":
                self._timer, self.states[revision] = None, "applied"
            case ["--confirm-no"] if self.states[revision] == "confirm":
                self._roll_back()
            case _:
                raise ProgramError(f"cannot apply revision {revision} with {options}")


def _set(tree, values):
    for key, value in values.items():
        if isinstance(value, dict):
            _set(tree.setdefault(key, {}), value)
        else:
            tree[key] = value


def _unset(tree, paths):
    for key, rest in paths.items():
        if rest is None:
            tree.pop(key, None)
        elif key in tree:
            _unset(tree[key], rest)


def _obscured(tree):
    if not isinstance(tree, dict):
        return tree
    return {k: "*" if k.endswith(("password", "secret")) else _obscured(v) for k, v in tree.items()}


def _changes(old, new):
    gone, come = dict.fromkeys(old.keys() - new.keys()), {}
    for key, value in new.items():
        if isinstance(value, dict) and isinstance(old.get(key), dict):
            for side, found in zip((gone, come), _changes(old[key], value), strict=True):
                side.update({key: found} if found else {})
        elif old.get(key) != value:
            come[key] = value
    return gone, come


def _diff(old, new):
    parts = zip(("unset", "set"), _changes(old, new), strict=True)
    shown = [{name: _obscured(tree)} for name, tree in parts if tree]
    return yaml.dump(shown, Dumper=_DUMPER) if shown else ""
