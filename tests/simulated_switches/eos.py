"""Simulated EOS, after the chapter on configuration sessions in Arista's manual.

A configuration maps each section's first line to the set of lines under it.
"""

import difflib
import json
import re
import time

from simulated_switches.base import ROUTE, Switch

FACTORY = {"username ops secret sha512 $6$site": set(), "interface Management1": set()}
_PENDING_SESSIONS = 5


class Eos(Switch):
    def __init__(self, version="4.31.2F", commit_seconds=0):
        super().__init__()
        self.version, self.commit_seconds = version, commit_seconds
        self.running, self.saved = _copy(FACTORY), _copy(FACTORY)
        self.sessions, self.flash = {}, {}
        self.refuses = None
        self._timer = self._session = self._section = None

    def add_route(self):
        self.running[f"ip route {ROUTE} Null0"] = set()
        self.saved = _copy(self.running)

    def ports(self):
        return [line.split()[1] for line in self.running if line.startswith("interface Ethernet")]

    def catch_up(self):
        if self._timer and self.time >= self._timer[1]:
            self._abort(self._timer[0])

    def answer(self, command, stdin):
        """Like the real one, it carries on after an error."""
        self._session, output = None, []
        for line in (command or stdin).splitlines():
            if line.strip()[:1] not in ("", "!"):
                said = self._execute(line) if self._session is None else self._configure(line)
                output += [f"> {line}", said] if said and said[0] == "%" else [said]
        return "".join(f"{said}\n" for said in output if said)

    def _execute(self, line):
        match line.split():
            case ["enable"] | ["terminal", "length", "0"]:
                pass
            case ["show", "running-config"]:
                return "\n".join([*_lines(self.running), "end"])
            case ["show", *what, "|", "json"]:
                found = self._show(" ".join(what))
                return found if isinstance(found, str) else json.dumps(found, indent=4)
            case ["write", "memory"]:
                self.saved = _copy(self.running)
            case ["copy", "running-config", path]:
                self.flash[path] = _copy(self.running)
            case ["dir", "flash:"]:
                return "\n".join(f"  -rw-  5120  Jan 1 00:00  {path[6:]}" for path in self.flash)
            case ["configure", "session", name]:
                if len(self.sessions) >= _PENDING_SESSIONS:
                    return "% Maximum number of pending sessions has been reached"
                self._session = self.sessions.setdefault(name, _copy(self.running))
                self._name = name
            case ["configure", "session", name, "abort"]:
                self._abort(name)
            case ["configure", "session", name, "commit", "timer", timer] if not self._timer:
                hours, minutes, seconds = map(int, timer.split(":"))
                self._timer = name, self.time + 3600 * hours + 60 * minutes + seconds, self.running
                time.sleep(self.commit_seconds)
                self.running = self.sessions[name]
            case ["configure", "session", name, "commit"] if self._timer and self._timer[0] == name:
                self._timer = None
                del self.sessions[name]
            case _:
                return "% Invalid input"
        return ""

    def _abort(self, name):
        self.sessions.pop(name, None)
        if self._timer and self._timer[0] == name:
            self.running, self._timer = self._timer[2], None

    def _configure(self, line):
        session = self._session
        if self.refuses and self.refuses in line:
            return "% Invalid input"
        if line[0] == " ":
            self._section.add(line)
            return ""
        match line.split():
            case ["end"]:
                self._session = None
            case ["abort"]:
                self._abort(self._name)
                self._session = None
            case ["show", "session-config", "diffs"]:
                names = "system:/running-config", f"session:/{self._name}-session-config"
                both = _lines(self.running), _lines(session)
                return "\n".join(difflib.unified_diff(*both, *names, lineterm=""))
            case ["rollback", "clean-config"]:
                session.clear()
            case ["copy", path, "session-config"]:
                session.update(_copy(self.flash[path]))
            case ["no" | "default", *words]:
                for head in [head for head in session if head.split()[: len(words)] == words]:
                    del session[head]
            case _:
                self._section = session.setdefault(line, set())
        return ""

    def _show(self, what):
        match what:
            case "version":
                return {"modelName": "DCS-7060DX5-64S", "version": self.version}
            case "interfaces status":
                status = {p: "connected" if self.is_up(p) else "notconnect" for p in self.ports()}
                return {"interfaceStatuses": {p: {"linkStatus": s} for p, s in status.items()}}
            case "configuration sessions detail":
                sessions = {name: {"state": "pending"} for name in self.sessions}
                if not self._timer:
                    return {"sessions": sessions}
                if self.version < "4.32":
                    return {
                        "sessions": sessions | {self._timer[0]: {"state": "pendingCommitTimer"}}
                    }
                return {"sessions": sessions, "commitTimerSessionName": self._timer[0]}
            case "ip bgp neighbors vrf all":
                peers = self._show("ip bgp summary vrf all")["vrfs"]["default"]["peers"]
                listed = [
                    {"peerAddress": name, "state": peer["peerState"], "holdTime": self.hold_time}
                    for name, peer in peers.items()
                ]
                return {"vrfs": {"default": {"peerList": listed}}}
            case "ip bgp summary vrf all":
                text = "\n".join(_lines(self.running))
                peers = re.findall(r"neighbor ([\d.]+) peer group", text)
                peers += [f"fe80::1%Et{n}" for n in re.findall(r"r interface Ethernet(\S+)", text)]
                state = {"peerState": "Active" if self.has_lost("bgp") else "Established"}
                found = {"vrfs": {"default": {"peers": dict.fromkeys(peers, state)}}}
                return found if "router bgp" in text else "% BGP inactive"
        return "% Invalid input"


def _lines(config):
    return [line for head in sorted(config) for line in (head, *sorted(config[head]))]


def _copy(config):
    return {head: set(lines) for head, lines in config.items()}
