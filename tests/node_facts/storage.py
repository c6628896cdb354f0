"""The stores' clients."""

import json

from stores import DISK

SUBSYSTEM = "nqn.2026-01.com.example:volumes"
DISCOVERY = "nqn.2014-08.org.nvmexpress.discovery"


def add(state, commands, files, links):
    if not (storage := state.storage):
        return
    for mount in (*storage.mounts, *storage.file_systems):
        kind = getattr(mount, "type", "fuse.juicefs").replace("nfs", "nfs4")
        source, options = getattr(mount, "source", "x"), ",".join(getattr(mount, "options", ["x"]))
        files["/proc/self/mountinfo"] += (
            f"50 30 0:61 / {mount.path} rw,nosuid,nodev shared:3 - {kind} {source} rw,{options}\n"
        )
        if folders := getattr(mount, "folders", ()):
            commands[f"folders of {mount.path}"] = "there\n" * len(folders)
        commands[mount.path] = "4096\n"
    for mount in storage.file_systems:
        cache = {"CacheDir": "/run/cache-0", "CacheSize": mount.cache_size, "Readahead": 32 << 20}
        commands[f"{mount.path}/.config"] = {"Version": "1.4.1", "Chunk": cache}
    commands |= {f"mode of {folder.path}": "drwx------\n" for folder in storage.private}
    commands |= {f"a stranger at {folder.path}": "refused\n" for folder in storage.private}
    if "mode of /storage/own" in commands:  # as JuiceFS answers while its database is slow
        commands["mode of /storage/own"] = "drwxrwxrwx\n"
    links |= {path: [path] for path in links if path.startswith("/sys/module/")}
    links |= {disk.path: ["/dev/nvme9n1"] for disk in storage.disks}
    commands["Ceph volumes"] = "10.0.0.9:6789:/volumes/csi/a/b\t\n/dev/rbd0\t\ndone\n"
    if storage.targets:
        paths = {target.address: [[target.address, SUBSYSTEM]] for target in storage.targets}
        files["/run/rackwright/nvme/paths.json"] = json.dumps(paths)
    for number, target in enumerate(storage.targets):
        files[f"/sys/class/nvme/nvme{number}/subsysnqn"] = f"{SUBSYSTEM}\n"
        files[f"/sys/class/nvme/nvme{number}/address"] = f"traddr={target.address},trsvcid=4420\n"
        files[f"/sys/class/nvme/nvme{number}/state"] = "live\n"


DRIFT = {
    "client": [
        ("storage-mount", "/proc/self/mountinfo", "/storage/central", "/elsewhere", "not mounted"),
        ("storage-mount", "/proc/self/mountinfo", "- lustre", "- ext4", "ext4"),
        ("storage-mount", "storage-weka", "=enabled", "=disabled", "disabled"),
        ("storage-answers", "/storage/vast", "4096", "0", "no room"),
        ("storage-cache", "/storage/central/.config", "33554432", "1", "1"),
        ("storage-cache", "/storage/central/.config", "/run/cache-0", "memory", "in memory"),
        ("storage-cache", "/storage/own/.config", "1.4.1", "1.3.0", "1.3.0"),
        ("storage-private", "mode of /storage/central", "x------", "xr-xr-x", "drwxr-xr-x"),
        ("storage-private", "a stranger at /storage/own", "refused", "enters", "drwxrwxrwx"),
        (
            "storage-private",
            "mode of /storage/weka/csi-volumes",
            "x------",
            "x-----x",
            "drwx-----x",
        ),
        ("storage-modules", "/sys/module/nvme_tcp", "", [], "not loaded"),
        ("storage-targets", "/sys/class/nvme/nvme1/state", "live", "connecting", "connecting"),
        (
            "storage-targets",
            "/sys/class/nvme/nvme1/subsysnqn",
            SUBSYSTEM,
            DISCOVERY,
            "not connected",
        ),
        ("storage-connector", "nvme-targets", "=active", "=failed", "failed"),
        ("storage-disks", f"/dev/disk/by-id/nvme-uuid.{DISK}", "", [], "not offered to this host"),
        ("storage-folders", "folders of /storage/nfs", "there", "missing", "missing"),
        ("storage-export", "/proc/self/mountinfo", "filer:/export", "old:/export", "old:/export"),
        ("storage-export", "/proc/self/mountinfo", "vers=3,hard", "vers=3,soft", "without hard"),
        ("storage-ceph", "Ceph volumes", "b\t", "b\tPermission denied", "Permission denied"),
    ],
}
