"""PID 1 of the lab's namespaces: keeps machines and cables as `layout.json` has them.

When it ends, however it ends, the kernel ends every machine and drops their mounts, links and loop
devices. Only cgroups are left for `lab down` to remove.
"""

import hashlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from rackwright.lab import cgroups, mirror, time_server
from rackwright.lab.layout import MIRROR_PORT, Layout, Machine, Plug
from rackwright.plan.switch_state import SWITCH_MTU

DISK_BYTES = 1 << 30
_BOOT = Path(__file__).parent / "files" / "boot.sh"
_REBOOTED = (-signal.SIGHUP, 128 + signal.SIGHUP)


def run(*words: object) -> str:
    return subprocess.run(
        list(map(str, words)), check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def _short(*parts: str) -> str:
    return hashlib.sha256("/".join(parts).encode()).hexdigest()[:10]


def _mac(plug: Plug) -> str:
    return ":".join(["02", *(_short(*plug)[n : n + 2] for n in range(0, 10, 2))])


class Supervisor:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.parents = [Path(line) for line in (folder / "cgroups").read_text().splitlines()]
        self.running: dict[str, subprocess.Popen[bytes]] = {}
        self.plugged: set[tuple[Plug, Plug]] = set()
        self.layout = Layout.read(folder)

    def supervise(self) -> None:
        run("ip", "link", "set", "lo", "up")
        Path("/proc/sys/net/ipv4/ip_forward").write_text("1")
        for parent in self.parents:
            cgroups.make(parent)
            cgroups.delegate(parent)
        cgroups.make(self.parents[-1] / cgroups.VISITORS)
        mirror.serve(lambda: self.layout.mirror, MIRROR_PORT)
        time_server.serve()
        applied = None
        while True:
            text = (self.folder / "layout.json").read_text()
            rebooted = [name for name, job in self.running.items() if job.poll() in _REBOOTED]
            if text != applied or rebooted:
                self.layout, applied = Layout.model_validate_json(text), text
                self._reconcile(rebooted)
                (self.folder / "applied.json").write_text(text)
            time.sleep(0.1)

    def _reconcile(self, rebooted: list[str]) -> None:
        machines = {name: m for name, m in self.layout.machines.items() if m.powered}
        self._site_network()
        for name in [name for name in self.running if name not in machines or name in rebooted]:
            self._power_off(name)
        starting = [name for name in machines if name not in self.running]
        for name in starting:
            self._wire(name, machines[name])
        wanted = {c for c in self.layout.cables if c[0][0] in machines and c[1][0] in machines}
        for cable in sorted(self.plugged - wanted):
            self._unplug(cable)
        for cable in sorted(wanted - self.plugged):
            self._plug(cable)
        for name in starting:
            self._boot(name, machines[name])

    def _site_network(self) -> None:
        for gateway in self.layout.gateways:
            bridge = f"br{_short(gateway.partition('/')[0])}"
            if not Path(f"/proc/sys/net/ipv4/conf/{bridge}").exists():
                run("ip", "link", "add", bridge, "address", _mac((bridge, "")), "type", "bridge")
                run("ip", "address", "add", gateway, "dev", bridge)
                run("ip", "link", "set", bridge, "up")
        for prefix, via in self.layout.routes.items():
            run("ip", "route", "replace", prefix, "via", via)

    def _namespace(self, name: str) -> Path:
        return self.folder / "machines" / name / "netns"

    def _ip(self, name: str, *words: object) -> None:
        run("nsenter", f"--net={self._namespace(name)}", "ip", *words)

    def _wire(self, name: str, machine: Machine) -> None:
        """A new network namespace at each boot, so that only saved settings survive a reboot."""
        self._namespace(name).touch()
        run("unshare", f"--net={self._namespace(name)}", "true")
        link = f"m{_short(name)}"
        run(
            *("ip", "link", "add", link, "type", "veth", "peer", "name", machine.port),
            *("address", _mac((name, machine.port)), "netns", self._namespace(name)),
        )
        run("ip", "link", "set", link, "master", f"br{_short(machine.gateway)}", "up")

    def _plug(self, cable: tuple[Plug, Plug]) -> None:
        a, b = ((p[1], "address", _mac(p), "netns", self._namespace(p[0])) for p in cable)
        run("ip", "link", "add", *a, "type", "veth", "peer", "name", *b)
        for name, port in cable:
            # A switch's port is still there, configured, when a cable comes back. A veth is new.
            if self.layout.machines[name].kind == "switch":
                self._ip(name, "link", "set", port, "mtu", SWITCH_MTU, "up")
        self.plugged.add(cable)

    def _unplug(self, cable: tuple[Plug, Plug]) -> None:
        self._ip(cable[0][0], "link", "delete", cable[0][1])
        self.plugged.remove(cable)

    def _boot(self, name: str, machine: Machine) -> None:
        home = self.folder / "machines" / name
        for parent in self.parents:
            cgroups.make(parent / name)
        (home / "cgroups").write_text("".join(f"{parent / name}\n" for parent in self.parents))
        split = [] if cgroups.is_unified() else cgroups.hierarchies()
        (home / "hierarchies").write_text(
            "".join(f"{found.mount.name} {found.type} {found.options}\n" for found in split)
        )
        (home / "hardware.json").write_text(json.dumps(machine.hardware))
        if not (home / "disks").exists():
            (home / "disks").write_text("".join(_disk(home, n) for n in range(machine.disks)))
        self.running[name] = subprocess.Popen(
            [
                *("nsenter", f"--net={self._namespace(name)}"),
                *("unshare", "--mount", "--uts", "--ipc", "--pid", "--fork", "--kill-child"),
                *("sh", _BOOT, home, self.layout.images[machine.kind]),
            ]
        )

    def _power_off(self, name: str) -> None:
        job = self.running.pop(name)
        job.kill()
        job.wait()
        for cable in [c for c in self.plugged if name in (c[0][0], c[1][0])]:
            self._unplug(cable)
        run("ip", "link", "delete", f"m{_short(name)}")
        run("umount", self._namespace(name))
        for parent in self.parents:
            cgroups.remove(parent / name)


def _disk(home: Path, number: int) -> str:
    image = home / f"disk{number}.img"
    with image.open("ab") as file:
        file.truncate(DISK_BYTES)
    device = run("losetup", "--find", "--show", image).strip()
    # Detaching a device that we hold open only marks it, to go when this process does.
    minor = os.minor(os.fstat(os.open(device, os.O_RDONLY)).st_rdev)
    run("losetup", "--detach", device)
    return f"nvme-LAB_{number} {Path(device).name} {minor}\n"


if __name__ == "__main__":
    Supervisor(Path(sys.argv[1])).supervise()
