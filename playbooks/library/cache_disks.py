"""Formats and mounts cache disks, and refuses any disk that may hold something."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

DOCUMENTATION = """
module: cache_disks
short_description: Put XFS on blank disks, or on RAID 0 across them, and mount it by UUID
description:
  - A file system of ours carries the label C(rw-cache-N) and is mounted at O(mount)/N.
  - Every disk is judged before the first is touched.
options:
  disks:
    description: Whole disks, as they are called in this boot.
    type: list
    elements: path
    required: true
  mount:
    description: The folder that holds the mount points.
    type: path
    required: true
  raid:
    description: Stripe the disks into one array.
    type: bool
    default: false
  directories:
    description: Folders that anyone may write to, below a private C(volumes) on the first one.
    type: list
    elements: str
    default: []
  wipe:
    description: Erase a disk that holds data. One that is in use is refused all the same.
    type: bool
    default: false
"""

LABEL = re.compile(r"rw-cache-(\d+)")
ARRAY = "rw-cache"
EDGE = 1 << 20
FSTAB = Path("/etc/fstab")


@dataclass
class Disk:
    path: str
    signature: dict[str, str]

    @property
    def index(self) -> int | None:
        """Of a file system of ours."""
        ours = LABEL.fullmatch(self.signature.get("LABEL", ""))
        return int(ours[1]) if ours and self.signature.get("TYPE") == "xfs" else None

    @property
    def in_our_array(self) -> bool:
        member = self.signature.get("TYPE") == "linux_raid_member"
        return member and self.signature.get("LABEL", "").rpartition(":")[2] == ARRAY

    @property
    def sysfs(self) -> Path:
        number = os.stat(self.path).st_rdev
        return Path(f"/sys/dev/block/{os.major(number)}:{os.minor(number)}")

    @property
    def arrays(self) -> set[str]:
        return {f"/dev/{holder.name}" for holder in self.sysfs.glob("holders/md*")}

    def in_use(self) -> bool:
        """The kernel refuses this while the disk or a partition is mounted, swap or in an array."""
        try:
            os.close(os.open(self.path, os.O_RDONLY | os.O_EXCL))
        except OSError:
            return True
        return False

    def contents(self) -> str | None:
        if "PTTYPE" in self.signature:
            return f"a {self.signature['PTTYPE']} partition table"
        if "TYPE" in self.signature:
            return f"a {self.signature['TYPE']} signature"
        with open(self.path, "rb") as device:
            head = device.read(EDGE)
            device.seek(max(device.seek(0, os.SEEK_END) - EDGE, 0))
            return "data of an unknown kind" if any(head) or any(device.read()) else None


class Cache:
    def __init__(self, module: AnsibleModule) -> None:
        self.module, self.mount = module, module.params["mount"]
        self.done: list[str] = []

    def run(self, *step: str) -> None:
        if not self.module.check_mode:
            self.module.run_command(list(step), check_rc=True)
        self.done.append(" ".join(step))

    def inspect(self, path: str) -> Disk:
        status, out, err = self.module.run_command(["blkid", "--probe", "-o", "export", path])
        if status not in (0, 2):  # 2: no signature
            self.module.fail_json(
                msg=f"{path} cannot be probed, so it is left alone: {err.strip()}"
            )
        return Disk(path, dict(line.split("=", 1) for line in out.splitlines() if "=" in line))

    def whole_array(self, disks: list[Disk]) -> Disk | None:
        """Our array, if it is made of exactly these disks."""
        if not all(disk.in_our_array for disk in disks):
            return None
        if not any(disk.arrays for disk in disks) and not self.module.check_mode:
            self.module.run_command(["mdadm", "-A", f"/dev/md/{ARRAY}", *(d.path for d in disks)])
            self.done += ["assemble the array"] if disks[0].arrays else []
        for path in set.intersection(*(disk.arrays for disk in disks)):
            md = Disk(path, {}).sysfs / "md"
            running = (md / "array_state").read_text().strip() not in ("inactive", "broken")
            if running and (md / "raid_disks").read_text().split()[0] == str(len(disks)):
                return self.inspect(path)
        return None

    def our_mounts(self, device: str) -> list[str]:
        number = os.stat(device).st_rdev
        places = Path(self.mount).glob("[0-9]*")
        return [str(p) for p in places if os.path.ismount(p) and p.stat().st_dev == number]

    def refuse(self, new: list[Disk], kept: list[Disk]) -> None:
        indexes, reasons = [disk.index for disk in kept], []
        reasons += [
            f"{d.path} has another disk's cache label" for d in kept if indexes.count(d.index) > 1
        ]
        for disk in new:
            ours = disk.in_our_array or disk.index is not None
            if not ours and disk.in_use():
                reasons.append(f"{disk.path} is in use")
            elif not self.module.params["wipe"] and (held := disk.contents()):
                held = "a cache that was laid out differently" if ours else held
                reasons.append(f"{disk.path} holds {held}; --wipe-disks would erase it")
        if reasons:
            self.module.fail_json(msg="No disk was touched: " + "; ".join(reasons) + ".")

    def release(self, new: list[Disk]) -> None:
        """Undo an earlier layout of ours. `umount` fails while anything has a file open."""
        arrays = sorted({array for disk in new if disk.in_our_array for array in disk.arrays})
        for device in (*arrays, *(disk.path for disk in new if disk.index is not None)):
            for place in self.our_mounts(device):
                self.run("umount", place)
        for array in arrays:
            self.run("mdadm", "--stop", array)
        for disk in new:
            if disk.signature:
                self.run("wipefs", "--all", disk.path)

    def stripe(self, disks: list[Disk]) -> Disk:
        # "any" lets the array assemble at boot whatever the host is called in the initramfs.
        self.run(
            *("mdadm", "--create", f"/dev/md/{ARRAY}", "--run", "--level=0", "--metadata=1.2"),
            *("--homehost=any", f"--name={ARRAY}", "--force", f"--raid-devices={len(disks)}"),
            *(disk.path for disk in disks),
        )
        return Disk(min(disks[0].arrays, default=f"/dev/md/{ARRAY}"), {})

    def place(self, devices: list[Disk]) -> dict[str, str]:
        """Format and mount. Returns each mount point's UUID."""
        free = [n for n in range(len(devices)) if n not in {disk.index for disk in devices}]
        uuids = {}
        for disk in devices:
            index = free.pop(0) if disk.index is None else disk.index
            path = f"{self.mount}/{index}"
            mounted = os.path.ismount(path) and f"umount {path}" not in self.done
            if mounted and (disk.index is None or path not in self.our_mounts(disk.path)):
                self.module.fail_json(msg=f"Another file system is mounted at {path}.")
            if disk.index is None:
                self.run("mkfs.xfs", "-f", "-L", f"rw-cache-{index}", disk.path)
            if not mounted:
                self.run("mkdir", "-p", path)
                self.run("mount", "-o", "noatime", disk.path, path)
            known = disk if self.module.check_mode else self.inspect(disk.path)
            uuids[path] = known.signature.get("UUID", "")
        return uuids

    def save(self, uuids: dict[str, str]) -> None:
        before = FSTAB.read_text().splitlines() if FSTAB.exists() else []
        lines = [f"UUID={uuid} {path} xfs noatime,nofail 0 0" for path, uuid in uuids.items()]
        ours = re.compile(rf"\s*[^#\s]\S*\s+{re.escape(self.mount)}/\d+\s")
        if sorted(filter(ours.match, before)) != sorted(lines):
            self.done.append(f"save the mounts in {FSTAB}")
            if not self.module.check_mode:
                draft = Path(self.module.tmpdir, "fstab")
                draft.write_text("\n".join([*(r for r in before if not ours.match(r)), *lines, ""]))
                self.module.atomic_move(str(draft), str(FSTAB))

    def make_folders(self) -> list[str]:
        wanted = {f"{self.mount}/0/{name}": 0o1777 for name in self.module.params["directories"]}
        wanted = {f"{self.mount}/0/volumes": 0o700} | wanted if wanted else {}
        for path, mode in wanted.items():
            if not os.path.isdir(path) or os.stat(path).st_mode & 0o7777 != mode:
                self.run("install", "-d", "-m", f"{mode:05o}", path)
        return list(wanted)


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "disks": {"type": "list", "elements": "path", "required": True},
            "mount": {"type": "path", "required": True},
            "raid": {"type": "bool", "default": False},
            "directories": {"type": "list", "elements": "str", "default": []},
            "wipe": {"type": "bool", "default": False},
        },
        supports_check_mode=True,
    )
    cache, raid = Cache(module), module.params["raid"]
    disks = [cache.inspect(path) for path in module.params["disks"]]
    if raid and (array := cache.whole_array(disks)):
        disks, raid = [array], False
    kept = [disk for disk in disks if disk.index is not None and not raid]
    new = [disk for disk in disks if disk not in kept]
    cache.refuse(new, kept)
    cache.release(new)
    blank = [disk if disk in kept else Disk(disk.path, {}) for disk in disks]
    uuids = cache.place([cache.stripe(disks)] if raid else blank)
    cache.save(uuids)
    folders = cache.make_folders()
    watch = [f"grep -F ' {cache.mount}/' {FSTAB} && stat -c %a {' '.join([*uuids, *folders])}"]
    module.exit_json(changed=bool(cache.done), done=cache.done, mounts=sorted(uuids), watch=watch)


if __name__ == "__main__":
    main()
