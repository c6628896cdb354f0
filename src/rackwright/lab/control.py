"""Starts, enters and removes the lab. There is one for each cache folder."""

import hashlib
import json
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from rackwright.core import assets
from rackwright.core.errors import BadInputError, StepFailedError, suggest
from rackwright.core.files import write_atomic
from rackwright.core.progress import Progress
from rackwright.core.waiting import is_empty, wait_until
from rackwright.lab import bmcs, cgroups, host, machines
from rackwright.lab.layout import KEYS_FOLDER, KNOWN_HOSTS, SSH_KEY, Layout, lay_out
from rackwright.plan.storage.file_systems import file_systems
from rackwright.project import Project
from rackwright.project.tls.store import ROOTS_FILE
from rackwright.runners.pulumi_project import project_folder
from rackwright.runners.ssh import run_over_ssh
from rackwright.runners.tools.cache import cache_root, run
from rackwright.runners.tools.helm import find_helm

_NOT_RUNNING = "The lab is not running. Start it with: rackwright lab up"


def default_spec() -> Path:
    """Return the path of the lab's spec that comes with Rackwright."""
    return assets.locate("inventories", "lab", "fleet.yaml")


def _detach(image: Path) -> str:
    """Ask the kernel to detach an image's loop device, and return the device if there was one."""
    if device := run(["losetup", "-n", "-O", "NAME", "-j", image]).strip():
        subprocess.run(["losetup", "--detach", device], capture_output=True, check=False)
    return device


def _started_at(pid: int) -> str | None:
    """Return a live process's start time, which tells it from a later one with the same id."""
    try:
        state, *fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return None
    return None if state == "Z" else fields[18]


class Lab:
    def __init__(self) -> None:
        self.folder = cache_root() / "lab"

    @property
    def pid(self) -> int | None:
        """The id of the process that holds the namespaces, while it runs."""
        try:
            holder = json.loads((self.folder / "holder.json").read_text())
        except FileNotFoundError:
            return None
        return holder["pid"] if _started_at(holder["pid"]) == holder["started"] else None

    @property
    def layout(self) -> Layout:
        """The running lab's layout. Reading it raises an error if no lab runs."""
        if not self.pid:
            raise StepFailedError(_NOT_RUNNING)
        return Layout.read(self.folder)

    def up(self, project: Project, progress: Progress) -> Layout:
        """Boot blank machines for a spec, and return their layout.

        On a running lab, it adds and removes what has changed.
        """
        from rackwright.lab.images import build_all
        from rackwright.lab.images.device_plugin import PLUGIN_IMAGE

        if obstacle := host.obstacle():
            raise StepFailedError(f"The lab cannot run here: {obstacle}.")
        lay_out(project, project.plan())  # refuses a spec that is not a lab's, before it is locked
        plan = project.lock()
        layout = lay_out(project, plan)
        if self.pid and self.layout.spec != layout.spec:
            raise StepFailedError(
                f"The lab is running {self.layout.spec}. Run: rackwright lab down"
            )
        version = plan.clusters[layout.clusters[0]].spec.software.kubernetes.version
        charts = any(cluster.spec.platform.charts for cluster in plan.clusters.values())
        if charts:
            find_helm(progress)  # `up` cannot fetch it from inside the lab's network
        store = any(map(file_systems, plan.clusters.values()))
        plugins = {cluster.spec.platform.device_plugin.image for cluster in plan.clusters.values()}
        layout.images, layout.mirror = build_all(
            progress, version, charts=charts, store=store, plugin=PLUGIN_IMAGE in plugins
        )
        if self.pid:  # nodes that have not been upgraded yet still pull the old images
            layout.mirror = list(dict.fromkeys([*layout.mirror, *self.layout.mirror]))
        if not self.pid:
            self.down()
            _forget_cluster(project)
            self.folder.mkdir(parents=True, mode=0o700)
        project.state()
        machines.install(self.folder, layout)
        bmcs.install(self.folder, layout)
        progress(f"booting {len(layout.machines)} blank machines")
        if not self.pid:
            layout.write(self.folder)
            self._start()
        self.apply(layout)
        for name in layout.machines:
            self.wait_for(name)
        return layout

    def _start(self) -> None:
        tag = f"rackwright-lab-{hashlib.sha256(bytes(self.folder)).hexdigest()[:8]}"
        parents = "".join(f"{hierarchy.own / tag}\n" for hierarchy in cgroups.hierarchies())
        write_atomic(self.folder / "cgroups", parents)
        namespaces = ["--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
        supervisor = [sys.executable, "-m", "rackwright.lab.supervisor", str(self.folder)]
        log = (os.POSIX_SPAWN_OPEN, 1, self.folder / "lab.log", os.O_WRONLY | os.O_CREAT, 0o600)
        no_input = (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0)
        pid = os.posix_spawnp(
            "unshare",
            ["unshare", *namespaces, *supervisor],
            os.environ,
            file_actions=[no_input, log, (os.POSIX_SPAWN_DUP2, 1, 2)],
            setsid=True,
        )
        holder = {"pid": pid, "started": _started_at(pid)}
        write_atomic(self.folder / "holder.json", json.dumps(holder))

    def _wait(self, what: str, done: Callable[[], bool], patience: float = 90) -> None:
        if not wait_until(done, lambda ok: ok or not self.pid, timeout=patience, interval=0.1):
            log = (self.folder / "lab.log").read_text()[-1500:]
            raise StepFailedError(f"Gave up waiting for {what}. The lab's log ends:\n{log}")

    def apply(self, layout: Layout) -> None:
        """Hand the supervisor a new layout, and wait until that is in force."""
        layout.write(self.folder)
        wanted, applied = (self.folder / "layout.json").read_text(), self.folder / "applied.json"
        self._wait("the supervisor", lambda: applied.exists() and applied.read_text() == wanted)

    def wait_for(self, machine: str, after_boot: str | None = None) -> None:
        """Wait until a machine has booted, and with `after_boot` until it has another boot id."""

        def booted() -> bool:
            ask = "systemctl is-system-running --wait >&2; cat /proc/sys/kernel/random/boot_id"
            try:
                return self.shell(machine, ask) != after_boot
            except StepFailedError:
                return False

        self._wait(f"{machine} to boot", booted)

    def status(self) -> list[dict[str, str]]:
        """Return each machine's name, kind and address, and the state that its systemd reports."""

        def state(name: str) -> str:
            try:
                return self.shell(name, "systemctl is-system-running || true").strip()
            except StepFailedError:
                return "unreachable"

        return [
            {"name": name, "kind": m.kind, "address": m.address}
            | {"state": state(name) if m.powered else "off"}
            for name, m in self.layout.machines.items()
        ]

    def inside(self, command: Sequence[object]) -> list[str]:
        """Return a command line that runs in the lab's network, which has no route out."""
        # Until the supervisor has reported, the holder may not have left the host's network.
        if not (pid := self.pid) or not (self.folder / "applied.json").exists():
            raise StepFailedError(_NOT_RUNNING)
        # The cgroup is how `down` finds what the command leaves running, such as SSH masters.
        members = self._cgroups()[-1] / cgroups.VISITORS / "cgroup.procs"
        enter = ["sh", "-c", 'echo 0 >"$0" && exec "$@"', str(members)]
        return [*enter, "nsenter", f"--target={pid}", "--net", *map(str, command)]

    def address(self, machine: str) -> str:
        """Return a machine's management address, or raise an error if there is no such machine."""
        known = self.layout.machines
        if machine not in known:
            raise BadInputError.of(
                "lab", f"there is no machine '{machine}'", suggest(machine, known)
            )
        return known[machine].address.partition("/")[0]

    def ssh_client(self) -> list[str]:
        """Return the start of an `ssh` command line that runs in the lab, with the lab's keys."""
        folder = self.layout.spec.parent
        return self.inside(
            [
                "ssh",
                "-F",
                os.devnull,
                "-i",
                folder / SSH_KEY,
                "-o",
                f'UserKnownHostsFile="{folder / KNOWN_HOSTS}"',
                "-o",
                "StrictHostKeyChecking=yes",
                "-o",
                "BatchMode=yes",
                "-o",
                "ConnectTimeout=3",
                "-o",
                "ServerAliveInterval=2",
            ]
        )

    def shell(self, machine: str, command: str, stdin: str = "") -> str:
        """Run a command on a machine as root, and return its output."""
        return run_over_ssh(self.ssh_client(), "root", self.address(machine), command, stdin)

    def down(self) -> bool:
        """Remove whatever the lab made, also after a crash. Return False if there was nothing."""
        if not self.folder.exists():
            return False
        if pid := self.pid:
            os.kill(pid, signal.SIGKILL)
        for parent in self._cgroups():
            cgroups.end_members(parent / cgroups.VISITORS)
            cgroups.remove(parent)
        for image in self.folder.glob("machines/*/disk*.img"):
            if device := wait_until(partial(_detach, image), is_empty, timeout=20, interval=0.1):
                raise StepFailedError(f"{device} is still in use.")
        if (self.folder / "layout.json").exists():
            _forget_cluster(Project(Layout.read(self.folder).spec))
        run(["rm", "-rf", "--one-file-system", self.folder])
        return True

    def _cgroups(self) -> list[Path]:
        record = self.folder / "cgroups"
        return list(map(Path, record.read_text().splitlines())) if record.exists() else []


def _forget_cluster(project: Project) -> None:
    """Delete the keys and Pulumi state of machines that no longer exist, if they were a lab's."""
    if not (project.folder / KEYS_FOLDER).is_dir():
        return
    folder = project_folder(project)
    for stack in project.state_path.glob("pulumi/.pulumi/stacks/rackwright/*.json"):
        (folder / f"Pulumi.{stack.stem}.yaml").unlink(missing_ok=True)
    (project.folder / ROOTS_FILE).unlink(missing_ok=True)
    shutil.rmtree(project.state_path)
