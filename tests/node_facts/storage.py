"""The stores' clients."""


def add(state, commands, files, links):
    if not (storage := state.storage):
        return
    for mount in (*storage.mounts, *storage.file_systems):
        kind = getattr(mount, "type", "fuse.juicefs").replace("nfs", "nfs4")
        files["/proc/self/mountinfo"] += f"50 30 0:61 / {mount.path} rw shared:3 - {kind} x rw\n"
        commands[mount.path] = "4096\n"
    for mount in storage.file_systems:
        cache = {"CacheDir": "/run/cache-0", "CacheSize": mount.cache_size, "Readahead": 32 << 20}
        commands[f"{mount.path}/.config"] = {"Version": "1.4.1", "Chunk": cache}
    commands |= {f"mode of {folder.path}": "drwx------\n" for folder in storage.private}
    commands |= {f"a stranger at {folder.path}": "refused\n" for folder in storage.private}
    if "mode of /storage/own" in commands:  # as JuiceFS answers while its database is slow
        commands["mode of /storage/own"] = "drwxrwxrwx\n"
    links |= {path: [path] for path in links if path.startswith("/sys/module/")}
    for number, target in enumerate(storage.targets):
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
    ],
}
