"""Whether a machine is in use. One that is new and idle may be rebooted without asking."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from rackwright.agent.facts import Facts, Needs, UnreadableError
from rackwright.agent.parsers import settings
from rackwright.agent.vendor import node_vendors
from rackwright.operations.bringup import applied_state

_BROUGHT_UP = (f"{applied_state.FOLDER}/base.seen", "/etc/kubernetes/kubelet.conf")
# The first line is the id of the listing's own process.
_PROCESSES = "echo $$; exec ps -eww -o pid=,ppid=,uid=,comm:16=,cgroup="
_GPU_USERS = " && ".join(filter(None, (v.process_command for v in node_vendors().values())))
_GPU_USER_PATHS = [v.process_paths for v in node_vendors().values() if v.process_paths]
# A node that has been brought up is in service whatever it runs, and may have thousands.
_SOCKETS = f"test -e {_BROUGHT_UP[0]} || ss -Htanp"
_MOUNTS, _EXPORTS = "/proc/self/mountinfo", "/var/lib/nfs/etab"
_TARGETS = {
    "an NVMe target": "/sys/kernel/config/nvmet/subsystems/*",
    "an iSCSI target": "/sys/kernel/config/target/iscsi/iqn.*",
}
NEEDS = Needs(
    {
        name: ["sh", "-c", script]
        for name, script in (
            ("processes", _PROCESSES),
            ("GPU processes", _GPU_USERS),
            ("sockets", _SOCKETS),
        )
    },
    files=[_MOUNTS, _EXPORTS],
    links=[*_BROUGHT_UP, *_GPU_USER_PATHS, *_TARGETS.values()],
    omit={"processes": r"(?m)^ *\d+ +2 +0 .{16} (-|0::/)\n"},  # the kernel's threads
)

_ROW = re.compile(r" *(\d+) +(\d+) +(\d+) (.{16}) (.*)")
_PEOPLE = range(1000, 60001)
_WORK_GROUPS = re.compile(r"/(user\.slice|machine\.slice|docker[/-]|kubepods|libpod|lxc|slurm)")
_SESSION_GROUPS = re.compile(r"user@\d+\.service/(init\.scope|session\.slice|background\.slice)")
_LOGIN = re.compile(
    r"sshd.*|sftp-server|login|su|sudo|(ba|da|z|fi)?sh|systemd|\(sd-pam\)|dbus-.*|(gpg|ssh)-agent"
)
"""A login that sits at its prompt is not work."""
_SERVERS = re.compile(
    r"kubelet|k3s.*|slurm(d|ctld|dbd)|pbs_mom|sbatchd|opensm|rpc\.mountd|mmfsd|ceph-.*|etcd|"
    r"qemu-.*|postgres|mysqld|mariadbd|ansible-playboo"
)
"""Other machines depend on these. The last is this very run, if a node is the controller."""
_SOCKET = re.compile(r"([A-Z][A-Z\d-]+) +\d+ +\d+ +\S+:(\d+) +(\S+):\S+ *(.*)")
_LOOPBACK = ("127.", "[::1]", "[::ffff:127.")
_STORES = {"lustre", "ldiskfs", "zfs", "beegfs", "wekafs", "gpfs"}
_SYSTEM_MOUNTS = re.compile(r"/|/(boot|efi|snap|dev|etc)(/.*)?|/(usr|var|var/log|home|tmp)")


class Process(NamedTuple):
    parent: int
    uid: int
    name: str
    groups: str


@dataclass(frozen=True)
class Usage:
    brought_up: bool
    """A bring-up has finished on it, or it is a member of a cluster."""
    work: tuple[str, ...]

    @property
    def in_service(self) -> bool:
        return self.brought_up or bool(self.work)

    def __str__(self) -> str:
        more = f" and {len(self.work) - 5} more" if self.work[5:] else ""
        return "is in service" if self.brought_up else f"runs {', '.join(self.work[:5])}{more}"


def usage(facts: Facts, role: str) -> Usage:
    """Return how a node is in use, from its facts. `role` is that of the node's pool."""
    brought_up = any(map(facts.targets, _BROUGHT_UP))
    try:
        return Usage(brought_up, (*_work(facts), *_services(facts), *_storage(facts, role)))
    except UnreadableError as error:
        return Usage(brought_up, (f"work that cannot be listed ({error})",))


def _work(facts: Facts) -> tuple[str, ...]:
    probe_pid, *lines = facts.output("processes").splitlines() or [""]
    rows = [row for line in lines if (row := _ROW.fullmatch(line))]
    table = {int(r[1]): Process(int(r[2]), int(r[3]), r[4].strip(), r[5]) for r in rows}
    if len(rows) != len(lines) or not probe_pid.isdigit() or int(probe_pid) not in table:
        raise UnreadableError("ps: its output is in an unknown form")
    ours = _connection(int(probe_pid), table)
    names = {
        process.name
        for pid, process in table.items()
        if _is_work(process) and ours not in _ancestry(pid, table)
    }
    on_gpus = facts.output("GPU processes").strip() or any(map(facts.targets, _GPU_USER_PATHS))
    return (*(["work on its GPUs"] if on_gpus else []), *sorted(names))


def _services(facts: Facts) -> list[str]:
    """Return a line for each TCP port that has a client on another machine.

    This finds a server of any name, and one in the kernel.
    """
    lines = facts.output("sockets").splitlines()
    rows = [row.groups() for line in lines if (row := _SOCKET.fullmatch(line))]
    if len(rows) != len(lines):
        raise UnreadableError("ss: its output is in an unknown form")
    listening = {port for state, port, _, _ in rows if state == "LISTEN"}
    served = {
        port
        for state, port, peer, owners in rows
        if state == "ESTAB" and '("sshd' not in owners and not peer.startswith(_LOOPBACK)
    }
    return [f"a service with clients on port {port}" for port in sorted(served & listening)]


def _storage(facts: Facts, role: str) -> Iterator[str]:
    """Yield the storage that the node serves or mounts.

    A server in the kernel has no process, and over RDMA no socket.
    """
    yield from (name for name, pattern in _TARGETS.items() if facts.targets(pattern))
    if (facts.file(_EXPORTS) or "").strip():
        yield "an NFS export"
    table = facts.required(_MOUNTS)
    sources = settings.mounts(table)
    for place, kind in settings.mount_types(table).items():
        data = role == "storage" and sources[place].startswith("/dev/")
        if (kind in _STORES or data) and not _SYSTEM_MOUNTS.fullmatch(place):
            yield f"{kind} at {place}"


def _is_work(process: Process) -> bool:
    if _LOGIN.fullmatch(process.name) or _SESSION_GROUPS.search(process.groups):
        return False
    in_group = _WORK_GROUPS.search(process.groups)
    return bool(process.uid in _PEOPLE or in_group or _SERVERS.fullmatch(process.name))


def _ancestry(pid: int, table: dict[int, Process]) -> list[int]:
    """Return a process's id, followed by those of its ancestors."""
    chain = []
    while pid in table and pid not in chain:
        chain.append(pid)
        pid = table[pid].parent
    return chain


def _connection(probe_pid: int, table: dict[int, Process]) -> int:
    """Return the id of the sshd that serves the probe's login.

    The sshd above that one is the listener, which serves every login.
    """
    servers = [pid for pid in _ancestry(probe_pid, table) if table[pid].name.startswith("sshd")]
    return servers[-2] if len(servers) > 1 else servers[0] if servers else probe_pid
