"""Configures the link that the run itself depends on, and goes back if the gateway is lost."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shlex
import signal
import socket
import time
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

DOCUMENTATION = """
module: management_link
short_description: Put the management address on its bond or port
description:
  - A link that already works, and that someone else configured, is left alone.
options:
  link:
    description: C(address), C(gateway), C(bond), C(ports) and C(macs).
    type: dict
    required: true
  files:
    description: The configuration, by path.
    type: dict
    required: true
  backend:
    description: What reads it.
    choices: [netplan, networkmanager]
    type: str
    required: true
  move:
    description: Take the live address from another interface.
    type: bool
    default: false
  patience:
    description: Seconds to wait for the gateway.
    type: int
    default: 90
"""

FOLDERS = ("/etc/netplan", "/etc/systemd/network", "/etc/NetworkManager/system-connections")
ASIDE = Path("/var/lib/rackwright/replaced-network")


class Link:
    def __init__(self, module: AnsibleModule) -> None:
        self.module, self.wanted = module, module.params["link"]
        self.host = self.wanted["address"].partition("/")[0]

    def ip(self, *words: str) -> list[dict[str, Any]]:
        """Run `ip` with these arguments, and return its parsed JSON."""
        return list(json.loads(self.module.run_command(["ip", "-d", "-j", *words])[1] or "[]"))

    def holder(self) -> dict[str, Any]:
        """Return the interface that has the management address, or {} if none has."""
        interfaces = self.ip("address")
        return next(
            (i for i in interfaces if self.host in [a["local"] for a in i["addr_info"]]), {}
        )

    def in_place(self) -> bool:
        """Return whether the address is live, and on an LACP bond if the spec asks for one."""
        holder = self.holder()
        mode = holder.get("linkinfo", {}).get("info_data", {}).get("mode")
        return mode == "802.3ad" if self.wanted["bond"] else bool(holder)

    def absent_ports(self) -> list[str]:
        """Return the link's MAC addresses and port names that no interface of the node has."""
        links = self.ip("link")
        known = {link.get(key) for link in links for key in ("ifname", "address", "permaddr")}
        known |= {
            link.get("linkinfo", {}).get("info_slave_data", {}).get("perm_hwaddr") for link in links
        }
        ports = self.wanted["macs"] + self.wanted["ports"][len(self.wanted["macs"]) :]
        return [port for port in ports if port not in known]

    def reaches_gateway(self) -> bool:
        """Return whether the gateway answers ARP. Routers often drop pings."""
        if not (gateway := self.wanted["gateway"]):
            return True
        self.module.run_command(["ip", "neighbour", "flush", "to", gateway])
        with contextlib.suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as knock:
            knock.sendto(b"", (gateway, 9))
        time.sleep(1)
        return any("REACHABLE" in entry["state"] for entry in self.ip("neighbour", "show", gateway))

    def apply(self, moving: bool, paths: list[str]) -> None:
        """Apply the configuration. A failure shows as a lost gateway, which is what matters."""
        if self.module.params["backend"] == "netplan":
            script = "netplan apply" if moving else "netplan generate && networkctl reload"
        else:
            raised = [f"nmcli --wait 20 connection up filename {path}" for path in paths]
            script = "; ".join(["nmcli connection reload", *raised])
        self.module.run_command(["sh", "-c", script])

    def replace(self, files: dict[str, str], moving: bool) -> None:
        """Put these files in place of the link's, and go back if the gateway is then lost."""
        signal.signal(signal.SIGHUP, signal.SIG_IGN)  # the session may drop; the rollback may not
        named = re.compile(rf"(?<![\d.]){re.escape(self.host)}/")
        others = [
            path
            for folder in FOLDERS
            for path in Path(folder).glob("*")
            if path.is_file() and str(path) not in files and named.search(path.read_text())
        ]
        before = {p: p.read_text() if p.exists() else None for p in (*others, *map(Path, files))}
        old = self.holder().get("ifname")
        ASIDE.mkdir(parents=True, exist_ok=True)
        for path in others:
            self.write(ASIDE / path.name, before[path])
        for path in before:
            self.write(path, files.get(str(path)))
        self.apply(moving, list(files))
        if moving and old and self.holder().get("ifname") == old:
            self.module.run_command(["ip", "address", "del", self.wanted["address"], "dev", old])
        deadline = time.monotonic() + self.module.params["patience"]
        while not (self.reaches_gateway() and self.in_place()):
            if time.monotonic() > deadline:
                for path, text in before.items():
                    self.write(path, text)
                if moving:
                    self.module.run_command(["ip", "link", "delete", self.wanted["bond"]])
                self.apply(moving, [str(path) for path, text in before.items() if text])
                self.module.fail_json(
                    msg=f"The gateway did not answer over the new link, so {old} was put back."
                )
            time.sleep(1)

    def write(self, path: Path, text: str | None) -> None:
        """Replace a file atomically with one that only root can read, or with None remove it."""
        if text is None:
            path.unlink(missing_ok=True)
            return
        draft = Path(self.module.tmpdir, "draft")
        draft.write_text(text)
        self.module.atomic_move(str(draft), str(path))
        os.chmod(path, 0o600)


def main() -> None:
    """Run the module, which moves a live address only if `move` allows that."""
    module = AnsibleModule(
        argument_spec={
            "link": {"type": "dict", "required": True},
            "files": {"type": "dict", "required": True},
            "backend": {"type": "str", "choices": ["netplan", "networkmanager"], "required": True},
            "move": {"type": "bool", "default": False},
            "patience": {"type": "int", "default": 90},
        },
        supports_check_mode=True,
    )
    link, files = Link(module), module.params["files"]
    current = {path: Path(path).read_text() for path in files if Path(path).exists()}
    watch = [f"cat {shlex.join(files)} || true"]
    moving = not link.in_place()
    if not moving and current in (files, {}):
        module.exit_json(changed=False, differs=False, watch=watch)
    if absent := link.absent_ports():
        module.fail_json(
            msg=f"This node has no port {', '.join(absent)}. Give its 'macs' in the spec, "
            "or the server's management interfaces under the spec's catalog."
        )
    if moving and not module.params["move"]:
        module.fail_json(
            msg=f"{link.host} is live on {link.holder().get('ifname')}, which is no LACP bond. "
            "--allow-moves would move it to one."
        )
    if not module.check_mode:
        link.replace(files, moving)
    module.exit_json(changed=True, differs=True, watch=watch)


if __name__ == "__main__":
    main()
