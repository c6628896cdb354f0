"""Formats and mounts cache disks, and refuses any disk that may hold something."""

from __future__ import annotations

import os
import re
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.block_devices import (
    ARRAY,
    FSTAB,
    Disk,
    UnreadableError,
    erased_with,
    judge,
    names_in_fstab,
    refusals,
    sort_out,
)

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
    description:
      - Erase a disk that holds data, and stop and erase an array that is made of these disks alone.
      - Whatever is in use, or is the system's, is refused all the same.
    type: bool
    default: false
  judge_only:
    description: Only fail if a disk would be refused.
    type: bool
    default: false
"""

MDADM = (Path("/etc/mdadm/mdadm.conf"), Path("/etc/mdadm.conf"))


def blank(path: str) -> Disk:
    """Return the disk as one without a signature, which in check mode it has not yet become."""
    disk = Disk(path)
    disk.signature = {}
    return disk


class Cache:
    def __init__(self, module: AnsibleModule) -> None:
        self.module, self.mount = module, module.params["mount"]
        self.done: list[str] = []

    def run(self, *step: str) -> None:
        """Run a command, unless in check mode, and record it as done."""
        if not self.module.check_mode:
            self.module.run_command(list(step), check_rc=True)
        self.done.append(" ".join(step))

    def assemble(self, disks: list[Disk]) -> None:
        """Assemble our array if these disks are its members and it is not running."""
        if all(d.in_our_array and not d.arrays for d in disks) and not self.module.check_mode:
            self.module.run_command(["mdadm", "-A", f"/dev/md/{ARRAY}", *(d.path for d in disks)])
            self.done += ["assemble the array"] if disks[0].arrays else []

    def our_mounts(self, device: str) -> list[str]:
        """Return the cache's mount points at which this device is mounted."""
        number = os.stat(device).st_rdev
        places = Path(self.mount).glob("[0-9]*")
        return [str(p) for p in places if os.path.ismount(p) and p.stat().st_dev == number]

    def write(self, path: Path, lines: list[str], what: str) -> None:
        """Replace a file with these lines, unless in check mode, and record `what` as done."""
        self.done.append(f"{what} in {path}")
        if not self.module.check_mode:
            draft = Path(self.module.tmpdir, path.name)
            draft.write_text("\n".join([*lines, ""]))
            self.module.atomic_move(str(draft), str(path))

    def forget(self, foreign: list[Disk]) -> None:
        """Remove the disks that are erased from fstab and from mdadm's configuration.

        The next boot would wait for an erased file system, and then stop in emergency mode.
        """
        devices = erased_with(foreign)
        uuids = {device.member_of.replace("-", "") for device in devices if device.member_of}
        for path in filter(Path.exists, (FSTAB, *MDADM)):
            lines = path.read_text().splitlines()
            if path == FSTAB:
                gone = [line for line in lines if names_in_fstab(devices, line)]
            else:
                arrays = [line for line in lines if line.startswith("ARRAY")]
                gone = [line for line in arrays if any(u in line.replace(":", "") for u in uuids)]
            if gone:
                kept = [f"# Erased by Rackwright: {x}" if x in gone else x for x in lines]
                self.write(path, kept, "comment out what is erased")

    def release(self, new: list[Disk]) -> None:
        """Undo an earlier layout. `umount` fails while anything has a file open."""
        self.forget([disk for disk in new if not disk.ours])
        signed = [part for disk in new for part in disk.parts if part.signature]
        ours = {array for disk in new if disk.in_our_array for array in disk.arrays}
        for device in (*sorted(ours), *(disk.path for disk in new if disk.index is not None)):
            for place in self.our_mounts(device):
                self.run("umount", place)
        for array in sorted({array for disk in new for array in disk.arrays}):
            self.run("mdadm", "--stop", array)
        for part in signed:
            self.run("wipefs", "--all", part.path)

    def stripe(self, disks: list[Disk]) -> Disk:
        """Create a RAID 0 array over the disks, and return it as a blank device."""
        # "any" lets the array assemble at boot whatever the host is called in the initramfs.
        self.run(
            "mdadm",
            "--create",
            f"/dev/md/{ARRAY}",
            "--run",
            "--level=0",
            "--metadata=1.2",
            "--homehost=any",
            f"--name={ARRAY}",
            "--force",
            f"--raid-devices={len(disks)}",
            *(disk.path for disk in disks),
        )
        return blank(min(Disk(disks[0].path).arrays, default=f"/dev/md/{ARRAY}"))

    def clear(self, disks: list[Disk]) -> list[Disk]:
        """Erase the disks that are to be formatted, and return the devices for the file systems.

        If any disk is refused, the module fails before it erases one.
        """
        raid = self.module.params["raid"]
        if raid:
            self.assemble(disks)
        kept, new = sort_out(disks, raid)
        if reasons := judge(kept, new, self.module.params["wipe"]):
            self.module.fail_json(msg="No disk was touched: " + "; ".join(reasons) + ".")
        self.release(new)
        if raid and new == disks:
            return [self.stripe(disks)]
        return [*kept, *(blank(disk.path) for disk in new)]

    def place(self, devices: list[Disk]) -> dict[str, str]:
        """Format and mount the disks, and return each mount point's UUID."""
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
            known = disk if self.module.check_mode else Disk(disk.path)
            uuids[path] = known.signature.get("UUID", "")
        return uuids

    def save(self, uuids: dict[str, str]) -> None:
        """Make fstab list exactly these cache mounts, each by its UUID."""
        before = FSTAB.read_text().splitlines() if FSTAB.exists() else []
        lines = [f"UUID={uuid} {path} xfs noatime,nofail 0 0" for path, uuid in uuids.items()]
        ours = re.compile(rf"\s*[^#\s]\S*\s+{re.escape(self.mount)}/\d+\s")
        if sorted(filter(ours.match, before)) != sorted(lines):
            others = [line for line in before if not ours.match(line)]
            self.write(FSTAB, others + lines, "save the mounts")

    def make_folders(self) -> list[str]:
        """Create the volumes' folders on the first disk, and return their paths."""
        wanted = {f"{self.mount}/0/{name}": 0o1777 for name in self.module.params["directories"]}
        wanted = {f"{self.mount}/0/volumes": 0o700} | wanted if wanted else {}
        for path, mode in wanted.items():
            if not os.path.isdir(path) or os.stat(path).st_mode & 0o7777 != mode:
                self.run("install", "-d", "-m", f"{mode:05o}", path)
        return list(wanted)


def main() -> None:
    """Run the module, which judges the disks and then formats and mounts them."""
    module = AnsibleModule(
        argument_spec={
            "disks": {"type": "list", "elements": "path", "required": True},
            "mount": {"type": "path", "required": True},
            "raid": {"type": "bool", "default": False},
            "directories": {"type": "list", "elements": "str", "default": []},
            "wipe": {"type": "bool", "default": False},
            "judge_only": {"type": "bool", "default": False},
        },
        supports_check_mode=True,
    )
    if module.params["judge_only"]:
        if reasons := refusals(*map(module.params.get, ("disks", "raid", "wipe"))):
            module.fail_json(msg="; ".join(reasons))
        module.exit_json(changed=False)
    cache = Cache(module)
    try:
        uuids = cache.place(cache.clear([Disk(path) for path in module.params["disks"]]))
    except UnreadableError as error:
        module.fail_json(msg=str(error))
    cache.save(uuids)
    folders = cache.make_folders()
    watch = [f"grep -F ' {cache.mount}/' {FSTAB} && stat -c %a {' '.join([*uuids, *folders])}"]
    module.exit_json(changed=bool(cache.done), done=cache.done, mounts=sorted(uuids), watch=watch)


if __name__ == "__main__":
    main()
