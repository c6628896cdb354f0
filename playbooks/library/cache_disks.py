"""Formats and mounts cache disks, and refuses any disk that may hold something."""

from __future__ import annotations

import glob
import os
import re
import stat
from dataclasses import dataclass
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

DOCUMENTATION = """
module: cache_disks
short_description: Put XFS on blank disks and mount them by UUID
description:
  - A disk of ours carries the label C(rw-cache-N) and is mounted at O(mount)/N.
  - Every disk is judged before the first is touched.
options:
  disks:
    description: Patterns under /dev/disk. Partitions that match are passed over.
    type: list
    elements: str
    required: true
  mount:
    description: The folder that holds the mount points.
    type: path
    required: true
  wipe:
    description: Erase a disk that holds data. One that is in use is refused all the same.
    type: bool
    default: false
"""

LABEL = re.compile(r"rw-cache-(\d+)")
EDGE = 1 << 20
FSTAB = Path("/etc/fstab")


@dataclass
class Disk:
    path: str
    signature: dict[str, str]
    index: int | None


def sysfs(device: str) -> Path:
    number = os.stat(device).st_rdev
    return Path(f"/sys/dev/block/{os.major(number)}:{os.minor(number)}")


def inspect(module: AnsibleModule, path: str) -> Disk:
    status, out, err = module.run_command(["blkid", "--probe", "--output", "export", path])
    if status not in (0, 2):  # 2: no signature
        module.fail_json(msg=f"{path} cannot be probed, so it is left alone: {err.strip()}")
    signature = dict(line.split("=", 1) for line in out.splitlines() if "=" in line)
    ours = LABEL.fullmatch(signature.get("LABEL", "")) if signature.get("TYPE") == "xfs" else None
    return Disk(path, signature, int(ours[1]) if ours else None)


def in_use(path: str) -> bool:
    """The kernel refuses this while the disk or a partition is mounted, swap or in an array."""
    try:
        os.close(os.open(path, os.O_RDONLY | os.O_EXCL))
    except OSError:
        return True
    return False


def contents(disk: Disk) -> str | None:
    if "PTTYPE" in disk.signature:
        return f"a {disk.signature['PTTYPE']} partition table"
    if "TYPE" in disk.signature:
        return f"a {disk.signature['TYPE']} signature"
    with open(disk.path, "rb") as device:
        head = device.read(EDGE)
        device.seek(max(device.seek(0, os.SEEK_END) - EDGE, 0))
        return "data of an unknown kind" if any(head) or any(device.read()) else None


def find(module: AnsibleModule) -> list[Disk]:
    paths: dict[str, None] = {}
    for pattern in module.params["disks"]:
        found = [os.path.realpath(path) for path in sorted(glob.glob(pattern))]
        found = [path for path in found if stat.S_ISBLK(os.stat(path).st_mode)]
        found = [path for path in found if not (sysfs(path) / "partition").exists()]
        if not found:
            module.fail_json(msg=f"No disk matches {pattern}.")
        paths.update(dict.fromkeys(found))
    return [inspect(module, path) for path in paths]


def refusals(disks: list[Disk], wipe: bool) -> list[str]:
    reasons = []
    indexes = [disk.index for disk in disks]
    for disk in disks:
        if disk.index is not None:
            if indexes.count(disk.index) > 1:
                reasons.append(f"{disk.path} has the same cache label as another disk")
        elif in_use(disk.path):
            reasons.append(f"{disk.path} is in use")
        elif not wipe and (held := contents(disk)):
            reasons.append(f"{disk.path} holds {held}; --wipe-disks would erase it")
    return reasons


def save_mounts(module: AnsibleModule, wanted: dict[str, str]) -> bool:
    before = FSTAB.read_text().splitlines() if FSTAB.exists() else []
    lines = [f"UUID={uuid} {path} xfs noatime,nofail 0 0" for path, uuid in wanted.items()]
    if set(lines) <= set(before):
        return False
    kept = [row for row in before if row.startswith("#") or not set(row.split()[1:2]) & set(wanted)]
    if not module.check_mode:
        draft = Path(module.tmpdir, "fstab")
        draft.write_text("\n".join([*kept, *lines, ""]))
        module.atomic_move(str(draft), str(FSTAB))
    return True


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "disks": {"type": "list", "elements": "str", "required": True},
            "mount": {"type": "path", "required": True},
            "wipe": {"type": "bool", "default": False},
        },
        supports_check_mode=True,
    )
    disks = find(module)
    if reasons := refusals(disks, module.params["wipe"]):
        module.fail_json(msg="No disk was touched: " + "; ".join(reasons) + ".")
    free = [n for n in range(len(disks)) if n not in {disk.index for disk in disks}]
    done: list[str] = []
    wanted = {}
    for disk in disks:
        index = free.pop(0) if disk.index is None else disk.index
        path = f"{module.params['mount']}/{index}"
        if os.path.ismount(path) and os.stat(path).st_dev != os.stat(disk.path).st_rdev:
            module.fail_json(msg=f"Another file system is mounted at {path}.", done=done)
        steps = []
        if disk.index is None:
            steps += [["wipefs", "--all", disk.path]] if disk.signature else []
            steps.append(["mkfs.xfs", "-f", "-L", f"rw-cache-{index}", disk.path])
        if not os.path.ismount(path):
            steps += [["mkdir", "-p", path], ["mount", "-o", "noatime", disk.path, path]]
        for step in () if module.check_mode else steps:
            module.run_command(step, check_rc=True)
        done += [" ".join(step) for step in steps]
        wanted[path] = inspect(module, disk.path).signature.get("UUID", "")
    saved = save_mounts(module, wanted)
    module.exit_json(changed=bool(done) or saved, done=done, mounts=sorted(wanted))


if __name__ == "__main__":
    main()
