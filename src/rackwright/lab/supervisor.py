"""PID 1 of the lab's namespaces: keeps machines and cables as `layout.json` has them.

When it ends, however it ends, the kernel ends every machine and drops their mounts, links and loop
devices. Only cgroups are left for `lab down` to remove.
"""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from rackwright.lab import bmcs, cgroups, mirror, time_server
from rackwright.lab.hardware import board
from rackwright.lab.hardware.disks import data_disks, disk_id
from rackwright.lab.layout import BMC_PORT, MIRROR_PORT, Layout, Machine
from rackwright.lab.network import Network
from rackwright.runners.tools.cache import run

_BOOT = Path(__file__).parent / "files" / "boot.sh"
_REBOOTED = (-signal.SIGHUP, 128 + signal.SIGHUP)


class Supervisor:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.parents = [Path(line) for line in (folder / "cgroups").read_text().splitlines()]
        self.running: dict[str, subprocess.Popen[bytes]] = {}
        self.network = Network(folder)
        self.layout = self.in_force = Layout.read(folder)

    def supervise(self) -> None:
        """Start the site's services, and then follow the layout and the reboots for ever."""
        run(["ip", "link", "set", "lo", "up"])
        Path("/proc/sys/net/ipv4/ip_forward").write_text("1")
        for parent in self.parents:
            cgroups.make(parent)
            cgroups.delegate(parent)
        cgroups.make(self.parents[-1] / cgroups.VISITORS)
        mirror.serve(lambda: self.layout.mirror, MIRROR_PORT)
        time_server.serve()
        applied, bmc_server = None, None
        while True:
            text = (self.folder / "layout.json").read_text()
            rebooted = [name for name, job in self.running.items() if job.poll() in _REBOOTED]
            if text != applied or rebooted:
                self.layout, applied = Layout.model_validate_json(text), text
                self._reconcile(rebooted)
                self.in_force = self.layout
                if not bmc_server and any(m.bmc for m in self.layout.machines.values()):
                    bmc_server = bmcs.serve(self.folder, lambda: self.in_force, ("", BMC_PORT))
                (self.folder / "applied.json").write_text(text)
            time.sleep(0.1)

    def _reconcile(self, rebooted: list[str]) -> None:
        machines = {name: m for name, m in self.layout.machines.items() if m.powered}
        self.network.make_site(self.layout)
        for name in [name for name in self.running if name not in machines or name in rebooted]:
            self._power_off(name)
        starting = [name for name in machines if name not in self.running]
        for name in starting:
            hardware = machines[name].hardware
            modes = board.power_on(self.folder / "machines" / name, hardware) if hardware else {}
            self.network.add(name, machines[name], modes)
        self.network.cable(self.layout)
        for name in starting:
            self._boot(name, machines[name])

    def _boot(self, name: str, machine: Machine) -> None:
        home = self.folder / "machines" / name
        for parent in self.parents:
            cgroups.make(parent / name)
        (home / "cgroups").write_text("".join(f"{parent / name}\n" for parent in self.parents))
        split = [] if cgroups.is_unified() else cgroups.hierarchies()
        (home / "hierarchies").write_text(
            "".join(f"{h.mount.name} {h.type} {h.options}\n" for h in split)
        )
        if not (home / "disks").exists():
            disks = enumerate(data_disks(machine.hardware) if machine.hardware else ())
            lines = [f"{disk_id(d)} {_attach(home / f'disk{n}.img')}\n" for n, d in disks]
            (home / "disks").write_text("".join(lines))
        self.running[name] = subprocess.Popen(
            [
                "nsenter",
                f"--net={self.network.namespace(name)}",
                "unshare",
                "--mount",
                "--uts",
                "--ipc",
                "--pid",
                "--fork",
                "--kill-child",
                "sh",
                _BOOT,
                home,
                self.layout.images[machine.kind],
            ]
        )

    def _power_off(self, name: str) -> None:
        job = self.running.pop(name)
        job.kill()
        job.wait()
        self.network.remove(name)
        for parent in self.parents:
            cgroups.remove(parent / name)


def _attach(image: Path) -> str:
    """Attach an image to a loop device, and return the device's name and minor number."""
    device = run(["losetup", "--find", "--show", image]).strip()
    # Detaching a device that we hold open only marks it, to go when this process does.
    minor = os.minor(os.fstat(os.open(device, os.O_RDONLY)).st_rdev)
    run(["losetup", "--detach", device])
    return f"{Path(device).name} {minor}"


if __name__ == "__main__":
    Supervisor(Path(sys.argv[1])).supervise()
